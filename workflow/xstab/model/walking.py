"""Sending rows down trees, compiled."""

from functools import partial

import numpy as np

from xstab.compiling import compiled
from xstab.model.trees import LEAF, Nodes, summed_upwards


@partial(compiled, inline="always")
def at_most(x: float, limit: float, gap_left: bool, gap_within: float) -> bool:
    """Whether a row goes left at a node with a limit."""
    known = abs(x) > gap_within
    return (known & (x <= limit)) | ((not known) & gap_left)


@compiled
def among(x: float, gap_left: bool, levels: np.ndarray) -> bool:
    """Whether a row goes left at a node that lists levels."""
    if np.isnan(x):
        return gap_left
    level = np.trunc(x)
    low, high = 0, len(levels) - 1
    while low < high:
        middle = (low + high) // 2
        if levels[middle] < level:
            low = middle + 1
        else:
            high = middle
    return levels[low] == level


def goes_left(nodes: Nodes, node: int, values: np.ndarray) -> np.ndarray:
    """(values,) whether each value of the node's input goes left there."""
    levels, gap_left = (
        nodes.levels[nodes.first_level[node] : nodes.end_level[node]],
        nodes.gap_left[node],
    )
    is_gap = ~(np.abs(values) > nodes.gap_within[node])
    if len(levels):
        return np.where(np.isnan(values), gap_left, np.isin(np.trunc(values), levels))
    return np.where(is_gap, gap_left, values <= nodes.limit[node])


@compiled
def leaves(nodes: Nodes, root: int, inputs: np.ndarray) -> np.ndarray:
    """(inputs, rows) -> (rows,) the leaf that each row reaches from the root."""
    left, right, column, limit, gap_left, within, _, first, end, levels, _, _ = nodes
    reached = np.empty(inputs.shape[1], np.int64)
    for row in range(len(reached)):
        n = root
        while left[n] != LEAF:
            x = inputs[column[n], row]
            if first[n] < end[n]:
                is_left = among(x, gap_left[n], levels[first[n] : end[n]])
            else:
                is_left = at_most(x, limit[n], gap_left[n], within[n])
            n = left[n] if is_left else right[n]
        reached[row] = n
    return reached


@compiled
def leaf_sums(nodes: Nodes, inputs: np.ndarray) -> np.ndarray:
    """(inputs, rows) -> (rows,) the sum over the trees of the leaf that each row reaches."""
    sums = np.zeros(inputs.shape[1])
    for root in nodes.roots:
        reached = leaves(nodes, root, inputs)
        for row in range(len(sums)):
            sums[row] += nodes.value[reached[row]]
    return sums


def covers(nodes: Nodes, inputs: np.ndarray) -> np.ndarray:
    """(nodes,) how many of the rows pass through each."""
    counts = np.zeros(len(nodes.left))
    for root in nodes.roots.tolist():
        np.add.at(counts, leaves(nodes, root, inputs), 1)
    return summed_upwards(nodes, counts)
