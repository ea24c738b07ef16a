"""One row's risk along some given ways, and whether a box holds a declined point, compiled."""

from functools import partial
from typing import NamedTuple

import numpy as np

from xstab.advice.branches import CHANGES, HIGH, LOW, NODE, NONE, PARENT, SOURCE, WAY, Branches
from xstab.advice.cells import Windows
from xstab.compiling import compiled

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
    bounds, leaf, last = found.bounds, found.leaf, window.last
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
            low[d], high[d] = NONE, last[ways[d]]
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
def change_at(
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
def declined_point(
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
        if across < 0 or change_at(point, boxes, main, low, high, weight, scratch) >= -need:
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
