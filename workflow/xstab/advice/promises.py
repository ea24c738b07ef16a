"""Plans as promises of approval, and the riskiest point of each under any other model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from xstab.advice import exact
from xstab.advice.bounded import MANY_POINTS
from xstab.advice.branches import NONE
from xstab.advice.cells import Cells, Windows
from xstab.advice.decider import Decider
from xstab.advice.plans import ROWS_AT_ONCE, STEPS, Planner
from xstab.advice.trials import Trials
from xstab.config.actions import Action
from xstab.data.codec import Codec


@dataclass(frozen=True, eq=False)
class Promises:
    """Each holds wherever every column lies between its two ends. Both are (plans, features)."""

    near: np.ndarray  # the applicant at the plan's targets
    far: np.ndarray  # and as far beyond them as it goes

    def __len__(self) -> int:
        return len(self.near)

    def __getitem__(self, which: Any) -> "Promises":
        return Promises(self.near[which], self.far[which])

    def in_order(self) -> "Promises":
        """One of their own, so that no result depends on that in which they came."""
        return self[np.lexsort(np.hstack([self.far, self.near]).T)]

    @property
    def signs(self) -> np.ndarray:
        """(plans, features) 1 for "or more", -1 for "or less", and 0 for just this value."""
        return np.sign(np.nan_to_num(self.far - self.near))

    def riskiest(
        self, decider: Decider, codec: Codec, rows: np.ndarray, points: int = MANY_POINTS
    ) -> tuple[np.ndarray, np.ndarray]:
        """(plans, features) the riskiest point of each, and (plans,) whether that is proven.

        It is for a sum of leaves or of terms. Any other model is tried at some `points`, as
        `Trials.hold` takes them. The `rows` show where each column's values lie.
        """
        found, signs, proven = self.near.copy(), self.signs, np.ones(len(self), dtype=bool)
        if not len(wide := np.flatnonzero(signs.any(axis=1))):
            return found, proven
        actions = {
            str(codec.columns[at]): Action(direction="either")
            for at in np.flatnonzero(signs.any(axis=0)).tolist()
        }
        planner = Planner(decider, codec, actions, np.vstack([rows, self._extremes()]))
        for some in np.split(wide, range(ROWS_AT_ONCE, len(wide), ROWS_AT_ONCE)):
            found[some], proven[some] = self[some]._searched(planner, points)
        return found, proven

    def _extremes(self) -> np.ndarray:
        """A few of the ends, which show each column's range and whether it has fractions."""
        ends, wide = np.vstack([self.near, self.far]), self.signs.any(axis=0)
        values = ends[:, wide]
        return ends[
            np.unique([np.nanargmax(each, axis=0) for each in (values, -values, values % 1)])
        ]

    def _searched(self, planner: Planner, points: int) -> tuple[np.ndarray, np.ndarray]:
        cells = replace(planner.cells, target=planner.cells.edge)  # any value may be a target
        windows, taken = self._within(cells)
        trials, every = Trials(planner.decider, cells, self.near, windows), np.arange(len(self))
        worst, is_exact = taken.copy(), np.zeros(len(self), dtype=bool)
        if planner.sum and planner.method != "bounded":
            of_rows = planner.sum.of_rows(cells, planner.decider.policy.sign, self.near)
            worst, is_exact = exact.riskiest(planner.problem, windows, *of_rows, taken, STEPS)
        worst[~is_exact] = trials.riskiest(every[~is_exact], taken[~is_exact], points)
        return trials.rows_at(every, taken, worst), is_exact

    def _within(self, cells: Cells) -> tuple[Windows, np.ndarray]:
        """Only each plan's own ways are open. With (plans, changes) the cells of its targets."""
        near, far = (ends[:, cells.columns] * cells.signs for ends in (self.near, self.far))
        is_open = far > near
        windows = cells.between(self.near, np.where(is_open, near, np.inf), far)
        windows = windows._replace(reach=np.where(is_open, windows.last, windows.first - 1))
        ways = np.argsort(~is_open, axis=1, kind="stable")[:, : is_open.sum(axis=1).max()]
        return windows, np.take_along_axis(np.where(is_open, windows.first, NONE), ways, axis=1)
