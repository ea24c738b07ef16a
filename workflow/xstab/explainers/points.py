"""`points_below_max`: how far each term of an additive model is from the best that it can give.

Those are its Shapley values against one made-up row, which has the best value of every feature.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial

import numpy as np

from xstab.errors import XstabError, listing
from xstab.explainers.ladder import Engine, Method
from xstab.explainers.shapley.additive import additive, is_additive, term
from xstab.model.checks import far_and_near, thinned
from xstab.model.model import Model, OfRows
from xstab.model.scorer import Scorer, Untrusted
from xstab.model.splits import BEYOND

POINTS = "points_below_max"
NUDGE = 1e-4  # of a number's size: a step that float32 can tell, and that a bin is wider than
UNSEEN = "gives its best for {} in a bin or level that no row has."
UNLISTED = "lists no levels of {}, so only the rows' own count."
ROUNDING = 1e-13
TRIED, MOSTLY = 100, 0.95  # values, and the share that must be flat, as a bin may be narrower


def by_points(
    models: Sequence[Model],
    signs: Sequence[int],
    rows: np.ndarray,
    reference: np.ndarray,
    probe: np.ndarray,
    target: str = "auto",
) -> Method:
    """A sign is 1 where a model's higher scores are adverse."""
    engines, scales, notes = [], [], list[str]()
    for model, sign in zip(models, signs, strict=True):
        scale, scorer = additive_scale(model, probe, target)
        best = cache(partial(best_row, model, scorer, sign, rows, reference, notes))
        engines.append(_engine(model, scorer, best))
        scales.append(scale)
    return Method(POINTS, scales[0], engines, notes, needs_background=False)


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
    model: Model,
    scorer: Scorer,
    sign: int,
    rows: np.ndarray,
    reference: np.ndarray,
    notes: list[str],
) -> np.ndarray:
    """(1, features) the best level or bin of each, or else its best value in the reference."""
    best, columns = reference[:1].copy(), model.columns
    unseen, unlisted = list[str](), list[str]()
    for own, (feature, values, terms) in enumerate(offers(model, scorer, rows, reference)):
        rounded = np.round(terms / (np.abs(terms).max() or 1), 12)  # so that a row's own value wins
        best[0, feature] = value = values[np.argmin(sign * rounded)]
        is_seen = np.isnan(value) or value in rows[:, feature] or value in reference[:, feature]
        if not is_seen:
            unseen.append(columns.names[own])
        if own in columns.codec.levels and columns.levels_of(columns.names[own]) is None:
            unlisted.append(columns.names[own])
    found = {UNSEEN: unseen, UNLISTED: unlisted}
    notes += model.said(text.format(listing(names)) for text, names in found.items() if names)
    return best


def offers(
    model: Model, scorer: Scorer, rows: np.ndarray, reference: np.ndarray
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Each feature, with the values among which its best is sought, and their terms."""
    edges = _edges(scorer)
    for feature in model.columns.positions.tolist():
        own = partial(term, scorer, reference[0], feature)
        seen = np.union1d(rows[:, feature], reference[:, feature])  # a gap counts if a row has it
        levels = model.columns.level_numbers(feature)
        tries = _in_every_bin(own, seen[~np.isnan(seen)], edges) if levels is None else [levels]
        choices = [np.append(seen, each) for each in tries] or [np.unique(reference[:, feature])]
        for values in choices:
            try:
                yield feature, values, own(values)
                break
            except XstabError:  # it refuses numbers that are far out
                if values is choices[-1]:
                    raise


def _edges(scorer: Scorer) -> np.ndarray:
    """A number on each side of every split, since trees may have bins too narrow for a grid."""
    with suppress(Untrusted):
        limits = scorer.trees().nodes.limit if scorer.trees else np.zeros(0)
        limits = np.unique(limits[np.abs(limits) < BEYOND]).astype(np.float32)
        return np.concatenate([np.nextafter(limits, -np.inf), np.nextafter(limits, np.inf)])
    return np.zeros(0)


def _in_every_bin(own: OfRows, known: np.ndarray, edges: np.ndarray) -> list[np.ndarray]:
    """Numbers that reach the bins which no row is in, and then those of them that are not far out.

    There are none if the term has no bins.
    """
    if not len(known) or not (len(edges) or _is_flat(own, thinned(known, TRIED))):
        return []
    others = np.concatenate([far_and_near(known), edges])
    if not len(edges):
        if _has_no_end(own, others):
            return []
        others = _without_default(own, others, known)
    return [others, others[(others > known[0]) & (others < known[-1])]]


def _without_default(own: OfRows, others: np.ndarray, known: np.ndarray) -> np.ndarray:
    """What a function gives to a gap and to the lowest numbers, and to no row, is no bin of it."""
    with suppress(XstabError):
        gap, terms = own(np.array([np.nan])), own(np.concatenate([known, others]))
        seen, tried = np.split(np.isclose(terms, gap, rtol=ROUNDING, atol=0), [len(known)])
        if tried[others.argmin()] and not seen.any():
            return others[~tried]
    return others


def _is_flat(own: OfRows, values: np.ndarray) -> bool:
    """Whether the term stays the same a little above nearly every value, or a little below it."""
    step = NUDGE * np.minimum(np.abs(values), np.ptp(values) or np.inf).clip(min=NUDGE)
    below = np.maximum(values - step, values.min() if np.ptp(values) else -np.inf)
    with suppress(XstabError):
        lower, here, higher = np.split(own(np.concatenate([below, values, values + step])), 3)
        same = np.isclose([lower, higher], here, rtol=ROUNDING, atol=0)
        return bool(np.mean((same[0] & (below < values)) | same[1]) >= MOSTLY)
    return False


def _has_no_end(own: OfRows, others: np.ndarray) -> bool:
    """True for steps that go on for ever, as those of a number that is rounded do."""
    with suppress(XstabError):
        terms = own(np.outer([others.min(), others.max()], [0.5, 1]).ravel())
        return not np.allclose(terms[::2], terms[1::2], rtol=ROUNDING, atol=0)
    return False


def _engine(model: Model, scorer: Scorer, best: Callable[[], np.ndarray]) -> Engine:
    def run(rows: np.ndarray, *_: object) -> np.ndarray:
        try:
            return additive(scorer, rows, best())
        except Untrusted:
            raise _refusal(model) from None

    return Engine("points", run, 50_000, exact=True)


def _refusal(model: Model) -> Untrusted:
    return Untrusted(
        f"{POINTS} needs a score that is a sum of one term for each feature, as a scorecard's is, "
        f"and that of the {model.name} is none. Choose another explainer."
    )
