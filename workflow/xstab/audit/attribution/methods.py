"""The ways to explain both models alike, best first."""

import pkgutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from xstab.audit.attribution import exact
from xstab.audit.attribution.background import mixtures
from xstab.audit.attribution.exact import Advance, Untrusted
from xstab.audit.attribution.sampled import by_explainer, used_features
from xstab.audit.attribution.trees import Ensemble, paths, read_ensemble
from xstab.audit.inputs.pairing import Pair
from xstab.audit.inputs.side import Side
from xstab.audit.inputs.wrappers import split
from xstab.audit.options import AuditOptions
from xstab.config.explainers import EXPLAINERS
from xstab.config.kinds import settings_for
from xstab.errors import XstabError
from xstab.models.scorer import Scorer
from xstab.seeds import stream

WHOLE_GROUP, DEEP_TREES, SAMPLED = 10_000, 100, 32  # default background rows
LEAF_PAIRS = 1e9  # of patterns over all leaves: about 10 s a model, above which trees are deep
SHAP_NODES = 32_000  # shap numbers a tree's nodes with 16 bits


@dataclass(frozen=True)
class Engine:
    """Explains one model: (rows, background, draw, advance) -> (rows, features)."""

    run: Callable[[np.ndarray, np.ndarray, int, Advance], np.ndarray]
    background: int
    chunk: int  # rows at a time
    name: str


@dataclass(frozen=True)
class Method:
    explainer: str
    target: str
    engines: list[Engine]
    samples: int | None = None


def methods(
    pair: Pair, group: np.ndarray, options: AuditOptions, notes: list[str]
) -> Iterator[Method]:
    """The last one needs no check. The caller moves on when an earlier one is `Untrusted`."""
    probe = mixtures(pair.rows, group, 500, stream(options.seed, "probe"))
    native = all(side.scorer(probe).logistic for side in pair.sides)
    target = options.target
    if target == "auto":
        target = "log_odds" if native else "probability"
    scorers = [side.scorer(probe, target) for side in pair.sides]
    both = list(zip(pair.sides, scorers, strict=True))
    name = "kernel_shap" if options.explainer in ("auto", "tree_shap") else options.explainer
    sums = [_additive(scorer, probe) if name == "kernel_shap" else None for scorer in scorers]

    if options.explainer in ("auto", "tree_shap"):
        ensembles = [read_ensemble(split(side.intake.original)[1]) for side in pair.sides]
        first, second = (
            _for_trees(side, scorer, ensemble, target) if ensemble else plain
            for (side, scorer), ensemble, plain in zip(both, ensembles, sums, strict=True)
        )
        if any(ensembles) and first and second:
            yield Method("tree_shap", target, [first, second])
        elif options.explainer == "tree_shap":
            notes.append(
                f"tree_shap cannot explain both models' {target}, so kernel_shap was used."
            )

    count = options.samples
    if name == "kernel_shap" and count is None:
        count = max(256, 10 * pair.rows.shape[1])
    settings = settings_for(EXPLAINERS, name, {} if count is None else {"samples": count})
    if settings.needs and (pair.codec.levels or not all(s.module for s in scorers)):
        raise XstabError(f"{name} needs two torch modules and columns of numbers. Use kernel_shap.")
    count = getattr(settings, "samples", None)

    def sampled(side: Side, scorer: Scorer) -> Engine:
        used = used_features(side, scorer, np.vstack([pair.rows, probe]), options.seed)
        function = pkgutil.resolve_name(settings.function)
        run = partial(by_explainer, function, settings, scorer, pair.codec, used, options.seed)
        return Engine(run, SAMPLED if name == "kernel_shap" else WHOLE_GROUP, 100, "sampled")

    if any(sums):
        engines = [plain or sampled(*one) for plain, one in zip(sums, both, strict=True)]
        yield Method(name, target, engines, None if all(sums) else count)
    yield Method(name, target, [sampled(*one) for one in both], count)


def _additive(scorer: Scorer, probe: np.ndarray) -> Engine | None:
    try:
        exact.additive(scorer, probe[1:], probe[:1])
    except Untrusted:
        return None
    return Engine(
        lambda rows, background, *_: exact.additive(scorer, rows, background),
        WHOLE_GROUP,
        50_000,
        "additive",
    )


def _for_trees(side: Side, scorer: Scorer, ensemble: Ensemble, target: str) -> Engine | None:
    """A leaf at a time, except for boosted trees' probability, which is no sum of leaves."""
    sizes = [[len(path) for path in paths(tree)] for tree in ensemble.trees]
    if ensemble.target == target:
        patterns = np.minimum(2.0 ** np.concatenate(sizes), WHOLE_GROUP / 10)
        leaves = partial(exact.by_leaves, side, ensemble, scorer)
        return Engine(
            lambda rows, background, _, advance: leaves(rows, background, advance),
            DEEP_TREES if (patterns**2).sum() > LEAF_PAIRS else WHOLE_GROUP,
            20_000,
            "leaves",
        )
    bare = split(side.intake.original)[1] is side.intake.original and not side.codec.levels
    if bare and scorer.logistic and 2 * max(map(len, sizes)) < SHAP_NODES:
        shap = partial(exact.by_shap, side, scorer)
        return Engine(lambda rows, background, *_: shap(rows, background), DEEP_TREES, 1000, "shap")
    return None
