"""Trying plans on the model itself: at their targets, and from there to their far ends."""

from collections.abc import Iterator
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
MOST_CORNERS = 16
SCATTERED = 32  # points of a box
SWEEPS = 2  # along each way of a box
Tried = tuple[np.ndarray, np.ndarray]  # whether each plan held, and its riskiest point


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
        """(plans,) whether the model approves at `most` points of each box.

        They begin with the targets and the far ends. If they are more than `SCATTERED`, it climbs
        from the riskiest of those, by sweeps of `most` points along one way after another.
        """
        found = [holds for holds, _ in self._tried(whose, taken, most)]
        return np.concatenate([np.zeros(0, dtype=bool), *found])

    def riskiest(self, whose: np.ndarray, taken: np.ndarray, most: int) -> np.ndarray:
        """(plans, changes) the cells of the riskiest of those points."""
        return np.vstack([taken[:0], *(peak for _, peak in self._tried(whose, taken, most))])

    def rows_at(self, whose: np.ndarray, taken: np.ndarray, points: np.ndarray) -> np.ndarray:
        """(plans, features) at the edges of these cells, but within the box of each plan."""
        return self._asked(np.asarray, whose, taken, self._positions(whose, taken, points))

    def at_effort(self, whose: np.ndarray, limits: np.ndarray, effort: np.ndarray) -> np.ndarray:
        """Along the way of each of these cells, the first of so much effort, and none beyond it."""
        cells, ranks = self.cells, self.of(self.windows.origin, whose, limits) + effort
        # Complex numbers sort by their real parts first, so one search serves all the ways.
        found = np.searchsorted(cells.way + 1j * cells.rank, cells.way[limits] + 1j * ranks)
        return np.minimum(np.maximum(found, self.of(self.windows.first, whose, limits)), limits)

    def _tried(self, whose: np.ndarray, taken: np.ndarray, most: int) -> Iterator[Tried]:
        at_once = max(1, CELLS_AT_ONCE // (most * self.rows.shape[1]))
        for start in range(0, len(whose), at_once):
            yield self._climb(whose[start : start + at_once], taken[start : start + at_once], most)

    def _climb(self, whose: np.ndarray, taken: np.ndarray, most: int) -> Tried:
        last = np.where(taken == NONE, NONE, self.of(self.windows.last, whose, taken))
        near, far = self.efforts(whose, taken), self.efforts(whose, last)
        sizes, changes = last - taken + 1, taken.shape[1]
        holds, worst = np.ones(len(whose), dtype=bool), taken.copy()
        peak, height = taken.copy(), np.full(len(whose), -np.inf)  # the worst of any attempt

        def attempt(plans: np.ndarray, moving: np.ndarray, shares: np.ndarray) -> None:
            """From the riskiest point so far, along the `moving` ways. Small boxes are covered."""
            own = np.where(moving, sizes, 1)
            volume = own.prod(axis=1, dtype=np.float64)
            counts = np.minimum(volume, len(shares)).astype(int) * plans
            plan = np.repeat(np.arange(len(whose)), counts)
            number = np.arange(len(plan)) - (counts.cumsum() - counts)[plan]
            strides = np.minimum(own.cumprod(axis=1, dtype=np.float64) / own, len(shares))
            every = taken[plan] + number[:, None] // strides.astype(int)[plan] % own[plan]
            effort = near[plan] + shares[number] * (far - near)[plan]
            some = np.maximum(self.at_effort(whose[plan], last[plan], effort), taken[plan])
            some = np.where(shares[number] == 1, last[plan], some)
            points = np.where((volume <= len(shares))[plan, None], every, some)
            points = np.where(moving, points, worst[plan])
            own_plans, policy = (whose[plan], taken[plan]), self.decider.policy
            positions = self._positions(*own_plans, points)
            scores = self._asked(self.decider.scores, *own_plans, positions)
            holds[plan[policy.declines(scores)]] = False
            order = np.lexsort((-policy.risk(scores), plan))
            tried, riskiest = np.unique(plan[order], return_index=True)
            worst[tried], risks = points[order[riskiest]], policy.risk(scores[order[riskiest]])
            higher = tried[risks > height[tried]]
            peak[higher], height[tried] = worst[higher], np.maximum(height[tried], risks)

        attempt(holds.copy(), np.ones(changes, dtype=bool), _shares(min(most, SCATTERED), changes))
        is_large = sizes.prod(axis=1, dtype=np.float64) > SCATTERED
        for change in [*range(changes)] * SWEEPS if most > SCATTERED else ():
            plans = holds & is_large & (sizes[:, change] > 1)
            attempt(plans, np.arange(changes) == change, np.linspace(0, 1, most)[:, None] ** 2)
        return holds, peak

    def _positions(self, whose: np.ndarray, taken: np.ndarray, points: np.ndarray) -> np.ndarray:
        near, far = self.targets(whose, taken), self.of(self.windows.far, whose, taken)
        return np.where(points > taken, np.minimum(self.cells.edge[points].clip(near), far), near)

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
