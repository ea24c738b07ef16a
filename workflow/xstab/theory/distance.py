"""The distance between two datasets (Definition 1)."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist


def hungarian_distance(
    a: np.ndarray, a_labels: np.ndarray, b: np.ndarray, b_labels: np.ndarray
) -> float:
    """The mean L2 distance under the best one-to-one matching of rows within each label.

    The paper's formula prints a sum; its text and proof use the mean.
    """
    matched = []
    for label in np.unique(a_labels):
        costs = cdist(a[a_labels == label], b[b_labels == label])
        matched.append(costs[linear_sum_assignment(costs)])
    return float(np.concatenate(matched).mean())


def equal_subsamples(
    a_labels: np.ndarray,
    b_labels: np.ndarray,
    most: int,
    rng: np.random.Generator,
    *,
    aligned: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Positions of about `most` rows on each side, with equal counts of each label.

    With `aligned`, both sides are versions of the same rows, and get the same positions.
    """
    left, right = [], []
    for label in np.unique(a_labels):
        own, other = (
            rng.permutation(np.flatnonzero(side == label)) for side in (a_labels, b_labels)
        )
        count = min(len(own), len(other), max(1, round(most * len(own) / len(a_labels))))
        left.append(own[:count])
        right.append((own if aligned else other)[:count])
    return np.concatenate(left), np.concatenate(right)
