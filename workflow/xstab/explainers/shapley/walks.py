"""Shapley values against a whole group from sampled orders, with more samples for close calls.

A walk turns one of the group's rows into the row that is explained, a feature at a time, in a
random order and then in its reverse (Mitchell, Cooper, Frank and Holmes, JMLR 2022). All rows take
the same walks. A few probe rows take them from the whole group, which shows how the first walks
err, and a regression on the probes' steps takes that error out of every other row (control
variates).
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from xstab.explainers.contract import without_residue
from xstab.explainers.shapley.sampled import CELLS_AT_ONCE, same
from xstab.model.scorer import Scorer

# (values, their variances) -> which need more samples. Each is (rows, features).
Doubts = Callable[[np.ndarray, np.ndarray], np.ndarray]
FIRST_SHARE = 0.85  # of the budget, for the walks that every feature takes
DOUBLINGS = 3  # of those walks, at most, for a close call
PROBES, PROBE_BUDGET = 12, 100  # at most, and at most the scores of so many rows
FITTED = 512  # walks that the regression is fitted on, at most
PER_CONTROL = 8  # walks, at least
FEW_STEPS = 20  # too few to tell a variance from
BLOCK = 256  # walks that are drawn together


class Walks:
    """One model's estimator, which asks for about `budget` scores a row.

    `rng` gives the generator of a numbered block of walks. They do not depend on the model.
    """

    def __init__(
        self,
        scorer: Scorer,
        group: np.ndarray,
        budget: int,
        rng: Callable[[int], np.random.Generator],
    ) -> None:
        self.scorer, self.rng = scorer, rng
        self.group = group = rng(0).permutation(group)
        self.raw = scorer.raw(group)
        cost = 2 * max(group.shape[1] - 1, 1)  # of a walk, in scores
        self.first = _in_passes(max(FIRST_SHARE * budget / cost, 1), len(group))
        halvings = int(np.ceil(np.log2(self.first / FITTED).clip(min=0)))
        doubled = self.first * 2.0 ** np.arange(-halvings, DOUBLINGS + 1)
        self.ends = sorted({_in_passes(each, len(group)) for each in doubled})

        # The probes' mean steps are known after whole passes, which few rows need to go beyond.
        known = len(group) * -(-4 * self.ends[0] // len(group))
        room = self.ends[0] // PER_CONTROL
        probes = group[: min(PROBES, room, PROBE_BUDGET * budget // (cost * known))]
        # A feature's own cell and the score are controls that cost nothing.
        free = np.stack(np.broadcast_arrays(group, scorer.linked(self.raw)[:, None]))
        self._controls(probes, _finite(free[: room - len(probes)]), known)

    def _controls(self, probes: np.ndarray, free: np.ndarray, known: int) -> None:
        """The regression's design, and how far each control's mean is off at each of the `ends`."""
        fitted, ends = self.ends[0], np.array(self.ends)
        parts, sums = [], np.zeros((len(ends) + 2, len(probes) + len(free), probes.shape[1]))
        for at, steps in self._steps(probes, np.ones(probes.shape, bool), 0, known):
            controls = np.concatenate([_finite(steps), free[:, at % len(self.group)]])
            parts.append(controls[:, at < fitted])
            sums[:-2] += np.einsum("ew,cwf->ecf", at < ends[:, None], controls)
            sums[-2:] += controls.sum(axis=1), (controls**2).sum(axis=1)
        mean, square = sums[-2:] / known
        scale = np.sqrt((square - mean**2).clip(min=1e-12 * square + 1e-300))
        off = (sums[:-2] / ends[:, None, None] - mean) / scale
        self.off = np.where(ends[:, None, None] < known, off, 0.0)  # (ends, controls, features)
        design = np.concatenate(parts, axis=1) / scale[:, None]
        self.design = design - design.mean(axis=1, keepdims=True)  # (controls, walks, features)
        # The ridge is on the whole group's scale, so nothing is extrapolated to an unseen outlier.
        gram = np.einsum("cwf,dwf->fcd", self.design, self.design) + np.eye(len(design))
        self.inverse = np.linalg.inv(gram)

    def __call__(self, rows: np.ndarray, doubts: Doubts) -> np.ndarray:
        """(rows, features) values that sum to the score minus the group's mean score."""
        every, ends = np.ones(rows.shape, bool), np.array(self.ends)
        steps = np.concatenate([each for _, each in self._steps(rows, every, 0, ends[0])], axis=1)
        sums = steps.sum(axis=1)
        moving = np.array([(~same(row, self.group[: ends[-1]])).mean(axis=0) for row in rows])
        moments = np.einsum("rwf,cwf->rfc", steps, self.design)
        slopes = np.einsum("rfc,fcd->rfd", moments, self.inverse)
        spread = (steps.var(axis=1) - (slopes * moments).sum(axis=2) / ends[0]).clip(min=0)
        corrections = np.einsum("rfc,ecf->erf", slopes, self.off)
        reached = np.zeros(rows.shape, int)  # positions in `ends`

        def estimates() -> tuple[np.ndarray, np.ndarray]:
            correction = np.take_along_axis(corrections, reached[None], axis=0)[0]
            return sums / ends[reached] - correction, spread / ends[reached]

        for last, end in enumerate(ends[1:]):
            # A cell that most of the group shares has few steps, and further ones cost little.
            rare = (moving > 0) & (moving * ends[reached] < min(FEW_STEPS, ends[0] / 8))
            wanted = every if end <= self.first else doubts(*estimates()) | rare
            for level, (start, stop) in enumerate(pairwise(ends[: last + 2])):
                now = wanted & (reached == level)
                if len(some := np.flatnonzero(now.any(axis=1))):
                    for _, steps in self._steps(rows[some], now[some], start, stop):
                        sums[some] += steps.sum(axis=1)
                    reached += now
        return self._adding_up(rows, *estimates())

    def _adding_up(self, rows: np.ndarray, values: np.ndarray, variances: np.ndarray) -> np.ndarray:
        """What the sum lacks is shared out by variance."""
        raw = self.scorer.raw(rows)
        own = self._linked(raw[:, None], raw)[:, 0]
        others = self._linked(np.tile(self.raw, (len(rows), 1)), raw)
        lack = own - others.mean(axis=1) - values.sum(axis=1)
        shares = variances + (1e-6 * values) ** 2
        whole = shares.sum(axis=1, keepdims=True)
        values = values + lack[:, None] * shares / np.where(whole > 0, whole, 1)
        size = np.maximum(np.abs(own), np.abs(others).mean(axis=1))
        return without_residue(values, size, self.scorer.precision)

    def _steps(
        self, rows: np.ndarray, wanted: np.ndarray, start: int, stop: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The numbers of some walks, and (rows, walks, features) the steps that are `wanted`."""
        count = rows.shape[1]
        raw = self.scorer.raw(rows) if len(rows) else np.zeros(0)
        for block in range(start // BLOCK, -(-stop // BLOCK)):
            orders = self.rng(block + 1).permuted(np.tile(np.arange(count), (BLOCK, 1)), axis=1)
            at = np.arange(max(start, block * BLOCK), min(stop, (block + 1) * BLOCK))
            steps = np.zeros((len(rows), len(at), count))
            size = max(1, CELLS_AT_ONCE // (4 * len(at) * count))
            for some in (slice(low, low + size) for low in range(0, len(rows), size)):
                steps[some] = self._walk(
                    rows[some], raw[some], wanted[some], at % len(self.group), orders[at % BLOCK]
                )
            yield at, steps

    def _walk(
        self,
        rows: np.ndarray,
        raw: np.ndarray,
        wanted: np.ndarray,
        starts: np.ndarray,
        orders: np.ndarray,
    ) -> np.ndarray:
        """Only the points beside a wanted step are scored, and an equal cell makes no step."""
        others, count = self.group[starts], rows.shape[1]
        moves = ~same(rows[:, None], others).reshape(-1, count)  # a line for each row and walk
        # How many steps have been made once each feature has moved.
        walked = (orders + count * np.arange(len(starts))[:, None]).ravel()
        made = moves.reshape(len(rows), -1).take(walked, axis=1).reshape(-1, count)
        made = made.cumsum(axis=1, dtype=np.min_scalar_type(count))
        place = made.reshape(len(rows), -1).take(walked.argsort(), axis=1).reshape(-1, count)
        steps = np.flatnonzero(moves & np.repeat(wanted, len(starts), axis=0))
        after = steps // count * (count + 1) + place.ravel()[steps]
        needed = np.zeros((len(moves), count + 1), dtype=bool)
        needed.ravel()[after] = needed.ravel()[after - 1] = True

        # A point's height is its score less that of its mirror image, on the reverse walk.
        rise = self._linked(raw[:, None], raw) - self._linked(self.raw[starts][None], raw)
        heights, ends = np.zeros(needed.shape), (np.arange(len(moves)), made[:, -1])
        heights[:, 0], heights[ends] = -rise.ravel(), rise.ravel()
        needed[:, 0] = needed[ends] = False
        inner, size = np.flatnonzero(needed), max(1, CELLS_AT_ONCE // (16 * count))
        for points in (inner[low : low + size] for low in range(0, len(inner), size)):
            line, point = np.divmod(points, count + 1)
            row, walk = np.divmod(line, len(starts))
            moved = place.take(line, axis=0) <= point.astype(place.dtype)[:, None]
            mixed = _swapped(others.take(walk, axis=0), rows.take(row, axis=0), moved)
            both = self._linked(self.scorer.raw(mixed).reshape(2, -1).T, raw[row])
            heights.ravel()[points] = both[:, 0] - both[:, 1]
        found = np.zeros(moves.size)
        found[steps] = (heights.ravel()[after] - heights.ravel()[after - 1]) / 2
        return found.reshape(len(rows), -1, count)

    def _linked(self, raw: np.ndarray, anchor: np.ndarray) -> np.ndarray:
        """(n, samples) scores from raw ones, less a constant for each of the n `anchor`s."""
        return replace(self.scorer, raw=np.ravel).up_to_constant(raw[..., None], anchor)


def _in_passes(walks: float, group: int) -> int:
    """Whole passes through the group leave no error from the choice of its rows."""
    return round(walks / group) * group if walks > 0.75 * group else round(walks)


def _swapped(first: np.ndarray, second: np.ndarray, where: np.ndarray) -> np.ndarray:
    """Both, stacked, with those cells exchanged. On random masks `np.where` is much slower."""
    both = np.array([first, second], dtype=np.float64)
    bits = both.view(np.uint64)
    bits ^= (bits[0] ^ bits[1]) * where
    return both.reshape(-1, first.shape[1])


def _finite(values: np.ndarray) -> np.ndarray:
    return np.nan_to_num(values, posinf=0, neginf=0)
