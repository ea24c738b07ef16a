"""Shapley values without sampling, for trees and for sums of one term a feature.

Nothing here is taken on trust: the values of every row must add up to the model's own score.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from xstab.audit.attribution.leaves import LONGEST_PATH, add_tree
from xstab.audit.attribution.trees import Ensemble, as_columns, paths
from xstab.audit.inputs.side import Side
from xstab.audit.inputs.wrappers import split
from xstab.data.features import Features
from xstab.explainers.contract import without_residue
from xstab.models.scorer import FLOAT32, Scorer, Trees
from xstab.seeds import stream

Advance = Callable[[float], object]  # told the share of the rows that a step has finished


class Untrusted(Exception):
    """A short cut does not hold for this model. The message says why."""


def additive(scorer: Scorer, rows: np.ndarray, background: np.ndarray) -> np.ndarray:
    """(rows, features) each feature's term less its mean over the background."""
    both = np.vstack([rows, background])
    terms = np.empty(both.shape)
    for column in range(both.shape[1]):
        distinct, value_of = np.unique(both[:, column], return_inverse=True)
        varied = np.tile(background[0], (len(distinct), 1))
        varied[:, column] = distinct
        terms[:, column] = scorer(varied)[value_of]
    terms -= terms[len(rows)]
    values = terms[: len(rows)] - terms[len(rows) :].mean(axis=0)
    return checked(values, scorer, rows, background, 100 * scorer.precision)


def by_leaves(
    side: Side,
    ensemble: Ensemble,
    scorer: Scorer,
    rows: np.ndarray,
    background: np.ndarray,
    advance: Advance,
) -> np.ndarray:
    """(rows, features) for trees, also behind a Pipeline that treats each column by itself."""
    tested = [path for tree in ensemble.trees for path in paths(tree)]
    if max(map(len, tested)) > LONGEST_PATH:
        raise Untrusted("its trees are too deep")
    wanted = sorted(frozenset().union(*tested))
    transform = split(side.intake.original)[0]

    def inputs(matrix: np.ndarray) -> np.ndarray:
        return as_columns(transform(side.codec.decode(side.own(matrix))), wanted, ensemble)

    values = np.zeros(rows.shape[::-1])
    if wanted:
        both = np.vstack([rows, background])
        columns = side.call(inputs, both)
        owners = _owners(lambda matrix: side.call(inputs, matrix), both, columns, side.positions)
        by_input, owner = (dict(zip(wanted, part, strict=True)) for part in (columns, owners))
        for tree in ensemble.trees:
            add_tree(values, tree, by_input, owner)
            advance(1 / len(ensemble.trees))
    return checked(values.T, scorer, rows, background, 100 * scorer.precision)


def by_shap(side: Side, scorer: Scorer, rows: np.ndarray, background: np.ndarray) -> np.ndarray:
    """(rows, features) for the probability of bare boosted trees, by the pipeline's `tree_shap`.

    shap rescales the log-odds' values, which gives the right sum but only approximate parts.
    """
    from xstab.explainers.engines.shap import tree_shap

    with_trees = replace(scorer, trees=Trees(side.intake.original, np.asarray, "probability"))
    own, theirs = side.own(rows), side.own(background)
    features = Features.measure(tuple(map(str, side.codec.columns)), theirs, {})
    values = np.zeros(rows.shape)
    try:
        values[:, side.positions] = tree_shap(with_trees, own, features, background=theirs)
    except Exception as error:  # shap has no error class for a model that it cannot read
        raise Untrusted("the shap package cannot read its trees") from error
    return checked(values, scorer, rows, background, 100 * FLOAT32)


def checked(
    values: np.ndarray, scorer: Scorer, rows: np.ndarray, background: np.ndarray, slack: float
) -> np.ndarray:
    """The values without residue, if each row's sum to its score less the background's mean."""
    scores, theirs = scorer(rows), scorer(background)
    size = np.maximum(np.abs(scores), np.abs(theirs).max())
    errors = np.abs(values.sum(axis=1) - (scores - theirs.mean()))
    if not (errors <= max(slack, 1e-9) * (size + np.abs(values).sum(axis=1))).all():
        raise Untrusted(f"its values missed its score by up to {errors.max():.2g}")
    return without_residue(values, size, scorer.precision)


def _owners(inputs: Callable, rows: np.ndarray, columns: np.ndarray, features: np.ndarray) -> list:
    """The one feature that each of the trees' inputs depends on. A constant may have any."""
    # One cycle through all the rows moves every input that is not constant, even a rare level's.
    cycle = stream(0, "owners").permutation(len(rows))
    moves = np.zeros((len(columns), len(features)), dtype=bool)
    for position, feature in enumerate(features):
        changed = rows.copy()
        changed[cycle, feature] = rows[np.roll(cycle, 1), feature]
        after = inputs(changed)
        moves[:, position] = ((after != columns) & ~(np.isnan(after) & np.isnan(columns))).any(1)
    varies = ~((columns == columns[:, :1]).all(axis=1) | np.isnan(columns).all(axis=1))
    if (moves.sum(axis=1) > 1).any():
        raise Untrusted("its Pipeline combines columns before the trees")
    if (varies & ~moves.any(axis=1)).any():
        raise Untrusted("the inputs of its trees could not be traced to columns")
    return features[moves.argmax(axis=1)].tolist()
