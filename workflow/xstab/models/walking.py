"""Sending rows down trees, compiled."""

import numpy as np
from numba import njit

from xstab.models.trees import LEAF, Nodes


@njit(cache=True, nogil=True, inline="always")
def at_most(x: float, limit: float, gap_left: bool, gap_within: float) -> bool:
    """Whether a row goes left at a node with a limit."""
    known = abs(x) > gap_within
    return (known & (x <= limit)) | ((not known) & gap_left)


@njit(cache=True, nogil=True)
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


@njit(cache=True, nogil=True)
def leaf_sums(nodes: Nodes, inputs: np.ndarray) -> np.ndarray:
    """(inputs, rows) -> (rows,) the sum over the trees of the leaf that each row reaches."""
    left, right, column, limit, gap_left, within, value, first, end, levels, roots = nodes
    sums = np.zeros(inputs.shape[1])
    for root in roots:
        for row in range(len(sums)):
            n = root
            while left[n] != LEAF:
                x = inputs[column[n], row]
                if first[n] < end[n]:
                    goes_left = among(x, gap_left[n], levels[first[n] : end[n]])
                else:
                    goes_left = at_most(x, limit[n], gap_left[n], within[n])
                n = left[n] if goes_left else right[n]
            sums[row] += value[n]
    return sums
