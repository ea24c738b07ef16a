"""Categories for trees: each level becomes its rank by its mean label.

For two classes or a number, the best split of a category is a cut in that order (Breiman et al.,
1984). More classes go by the first principal axis of the levels' shares (Coppersmith et al., 1999).
It also keeps a category in one column, so that TreeSHAP treats it as one player.
"""

import numpy as np

from xstab.data.features import Features
from xstab.model.trees import Nodes, Trees
from xstab.store.weights import Arrays


def rank_levels(rows: np.ndarray, labels: np.ndarray, features: Features) -> Arrays:
    """The ranks of each categorical column's levels. An unseen level ranks at the overall share."""
    ranks = {}
    for column, shares in features.frequencies.items():
        levels = rows[:, column].astype(int)
        counts = np.bincount(levels, minlength=len(shares)) + 1
        columns = features.outcome.wanted(labels).T if features.outcome.is_multiclass else [labels]
        means = np.array([np.bincount(levels, c, len(shares)) + c.mean() for c in columns]) / counts
        rate = means[0]
        if len(means) > 1:
            axis = np.linalg.eigh(np.cov(means, fweights=counts))[1][:, -1]
            rate = np.sign(axis[np.abs(axis).argmax()]) * axis @ means
        ranks[f"ranks{column}"] = np.argsort(np.argsort(rate, kind="stable")).astype(np.float32)
    return ranks


def ranked(rows: np.ndarray, arrays: Arrays, features: Features) -> np.ndarray:
    """The rows in float32, with ranks in place of level numbers."""
    rows = np.array(rows, dtype=np.float32, order="C")
    for column in features.frequencies:
        rows[:, column] = arrays[f"ranks{column}"][rows[:, column].astype(int)]
    return rows


def ranked_trees(nodes: Nodes, target: str, arrays: Arrays, features: Features) -> Trees:
    """Trees that were fitted on `ranked` rows."""

    def inputs(rows: np.ndarray) -> np.ndarray:
        return np.array(ranked(rows, arrays, features).T, dtype=np.float64, order="C")

    return Trees(nodes, target, inputs, len(features), np.arange(len(features)))
