"""The cheapest targets along some given ways, by branch and bound, compiled.

A plan holds if no point from its targets to the far ends is declined. So if one plan holds, so does
any that lies beyond it, and one declined point rules out all the plans before it.
"""

from functools import partial

import numpy as np

from xstab.advice.boxes import Surface, change_at, declined_point
from xstab.advice.branches import NONE
from xstab.advice.cells import Windows
from xstab.compiling import compiled

TIE = 1e-12  # efforts that differ by less are equal, and the plan that was found first stays
REMEMBERED = 64  # declined points
PRICES = np.array([0.0, 0.35, 0.7, 1.0])  # of effort in risk, as shares of the best plan's rate


@compiled
def _stops(
    surface: Surface, boxes: int, ways: np.ndarray, rank: np.ndarray, window: Windows, best: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cells that could be a cheapest target, their efforts, and where each way's begin.

    They are those where the risk can fall. From any other, a plan could stop one cell earlier.
    """
    main, low, high, weight = surface.main, surface.low, surface.high, surface.weight
    first, origin, least, ends = window.first, window.origin, window.least, window.reach[ways]
    room = 0
    for d, way in enumerate(ways):
        within = rank[first[way] : ends[d] + 1]
        ends[d] = first[way] + np.searchsorted(within, best + origin[way])
        room += ends[d] - first[way]
    cells, efforts, starts = (
        np.empty(room, np.int64),
        np.empty(room),
        np.zeros(len(ways) + 1, np.int64),
    )
    count = 0
    for d, way in enumerate(ways):
        start, offset = first[way], count - first[way]
        for cell in range(start, ends[d]):  # for now, the most that the risk falls on entering it
            efforts[offset + cell] = (main[cell - 1] if cell > start else 0.0) - main[cell]
        for box in range(boxes):
            cell = low[d, box] if weight[box] < 0 else high[d, box] + 1
            if start <= cell < ends[d]:
                efforts[offset + cell] += abs(weight[box])
        for cell in range(start, ends[d]):
            if efforts[offset + cell] > 0:
                cells[count], efforts[count] = cell, max(rank[cell] - origin[way], least[way])
                count += 1
        starts[d + 1] = count
    return cells, efforts, starts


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
    cells, efforts, starts = _stops(surface, boxes, ways, rank, window, best)
    work[0] -= 2 * len(cells)
    stack, size, waiting = regions[0], len(ways), 1  # of the nearest and farthest stop of each way
    declined, known = np.empty((REMEMBERED, size), np.int64), 0
    point, ends, tops = np.empty(size, np.int64), np.empty((2, size), np.int64), np.empty(size)
    for d in range(size):
        if starts[d] == starts[d + 1]:
            return best
        stack[0, 0, d], stack[0, 1, d] = starts[d], starts[d + 1] - 1
        ends[1, d] = window.last[ways[d]]
    while waiting and work[0] >= 0:
        waiting -= 1
        work[0] -= 20 + boxes * size // 2
        effort = 0.0
        for d in range(size):
            effort += efforts[stack[waiting, 0, d]]
        if effort >= best - TIE:
            continue
        for d in range(size):  # no way can go farther than the others leave room for
            near, far = stack[waiting, 0, d], stack[waiting, 1, d]
            while near < far and efforts[far] - efforts[near] >= best - TIE - effort:
                far -= 1
            work[0] -= stack[waiting, 1, d] - near
            stack[waiting, 1, d] = far

        # The most that the boxes can lower the risk at any targets of the region.
        for box in range(boxes):
            scratch[box] = weight[box]
        for d in range(size):
            near, far = np.int32(cells[stack[waiting, 0, d]]), np.int32(cells[stack[waiting, 1, d]])
            for box in range(boxes):
                inner, outer = (near, far) if weight[box] > 0 else (far, near)
                counts = (low[d, box] <= inner) & (outer <= high[d, box])
                scratch[box] = scratch[box] if counts else 0.0
        together = 0.0
        for box in range(boxes):
            together -= scratch[box]
        # At any price of effort, a stop must do enough for the other ways to make up the rest.
        hopeless = False
        for share in PRICES:
            if hopeless or (share and best == np.inf):
                break
            price = share * need / best if share else 0.0
            spare = together - need + (price * best if share else 0.0)
            for d in range(size):
                top = -np.inf
                for stop in range(stack[waiting, 0, d], stack[waiting, 1, d] + 1):
                    top = max(top, -main[cells[stop]] - price * efforts[stop])
                tops[d] = top
                spare += top
            hopeless = spare <= 0
            for d in range(0 if hopeless else size):
                for end, step in ((0, 1), (1, -1)):
                    stop = stack[waiting, end, d]
                    while stop != stack[waiting, 1 - end, d] and (
                        -main[cells[stop]] - price * efforts[stop] < tops[d] - spare
                    ):
                        stop += step
                    stack[waiting, end, d] = stop
        effort, widest, across = 0.0, -1.0, -1
        for d in range(size):
            near, far = stack[waiting, 0, d], stack[waiting, 1, d]
            effort += efforts[near]
            if far > near and efforts[far] - efforts[near] > widest:
                widest, across = efforts[far] - efforts[near], d
        if hopeless or effort >= best - TIE:
            continue

        fails = -1  # the corner, 1 for the far one and 0 for the near, that is seen to fail
        for corner in (1, 0):
            refuted = False
            for at in range(min(known, REMEMBERED)):
                before = True
                for d in range(size):
                    before &= cells[stack[waiting, corner, d]] <= declined[at, d]
                refuted |= before
            if not refuted:
                for d in range(size):
                    point[d] = worst[cells[stack[waiting, corner, d]]]
                refuted = change_at(point, boxes, main, low, high, weight, scratch) >= -need
            if refuted:
                fails = corner
                break
        if fails < 0:
            for d in range(size):
                ends[0, d] = cells[stack[waiting, 0, d]]
            if not declined_point(surface, boxes, need, ends, point, work):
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
