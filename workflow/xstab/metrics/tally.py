"""Gathering the scores of many pairs of models, one pair at a time."""

import numpy as np

from xstab.store.scores import Margins, Quantity


class Tally:
    """Keeps each quantity's mean by pair and by row, and so never holds pairs x rows.

    Rows with one value of `entities` are not independent, so they count as one in `margins`.
    """

    def __init__(self, trials: int, draws: int, entities: np.ndarray | None = None) -> None:
        self._shape, self._entities = (trials, draws), entities
        self._pairs: dict[Quantity, np.ndarray] = {}
        self._rows: dict[Quantity, np.ndarray] = {}  # (2, rows): sums and counts

    def add(self, pair: tuple[int, int], quantity: Quantity, values: np.ndarray | float) -> None:
        """Record a value for each row, or one for the pair. What is never added stays NaN."""
        pairs = self._pairs.setdefault(quantity, np.full(self._shape, np.nan))
        pairs[pair] = known_mean(np.atleast_1d(values))
        if np.ndim(values):
            known = np.isfinite(values)
            totals = self._rows.setdefault(quantity, np.zeros((2, len(known))))
            totals += np.where(known, values, 0), known

    def margins(self) -> dict[Quantity, Margins]:
        with np.errstate(invalid="ignore"):
            rows = {quantity: sums / counts for quantity, (sums, counts) in self._rows.items()}
        if self._entities is not None:
            rows = {quantity: _by_entity(each, self._entities) for quantity, each in rows.items()}
        return {q: Margins(pairs, rows.get(q, np.zeros(0))) for q, pairs in self._pairs.items()}


def _by_entity(rows: np.ndarray, entities: np.ndarray) -> np.ndarray:
    """The mean plus each entity's influence on it, whose variance is the cluster-robust one."""
    names, entity = np.unique(entities, return_inverse=True)
    known, mean = np.isfinite(rows), known_mean(rows)
    if len(names) == len(rows):
        return rows
    measured = np.bincount(entity, known) > 0
    sums = np.bincount(entity, np.where(known, rows - mean, 0))
    return np.where(measured, mean + sums * measured.sum() / max(known.sum(), 1), np.nan)


def known_mean(values: np.ndarray, axis: int | None = None) -> np.ndarray:
    """The mean of the finite values; NaN, and no warning, where there is none."""
    known = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return np.where(known, values, 0).sum(axis=axis, dtype=np.float64) / known.sum(axis=axis)
