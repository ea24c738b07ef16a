"""The one ladder from exact Shapley values down to sampling.

Its rungs are a model's trees, the closed form of a sum of one term a feature, and samples. Several
models take a rung together, so that they are explained alike.
"""

import pkgutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, TypeVar

import numpy as np

from xstab.config.explainers import Explainer, KernelShap
from xstab.data.features import Features
from xstab.explainers.contract import attribute
from xstab.explainers.shapley.additive import additive, is_additive
from xstab.explainers.shapley.walks import Doubts, Walks
from xstab.model.checks import checked_trees, mixtures
from xstab.model.model import Model
from xstab.model.scorer import Scorer, Untrusted
from xstab.model.trees import Trees

T = TypeVar("T")
FALLBACK = KernelShap(kind="kernel_shap")
Advance = Callable[[float], object]  # told the share of the work that a step has finished
WALKED_CELLS = 2500  # of the rows at a time
SHAPLEY = ("tree_shap", "kernel_shap")
SCALES = {"log_odds": "log-odds", "margin": "margin"}  # in words. Any other is the score
ONLY_MARGINS = (
    "the score is no sum of leaves. For exact values of the margin, set `target` to margin"
)


@dataclass(frozen=True)
class Engine:
    """Explains one model."""

    name: Literal["leaves", "rescaled", "additive", "sampled", "walks", "native", "points", "own"]
    # (rows, background, which draw of samples, advance) -> (rows, features)
    run: Callable[[np.ndarray, np.ndarray, int, Advance], np.ndarray]
    chunk: int  # rows at a time
    exact: bool  # for the background that it is given
    samples: int | None = None
    trees: Trees | None = None
    budget: int | None = None  # of walks, in scores a row

    def __call__(self, rows: np.ndarray, background: np.ndarray) -> np.ndarray:
        """The first draw, without progress."""
        chunks = np.split(rows, range(self.chunk, len(rows), self.chunk))
        return np.concatenate(
            [self.run(each, background, 0, lambda share: None) for each in chunks]
        )


Sampled = Callable[[Model, Scorer], Engine]  # makes the last rung


class Obstacle(Untrusted):
    """Why the trees were not used: there are none, they give only margins, or a check failed."""

    def __init__(
        self, kind: Literal["none", "margins", "failed"], why: str, model: str = ""
    ) -> None:
        super().__init__(why)
        self.kind, self.model = kind, model


@dataclass(frozen=True)
class Method:
    explainer: str
    target: str
    engines: list[Engine]  # one for each model
    notes: Sequence[str] = ()  # about what is explained. An engine may add to them as it runs
    obstacle: Obstacle | None = None
    needs_background: bool = True

    @property
    def samples(self) -> int | None:
        return next((engine.samples for engine in self.engines if engine.samples), None)

    @property
    def budget(self) -> int | None:
        return next((engine.budget for engine in self.engines if engine.budget), None)

    @property
    def is_a_users(self) -> bool:
        return self.engines[0].name == "own"

    @property
    def exact(self) -> bool:
        return all(engine.exact for engine in self.engines)


