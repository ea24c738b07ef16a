"""Section 3 of Meyer et al., measured: both sides of each bound. A `Net` takes one-hot rows."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from torch import Tensor, func

from xstab.data.outcome import Outcome
from xstab.fitting.network import logits, mean_loss, tensors
from xstab.model.scorer import from_logits
from xstab.store.weights import Arrays

ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class Net:
    """A single network as one float64 vector of all its parameters."""

    theta: Tensor
    shapes: list[torch.Size]  # of each weight matrix, then of each bias
    beta: float | None
    chosen: tuple[int, ...] = ()  # the class to explain, among more than two

    @classmethod
    def of(cls, arrays: Arrays, beta: float | None) -> "Net":
        weights, biases = tensors(arrays)
        parts = [*weights, *biases]
        return cls(torch.cat([p.ravel() for p in parts]).double(), [p.shape for p in parts], beta)

    def layers(self) -> tuple[list[Tensor], list[Tensor]]:
        pieces = self.theta.split([shape.numel() for shape in self.shapes])
        parts = [piece.view(shape) for piece, shape in zip(pieces, self.shapes, strict=True)]
        return parts[: len(parts) // 2], parts[len(parts) // 2 :]

    def outputs(self, rows: Tensor) -> Tensor:
        return logits(*self.layers(), self.beta, rows)

    def log_odds(self, rows: Tensor) -> Tensor:
        """(rows,) the log-odds, or for regression the standardised prediction."""
        return from_logits(self.outputs(rows), "log_odds", self.chosen)

    def gradient(self, rows: Tensor) -> Tensor:
        """(rows, inputs) of the log-odds."""
        return func.grad(lambda x: self.log_odds(x).sum())(rows)

    def towards(self, other: "Net", points: int) -> list["Net"]:
        """Evenly spread networks on the line to `other`: the midpoint rule's nodes."""
        shares = [(point + 0.5) / points for point in range(points)]
        return [replace(self, theta=self.theta.lerp(other.theta, share)) for share in shares]


def regularised_loss(
    net: Net, rows: Tensor, labels: Tensor, gamma: float, outcome: Outcome
) -> float:
    """The mean loss + gamma |theta|^2."""
    outputs = torch.cat([net.outputs(chunk) for chunk in rows.split(ROWS_AT_ONCE)])
    return float(mean_loss(outputs, labels, outcome) + gamma * net.theta.square().sum())


def input_lipschitz(net: Net, rows: Tensor, labels: Tensor, outcome: Outcome) -> float:
    """The steepest slope of the loss at any of the rows: an estimate from below.

    For regression, the label is one more coordinate, as in the distance between datasets.
    """

    def total(x: Tensor, y: Tensor) -> Tensor:
        return len(x) * mean_loss(net.outputs(x), y, outcome)

    steepest = 0.0
    for x, y in zip(rows.split(ROWS_AT_ONCE), labels.split(ROWS_AT_ONCE), strict=True):
        slopes = func.grad(total, (0, 1) if outcome.is_number else (0,))(x.double(), y)
        steepest = max(steepest, float(torch.column_stack(slopes).norm(dim=1).max()))
    return steepest


def gradient_lipschitz(nets: list[Net], rows: Tensor) -> float:
    """Definition 2: the mean spectral norm of d2f / dtheta dx, over the networks and the rows."""

    def spectral_norm(net: Net, row: Tensor) -> Tensor:
        mixed = func.jacrev(lambda t: replace(net, theta=t).gradient(row[None])[0])(net.theta)
        return torch.linalg.eigvalsh(mixed @ mixed.T)[-1].clamp(min=0).sqrt()

    return float(torch.stack([spectral_norm(n, row) for n in nets for row in rows.double()]).mean())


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
