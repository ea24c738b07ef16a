"""Categories for trees: each level becomes its rank by the share of positive labels.

For two classes the best split of a category is a cut in that order (Breiman et al., 1984).
It also keeps a category in one column, so that TreeSHAP treats it as one player.
"""

import numpy as np

from xstab.data.features import Features
from xstab.models.trees import Nodes, Trees
from xstab.store.weights import Arrays


def rank_levels(rows: np.ndarray, labels: np.ndarray, features: Features) -> Arrays:
    """The ranks of each categorical column's levels. An unseen level ranks at the overall share."""
    ranks = {}
    for column, shares in features.frequencies.items():
        levels = rows[:, column].astype(int)
        positives = np.bincount(levels, labels, len(shares)) + labels.mean()
        rate = positives / (np.bincount(levels, minlength=len(shares)) + 1)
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
