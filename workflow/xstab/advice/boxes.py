"""The cheapest plan that takes some given ways, by branch and bound, compiled.

A plan holds if no point from its targets to the far ends is declined. So if one plan holds, so does
any that lies beyond it, and one declined point rules out all the plans before it.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from xstab.advice.branches import CHANGES, HIGH, LOW, NODE, NONE, PARENT, SOURCE, WAY, Branches
from xstab.advice.cells import Windows
from xstab.compiling import compiled

TIE = 1e-12  # efforts that differ by less are equal, and the plan that was found first stays
REMEMBERED = 64  # declined points
DEEPEST = 4096  # regions that wait


class Surface(NamedTuple):
    """How one row's risk changes: by `main` for each way alone, and by boxes of several ways."""

    main: np.ndarray  # (cells,)
    worst: np.ndarray  # (cells,) the cell with the highest `main`, from each to the far end
    low: np.ndarray  # (changes, room) the boxes' first cells
    high: np.ndarray  # and their last
    weight: np.ndarray  # (room,)
    scratch: np.ndarray  # (room,)
    regions: np.ndarray  # (2, DEEPEST, 2, changes) room for two stacks


@compiled
def interplay(found: Branches, count: int, ways: np.ndarray, window: Windows, out: Surface) -> int:
    """Write the boxes that `main` leaves out, from a walk along these ways. -1 if out of room."""
    bounds, leaf, first, last = found.bounds, found.leaf, window.first, window.last
    lows, highs, weights = out.low, out.high, out.weight
    size, boxes = len(ways), 0
    low, high = np.empty(size, np.int64), np.empty(size, np.int64)
    for branch in range(count):
        if bounds[branch, NODE] == NONE:
            continue
        weight = leaf[branch] - leaf[bounds[branch, SOURCE]]
        if weight == 0:
            continue
        if boxes + size > len(weights):
            return -1
        for d in range(size):
            low[d], high[d] = first[ways[d]], last[ways[d]]
        at, moved = branch, 0
        while bounds[at, WAY] != NONE:
            for d in range(size):
                if ways[d] == bounds[at, WAY]:
                    low[d], high[d] = max(low[d], bounds[at, LOW]), min(high[d], bounds[at, HIGH])
                    moved = d if at == branch else moved
            at = bounds[at, PARENT]
        if bounds[branch, CHANGES] > 1:
            for d in range(size):
                lows[d, boxes], highs[d, boxes] = low[d], high[d]
            weights[boxes] = weight
            boxes += 1
            continue
        # `main` has this branch, so it is taken back wherever another way leads out of its box.
        for other in range(size):
            if other != moved and high[other] < last[ways[other]]:
                for d in range(size):
                    lows[d, boxes] = high[d] + 1 if d == other else low[d]
                    highs[d, boxes] = high[d] if d < other or d == moved else last[ways[d]]
                weights[boxes] = -weight
                boxes += 1
    return boxes


@partial(compiled, inline="always")
def _change(
    point: np.ndarray,
    boxes: int,
    main: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    weight: np.ndarray,
    within: np.ndarray,
) -> float:
    """Of the risk, at one cell of each way. The loops are such that they are vectorised."""
    total = 0.0
    for box in range(boxes):
        within[box] = weight[box]
    for d in range(len(point)):
        cell = point[d]
        total += main[cell]
        for box in range(boxes):
            within[box] = within[box] if (low[d, box] <= cell) & (cell <= high[d, box]) else 0.0
    for box in range(boxes):
        total += within[box]
    return total


