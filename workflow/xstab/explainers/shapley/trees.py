"""Interventional TreeSHAP (Lundberg et al., 2020): the one exact engine for trees."""

from collections.abc import Callable, Sequence

import numpy as np

from xstab.data.features import Features
from xstab.explainers.contract import adding_up, without_residue
from xstab.explainers.shapley.descent import LONGEST_PATH, descend
from xstab.model.scorer import Scorer, Untrusted, sigmoid
from xstab.model.trees import LEAF, Trees

ROWS_AT_ONCE = 20_000
Advance = Callable[[float], object]  # told the share of the work that a step has finished
Shares = list[tuple[np.ndarray, np.ndarray]]


def tree_shap(
    scorer: Scorer,
    rows: np.ndarray,
    features: Features | None = None,
    *,
    background: np.ndarray,
    advance: Advance = lambda share: None,
) -> np.ndarray:
    """(rows, features) contributions against the background, checked against the model's score.

    They are exact, except for the probability of boosted trees, which is no sum of leaves. That is
    estimated as the `shap` package does it: the log-odds' values against each background row are
    scaled to sum to the difference in probability.
    """
    if scorer.trees is None:
        raise Untrusted("its score is not a sum of leaves")
    trees = scorer.trees()
    theirs, their_scores = trees.inputs(background), scorer.raw(background)
    chunks = []
    for start in range(0, len(rows), ROWS_AT_ONCE):
        chunk = rows[start : start + ROWS_AT_ONCE]
        ours, scores = trees.inputs(chunk), scorer.raw(chunk)
        parts = np.arange(len(background))[:, None] if scorer.logistic else [slice(None)]
        values = np.zeros(chunk.shape)
        for part in parts:
            step = len(chunk) / len(rows) / len(parts)
            found = _sum(trees, np.hstack([ours, theirs[:, part]]), chunk.shape, advance, step)
            found = adding_up(found, scores, their_scores[part], scorer.precision)
            values += found * _slope(scores, their_scores[part]) if scorer.logistic else found
        chunks.append(without_residue(values / len(parts), np.zeros(len(chunk)), scorer.precision))
    return np.concatenate(chunks)


def node_shares(
    trees: Trees, paths: Sequence[list[int]], rows: np.ndarray, background: np.ndarray
) -> Shares:
    """What the last node of each path gives each attribution, if all its leaves rise by 1.

    Attributions are linear in the leaves, and a node gives nothing to a feature that its path does
    not test. So each feature has a list of the paths that test it, and their (paths, rows) shares.
    """
    assert trees.owners is not None
    nodes = trees.nodes
    players = [np.unique(trees.owners[nodes.column[path[:-1]]]).tolist() for path in paths]
    testing: list[list[int]] = [[] for _ in range(rows.shape[1])]
    for position, features in enumerate(players):
        for feature in features:
            testing[feature].append(position)
    blocks = [np.empty((len(each), len(rows)), dtype=np.float32) for each in testing]
    lines = [iter(block) for block in blocks]

    unit = nodes._replace(left=nodes.left.copy(), value=np.ones(len(nodes.left)))
    inputs = np.ascontiguousarray(np.hstack([trees.inputs(rows), trees.inputs(background)]))
    values, wanted = np.zeros(rows.shape[::-1]), np.zeros(len(nodes.left), dtype=bool)
    for path, features in zip(paths, players, strict=True):
        wanted[path], unit.left[path[-1]] = True, LEAF
        if features and not descend(unit, path[0], wanted, trees.owners, inputs, values):
            raise _too_deep()
        for feature in features:
            next(lines[feature])[:] = values[feature]
        wanted[path], unit.left[path[-1]], values[features] = False, nodes.left[path[-1]], 0
    return [(np.array(each, dtype=int), block) for each, block in zip(testing, blocks, strict=True)]


def _sum(
    trees: Trees, inputs: np.ndarray, shape: tuple[int, ...], advance: Advance, step: float
) -> np.ndarray:
    """`inputs` holds the rows, whose values have this `shape`, and then the background."""
    assert trees.owners is not None
    nodes, values = trees.nodes, np.zeros(shape[::-1])
    inputs, wanted = np.ascontiguousarray(inputs), np.ones(len(nodes.left), dtype=bool)
    for root in nodes.roots.tolist():
        split = nodes.left[root] != LEAF
        if split and not descend(nodes, root, wanted, trees.owners, inputs, values):
            raise _too_deep()
        advance(step / len(nodes.roots))
    return values.T


def _too_deep() -> Untrusted:
    return Untrusted(f"a path of its trees tests more than {LONGEST_PATH} features")


def _slope(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(rows, 1) the sigmoid's mean slope between two log-odds, in a form that never saturates."""
    high, low = np.maximum(a, b), np.minimum(a, b)
    gap = np.maximum(high - low, 1e-300)
    return (sigmoid(high) * sigmoid(-low) * (-np.expm1(-gap) / gap))[:, None]
