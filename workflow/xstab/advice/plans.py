"""Plans for a `Model` and a matrix, as arrays: by the exact search where it applies."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property

import joblib
import numpy as np

from xstab.advice import bounded, exact
from xstab.advice.branches import NONE
from xstab.advice.cells import Cells, Windows
from xstab.advice.decider import Decider
from xstab.advice.sums import Sum, trees_within
from xstab.advice.trials import Trials, changed
from xstab.advice.ways import Way, ways_of
from xstab.config.actions import Actions, Asked
from xstab.data.codec import Codec
from xstab.model.checks import mixtures
from xstab.model.decisions import Policy
from xstab.model.model import Model
from xstab.seeds import stream

STEPS = 100_000_000  # of the exact search for one row, at a `patience` of 1
ROWS_AT_ONCE, ROWS_A_THREAD, ROWS_BOUNDED = 4096, 16, 256
PROBES = 8  # sets of mixed rows on which the model's short cuts are checked
CHECKED_POINTS = 2  # of an exact plan's box, by the model itself
# The bounded search sees only some points of a box, so it leaves room for those between them: this
# share of the distance between the scores' quartiles.
CUSHION = 0.01
Advance = Callable[[int], object]  # told how many declined rows are done


@dataclass(frozen=True, kw_only=True, eq=False)
class Plans:
    """The plans of some rows, the cheapest first. One that is approved already has none.

    A plan promises approval wherever each of its columns lies between its target and its far end.
    """

    rows: np.ndarray
    declined: np.ndarray  # (rows,)
    proven: np.ndarray  # (rows,) that no plan is cheaper, or that there is none
    columns: np.ndarray  # (rows, plans, changes) as are the rest; NONE where there is no change
    targets: np.ndarray  # values as the matrix has them, so a level is its number
    far_ends: np.ndarray
    efforts: np.ndarray
    directions: np.ndarray  # 1 for "or more", -1 for "or less", and 0 for just this value

    @property
    def has_plan(self) -> np.ndarray:
        """(rows,)"""
        return self.columns[:, 0, 0] != NONE

    @property
    def effort(self) -> np.ndarray:
        """(rows,) of the first plan, or NaN."""
        return np.where(self.has_plan, self.efforts[:, 0].sum(axis=1), np.nan)

    def followed(self, plan: int = 0) -> np.ndarray:
        """(rows, features) at the targets. A row without that plan stays as it is."""
        return changed(self.rows, self.columns[:, plan], self.targets[:, plan])

    def farthest(self, plan: int = 0) -> np.ndarray:
        """The same, at the far ends."""
        return changed(self.rows, self.columns[:, plan], self.far_ends[:, plan])


def make_plans(
    model: Model,
    rows: np.ndarray,
    policy: Policy,
    codec: Codec,
    actions: Actions,
    *,
    reference: np.ndarray | None = None,
    asked: Asked | None = None,
    advance: Advance = lambda count: None,
) -> Plans:
    """The plans of the rows that a model of two classes, or of a number, declines.

    The matrix holds numbers in their own units, and levels as `codec` numbers them. A model of
    standardised rows is `wrapped` first. `reference` gives the percentiles and any limit that the
    actions leave out, and is by default the rows.
    """
    asked = asked or Asked()
    planner = Planner(Decider(model, policy), codec, actions, rows, reference, asked)
    return planner.plans(rows, asked.margin or 0.0, advance)


@dataclass(frozen=True, eq=False)
class Planner:
    """One model and its actions, read once for any margin and any of the rows in `table`."""

    decider: Decider
    codec: Codec
    actions: Actions
    table: np.ndarray
    reference: np.ndarray | None = None
    asked: Asked = field(default_factory=Asked)

    @cached_property
    def method(self) -> str:
        """One of "trees" and "additive", which are exact, "calibrated" and "bounded"."""
        if not self.sum or self.sum.needs(self.decider, self.table[:1]) is None:
            return "bounded"
        if self.sum.scale == "unknown":
            return "calibrated"
        return "trees" if self.sum.trees else "additive"

    @property
    def steps(self) -> dict[str, float]:
        """Those of the numbers that move in steps, whether or not their actions state one."""
        free = (way for way in self._ways if way.listed is None)
        return {str(self.codec.columns[way.column]): way.step for way in free}

    def plans(self, rows: np.ndarray, margin: float, advance: Advance = lambda n: None) -> Plans:
        """Each must have more than `margin` to spare, in log-odds or in a number's units."""
        cells, aim = self.cells, self.decider.stricter(margin)
        shape = self.asked.plans, min(self.asked.max_changes, len(set(cells.columns)))
        declined, proven = ~self.decider.approves(rows), np.zeros(len(rows), dtype=bool)
        ways, values = np.full((len(rows), *shape), NONE), np.zeros((3, len(rows), *shape))
        wanted = np.flatnonzero(declined)
        for start in range(0, len(wanted), ROWS_AT_ONCE):
            at = wanted[start : start + ROWS_AT_ONCE]
            some = rows[at].astype(np.float64)
            trials = Trials(aim, cells, some, cells.windows(some))
            taken, proven[at] = self._search(trials, shape, advance)
            whose, taken = np.repeat(np.arange(len(at)), shape[0]), taken.reshape(-1, shape[1])
            far = trials.of(trials.windows.far, whose, taken)
            found = [trials.targets(whose, taken), far, trials.efforts(whose, taken)]
            values[:, at] = np.reshape(found, (3, len(at), *shape))
            ways[at] = np.where(taken == NONE, NONE, cells.way[taken]).reshape(len(at), *shape)
        used, signs = ways != NONE, cells.signs[ways]
        is_point = np.array([way.start == way.end for way in cells.ways])
        targets, far_ends = np.where(used, signs * values[:2] + 0.0, np.nan)
        return Plans(
            rows=rows,
            declined=declined,
            proven=proven,
            columns=np.where(used, cells.columns[ways], NONE),
            targets=targets,
            far_ends=far_ends,
            efforts=values[2],
            directions=np.where(used & ~is_point[ways], signs, 0),
        )

    def _search(
        self, trials: Trials, shape: tuple[int, int], advance: Advance
    ) -> tuple[np.ndarray, np.ndarray]:
        """The plans' cells, and for each row whether they are proven to be the cheapest."""
        count = len(trials.rows)
        taken, proven = np.full((count, *shape), NONE), np.zeros(count, dtype=bool)
        left = ~proven
        needs = self.sum.needs(trials.decider, trials.rows) if self.sum else None
        if needs is not None:
            taken, finished = self._exactly(trials, needs, shape, advance)
            whose, plan = np.nonzero(taken[:, :, 0] != NONE)
            points = bounded.FEW_POINTS if self.method == "calibrated" else CHECKED_POINTS
            wrong = whose[~trials.hold(whose, taken[whose, plan], points)]
            taken[wrong], finished[wrong] = NONE, False
            proven = finished & trials.cells.complete & (self.method != "calibrated")
            left = ~finished & (taken[:, 0, 0] == NONE)
        for at in np.split(np.flatnonzero(left), range(ROWS_BOUNDED, left.sum(), ROWS_BOUNDED)):
            if len(at):
                windows = Windows(*(each[at] for each in trials.windows))
                some = Trials(
                    trials.decider.stricter(self._cushion), trials.cells, trials.rows[at], windows
                )
                taken[at] = bounded.search(some, shape)
                advance(len(at) if needs is None else 0)
        return taken, proven

    def _exactly(
        self, trials: Trials, needs: np.ndarray, shape: tuple[int, int], advance: Advance
    ) -> tuple[np.ndarray, np.ndarray]:
        assert self.sum
        problem, steps = self.problem, int(self.asked.patience * STEPS)
        of_rows = self.sum.of_rows(trials.cells, self.decider.policy.sign, trials.rows)

        def some(start: int) -> tuple[np.ndarray, np.ndarray]:
            part = slice(start, start + ROWS_A_THREAD)
            windows, (inputs, terms) = Windows(*(each[part] for each in trials.windows)), of_rows
            return exact.search(
                problem, windows, inputs[part], terms[part], needs[part], shape, steps
            )

        found = []
        pool = ThreadPoolExecutor(self.asked.threads or joblib.cpu_count())
        try:
            for part in pool.map(some, range(0, len(needs), ROWS_A_THREAD)):
                found.append(part)
                advance(len(part[0]))
        finally:  # Ctrl-C waits for no row that has not begun
            pool.shutdown(cancel_futures=True)
        taken, finished = map(np.concatenate, zip(*found, strict=True))
        return taken, finished

    @cached_property
    def _population(self) -> np.ndarray:
        """The reference rows, in an order of their own."""
        rows = (self.table if self.reference is None else self.reference).astype(np.float64)
        return rows[np.lexsort(rows.T)]

    @cached_property
    def _ways(self) -> list[Way]:
        return ways_of(self.actions, self.codec, self.table, self._population)

    @cached_property
    def _probe(self) -> np.ndarray:
        """Mixtures of the reference rows, in which some columns have gone their ways."""
        rows, rng = self._population, stream(0, "plans")
        probe = np.vstack([mixtures(rows, rows, seed) for seed in range(PROBES)])
        for way in self._ways:
            targets = way.target(way.start + (way.end - way.start) * rng.random(len(probe)))
            moved = np.isfinite(targets) & (rng.random(len(probe)) < 2 / (len(self._ways) + 2))
            probe[moved, way.column] = way.sign * targets[moved] + 0.0
        return probe

    @cached_property
    def _cushion(self) -> float:
        quartiles = np.quantile(self.decider.room(self._probe), [0.25, 0.75])
        return CUSHION * float(np.ptp(quartiles))

    @cached_property
    def sum(self) -> Sum | None:
        return Sum.of(self.decider.model, self._population, self._probe)

    @cached_property
    def cells(self) -> Cells:
        model, rows = self.decider.model, self._population
        trees = self.sum.trees if self.sum else trees_within(model, rows, self._probe)
        return Cells.of(self._ways, rows, trees)

    @cached_property
    def problem(self) -> exact.Problem:
        assert self.sum
        return self.sum.problem(self.cells, self.decider.policy.sign)
