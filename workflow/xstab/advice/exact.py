"""The plans of least effort for a sum of trees, or of one term a feature, compiled.

Sets of ways are tried by size, and the most promising first. Most are screened out unseen.
"""

from typing import NamedTuple

import numpy as np

from xstab.advice.boxes import DEEPEST, Surface, change_at, declined_point, interplay
from xstab.advice.branches import HIGH, LOW, NODE, NONE, SOURCE, WAY, Branches, Runs, walk
from xstab.advice.cells import Windows
from xstab.advice.screening import in_pairs, is_new, most_of, worth_of
from xstab.advice.targets import PRICES, cheapest
from xstab.compiling import compiled
from xstab.model.trees import Nodes

STALE = 0.8  # bounds are worked out again once the best effort falls to this share
TIE = 1e-11  # a rise in risk that is only rounding


class Problem(NamedTuple):
    """The risk is one leaf of each tree, plus one term for each changed column."""

    nodes: Nodes
    runs: Runs
    rank: np.ndarray  # (cells,) as are the next two
    term: np.ndarray
    way: np.ndarray


def search(
    problem: Problem,
    windows: Windows,
    inputs: np.ndarray,
    own_terms: np.ndarray,
    needs: np.ndarray,
    shape: tuple[int, int],
    work: int,
) -> tuple[np.ndarray, np.ndarray]:
    """(rows, plans, changes) the plans' cells, or NONE; and (rows,) whether the search finished.

    `inputs` are (rows, inputs), and `own_terms` (rows, ways). Each row's risk must fall by more
    than its need. `shape` is (plans, changes), and `work` the steps that one row may take.
    """
    branches, surface = _room(problem, shape[1])
    plans, finished = np.full((len(needs), *shape), NONE), np.zeros(len(needs), dtype=bool)
    _rows(problem, windows, inputs, own_terms, needs, work, branches, surface, plans, finished)
    return plans, finished


