"""Lipschitz constants of a network's score and loss. Rows are one-hot tensors."""

from dataclasses import dataclass, replace

import torch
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
