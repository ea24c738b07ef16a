"""TreeSHAP (Lundberg et al., 2020): the one exact engine for trees.

Against a background its values are interventional. Without one they are path-dependent, as the
libraries' own are.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from xstab.data.features import Features
from xstab.explainers.contract import adding_up, without_residue
from xstab.explainers.shapley.covers import descend_by_covers
from xstab.explainers.shapley.descent import LONGEST_PATH, descend
from xstab.model.scorer import Scorer, Untrusted, sigmoid
from xstab.model.trees import LEAF, Trees, splits_by_depth, summed_upwards

ROWS_AT_ONCE = 20_000
Advance = Callable[[float], object]  # told the share of the work that a step has finished
Shares = list[tuple[np.ndarray, np.ndarray]]
Descent = Callable[[int, np.ndarray, np.ndarray], None]  # (a root, the wanted nodes, the values)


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
            descent = _against(trees, ours, theirs[:, part])
            found = _sum(trees, descent, chunk.shape, advance, step)
            found = adding_up(found, scores, their_scores[part], scorer.precision)
            values += found * _slope(scores, their_scores[part]) if scorer.logistic else found
        chunks.append(without_residue(values / len(parts), np.zeros(len(chunk)), scorer.precision))
    return np.concatenate(chunks)


def tree_values(trees: Trees, rows: np.ndarray, background: np.ndarray | None) -> np.ndarray:
    """(rows, features) of the sum of the leaves, unchecked."""
    return _sum(trees, _descent(trees, rows, background), rows.shape, lambda share: None, 1)


def by_input(trees: Trees, rows: np.ndarray) -> np.ndarray:
    """(inputs, rows) the path-dependent values, before a feature's inputs are summed."""
    apart = replace(trees, owners=np.arange(trees.count))
    descent = _by_covers(apart, trees.inputs(rows))
    return _sum(apart, descent, (len(rows), trees.count), lambda share: None, 1).T


def node_shares(
    trees: Trees, paths: Sequence[list[int]], parts: Sequence[tuple[np.ndarray, np.ndarray | None]]
) -> Shares:
    """What the last node of each path gives each attribution, if all its leaves rise by 1.

    Attributions are linear in the leaves, and a node gives nothing to a feature that its path does
    not test. So each feature has a list of the paths that test it, and their (paths, rows) shares.
    `parts` has the rows, each lot with its background.
    """
    assert trees.owners is not None
    nodes = trees.nodes
    tested = [np.unique(trees.owners[nodes.column[path[:-1]]]).tolist() for path in paths]
    testing: list[list[int]] = [[] for _ in range(parts[0][0].shape[1])]
    for position, features in enumerate(tested):
        for feature in features:
            testing[feature].append(position)
    count = sum(len(rows) for rows, _ in parts)
    blocks = [np.empty((len(each), count), dtype=np.float32) for each in testing]
    lines = [iter(block) for block in blocks]

    unit = nodes._replace(left=nodes.left.copy(), value=np.ones(len(nodes.left)))
    descents = [_descent(replace(trees, nodes=unit), *part) for part in parts]
    values, wanted = (
        [np.zeros(rows.shape[::-1]) for rows, _ in parts],
        np.zeros(len(unit.left), bool),
    )
    for path, features in zip(paths, tested, strict=True):
        wanted[path], unit.left[path[-1]] = True, LEAF
        for descent, own in zip(descents, values, strict=True) if features else ():
            own[features] = 0
            descent(path[0], wanted, own)
        for feature in features:
            np.concatenate([own[feature] for own in values], out=next(lines[feature]))
        wanted[path], unit.left[path[-1]] = False, nodes.left[path[-1]]
    return [(np.array(each, dtype=int), block) for each, block in zip(testing, blocks, strict=True)]


def _sum(
    trees: Trees, descent: Descent, shape: tuple[int, ...], advance: Advance, step: float
) -> np.ndarray:
    nodes, values = trees.nodes, np.zeros(shape[::-1])
    wanted = np.ones(len(nodes.left), dtype=bool)
    for root in nodes.roots.tolist():
        if nodes.left[root] != LEAF:
            descent(root, wanted, values)
        advance(step / len(nodes.roots))
    return values.T


def _descent(trees: Trees, rows: np.ndarray, background: np.ndarray | None) -> Descent:
    if background is None:
        return _by_covers(trees, trees.inputs(rows))
    return _against(trees, trees.inputs(rows), trees.inputs(background))


def _against(trees: Trees, ours: np.ndarray, theirs: np.ndarray) -> Descent:
    inputs = np.ascontiguousarray(np.hstack([ours, theirs]))

    def descent(root: int, wanted: np.ndarray, values: np.ndarray) -> None:
        if not descend(trees.nodes, root, wanted, trees.owners, inputs, values):
            raise Untrusted(f"a path of its trees tests more than {LONGEST_PATH} features")

    return descent


def _by_covers(trees: Trees, inputs: np.ndarray) -> Descent:
    nodes, inputs = trees.nodes, np.ascontiguousarray(inputs)
    nodes = nodes._replace(cover=summed_upwards(nodes, np.resize(nodes.cover, len(nodes.left))))
    if not nodes.cover[nodes.roots[nodes.left[nodes.roots] != LEAF]].all():
        raise Untrusted("its trees do not record how many rows reach each leaf")
    players = np.arange(len(inputs)) if trees.players is None else trees.players
    deepest = len(splits_by_depth(nodes))
    points, weights = np.polynomial.legendre.leggauss(max(1, (min(deepest, len(inputs)) + 1) // 2))
    rule = np.array([points + 1, weights]) / 2  # from 0 to 1

    def descent(root: int, wanted: np.ndarray, values: np.ndarray) -> None:
        descend_by_covers(nodes, root, wanted, players, trees.owners, inputs, values, deepest, rule)

    return descent


def _slope(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(rows, 1) the sigmoid's mean slope between two log-odds, in a form that never saturates."""
    high, low = np.maximum(a, b), np.minimum(a, b)
    gap = np.maximum(high - low, 1e-300)
    return (sigmoid(high) * sigmoid(-low) * (-np.expm1(-gap) / gap))[:, None]