def riskiest(
    problem: Problem,
    windows: Windows,
    inputs: np.ndarray,
    own_terms: np.ndarray,
    taken: np.ndarray,
    work: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The cells of the highest risk from `taken` to the far ends, and whether that is proven.

    Each row stands at the targets of its plan, whose ways alone are open.
    """
    branches, surface = _room(problem, taken.shape[1])
    worst, finished = np.array(taken, np.int64, order="C"), np.zeros(len(taken), dtype=bool)
    _peaks(problem, windows, inputs, own_terms, work, branches, surface, worst, finished)
    return worst, finished


def _room(problem: Problem, changes: int) -> tuple[Branches, Surface]:
    room, cells = 2**17 + 4 * len(problem.nodes.left), len(problem.rank)
    branches = Branches(np.empty((room, 7), np.int32), np.empty(room), np.empty(room))
    (low, high), (weight, scratch) = np.empty((2, changes, room), np.int32), np.empty((2, room))
    regions, worst = np.empty((2, DEEPEST, 2, changes), np.int64), np.zeros(cells, np.int64)
    return branches, Surface(np.zeros(cells), worst, low, high, weight, scratch, regions)


@compiled
def _peaks(
    problem: Problem,
    windows: Windows,
    inputs: np.ndarray,
    own_terms: np.ndarray,
    steps: int,
    branches: Branches,
    surface: Surface,
    worst: np.ndarray,
    finished: np.ndarray,
) -> None:
    """It asks for a point that is riskier than the last, until there is none."""
    main, _, low, high, weight, scratch, _ = surface
    for row in range(len(worst)):
        window, work, size = _of_row(windows, row), np.array([steps]), (worst[row] != NONE).sum()
        ways, point = problem.way[worst[row, :size]], worst[row, :size].copy()
        ends = np.empty((2, size), np.int64)
        ends[0], ends[1] = point, window.last[ways]
        touched = _alone(problem, window, inputs[row], own_terms[row], branches, surface, work)
        boxes = _together(problem, window, inputs[row], branches, surface, touched, ways, work)
        while work[0] >= 0:
            worst[row, :size] = point
            rise = change_at(point, boxes, main, low, high, weight, scratch)
            if not declined_point(surface, boxes, -rise - TIE * (1 + abs(rise)), ends, point, work):
                break
        finished[row] = work[0] >= 0


@compiled
def _of_row(windows: Windows, row: int) -> Windows:
    first, reach, last, origin, least, nearest, far = windows
    return Windows(
        first[row], reach[row], last[row], origin[row], least[row], nearest[row], far[row]
    )


@compiled
def _rows(
    problem: Problem,
    windows: Windows,
    inputs: np.ndarray,
    own_terms: np.ndarray,
    needs: np.ndarray,
    steps: int,
    branches: Branches,
    surface: Surface,
    plans: np.ndarray,
    finished: np.ndarray,
) -> None:
    for row in range(len(needs)):
        window, work = _of_row(windows, row), np.array([steps])
        touched = _alone(problem, window, inputs[row], own_terms[row], branches, surface, work)
        for number in range(plans.shape[1]):
            sofar = plans[row, : number + 1]
            _next(problem, window, inputs[row], needs[row], branches, surface, touched, sofar, work)
            if sofar[-1, 0] == NONE:
                break
        finished[row] = work[0] >= 0


@compiled
def _alone(
    problem: Problem,
    window: Windows,
    inputs: np.ndarray,
    own_terms: np.ndarray,
    branches: Branches,
    surface: Surface,
    work: np.ndarray,
) -> np.ndarray:
    """Fill in what each way does alone. It returns (ways, trees) which each can change."""
    nodes, runs, rank, term, _ = problem
    bounds, leaf, main, worst = branches.bounds, branches.leaf, surface.main, surface.worst
    first, last, free = window.first, window.last, window.first <= window.reach
    count = walk(nodes, runs, rank, window, inputs, nodes.roots, free, 1, np.inf, branches)
    if count < 0:
        work[0] = -1
    touched, tree = np.zeros((len(free), len(nodes.roots)), np.bool_), -1
    main[:] = 0.0
    for at in range(count):
        way = bounds[at, WAY]
        if way == NONE:
            tree += 1
        elif bounds[at, NODE] != NONE:
            weight = leaf[at] - leaf[bounds[at, SOURCE]]
            touched[way, tree] = True
            main[bounds[at, LOW]] += weight
            if bounds[at, HIGH] < last[way]:
                main[bounds[at, HIGH] + 1] -= weight
    for way in range(len(free)):
        if free[way]:
            total, highest = -own_terms[way], last[way]
            for cell in range(first[way], last[way] + 1):
                total += main[cell]
                main[cell] = total + term[cell]
            for cell in range(last[way], first[way] - 1, -1):
                highest = cell if main[cell] > main[highest] else highest
                worst[cell] = highest
    return touched


@compiled
def _next(
    problem: Problem,
    window: Windows,
    inputs: np.ndarray,
    need: float,
    found: Branches,
    surface: Surface,
    touched: np.ndarray,
    plans: np.ndarray,
    work: np.ndarray,
) -> None:
    """Fill in the last of the plans: the cheapest that lacks some column of each earlier one."""
    nodes, runs, rank, _, way_of = problem
    columns, is_open, roots = runs.column, window.first <= window.reach, nodes.roots
    count, best, further = len(columns), np.inf, np.empty(plans.shape[1])
    for size in range(1, plans.shape[1] + 1):
        pairs, partner, worth = np.zeros((count, count)), np.zeros(count), np.zeros((1, count))
        prices, order, screened = PRICES[:1], np.arange(count), -1.0  # at which best effort
        places, ways, depth = np.full(size, -1), np.zeros(size, np.int64), 0
        while depth >= 0 and work[0] >= 0:
            if screened < 0 or best < STALE * screened:
                if size > 1:
                    seen = walk(
                        nodes, runs, rank, window, inputs, roots, is_open, size, best, found
                    )
                    work[0] = work[0] - 4 * seen if seen >= 0 else -1
                    pairs = in_pairs(found, seen, rank, window, best)
                    for way in range(count):
                        partner[way] = pairs[way].max()
                prices = PRICES * (need / best) if best < np.inf else PRICES[:1]
                worth = worth_of(surface.main, rank, window, prices, best)
                if screened < 0:
                    order = np.argsort(-worth[len(prices) // 2], kind="mergesort")
                screened = best

            places[depth] += 1
            if places[depth] > count - size + depth:
                depth -= 1
                continue
            ways[depth], rest, hopeful = order[places[depth]], size - depth - 1, True
            some, later = ways[: depth + 1], order[places[depth] + 1 :]
            for at in range(len(prices)):
                work[0] -= 4 + (len(later) * len(some) if rest else 0)
                most = most_of(some, later, worth[at], pairs, partner, further[:rest])
                hopeful = most + (prices[at] * best if at else 0.0) > need
                if not hopeful:
                    break
            if not (hopeful and is_new(some, columns, plans[:-1], way_of)):
                continue
            if rest:
                depth += 1
                places[depth] = places[depth - 1]
            else:
                boxes = _together(problem, window, inputs, found, surface, touched, ways, work)
                best = cheapest(surface, boxes, ways, rank, window, need, best, plans[-1], work)


@compiled
def _together(
    problem: Problem,
    window: Windows,
    inputs: np.ndarray,
    found: Branches,
    surface: Surface,
    touched: np.ndarray,
    ways: np.ndarray,
    work: np.ndarray,
) -> int:
    """Fill in the boxes of these ways, and return their number."""
    nodes, runs, rank, _, _ = problem
    free, wanted = np.zeros(len(touched), np.bool_), np.zeros(len(nodes.roots), np.bool_)
    if len(ways) == 1:
        return 0
    for way in ways:
        free[way] = True
        wanted |= touched[way]
    roots = nodes.roots[wanted]
    seen = walk(nodes, runs, rank, window, inputs, roots, free, len(ways), np.inf, found)
    boxes = interplay(found, seen, ways, window, surface)
    work[0] = work[0] - 100 - 8 * seen if min(seen, boxes) >= 0 else -1
    return boxes
