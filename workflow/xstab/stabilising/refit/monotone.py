"""Which way trees go with a feature. Some files lose their constraints, so the trees are read."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from xstab.model.scorer import Scorer
from xstab.model.trees import LEAF, Nodes, Trees

RISES, FALLS = 1, 2  # bits: somewhere it rises, and somewhere it falls
BOTH = RISES | FALLS
TURNED = np.array([0, FALLS, RISES, BOTH])
SLACK = 1e-6  # a step this small is rounding
SWEPT_ROWS, SWEPT_VALUES = 100, 20


def input_moves(trees: Trees, rows: np.ndarray, categories: set[int]) -> np.ndarray:
    """(inputs,) how each of the trees' inputs moves as the feature that it is made from rises."""
    assert trees.owners is not None
    moves = np.full(len(trees.owners), BOTH)
    for at, (values, owner) in enumerate(zip(trees.inputs(rows), trees.owners, strict=True)):
        if owner not in categories:
            known = ~np.isnan(values) & ~np.isnan(rows[:, owner])
            moves[at] = _moves(np.diff(values[known][np.argsort(rows[known, owner])]), 0)
    return moves


def constraints(trees: Trees, inputs: np.ndarray, count: int) -> np.ndarray:
    """(features,) RISES or FALLS where no tree goes the other way, and else 0.

    `inputs` is from `input_moves`.
    """
    assert trees.owners is not None
    found = np.zeros(count, dtype=int)
    for root in trees.nodes.roots.tolist():
        for feature, moves in tree_moves(trees, root, inputs, found != BOTH):
            found[feature] |= moves
    return found % BOTH


def tree_moves(
    trees: Trees, root: int, inputs: np.ndarray, asked: np.ndarray
) -> Iterator[tuple[int, int]]:
    """For each input of one tree whose feature is `asked`: the feature, and how the tree moves.

    Two leaves count as a step if one row can reach both by a change of that input alone.
    """
    assert trees.owners is not None
    nodes = trees.nodes
    splits = [node for node in _below(nodes, root) if nodes.left[node] != LEAF]
    columns = np.unique(nodes.column[splits])
    if not asked[trees.owners[columns]].any():
        return
    values, reach = _regions(nodes, root, splits)
    meets = {column: cells @ cells.T for column, cells in reach.items()}
    apart = np.sum([~each for each in meets.values()], axis=0)
    for column in columns[asked[trees.owners[columns]]].tolist():
        known = reach[column][:, :-1]
        first, last = known.argmax(axis=1), known.shape[1] - 1 - known[:, ::-1].argmax(axis=1)
        present = known.any(axis=1)
        steps = (apart == 1) & ~meets[column] & (first[:, None] < last) & np.outer(present, present)
        moves = _moves((values - values[:, None])[steps], SLACK)
        yield trees.owners[column], through(inputs[column], moves)


def through(of_input: int, with_input: int) -> int:
    """How something moves with a feature, given how it moves with an input made from that."""
    same = with_input if of_input & RISES else 0
    return same | (TURNED[with_input] if of_input & FALLS else 0)


def swept(scorer: Scorer, rows: np.ndarray, feature: int) -> int:
    """How any model's score moves when some rows go through the feature's range."""
    known = np.sort(rows[~np.isnan(rows[:, feature]), feature])
    if not len(known):
        return 0
    values = known[np.linspace(0, len(known) - 1, SWEPT_VALUES).astype(int)]
    varied = np.repeat(rows[:SWEPT_ROWS], len(values), axis=0)
    varied[:, feature] = np.tile(values, len(varied) // len(values))
    return _moves(np.diff(scorer.raw(varied).reshape(-1, len(values))), SLACK)


def declares_constraints(model: Any) -> bool:
    """Whether any of an estimator's settings, at any depth, asks for a monotone score."""
    with suppress(AttributeError, TypeError):
        settings = model.get_params(deep=True)
        return any("monoton" in name and value is not None for name, value in settings.items())
    return False


def _moves(steps: np.ndarray, slack: float) -> int:
    return (RISES if (steps > slack).any() else 0) | (FALLS if (steps < -slack).any() else 0)


def _below(nodes: Nodes, root: int) -> list[int]:
    found = [root]
    for node in found:  # the list grows by each split's children
        found += [] if nodes.left[node] == LEAF else [nodes.left[node], nodes.right[node]]
    return found


def _regions(
    nodes: Nodes, root: int, splits: list[int]
) -> tuple[np.ndarray, dict[int, np.ndarray]]:
    """The leaves' values, and for each input the (leaves, points) that can reach each leaf.

    An input's points are a value on either side of each of its tests, in order, and last a gap.
    """
    from xstab.model.walking import goes_left

    edges: dict[int, list[float]] = {}
    for node in splits:
        levels = nodes.levels[nodes.first_level[node] : nodes.end_level[node]]
        limit = np.nan_to_num(nodes.limit[node])
        sides = [0, limit, np.nextafter(limit, np.inf), *levels, *(levels + 1)]
        edges.setdefault(nodes.column[node], []).extend(sides)
    points = {column: np.append(np.unique(each), np.nan) for column, each in edges.items()}
    regions = {root: {column: np.ones(len(each), dtype=bool) for column, each in points.items()}}
    for node in splits:  # parents come first
        column, region = nodes.column[node], regions.pop(node)
        left = goes_left(nodes, node, points[column])
        for child, side in ((nodes.left[node], left), (nodes.right[node], ~left)):
            regions[child] = region | {column: region[column] & side}
    reach = {column: np.array([each[column] for each in regions.values()]) for column in points}
    return nodes.value[list(regions)], reach
