"""Putting the tests of some trees to other inputs, such as those of another model's encoders."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from xstab.model.trees import LEAF, Nodes, joined, splits_by_depth, taken, with_levels
from xstab.model.walking import goes_left

BEYOND = 1e30  # a limit that no value passes, in float32 too


@dataclass(frozen=True)
class Inputs:
    """What trees test, for some rows."""

    values: np.ndarray  # (inputs, rows)
    owners: np.ndarray  # (inputs,) the feature that each is made from


def transplanted(
    nodes: Nodes, before: Inputs, after: Inputs, listing: np.ndarray, rows: np.ndarray
) -> Nodes:
    """Each split takes the test of the same feature that sends most of the `rows` the same way.

    That is exact wherever the new inputs can tell what the old ones could. A split that no test
    improves on gives way to its larger branch. The inputs where `listing` is True are tested by
    their levels, and a gap then goes right.
    """

    @cache
    def distinct(feature: int) -> tuple[np.ndarray, np.ndarray]:
        return np.unique(rows[:, feature], return_index=True, return_counts=True)[1:]

    @cache
    def rivals(tested: int) -> list[_Input]:
        at = distinct(feature := before.owners[tested])[0]
        found = np.flatnonzero(after.owners == feature).tolist()
        return [
            _Input(i, after.values[i, at], before.values[tested, at], listing[i]) for i in found
        ]

    nodes = joined([nodes])
    moved, lists, source = taken(nodes, np.arange(len(nodes.left))), {}, np.arange(len(nodes.left))
    for node in (n for splits in reversed(splits_by_depth(nodes)) for n in splits.tolist()):
        tested = int(nodes.column[node])
        plain = nodes.first_level[node] == nodes.end_level[node] and nodes.gap_within[node] < 0
        if plain and (same := next((each for each in rivals(tested) if each.is_same), None)):
            moved.column[node] = same.position
            continue
        at, counts = distinct(before.owners[tested])
        votes = np.where(goes_left(nodes, node, before.values[tested, at]), counts, -counts)
        best = max(rivals(tested), key=lambda each: each.agreement(votes), default=None)
        if best is None or best.agreement(votes) <= abs(votes.sum()):
            source[node] = source[nodes.left[node] if votes.sum() >= 0 else nodes.right[node]]
        elif (levels := best.take_over(moved, node, votes)) is not None:
            lists[node] = levels
    moved.column[moved.left == LEAF] = 0
    return taken(with_levels(moved, lists), source)


class _Input:
    """A new input, beside an old one of the same feature. Both are for its distinct values."""

    def __init__(self, position: int, values: np.ndarray, old: np.ndarray, listing: bool) -> None:
        self.position, self.listing, self.known = position, listing, ~np.isnan(values)
        self.values, first, self.place = np.unique(values[self.known], True, True)
        self.old = old[self.known][first]
        varies = len(self.values) > 1
        self.is_same = varies and not listing and np.array_equal(values, old, equal_nan=True)

    def agreement(self, votes: np.ndarray) -> float:
        """The rows that its best test sends the right way, less the rest. Left is positive."""
        sums, gap = self._sums(votes)
        known = np.abs(sums).sum() if self.listing else np.abs(_leads(sums)).max(initial=0)
        return known + abs(gap)

    def take_over(self, nodes: Nodes, node: int, votes: np.ndarray) -> np.ndarray | None:
        """Put that test in the node's place. Any levels that go left are returned."""
        (sums, gap), levels = self._sums(votes), None
        gap_left = gap > 0 if gap else bool(nodes.gap_left[node])
        if self.listing:
            turned = gap_left
            levels = self.values[(sums > 0) != turned]
        else:
            last = int(np.abs(_leads(sums)).argmax())  # the greatest value that goes left
            turned = _leads(sums)[last] < 0
            nodes.limit[node] = self._limit(last, nodes.limit[node])
            nodes.end_level[node] = nodes.first_level[node]
        if turned:
            nodes.left[node], nodes.right[node] = nodes.right[node], nodes.left[node]
        nodes.column[node], nodes.gap_left[node] = self.position, gap_left != turned
        nodes.gap_within[node] = -1.0
        return levels

    def _sums(self, votes: np.ndarray) -> tuple[np.ndarray, float]:
        return np.bincount(self.place, votes[self.known]), votes[~self.known].sum()

    def _limit(self, last: int, old: float) -> float:
        """As far between two values as the old limit lay between their old inputs."""
        if last == len(self.values) - 1:
            return BEYOND
        (low, high), (start, end) = self.values[last : last + 2], self.old[last : last + 2]
        between = start != end and min(start, end) <= old <= max(start, end)
        share = (old - start) / (end - start) if between else 0.5
        return min(low + share * (high - low), np.nextafter(high, -np.inf))


def _leads(sums: np.ndarray) -> np.ndarray:
    """For a cut after each value, the votes on its left less those on its right."""
    return 2 * sums.cumsum() - sums.sum()
