"""Trying plans on the model itself: at their targets, and from there to their far ends."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from xstab.advice.branches import NONE
from xstab.advice.cells import Cells, Windows
from xstab.advice.decider import Decider
from xstab.model.model import OfRows
from xstab.seeds import stream

CELLS_AT_ONCE = 4_000_000  # of a matrix that the model is given
MOST_CORNERS = 64


@dataclass(frozen=True)
class Trials:
    """Some rows. Plans are given as `whose` (plans,) row, and `taken` (plans, changes) cells."""

    decider: Decider
    cells: Cells
    rows: np.ndarray
    windows: Windows

    def of(self, field: np.ndarray, whose: np.ndarray, taken: np.ndarray) -> np.ndarray:
        """(plans, changes) a field of the windows, for the way of each cell."""
        return field[whose[:, None], self.cells.way[taken]]

    def targets(self, whose: np.ndarray, taken: np.ndarray) -> np.ndarray:
        """(plans, changes) as positions."""
        return np.maximum(self.cells.target[taken], self.of(self.windows.nearest, whose, taken))

    def efforts(self, whose: np.ndarray, taken: np.ndarray) -> np.ndarray:
        """(plans, changes)"""
        rise = self.cells.rank[taken] - self.of(self.windows.origin, whose, taken)
        least = self.of(self.windows.least, whose, taken)
        return np.where(taken == NONE, 0, np.maximum(rise, least))

    def room(self, whose: np.ndarray, taken: np.ndarray) -> np.ndarray:
        """(plans,) at the targets."""
        return self._asked(self.decider.room, whose, taken, self.targets(whose, taken))

    def hold(self, whose: np.ndarray, taken: np.ndarray, most: int) -> np.ndarray:
        """(plans,) whether the model approves at `most` points of each box, or else in every cell.

        The first point is the targets, and the second the far ends.
        """
        at_once = max(1, CELLS_AT_ONCE // (most * self.rows.shape[1]))
        parts = (slice(start, start + at_once) for start in range(0, len(whose), at_once))
        found = [self._hold(whose[part], taken[part], most) for part in parts]
        return np.concatenate([np.zeros(0, dtype=bool), *found])

    def _hold(self, whose: np.ndarray, taken: np.ndarray, most: int) -> np.ndarray:
        sizes = np.where(taken == NONE, 1, self.of(self.windows.last, whose, taken) - taken + 1)
        volume = sizes.prod(axis=1, dtype=np.float64)
        counts = np.minimum(volume, most).astype(int)
        plan = np.repeat(np.arange(len(whose)), counts)
        number = np.arange(len(plan)) - (counts.cumsum() - counts)[plan]
        strides = np.minimum(sizes.cumprod(axis=1, dtype=np.float64) / sizes, most).astype(int)
        steps = np.where(
            (volume <= most)[plan, None],
            number[:, None] // strides[plan] % sizes[plan],
            np.rint(_shares(most, taken.shape[1])[number] * (sizes[plan] - 1)).astype(int),
        )
        ends = self.targets(whose, taken)[plan], self.of(self.windows.far, whose, taken)[plan]
        positions = np.where(steps > 0, self.cells.edge[taken[plan] + steps].clip(*ends), ends[0])
        approved = self._asked(self.decider.approves, whose[plan], taken[plan], positions)
        return np.bincount(plan[~approved], minlength=len(whose)) == 0

    def _asked(
        self, ask: OfRows, whose: np.ndarray, taken: np.ndarray, positions: np.ndarray
    ) -> np.ndarray:
        way, found = self.cells.way[taken], []
        columns = np.where(taken == NONE, NONE, self.cells.columns[way])
        values, at_once = self.cells.signs[way] * positions, CELLS_AT_ONCE // self.rows.shape[1]
        for start in range(0, len(whose) or 1, at_once):
            part = slice(start, start + at_once)
            found.append(ask(changed(self.rows[whose[part]], columns[part], values[part])))
        return np.concatenate(found)


def changed(rows: np.ndarray, columns: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A copy with (rows, changes) values in these columns. The column NONE is no change."""
    found, (row, change) = rows.astype(np.float64), np.nonzero(columns != NONE)
    found[row, columns[row, change]] = values[row, change] + 0.0  # -0.0 is a stored zero
    return found


@cache
def _shares(count: int, changes: int) -> np.ndarray:
    """(count, changes) points of the unit box: its corners, then mostly those near the targets."""
    corners = sorted(product((0, 1), repeat=changes), key=lambda each: sum(each) % changes)
    inside = stream(0, "overshooting").uniform(-0.3, 1, (count, changes)).clip(min=0) ** 2
    return np.vstack([corners[:MOST_CORNERS], inside])[:count]
