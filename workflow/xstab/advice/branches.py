"""What is left of the trees once a row is fixed and only some ways are free, compiled.

A row's own path ends in one leaf. Where a move would leave that path, a *branch* begins, which has
a path and a leaf of its own, and further branches. A branch is a box of cells, and its weight is
its leaf less that of the path that it left. So the score changes by the weights of the boxes that
the moved row lies in.
"""

from typing import NamedTuple

import numpy as np

from xstab.advice.cells import Cells, Windows, inputs_along
from xstab.compiling import compiled
from xstab.model.trees import LEAF, Nodes, Trees
from xstab.model.walking import among, at_most

# The fields of a bound, which holds one way between two cells. With its forebears it is a box.
WAY, LOW, HIGH, PARENT, CHANGES, NODE, SOURCE = range(7)
NONE = -1  # as LOW, the row may also stay as it is; as NODE, the bound begins no branch


class Runs(NamedTuple):
    """For each split, the stretches of cells that go the same side of it."""

    starts: np.ndarray  # (nodes + 1,)
    table: np.ndarray  # (runs, 4): the way, its first and last cell, and 1 if they go left
    column: np.ndarray  # (ways,)


class Branches(NamedTuple):
    """Room for the result of a `walk`."""

    bounds: np.ndarray  # (room, 7)
    leaf: np.ndarray  # (room,) of a branch. Less that of its SOURCE, it is its weight
    effort: np.ndarray  # (room,) the least that takes the row into the box


def runs_of(trees: Trees, cells: Cells, row: np.ndarray) -> Runs:
    assert trees.owners is not None
    nodes, parts = trees.nodes, []
    edges = dict(zip(cells.ways, np.split(cells.edge, cells.starts[1:-1]), strict=True))
    for at, (way, inputs) in enumerate(inputs_along(trees, edges, row).items()):
        for number, values in zip(np.flatnonzero(trees.owners == way.column), inputs, strict=True):
            splits = np.flatnonzero((nodes.left != LEAF) & (nodes.column == number))
            steps = np.diff(values)
            monotone = bool((steps >= 0).all() or (steps <= 0).all())
            found = _runs(nodes, splits, np.ascontiguousarray(values), monotone)
            found[:, 1:3] += cells.starts[at]
            parts.append(np.insert(found, 1, at, axis=1))
    every = np.concatenate([np.zeros((0, 5), dtype=np.int64), *parts])
    every = every[np.argsort(every[:, 0], kind="stable")]
    starts = np.searchsorted(every[:, 0], np.arange(len(nodes.left) + 1))
    return Runs(starts, np.ascontiguousarray(every[:, 1:], dtype=np.int32), cells.columns)


@compiled
def _runs(nodes: Nodes, splits: np.ndarray, values: np.ndarray, monotone: bool) -> np.ndarray:
    """(runs, 4) the split, the first and last of the values, and 1 if they go left."""
    found = [(0, 0, 0, 0) for _ in range(0)]
    for n in splits:
        levels = nodes.levels[nodes.first_level[n] : nodes.end_level[n]]
        limit, gap_left, within = nodes.limit[n], nodes.gap_left[n], nodes.gap_within[n]
        at, start, before = 0, 0, False
        while at < len(values):
            if len(levels):
                left = among(values[at], gap_left, levels)
            else:
                left = at_most(values[at], limit, gap_left, within)
            if at and left != before:
                found.append((n, start, at - 1, int(before)))
                start = at
            before, beyond = left, at + 1
            if monotone and within < 0 and not len(levels):  # so there is at most one more run
                beyond = len(values)
            while beyond - at > 1:
                middle = (at + beyond) // 2
                if (values[middle] <= limit) == left:
                    at = middle
                else:
                    beyond = middle
            at = beyond
        found.append((n, start, len(values) - 1, int(before)))
    table = np.empty((len(found), 4), np.int64)
    for at, run in enumerate(found):
        table[at, 0], table[at, 1], table[at, 2], table[at, 3] = run
    return table


@compiled
def walk(
    nodes: Nodes,
    runs: Runs,
    rank: np.ndarray,
    window: Windows,
    inputs: np.ndarray,
    roots: np.ndarray,
    free: np.ndarray,
    most: int,
    budget: float,
    out: Branches,
) -> int:
    """The branches that one row can reach by `most` of the `free` ways, for less than `budget`.

    It returns the number of bounds in `out`, or -1 if that has no room for them.
    """
    left, right, column, limit, gap_left, within, value, begin, end, levels, _, _ = nodes
    starts, table, columns = runs
    first, last, origin, least = window.first, window.last, window.origin, window.least
    bounds, leaf, effort = out
    count = 0
    for root in roots:
        if count == len(leaf):
            return -1
        bounds[count, WAY] = bounds[count, PARENT] = NONE
        bounds[count, CHANGES], bounds[count, NODE], bounds[count, SOURCE] = 0, root, count
        effort[count] = 0.0
        branch = count - 1
        count += 1
        while branch + 1 < count:
            branch += 1
            n, path, changes = bounds[branch, NODE], branch, bounds[branch, CHANGES]
            if n == NONE:
                continue
            while left[n] != LEAF:
                x = inputs[column[n]]
                if begin[n] < end[n]:
                    is_left = among(x, gap_left[n], levels[begin[n] : end[n]])
                else:
                    is_left = at_most(x, limit[n], gap_left[n], within[n])
                above, way, low, high, parted, is_open = path, NONE, NONE, NONE, False, False
                for run in range(starts[n], starts[n + 1]):
                    if table[run, 0] != way:
                        way = table[run, 0]
                        is_open, parted, low, high = free[way], False, NONE, last[way]
                        at = above
                        while is_open and bounds[at, WAY] != NONE:
                            other = bounds[at, WAY]
                            if other == way:
                                low, high = bounds[at, LOW], bounds[at, HIGH]
                                break
                            # A column that has gone one way cannot go another.
                            is_open = bounds[at, LOW] == NONE or columns[other] != columns[way]
                            at = bounds[at, PARENT]
                    if not is_open:
                        continue
                    start = max(table[run, 1], first[way], low)
                    stop, goes_left = min(table[run, 2], high), table[run, 3] == 1
                    if start > stop:
                        continue
                    if start == low:
                        is_left = goes_left
                    if not parted and goes_left == is_left:
                        continue
                    if count + 2 > len(leaf):
                        return -1
                    if not parted:  # the path goes on with the cells before this run
                        bounds[count, WAY], bounds[count, LOW] = way, low
                        bounds[count, HIGH], bounds[count, PARENT] = start - 1, path
                        bounds[count, NODE], path, parted = NONE, count, True
                        count += 1
                    spent = effort[branch] + max(rank[start] - origin[way], least[way])
                    if low != NONE:
                        spent -= max(rank[low] - origin[way], least[way])
                    if changes + (low == NONE) <= most and spent < budget:
                        bounds[count, WAY], bounds[count, LOW] = way, start
                        bounds[count, HIGH], bounds[count, PARENT] = stop, above
                        bounds[count, NODE] = left[n] if goes_left else right[n]
                        bounds[count, CHANGES] = changes + (low == NONE)
                        bounds[count, SOURCE], effort[count] = branch, spent
                        count += 1
                n = left[n] if is_left else right[n]
            leaf[branch] = value[n]
    return count
