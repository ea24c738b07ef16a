"""The plans of least effort for a sum of trees, or of one term a feature, compiled.

Sets of ways are tried by size. Most are ruled out unseen: a set can lower the risk by no more than
its ways do alone, plus the most that each pair of them can add, within the best effort so far.
"""

from typing import NamedTuple

import numpy as np

from xstab.advice.boxes import DEEPEST, Surface, interplay
from xstab.advice.branches import (
    CHANGES,
    HIGH,
    LOW,
    NODE,
    NONE,
    PARENT,
    SOURCE,
    WAY,
    Branches,
    Runs,
    walk,
)
from xstab.advice.cells import Windows
from xstab.advice.targets import PRICES, cheapest
from xstab.compiling import compiled
from xstab.model.trees import Nodes

STALE = 0.8  # bounds are worked out again once the best effort falls to this share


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
    room, cells = 2**17 + 4 * len(problem.nodes.left), len(problem.rank)
    branches = Branches(np.empty((room, 7), np.int32), np.empty(room), np.empty(room))
    surface = Surface(
        np.zeros(cells),
        np.zeros(cells, np.int64),
        *np.empty((2, shape[1], room), np.int32),
        *np.empty((2, room)),
        np.empty((2, DEEPEST, 2, shape[1]), np.int64),
    )
    plans, finished = np.full((len(needs), *shape), NONE), np.zeros(len(needs), dtype=bool)
    _rows(problem, windows, inputs, own_terms, needs, work, branches, surface, plans, finished)
    return plans, finished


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
    first, reach, last, origin, least, nearest, far = windows
    for row in range(len(needs)):
        window = Windows(
            first[row], reach[row], last[row], origin[row], least[row], nearest[row], far[row]
        )
        work = np.array([steps])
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
def _in_pairs(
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
def _worth(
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


@compiled
def _next(
    problem: Problem,
    window: Windows,
    inputs: np.ndarray,
    need: float,
    branches: Branches,
    surface: Surface,
    touched: np.ndarray,
    plans: np.ndarray,
    work: np.ndarray,
) -> None:
    """Fill in the last of the plans: the cheapest that lacks some column of each earlier one."""
    nodes, runs, rank, _, way_of = problem
    columns, is_open = runs.column, window.first <= window.reach
    count, best = len(columns), np.inf
    free, roots = np.zeros(count, np.bool_), nodes.roots.copy()
    for size in range(1, plans.shape[1] + 1):
        pairs, partner, worth = np.zeros((count, count)), np.zeros(count), np.zeros((1, count))
        prices, order, bounded = PRICES[:1], np.arange(count), -1.0
        places, ways, depth = np.full(size, -1), np.zeros(size, np.int64), 0
        while depth >= 0 and work[0] >= 0:
            if bounded < 0 or best < STALE * bounded:
                if size > 1:
                    found = walk(
                        nodes,
                        runs,
                        rank,
                        window,
                        inputs,
                        nodes.roots,
                        is_open,
                        size,
                        best,
                        branches,
                    )
                    work[0] = work[0] - 4 * found if found >= 0 else -1
                    pairs = _in_pairs(branches, found, rank, window, best)
                    for way in range(count):
                        partner[way] = pairs[way].max()
                prices = PRICES * (need / best) if best < np.inf else PRICES[:1]
                worth = _worth(surface.main, rank, window, prices, best)
                if bounded < 0:
                    order = np.argsort(-worth[len(prices) // 2], kind="mergesort")
                bounded = best

            places[depth] += 1
            if places[depth] > count - size + depth:
                depth -= 1
                continue
            ways[depth] = order[places[depth]]
            rest, hopeful, together = size - depth - 1, True, 0.0
            work[0] -= 4 + (count if rest else 0)
            for d in range(depth):
                hopeful &= columns[ways[d]] != columns[ways[depth]]
                for e in range(d + 1, depth + 1):
                    together += pairs[ways[d], ways[e]]
            for at in range(len(prices)):
                most = together + (prices[at] * best if at else 0.0)
                for d in range(depth + 1):
                    most += worth[at, ways[d]]
                if rest and hopeful:
                    further = -np.inf
                    for place in range(places[depth] + 1, count):
                        way = order[place]
                        added = worth[at, way] + (rest - 1) / 2 * partner[way]
                        for d in range(depth + 1):
                            added += pairs[ways[d], way]
                        further = max(further, added)
                    most += rest * further
                hopeful &= most > need
                if not hopeful:
                    break
            for earlier in range(len(plans) - 1):
                lacking = 0
                for cell in plans[earlier]:
                    if cell != NONE:
                        lacking += 1
                        for d in range(depth + 1):
                            lacking -= columns[ways[d]] == columns[way_of[cell]]
                hopeful &= lacking > 0
            if not hopeful:
                continue
            if rest:
                depth += 1
                places[depth] = places[depth - 1]
                continue

            trees = 0
            for tree in range(len(roots) if size > 1 else 0):
                for way in ways:
                    if touched[way, tree]:
                        roots[trees] = nodes.roots[tree]
                        trees += 1
                        break
            free[ways] = True
            found = walk(
                nodes, runs, rank, window, inputs, roots[:trees], free, size, np.inf, branches
            )
            free[ways] = False
            boxes = interplay(branches, found, ways, window, surface)
            work[0] = work[0] - 100 - 8 * found if min(found, boxes) >= 0 else -1
            best = cheapest(surface, boxes, ways, rank, window, need, best, plans[-1], work)
