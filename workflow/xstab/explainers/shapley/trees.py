"""Interventional TreeSHAP (Lundberg et al., 2020): the one exact engine for trees."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from xstab.data.features import Features
from xstab.explainers.contract import adding_up, without_residue
from xstab.explainers.shapley.descent import LONGEST_PATH, descend
from xstab.models.scorer import Scorer, Untrusted, sigmoid
from xstab.models.trees import LEAF, Trees

if TYPE_CHECKING:
    from scipy.sparse import csc_array

ROWS_AT_ONCE = 20_000
Advance = Callable[[float], object]  # told the share of the work that a step has finished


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


def leaf_shares(trees: Trees, rows: np.ndarray, background: np.ndarray) -> "csc_array":
    """(rows x features, nodes) what each leaf gives each attribution, for each unit of its value.

    Attributions are linear in the leaves: for any values at the nodes, they are
    `(shares @ values).reshape(rows.shape)`. A split's column is empty.
    """
    from scipy.sparse import csc_array

    assert trees.owners is not None
    nodes, count = trees.nodes, len(trees.nodes.left)
    unit = nodes._replace(value=np.ones(count))
    inputs = np.hstack([trees.inputs(rows), trees.inputs(background)])
    values, wanted = np.zeros(rows.shape[::-1]), np.zeros(count, dtype=bool)
    cells, shares = [np.zeros(0, dtype=int)] * count, [np.zeros(0)] * count
    for path in trees.paths():
        if len(path) > 1:
            wanted[path] = True
            if not descend(unit, path[0], wanted, trees.owners, inputs, values):
                raise _too_deep()
            players = np.unique(trees.owners[nodes.column[path[:-1]]])
            row, slot = values[players].T.nonzero()
            cells[path[-1]] = row * rows.shape[1] + players[slot]
            shares[path[-1]] = values[players[slot], row]
            wanted[path], values[players] = False, 0
    starts = np.cumsum([0, *map(len, cells)])
    return csc_array((np.concatenate(shares), np.concatenate(cells), starts), (rows.size, count))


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
