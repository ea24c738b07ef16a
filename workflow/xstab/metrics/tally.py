"""Gathering the scores of many pairs of models, one pair at a time."""

import numpy as np

from xstab.store.scores import Margins, Quantity


class Tally:
    """Keeps each quantity's mean by pair and by row, and so never holds pairs x rows."""

    def __init__(self, trials: int, draws: int) -> None:
        self._shape = (trials, draws)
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
        return {q: Margins(pairs, rows.get(q, np.zeros(0))) for q, pairs in self._pairs.items()}


def known_mean(values: np.ndarray, axis: int | None = None) -> np.ndarray:
    """The mean of the finite values; NaN, and no warning, where there is none."""
    known = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return np.where(known, values, 0).sum(axis=axis, dtype=np.float64) / known.sum(axis=axis)