@dataclass(frozen=True, kw_only=True)
class Ladder:
    models: Sequence[Model]
    rows: np.ndarray
    reference: np.ndarray  # all that backgrounds will be drawn from
    explainer: str  # "auto" and "tree_shap" start at the top, and "kernel_shap" below the trees
    target: str  # "auto" is the log-odds if every model has them, and likewise a log link's margin
    sampled: Sampled
    seed: int = 0
    # Take the trees even where they give the probability only roughly, or before its calibration.
    insist: bool = False

    def climb(self, work: Callable[[Method], T]) -> T:
        """`work` by the best method with which it raises no `Untrusted`."""
        probe = mixtures(self.rows, self.reference, self.seed)
        name, asked, obstacle = self.explainer, self.target, None
        insists = name == "tree_shap" and any(model.hides_trees for model in self.models)
        if asked == "auto" and (insists or shared_scale(self.models, asked) == "margin"):
            asked = "margin"
        if name in ("auto", "tree_shap"):
            try:
                return work(self._by_trees(asked, probe))
            except Obstacle as error:
                name, obstacle = "kernel_shap", error

        target = shared_scale(self.models, asked)
        both = [(model, model.scorer(target)) for model in self.models]
        sums = [_additive(scorer, probe) if name == "kernel_shap" else None for _, scorer in both]
        if any(sums):
            engines = [exact or self.sampled(*one) for exact, one in zip(sums, both, strict=True)]
            with suppress(Untrusted):
                return work(Method(name, target, engines, obstacle=obstacle))
        return work(Method(name, target, [self.sampled(*one) for one in both], obstacle=obstacle))

    def _by_trees(self, asked: str, probe: np.ndarray) -> Method:
        """If one model is made of trees, and each other is too, or a sum of one term a feature."""
        if asked != "margin" and any(model.hides_trees for model in self.models):
            raise Obstacle("margins", ONLY_MARGINS)
        behind = self.insist or asked != "probability"
        inner = [model.uncalibrated(probe) if behind else None for model in self.models]
        inner = [each if each and each.trees else None for each in inner]
        if asked == "probability" and any(each and each.margin for each in inner):
            asked = "log_odds"  # the uncalibrated probability is nobody's score
        models = [each or model for each, model in zip(inner, self.models, strict=True)]
        target = shared_scale(models, asked)
        scorers = [model.scorer(target) for model in models]
        none = Obstacle("none", "its model's score is no sum of leaves")
        if not any(scorer.trees for scorer in scorers):
            raise none
        engines = []
        for model, scorer in zip(models, scorers, strict=True):
            engine = (
                self._leaves(model, scorer, probe) if scorer.trees else _additive(scorer, probe)
            )
            if engine is None:
                raise none
            engines.append(_named(engine, model))
        notes = [note for each in inner[:2] if each for note in each.said(each.notes)]
        return Method("tree_shap", target, engines, notes)

    def _leaves(self, model: Model, scorer: Scorer, probe: np.ndarray) -> Engine | None:
        from xstab.explainers.shapley.trees import ROWS_AT_ONCE, tree_shap

        is_plain = not model.columns.codec.levels and not model.transforms
        if scorer.logistic and not (self.insist or is_plain):
            return None
        with _failing_for(model):
            trees = checked_trees(model, scorer, np.vstack([self.rows, self.reference]), probe)
        checked = replace(scorer, trees=lambda: trees)

        def run(rows: np.ndarray, background: np.ndarray, _: int, advance: Advance) -> np.ndarray:
            return tree_shap(checked, rows, background=background, advance=advance)

        if scorer.logistic:
            return Engine("rescaled", run, ROWS_AT_ONCE, exact=False, trees=trees)
        return Engine("leaves", run, ROWS_AT_ONCE, exact=True, trees=trees)


def sampling(
    settings: Explainer,
    scorer: Scorer,
    used: np.ndarray,
    features: Callable[[np.ndarray], Features],
    rng: Callable[[int], np.random.Generator],
    chunk: int = sys.maxsize,
) -> Engine:
    """The last rung. `features` measures a background, and `rng` starts a draw of samples.

    A feature that is not `used` gets 0, where sampling error would give it a small value.
    """
    function = pkgutil.resolve_name(settings.function)

    def run(rows: np.ndarray, background: np.ndarray, draw: int, _: Advance) -> np.ndarray:
        measured = features(background)
        rows, background = _only(used, rows, background)
        given: dict[str, Any] = {"background": background, "options": settings.options}
        # Where samples are drawn row by row, each row starts afresh, so its place does not count.
        parts = rows[:, None] if settings.row_by_row else [rows]
        values = [attribute(function, scorer, p, measured, rng=rng(draw), **given) for p in parts]
        return np.where(used, np.concatenate(values), 0.0)

    return Engine(
        "sampled", run, chunk, settings.is_exact(len(used)), settings.options.get("samples")
    )


