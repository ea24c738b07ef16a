"""Which way a score goes with an input. A way is a set of bits: somewhere up, somewhere down."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from xstab.model.scorer import Scorer
from xstab.model.splits import BEYOND
from xstab.model.trees import LEAF, Nodes, parents, splits_by_depth, tree_of
from xstab.model.walking import goes_left

RISES, FALLS = 1, 2
BOTH = RISES | FALLS
TURNED = np.array([0, FALLS, RISES, BOTH])
SLACK = 1e-6  # of the largest value: a step this small is rounding
SWEPT_ROWS, SWEPT_VALUES = 100, 20

Region = dict[tuple[int, int], np.ndarray]  # (input, which of two rows) -> the values left to it


def through(of_input: int, with_input: int) -> int:
    """How something moves with a feature, given how it moves with an input made from that."""
    same = with_input if of_input & RISES else 0
    return same | (TURNED[with_input] if of_input & FALLS else 0)


def along(values: np.ndarray, feature: np.ndarray) -> int:
    """How some rows' values of an input move as the feature that it is made from rises."""
    known = ~np.isnan(values) & ~np.isnan(feature)
    return _ways(np.diff(values[known][np.argsort(feature[known])]), 0)


def swept(scorer: Scorer, rows: np.ndarray, feature: int) -> int:
    """How any model's score moves when some rows go through the feature's range."""
    known = np.sort(rows[~np.isnan(rows[:, feature]), feature])
    if not len(known):
        return 0
    values = known[np.linspace(0, len(known) - 1, SWEPT_VALUES).astype(int)]
    varied = np.repeat(rows[:SWEPT_ROWS], len(values), axis=0)
    varied[:, feature] = np.tile(values, len(varied) // len(values))
    scores = scorer.raw(varied).reshape(-1, len(values))
    return _ways(np.diff(scores), SLACK * np.abs(scores).max())


def _ways(steps: np.ndarray, slack: float) -> int:
    return (RISES if (steps > slack).any() else 0) | (FALLS if (steps < -slack).any() else 0)


class Steps:
    """A tree steps at a split if a row can cross it by a change of that input alone.

    The least and greatest leaf below each node settle most splits at once, and all those of a tree
    that was trained under a constraint. Only the rest are searched, until the first step is found.
    """

    def __init__(self, nodes: Nodes) -> None:
        self.nodes, self.parent, self.tree = nodes, parents(nodes), tree_of(nodes)
        layers = splits_by_depth(nodes)
        self.splits = np.concatenate([np.zeros(0, dtype=int), *layers[::-1]])  # the cheapest first
        self.slack = SLACK * np.abs(nodes.value[nodes.left == LEAF]).max()
        self.low, self.high = nodes.value.copy(), nodes.value.copy()
        for splits in reversed(layers):
            left, right = nodes.left[splits], nodes.right[splits]
            self.low[splits] = np.minimum(self.low[left], self.low[right])
            self.high[splits] = np.maximum(self.high[left], self.high[right])
        self.points = cache(self._points)

    def ways(self, column: int) -> int:
        """Those in which some tree steps as this input rises."""
        return sum(way for way in (RISES, FALLS) if next(self.trees(column, way), None) is not None)

    def trees(self, column: int, way: int) -> Iterator[int]:
        """Those that step this way as the input rises."""
        nodes, found = self.nodes, set()
        splits = self.splits[nodes.column[self.splits] == column]
        sides = (nodes.left[splits], nodes.right[splits])[:: 1 if way == RISES else -1]
        listing = nodes.first_level[splits] < nodes.end_level[splits]
        is_open = (self.high[sides[1]] > self.low[sides[0]] + self.slack) | listing
        is_open |= nodes.gap_within[splits] >= 0  # zero may go either way
        for split in splits[is_open].tolist():
            if (tree := int(self.tree[split])) not in found and self._steps(split, way):
                found.add(tree)
                yield tree

    def _steps(self, split: int, way: int) -> bool:
        """Whether two rows that differ only in the split's input part there, and step that way."""
        nodes, column = self.nodes, int(self.nodes.column[split])
        points = self.points(self.tree[split], column)
        region: Region = dict.fromkeys([(column, 0), (column, 1)], ~np.isnan(points))
        node = split
        while (above := self.parent[node]) >= 0:
            for row in (0, 1):
                region = self._entered(region, above, node, column, row)
            node = above
        children = nodes.left[split], nodes.right[split]
        for row, child in enumerate(children):
            region = self._entered(region, split, child, column, row)

        waiting = [(children, region)] if all(each.any() for each in region.values()) else []
        while waiting:
            pair, region = waiting.pop()
            first, second = points[region[column, 0]], points[region[column, 1]]
            orders = [(pair, first[0] < second[-1]), (pair[::-1], second[0] < first[-1])]
            steps = (each[:: 1 if way == RISES else -1] for each, possible in orders if possible)
            if not any(self.high[end] > self.low[start] + self.slack for start, end in steps):
                continue
            if nodes.left[pair[0]] == nodes.left[pair[1]] == LEAF:
                return True
            row = int(nodes.left[pair[0]] == LEAF)
            for child in (nodes.left[pair[row]], nodes.right[pair[row]]):
                smaller = self._entered(region, pair[row], child, column, row)
                if all(each.any() for each in smaller.values()):
                    waiting.append(((pair[0], child) if row else (child, pair[1]), smaller))
        return False

    def _entered(self, region: Region, node: int, child: int, varied: int, row: int) -> Region:
        """What is left once one of the rows goes to the child. They share all inputs but one."""
        column = int(self.nodes.column[node])
        side = goes_left(self.nodes, node, self.points(self.tree[node], column))
        key = column, row if column == varied else 0
        return region | {key: region.get(key, True) & (side == (child == self.nodes.left[node]))}

    def _points(self, tree: int, column: int) -> np.ndarray:
        """A value on either side of each of the tree's tests of an input, in order, and a gap."""
        nodes, own = self.nodes, slice(*np.searchsorted(self.tree, [tree, tree + 1]))
        tests = (nodes.column[own] == column) & (nodes.left[own] != LEAF)
        limits = np.nan_to_num(nodes.limit[own][tests]).clip(-BEYOND, BEYOND)
        levels = nodes.levels[nodes.first_level[own].min() : nodes.end_level[own].max()]
        sides = [[0], limits, np.nextafter(limits, np.inf), levels, levels + 1]
        return np.append(np.unique(np.concatenate(sides)), np.nan)