@partial(compiled, fastmath={"reassoc"})
def _declined_point(
    surface: Surface, boxes: int, need: float, ends: np.ndarray, point: np.ndarray, work: np.ndarray
) -> bool:
    """Whether a point between the `ends` is declined, or the work ran out. It goes into `point`."""
    main, worst, low, high, weight, scratch, regions = surface
    stack, size, waiting = regions[1], len(point), 1
    for d in range(size):
        stack[0, 0, d], stack[0, 1, d] = ends[0, d], ends[1, d]
    while waiting:
        waiting -= 1
        work[0] -= 10 + 2 * boxes
        most, largest, across, cut = 0.0, 0.0, -1, 0
        for d in range(size):
            near, far = stack[waiting, 0, d], stack[waiting, 1, d]
            point[d] = worst[near]
            if point[d] > far:
                point[d] = far
                for cell in range(near, far):
                    point[d] = cell if main[cell] > main[point[d]] else point[d]
            most += main[point[d]]
        for box in range(boxes):
            meets, side, edge = True, -1, 0
            for d in range(size):
                near, far = stack[waiting, 0, d], stack[waiting, 1, d]
                meets &= max(low[d, box], near) <= min(high[d, box], far)
                if low[d, box] > near:
                    side, edge = d, low[d, box] - 1
                elif high[d, box] < far:
                    side, edge = d, high[d, box]
            if meets:
                most += weight[box] if side < 0 else max(weight[box], 0.0)
                if side >= 0 and abs(weight[box]) > largest:
                    largest, across, cut = abs(weight[box]), side, edge
        if most < -need:
            continue
        if across < 0 or _change(point, boxes, main, low, high, weight, scratch) >= -need:
            return True
        if work[0] < 0 or waiting + 2 > len(stack):
            work[0] = -1
            return True
        for d in range(size):
            stack[waiting + 1, 0, d] = stack[waiting, 0, d]
            stack[waiting + 1, 1, d] = stack[waiting, 1, d]
        stack[waiting, 1, across], stack[waiting + 1, 0, across] = cut, cut + 1
        waiting += 2  # the far part comes first, since a point there rules out more
    return False


@partial(compiled, fastmath={"reassoc"})
def cheapest(
    surface: Surface,
    boxes: int,
    ways: np.ndarray,
    rank: np.ndarray,
    window: Windows,
    need: float,
    best: float,
    plan: np.ndarray,
    work: np.ndarray,
) -> float:
    """The least effort that lowers the risk by more than `need`, if that is under `best`.

    Its cells then go into `plan`. The search stops once it has used up `work[0]`.
    """
    main, worst, low, high, weight, scratch, regions = surface
    origin, least, stack, size = window.origin[ways], window.least[ways], regions[0], len(ways)
    declined, known = np.empty((REMEMBERED, size), np.int64), 0
    point, ends, efforts = np.empty(size, np.int64), np.empty((2, size), np.int64), np.empty(size)
    for d in range(size):
        stack[0, 0, d], stack[0, 1, d] = window.first[ways[d]], window.reach[ways[d]]
        ends[1, d] = window.last[ways[d]]
    waiting = 1
    while waiting and work[0] >= 0:
        waiting -= 1
        work[0] -= 20 + boxes
        effort, widest, across = 0.0, -1.0, -1
        for d in range(size):
            efforts[d] = max(rank[stack[waiting, 0, d]] - origin[d], least[d])
            effort += efforts[d]
        if effort >= best - TIE:
            continue
        for d in range(size):  # no way can go farther than the others leave room for
            near, far = stack[waiting, 0, d], stack[waiting, 1, d]
            while near < far:
                middle = (near + far + 1) // 2
                if rank[middle] - origin[d] - efforts[d] < best - TIE - effort:
                    near = middle
                else:
                    far = middle - 1
            stack[waiting, 1, d] = far
            width = max(rank[far] - origin[d], least[d]) - efforts[d]
            if far > stack[waiting, 0, d] and width > widest:
                widest, across = width, d

        fails = -1  # the corner, 1 for the far one and 0 for the near, that is seen to fail
        for corner in (1, 0):
            refuted = False
            for at in range(min(known, REMEMBERED)):
                before = True
                for d in range(size):
                    before &= stack[waiting, corner, d] <= declined[at, d]
                refuted |= before
            for attempt in range(2):
                if not refuted:
                    for d in range(size):
                        cell = stack[waiting, corner, d]
                        point[d] = cell if attempt else worst[cell]
                    refuted = _change(point, boxes, main, low, high, weight, scratch) >= -need
            if refuted:
                fails = corner
                break
        if fails < 0:
            for d in range(size):
                ends[0, d] = stack[waiting, 0, d]
            if not _declined_point(surface, boxes, need, ends, point, work):
                best = effort
                for d in range(len(plan)):
                    plan[d] = ends[0, d] if d < size else NONE
                continue
            for d in range(size):
                declined[known % REMEMBERED, d] = point[d]
            known += 1
        if fails < 1 and across >= 0:
            for d in range(size):
                stack[waiting + 1, 0, d] = stack[waiting, 0, d]
                stack[waiting + 1, 1, d] = stack[waiting, 1, d]
            middle = (stack[waiting, 0, across] + stack[waiting, 1, across]) // 2
            stack[waiting, 0, across], stack[waiting + 1, 1, across] = middle + 1, middle
            waiting += 2
    return best