def walking(
    scorer: Scorer,
    used: np.ndarray,
    samples: int,
    budget: int,
    doubts: Doubts,
    rng: Callable[[int, int], np.random.Generator],
) -> Engine:
    """The last rung, where the choice of estimator is free. `rng` takes a draw and a block."""
    ready: dict[tuple[int, bytes], Walks] = {}  # the last one, whose probes serve every chunk

    def run(rows: np.ndarray, background: np.ndarray, draw: int, _: Advance) -> np.ndarray:
        rows, background = _only(used, rows, background)
        if (key := (draw, background.tobytes())) not in ready:
            ready.clear()
            ready[key] = Walks(scorer, background, budget, partial(rng, draw))
        return ready[key](rows, doubts)

    chunk = max(1, min(100, WALKED_CELLS // len(used)))
    return Engine("walks", run, chunk, exact=False, samples=samples, budget=budget)


def _only(used: np.ndarray, rows: np.ndarray, background: np.ndarray) -> list[np.ndarray]:
    """The samplers leave out what is the same everywhere, so the `used` features add up."""
    parts = [rows, background]
    return parts if used.all() else [np.where(used, part, background[0]) for part in parts]


def in_a_study(
    scorer: Scorer,
    rows: np.ndarray,
    features: Features,
    *,
    background: np.ndarray,
    rng: np.random.Generator,
    model: Model,
    target: str,
    notes: list[str],
) -> np.ndarray:
    """`tree_shap` of a model that may have no trees, such as a user's estimator."""
    every = np.ones(len(features), dtype=bool)

    def sampled(_: Model, scorer: Scorer) -> Engine:
        return sampling(FALLBACK, scorer, every, lambda _: features, lambda _: rng)

    def work(method: Method) -> np.ndarray:
        values = method.engines[0](rows, background)
        notes.extend(remarks(method))
        if method.samples:
            notes.append(
                f"KernelSHAP with {method.samples:,} samples stands in, as {method.obstacle}."
            )
        return values

    return by_trees(model, rows, background, target, sampled).climb(work)


def by_trees(
    model: Model, rows: np.ndarray, background: np.ndarray, target: str, sampled: Sampled
) -> Ladder:
    """The ladder of one who asked for `tree_shap` of one model."""
    return Ladder(
        models=[model],
        rows=rows,
        reference=background,
        explainer="tree_shap",
        target=target,
        sampled=sampled,
        insist=True,
    )


def remarks(method: Method) -> list[str]:
    """What one who insisted on the trees must know of their values."""
    if method.engines[0].name != "rescaled":
        return list(method.notes)
    return [
        *method.notes,
        "The probability of boosted trees is no sum of leaves, so its tree_shap values are an "
        "estimate, scaled from the log-odds'. For exact ones, pass target='log_odds'.",
    ]


def shared_scale(models: Sequence[Model], asked: str) -> str:
    """The target on which they are all explained."""
    if asked != "auto":
        return asked
    if all(model.link == "log" and model.outcome.is_number for model in models):
        return "margin"
    return "log_odds" if all(model.logistic for model in models) else "probability"


def _additive(scorer: Scorer, probe: np.ndarray) -> Engine | None:
    def run(rows: np.ndarray, background: np.ndarray, *_: object) -> np.ndarray:
        return additive(scorer, rows, background)

    return Engine("additive", run, 50_000, exact=True) if is_additive(scorer, probe) else None


def _named(engine: Engine, model: Model) -> Engine:
    """The values are checked as they are worked out, and a failure must name its model."""

    def run(*arguments: Any) -> np.ndarray:
        with _failing_for(model):
            return engine.run(*arguments)

    return replace(engine, run=run)


@contextmanager
def _failing_for(model: Model) -> Iterator[None]:
    try:
        yield
    except Untrusted as error:
        raise Obstacle("failed", str(error), model.name) from error
