"""The ways to explain both models alike, best first."""

import pkgutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from xstab.audit.contributions import by_explainer, used_features
from xstab.audit.options import AuditOptions
from xstab.audit.pairing import Pairing
from xstab.config.explainers import EXPLAINERS
from xstab.config.kinds import settings_for
from xstab.errors import XstabError
from xstab.explainers.shapley.additive import additive, is_additive
from xstab.libraries.adapted import Adapted
from xstab.libraries.views import ONLY_MARGINS, hides_trees, on_margins
from xstab.model.checks import mixtures
from xstab.model.scorer import Scorer, Untrusted
from xstab.model.trees import Trees
from xstab.seeds import stream

WHOLE_GROUP, DEEP_TREES, SAMPLED = 10_000, 100, 32  # default background rows
LEAF_PAIRS = 1e9  # of patterns over all leaves, above which trees are deep


@dataclass(frozen=True)
class Engine:
    """Explains one model: (rows, background, draw, advance) -> (rows, features)."""

    name: str
    run: Callable[[np.ndarray, np.ndarray, int, Callable[[float], object]], np.ndarray]
    background: int
    chunk: int  # rows at a time
    exact: bool  # for the background that it is given

    def __call__(self, rows: np.ndarray, background: np.ndarray) -> np.ndarray:
        """An audit's first draw, without progress."""
        chunks = np.split(rows, range(self.chunk, len(rows), self.chunk))
        return np.concatenate(
            [self.run(each, background, 0, lambda share: None) for each in chunks]
        )


@dataclass(frozen=True)
class Method:
    explainer: str
    target: str
    engines: list[Engine]
    samples: int | None = None
    notes: tuple[str, ...] = ()


def methods(
    pair: Pairing, group: np.ndarray, options: AuditOptions, notes: list[str]
) -> Iterator[Method]:
    """The last one needs no check. The caller moves on when an earlier one is `Untrusted`."""
    probe = mixtures(pair.rows, group, stream(options.seed, "probe"))
    name, hidden = options.explainer, any(map(hides_trees, pair.models))
    if options.target == "margin" or (hidden and (name, options.target) == ("tree_shap", "auto")):
        models, target = on_margins(pair.models)
        inner = replace(options, target=target)
        for method in methods(replace(pair, models=models), group, inner, notes):
            yield replace(method, target="margin")
        return
    if hidden and name == "auto" and all(len(model.intake.chosen) < 2 for model in pair.models):
        notes.append(f"The values are sampled, as {ONLY_MARGINS}.")
    if name in ("auto", "tree_shap"):
        try:
            by_trees = _by_trees(pair, group, probe, options.target)
        except Untrusted as error:
            notes.append(distrust(error))
        else:
            if by_trees:
                yield by_trees
            elif name == "tree_shap":
                notes.append("tree_shap cannot explain both models alike, so kernel_shap was used.")
        name = "kernel_shap"

    target = _target(pair.models, probe, options.target)
    scorers = [model.scorer(probe, target) for model in pair.models]
    count = options.samples
    if name == "kernel_shap" and count is None:
        count = max(256, 10 * pair.rows.shape[1])
    settings = settings_for(EXPLAINERS, name, {} if count is None else {"samples": count})
    if settings.needs and not all(scorer.module for scorer in scorers):
        raise XstabError(f"{name} needs two torch modules and columns of numbers. Use kernel_shap.")
    count = getattr(settings, "samples", None)

    def sampled(model: Adapted, scorer: Scorer) -> Engine:
        used = used_features(model, scorer, np.vstack([pair.rows, probe]), options.seed)
        function = pkgutil.resolve_name(settings.function)
        run = partial(by_explainer, function, settings, scorer, pair.codec, used, options.seed)
        background = SAMPLED if name == "kernel_shap" else WHOLE_GROUP
        return Engine("sampled", run, background, 100, settings.is_exact(pair.rows.shape[1]))

    both = list(zip(pair.models, scorers, strict=True))
    sums = [_additive(scorer, probe) if name == "kernel_shap" else None for scorer in scorers]
    if any(sums):
        engines = [plain or sampled(*one) for plain, one in zip(sums, both, strict=True)]
        yield Method(name, target, engines, None if all(sums) else count)
    yield Method(name, target, [sampled(*one) for one in both], count)


def distrust(error: Untrusted) -> str:
    return f"tree_shap could not be trusted on {error}. Both got kernel_shap."


def _target(models: list[Adapted], probe: np.ndarray, asked: str) -> str:
    if asked != "auto":
        return asked
    return "log_odds" if all(model.scorer(probe).logistic for model in models) else "probability"


def _by_trees(pair: Pairing, group: np.ndarray, probe: np.ndarray, asked: str) -> Method | None:
    """If one model is made of trees, and the other is too or is a sum of one term a feature."""
    models = [
        model if asked == "probability" else model.uncalibrated(probe) for model in pair.models
    ]
    if not any(model.intake.trees for model in models):
        return None
    target, engines = _target(models, probe, asked), []
    for model in models:
        if model.intake.trees is None:
            engine = _additive(model.scorer(probe, target), probe)
        else:
            try:
                engine = _leaves(model, np.vstack([pair.rows, group]), probe, target)
            except Untrusted as error:
                raise Untrusted(f"the {model.name}: {error}") from error
        if engine is None:
            return None
        engines.append(engine)
    inner = [m for m, outer in zip(models[:2], pair.models, strict=False) if m is not outer]
    return Method("tree_shap", target, engines, notes=tuple(n for m in inner for n in m.notes))


def _additive(scorer: Scorer, probe: np.ndarray) -> Engine | None:
    def run(rows: np.ndarray, background: np.ndarray, *_: object) -> np.ndarray:
        return additive(scorer, rows, background)

    return (
        Engine("additive", run, WHOLE_GROUP, 50_000, True) if is_additive(scorer, probe) else None
    )


def _leaves(model: Adapted, table: np.ndarray, probe: np.ndarray, target: str) -> Engine | None:
    from xstab.explainers.shapley.trees import ROWS_AT_ONCE, tree_shap

    boosted = model.intake.margin is not None
    plain = not model.codec.levels and not model.intake.transforms
    if (target == "log_odds" and not boosted) or (target != "log_odds" and boosted and not plain):
        return None
    scorer = model.tree_scorer(table, probe, target)
    assert scorer.trees

    def run(rows: np.ndarray, background: np.ndarray, _: int, advance: Callable) -> np.ndarray:
        return tree_shap(scorer, rows, background=background, advance=advance)

    if scorer.logistic:
        return Engine("rescaled", run, DEEP_TREES, ROWS_AT_ONCE, False)
    background = DEEP_TREES if _are_deep(scorer.trees()) else WHOLE_GROUP
    return Engine("leaves", run, background, ROWS_AT_ONCE, True)


def _are_deep(trees: Trees) -> bool:
    pairs, columns = 0.0, trees.nodes.column.tolist()
    for path in trees.paths():
        pairs += min(2 ** len({columns[node] for node in path[:-1]}), WHOLE_GROUP / 10) ** 2
        if pairs > LEAF_PAIRS:
            return True
    return False
