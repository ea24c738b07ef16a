"""The right-hand sides of Theorems 1 and 2, and the distance between datasets that 1 uses."""

import math

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from xstab.theory.lipschitz import Net


def theorem1_bound(
    lipschitz: float, distance: float, loss1: float, loss2: float, gamma: float
) -> float:
    """sqrt(max(0, L d + loss1 - loss2) / gamma), as in the proof. Undefined at gamma = 0.

    The theorem's own form has a constant C, which is imaginary when the shift raises the loss.
    """
    return math.sqrt(max(0, lipschitz * distance + loss1 - loss2) / gamma) if gamma else math.nan


def one_output(net: Net) -> Net:
    """The same log-odds from a single output unit, which is the network that Theorem 2 is about."""
    weights, biases = net.layers()
    if weights[-1].shape[1] == 1:
        return net
    parts = [*weights[:-1], weights[-1].diff(dim=1), *biases[:-1], biases[-1].diff(dim=1)]
    return Net(torch.cat([p.ravel() for p in parts]), [p.shape for p in parts], net.beta)


def path_norm(net: Net) -> float:
    """The root of the sum, over paths from input to output, of the squared weight products."""
    weights, _ = net.layers()
    paths = weights[0].new_ones(weights[0].shape[-1])
    for weight in weights:
        paths = weight[0].square() @ paths
    return float(paths.sum().sqrt())


def theorem2_bound(nets: list[Net], beta: float) -> float:
    """The mean of |theta| + beta x path norm."""
    return sum(float(net.theta.norm()) + beta * path_norm(net) for net in nets) / len(nets)


def hungarian_distance(
    a: np.ndarray, a_labels: np.ndarray, b: np.ndarray, b_labels: np.ndarray
) -> float:
    """Definition 1: the mean L2 distance under the best matching of rows within each label.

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
