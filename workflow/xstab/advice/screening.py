"""Ruling out sets of ways without a search of their targets, compiled.

A set can lower the risk by no more than its ways do alone, plus the most that each pair of them can
add. To beat the best plan so far, that must also cover the price of its effort, whatever the price.
"""

from functools import partial

import numpy as np

from xstab.advice.branches import CHANGES, HIGH, LOW, NODE, NONE, PARENT, SOURCE, WAY, Branches
from xstab.advice.cells import Windows
from xstab.compiling import compiled


@compiled
def in_pairs(
    found: Branches, count: int, rank: np.ndarray, window: Windows, budget: float
) -> np.ndarray:
    """(ways, ways) the most by which two lower the risk beyond what they do alone."""
    bounds, leaf, effort = found
    origin, least = window.origin, window.least
    pairs = np.zeros((len(origin), len(origin)))
    for branch in range(count):
        if bounds[branch, NODE] == NONE:
            continue
        way, weight = bounds[branch, WAY], leaf[branch] - leaf[bounds[branch, SOURCE]]
        alone, at = bounds[branch, CHANGES] == 1, branch
        # A second way gains by leading out of a harmful branch, or into a helpful one.
        while (weight > 0 if alone else weight < 0) and bounds[at, WAY] != NONE:
            other = bounds[at, WAY]
            if other != way and not alone and bounds[at, LOW] != NONE:
                pairs[way, other] -= weight
                break
            if other != way and alone:
                leaving = max(rank[bounds[at, HIGH] + 1] - origin[other], least[other])
                if effort[branch] + leaving < budget:
                    pairs[way, other] += weight
            at = bounds[at, PARENT]
    for way in range(len(pairs)):
        for other in range(way):
            pairs[way, other] = pairs[other, way] = pairs[way, other] + pairs[other, way]
    return pairs


@compiled
def worth_of(
    main: np.ndarray, rank: np.ndarray, window: Windows, prices: np.ndarray, budget: float
) -> np.ndarray:
    """(prices, ways) the most that each lowers the risk, less the price of its effort."""
    first, reach, _, origin, least, _, _ = window
    worth = np.full((len(prices), len(first)), -np.inf)
    for way in range(len(first)):
        for cell in range(first[way], reach[way] + 1):
            effort = max(rank[cell] - origin[way], least[way])
            if effort >= budget:
                break
            for at in range(len(prices)):
                worth[at, way] = max(worth[at, way], -main[cell] - prices[at] * effort)
    return worth


@partial(compiled, inline="always")
def most_of(
    ways: np.ndarray,
    later: np.ndarray,
    worth: np.ndarray,
    pairs: np.ndarray,
    partner: np.ndarray,
    further: np.ndarray,
) -> float:
    """The most that these ways are worth, with as many of the `later` as `further` has room for.

    `partner` has the largest of each way's `pairs`.
    """
    most, rest = 0.0, len(further)
    for d in range(len(ways)):
        most += worth[ways[d]]
        for e in range(d):
            most += pairs[ways[d], ways[e]]
    for d in range(rest):
        further[d] = -np.inf  # the most that later ways add, falling
    for at in range(len(later) if rest else 0):
        added = worth[later[at]] + (rest - 1) / 2 * partner[later[at]]
        for d in range(len(ways)):
            added += pairs[ways[d], later[at]]
        for d in range(rest if added > further[rest - 1] else 0):
            further[d], added = max(further[d], added), min(further[d], added)
    for d in range(rest):
        most += further[d]
    return most


@compiled
def is_new(ways: np.ndarray, columns: np.ndarray, earlier: np.ndarray, way_of: np.ndarray) -> bool:
    """Whether the last way's column is its own, and the ways lack one of each earlier plan's."""
    for d in range(len(ways) - 1):
        if columns[ways[d]] == columns[ways[-1]]:
            return False
    for plan in range(len(earlier)):
        lacking = 0
        for cell in earlier[plan]:
            if cell != NONE:
                lacking += 1
                for d in range(len(ways)):
                    lacking -= columns[ways[d]] == columns[way_of[cell]]
        if not lacking:
            return False
    return True
