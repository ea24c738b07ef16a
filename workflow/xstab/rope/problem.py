"""A black box, the rows to explain it on, and the shifts that an explanation must survive."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd

from xstab.data.features import Features
from xstab.errors import XstabError
from xstab.rope.conditions import Condition, all_hold, quantile_cuts

MOST_LEVELS = 30  # rarer levels of a column get no test and no weight of their own
FEWEST_ROWS = 2000  # a smaller table is repeated, with fresh shifts for each copy


@dataclass(frozen=True)
class ShiftSet:
    """The shifts d with |d|_1 <= s0 and |d|_inf <= delta_max.

    Sizes are in standard deviations. Changing a category's level costs `delta_max`.
    """

    s0: float
    delta_max: float

    def spend(self, priority: np.ndarray, numeric: np.ndarray) -> np.ndarray:
        """(rows, features) how far each feature moves: `delta_max` each until `s0` is used.

        Features go in order of priority, and stay put unless it is above zero. What is left
        after the whole steps goes to a number, since a level cannot change by a fraction.
        """
        steps = int(min(self.s0 / self.delta_max + 1e-12, priority.shape[1]))
        rank = np.argsort(np.argsort(-priority, axis=1, kind="stable"), axis=1)
        sizes = np.where((rank < steps) & (priority > 0), float(self.delta_max), 0.0)
        waiting = np.where((rank >= steps) & numeric, priority, 0.0)
        rows = np.flatnonzero(waiting.max(axis=1) > 0)
        sizes[rows, waiting[rows].argmax(axis=1)] = max(self.s0 - steps * self.delta_max, 0.0)
        return sizes

    def steepest(self, gradient: np.ndarray, numeric: np.ndarray) -> np.ndarray:
        """(rows, features) the d that maximises gradient . d: the linear program, solved.

        A category's entry is the gain of its best other level, over `delta_max`.
        """
        priority = np.where(numeric, np.abs(gradient), gradient)
        return np.sign(gradient) * self.spend(priority, numeric)

    def sample(self, rows: np.ndarray, features: Features, rng: np.random.Generator) -> np.ndarray:
        """(rows, features) each row moved to a random vertex of the set. Gaps stay gaps."""
        movable = np.isfinite(rows)
        levels = rows.copy()
        for column, shares in features.frequencies.items():
            seen = np.flatnonzero(shares)
            movable[:, column] = len(seen) > 1
            ahead = rng.integers(1, max(len(seen), 2), len(rows))
            levels[:, column] = seen[(np.searchsorted(seen, rows[:, column]) + ahead) % len(seen)]
        sizes = self.spend(movable * (1 - rng.random(rows.shape)), features.numeric)
        return move(rows, sizes * rng.choice([-1.0, 1.0], rows.shape), levels, features)


def move(rows: np.ndarray, d: np.ndarray, levels: np.ndarray, features: Features) -> np.ndarray:
    """x + d in the rows' own units. A category with d other than 0 takes its entry of `levels`."""
    return np.where(features.numeric, rows + d * features.scale, np.where(d != 0, levels, rows))


class Explanation(Protocol):
    """A fitted imitation of a black box. `str` gives it in the user's words."""

    def decide(self, rows: np.ndarray) -> np.ndarray:
        """(rows, features) -> (rows,) True for the positive class."""


@dataclass(frozen=True)
class Problem:
    """What every method is given. Numbers are in the user's units."""

    probability: Callable[[np.ndarray], np.ndarray]  # (rows, features) -> (rows,) in 0 to 1
    table: np.ndarray  # (rows, features)
    features: Features
    levels: dict[int, tuple[Any, ...]]  # for each categorical column, its levels, a gap among them
    classes: tuple[Any, Any] = (0, 1)
    region: tuple[Condition, ...] = ()  # the subgroup to explain; empty for the whole table
    notes: tuple[str, ...] = ()  # to print below the explanation

    @cached_property
    def rows(self) -> np.ndarray:
        return self.table[all_hold(self.region, self.table)]

    def ask(self, points: np.ndarray) -> np.ndarray:
        """(..., features) -> (...) the black box's probabilities."""
        return self.probability(points.reshape(-1, points.shape[-1])).reshape(points.shape[:-1])

    def check_two_classes(self) -> None:
        positive = self.ask(self.rows) > 0.5
        if positive.all() or not positive.any():
            raise XstabError(
                f"The black box predicts a single class ('{self.classes[int(positive[0])]}') for "
                f"all {len(positive):,} rows, so there is nothing to explain. "
                "Pass rows from both sides of its decision."
            )

    def within_region(self, moved: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Undo the shifts that leave the subgroup: another explanation answers there."""
        return np.where(all_hold(self.region, moved)[..., None], moved, rows)

    def shifted(self, shifts: ShiftSet, samples: int, rng: np.random.Generator) -> np.ndarray:
        """(1 + samples, rows, features) the rows, then each at sampled vertices of `shifts`."""
        if shifts.s0 == 0:
            return self.rows[None]
        rows = np.tile(self.rows, (math.ceil(FEWEST_ROWS / len(self.rows)), 1))
        moved = (shifts.sample(rows, self.features, rng) for _ in range(samples))
        return np.stack([rows, *(self.within_region(each, rows) for each in moved)])

    def indicators(self, column: int) -> list[Condition]:
        """A test for each common level of a category, or for the gaps of a number."""
        name = self.features.names[column]
        if column not in self.levels:
            gaps = np.isnan(self.table[:, column]).any()
            return [Condition(name, "is", "missing", column, 0)] if gaps else []
        shares = self.features.frequencies[column]
        common = np.sort(np.argsort(-shares, kind="stable")[:MOST_LEVELS])
        shown = ["missing" if pd.isna(level) else level for level in self.levels[column]]
        return [Condition(name, "=", shown[at], column, int(at)) for at in common if shares[at] > 0]

    def conditions(self, cuts: int) -> list[Condition]:
        """Both sides of every quantile cut and category test."""
        found = []
        for column, name in enumerate(self.features.names):
            tests = self.indicators(column)
            if column not in self.levels:
                thresholds = quantile_cuts(self.table[:, column], cuts)
                tests += [Condition(name, ">", cut, column, cut) for cut in thresholds]
            found += tests
            if column not in self.levels or len(tests) > 2:  # of two levels, != is the other =
                found += [test.opposite() for test in tests]
        return found
