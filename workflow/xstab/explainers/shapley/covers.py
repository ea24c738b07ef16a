"""The compiled core of path-dependent values: one descent of one tree.

Where a player is left out, a row goes down both sides of its splits, in the shares of the cover
that they have. For one path, let `z` be the product of a player's shares, and `o` be 1 if the row
passes all its tests. The leaf then gives the player (o - z) times the integral, over t from 0 to 1,
of the product of z + t (o - z) over the other players. That is a polynomial, so a few points of
Gauss and Legendre give it exactly.

The products are built on the way down and summed on the way up. Each branch then pays its player
for the change in (o - z) / (z + t (o - z)) that it makes, as in Linear TreeSHAP (Yu et al., 2022).
"""

import numpy as np

from xstab.compiling import compiled
from xstab.model.trees import LEAF, Nodes
from xstab.model.walking import among, at_most

BLOCK = 256  # rows at a time, which keeps the products in the cache
GONE, LEAVES, STAYS = range(3)  # a row that failed the player's tests above, fails here, or passes

Array = np.ndarray


@compiled
def descend_by_covers(
    nodes: Nodes,
    root: int,
    wanted: Array,
    players: Array,
    owners: Array,
    inputs: Array,
    values: Array,
    deepest: int,
    rule: Array,
) -> None:
    """Add the tree's contributions to `values` (features, rows). Only `wanted` nodes are entered.

    Here every node has its cover, and `rule` (2, points) holds the points and their weights.
    """
    levels, points = deepest + 1, rule.shape[1]
    products, sums = np.empty((levels, points, BLOCK)), np.empty((levels, points, BLOCK))
    fates = np.empty((levels, BLOCK), np.uint8)
    factors, pay = np.empty((points, 3)), np.empty((levels, points, 3))
    path, sides = np.empty(levels, np.int64), np.empty(levels, np.int64)
    kept = np.empty(levels)  # z, for the player of the branch into each level
    for start in range(0, values.shape[1], BLOCK):
        count, depth = min(BLOCK, values.shape[1] - start), 0
        products[0], sums[0], fates[0], kept[0] = 1.0, 0.0, STAYS, 1.0
        path[0], sides[0] = root, 0
        while depth or sides[0] < 2:
            node = path[depth]
            if sides[depth] == 2:
                line = values[owners[nodes.column[path[depth - 1]]], start : start + count]
                _rise(sums[depth], sums[depth - 1], pay[depth], fates[depth], line)
                depth -= 1
                continue
            sides[depth] += 1
            child = nodes.left[node] if sides[depth] == 1 else nodes.right[node]
            if not wanted[child]:
                continue
            above = depth  # the last branch of the same player, or 0
            while above and players[nodes.column[path[above - 1]]] != players[nodes.column[node]]:
                above -= 1
            x, depth = inputs[nodes.column[node], start : start + count], depth + 1
            _test(nodes, node, child == nodes.left[node], x, fates[above], fates[depth])
            share = nodes.cover[child] / nodes.cover[node] if nodes.cover[node] else 0.0
            kept[depth] = kept[above] * share
            _by_fate(kept[above], share, rule, factors, pay[depth])
            is_leaf = nodes.left[child] == LEAF
            path[depth], sides[depth] = child, 2 if is_leaf else 0
            for point in range(points):
                before, after = products[depth - 1, point], products[depth, point]
                worth, total = nodes.value[child] if is_leaf else 0.0, sums[depth, point]
                for row in range(count):
                    after[row] = before[row] * factors[point, fates[depth, row]]
                    total[row] = worth * after[row]


@compiled
def _test(nodes: Nodes, node: int, left: bool, x: Array, above: Array, fates: Array) -> None:
    levels = nodes.levels[nodes.first_level[node] : nodes.end_level[node]]
    limit, gap_left, within = nodes.limit[node], nodes.gap_left[node], nodes.gap_within[node]
    if len(levels):
        for row in range(len(x)):
            fates[row] = among(x[row], gap_left, levels) == left
    else:
        for row in range(len(x)):
            fates[row] = at_most(x[row], limit, gap_left, within) == left
    for row in range(len(x)):
        fates[row] = LEAVES + fates[row] if above[row] == STAYS else GONE


@compiled
def _by_fate(before: float, share: float, rule: Array, factors: Array, pay: Array) -> None:
    """What a branch multiplies the product by, and what it pays for each unit of the sum below."""
    after = before * share
    for point in range(rule.shape[1]):
        t, weight = rule[0, point], rule[1, point]
        old, new = before + t * (1 - before), after + t * (1 - after)
        factors[point, GONE], pay[point, GONE] = share, 0.0
        factors[point, LEAVES], factors[point, STAYS] = after * (1 - t) / old, new / old
        pay[point, LEAVES] = weight * (-1 / (1 - t) - (1 - before) / old)
        pay[point, STAYS] = weight * ((1 - after) / new - (1 - before) / old)


@compiled
def _rise(sums: Array, above: Array, pay: Array, fates: Array, line: Array) -> None:
    for point in range(len(sums)):
        for row in range(len(line)):
            line[row] += sums[point, row] * pay[point, fates[row]]
            above[point, row] += sums[point, row]
