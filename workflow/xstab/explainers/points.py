"""`points_below_max`: how far each term of an additive model is from the best that it can give.

Those are its Shapley values against one made-up row, which has the best value of every feature.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from xstab.errors import XstabError
from xstab.explainers.ladder import Engine, Method
from xstab.explainers.shapley.additive import additive, is_additive, term
from xstab.model.checks import far_and_near
from xstab.model.model import Model, OfRows
from xstab.model.scorer import Scorer, Untrusted
from xstab.model.splits import BEYOND

POINTS = "points_below_max"
NUDGE = 1e-4  # of a number's size: a step that float32 can tell, and that a bin is wider than
MOSTLY = 0.95  # of the values, since a few bins may be narrower still


def by_points(
    models: Sequence[Model],
    signs: Sequence[int],
    rows: np.ndarray,
    reference: np.ndarray,
    probe: np.ndarray,
    target: str = "auto",
) -> Method:
    """A sign is 1 where a model's higher scores are adverse."""
    engines, scales = [], []
    for model, sign in zip(models, signs, strict=True):
        scale, scorer = additive_scale(model, probe, target)
        engines.append(_engine(model, scorer, best_row(model, scorer, sign, rows, reference)))
        scales.append(scale)
    return Method(POINTS, scales[0], engines, needs_background=False)


def additive_scale(model: Model, probe: np.ndarray, target: str = "auto") -> tuple[str, Scorer]:
    """The scale on which the model, or the one behind its calibration, is a sum of terms."""
    own = ["log_odds"] if model.logistic else ["margin"] if model.margin else []
    scales = [*own, "probability", "log_odds"] if target == "auto" else [target]
    for each in filter(None, (model.uncalibrated(probe), model)):
        for scale in scales:
            with suppress(XstabError):  # it has no such scale
                if is_additive(scorer := each.scorer(scale), probe):
                    return scale, scorer
    raise _refusal(model)


def best_row(
    model: Model, scorer: Scorer, sign: int, rows: np.ndarray, reference: np.ndarray
) -> np.ndarray:
    """(1, features) the best level or bin of each, or else its best value in the reference."""
    best, edges = reference[:1].copy(), _edges(scorer)
    for feature in model.columns.positions.tolist():
        own = partial(term, scorer, reference[0], feature)
        seen = np.union1d(rows[:, feature], reference[:, feature])  # a gap counts if a row has it
        if (values := model.columns.level_numbers(feature)) is None:
            values = _in_every_bin(own, seen[~np.isnan(seen)], edges)
        values = np.unique(reference[:, feature]) if values is None else np.append(seen, values)
        best[0, feature] = values[np.argmin(sign * own(values))]
    return best


def _edges(scorer: Scorer) -> np.ndarray:
    """A number on each side of every split, since trees may have bins too narrow for a grid."""
    with suppress(Untrusted):
        limits = scorer.trees().nodes.limit if scorer.trees else np.zeros(0)
        limits = np.unique(limits[np.abs(limits) < BEYOND]).astype(np.float32)
        return np.concatenate([np.nextafter(limits, -np.inf), np.nextafter(limits, np.inf)])
    return np.zeros(0)


def _in_every_bin(own: OfRows, known: np.ndarray, edges: np.ndarray) -> np.ndarray | None:
    """Values of a number that reach the bins which no row is in. None if its term has no bins."""
    if not len(known) or not (len(edges) or _is_flat(own, known)):
        return None
    others = np.concatenate([far_and_near(known), edges])
    with suppress(XstabError):  # it refuses numbers that are far out
        own(others)
        return others if len(edges) or _is_flat(own, others) else None
    return others[(others > known[0]) & (others < known[-1])]


def _is_flat(own: OfRows, values: np.ndarray) -> bool:
    """Whether the term stays the same on one side of nearly every value."""
    step = NUDGE * np.minimum(np.abs(values), np.ptp(values) or np.inf).clip(min=NUDGE)
    here, flat = own(values), np.zeros(len(values), dtype=bool)
    for nudged in (values - step, values + step):
        with suppress(XstabError):
            flat |= own(nudged) == here
    return bool(flat.mean() >= MOSTLY)


def _engine(model: Model, scorer: Scorer, best: np.ndarray) -> Engine:
    def run(rows: np.ndarray, *_: object) -> np.ndarray:
        try:
            return additive(scorer, rows, best)
        except Untrusted:
            raise _refusal(model) from None

    return Engine("points", run, 50_000, exact=True)


def _refusal(model: Model) -> Untrusted:
    return Untrusted(
        f"{POINTS} needs a score that is a sum of one term for each feature, as a scorecard's is, "
        f"and that of the {model.name} is none. Choose another explainer."
    )
