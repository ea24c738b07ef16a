"""The shifts that an explanation must survive: |d|_1 <= s0 and |d|_inf <= delta_max."""

from dataclasses import dataclass

import numpy as np

from xstab.data.features import Features


@dataclass(frozen=True)
class ShiftSet:
    """Sizes are in standard deviations. Changing a category's level costs `delta_max`."""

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
