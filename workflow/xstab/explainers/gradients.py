"""Saliency, SmoothGrad and integrated gradients, for many rows in each backward pass."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from xstab.data.features import Features
from xstab.errors import XstabError
from xstab.model.networks import rows_at_once
from xstab.model.scorer import Scorer

Score = Callable[[Tensor], Tensor]
Gradient = Callable[[Score, Tensor], Tensor]  # (rows, inputs) of the score, at each row


def by_autograd(score: Score, inputs: Tensor) -> Tensor:
    with torch.enable_grad():
        inputs = inputs.detach().requires_grad_()
        return torch.autograd.grad(score(inputs).sum(), inputs)[0]


def saliency(
    scorer: Scorer, rows: np.ndarray, features: Features, gradient: Gradient = by_autograd
) -> np.ndarray:
    """(rows, features) the signed gradient, per standard deviation (Simonyan et al., 2013)."""
    score = Differentiable(scorer, features)
    return _slopes(score.over(rows, lambda inputs: gradient(score, inputs)), rows, features)


def smoothgrad(
    scorer: Scorer,
    rows: np.ndarray,
    features: Features,
    gradient: Gradient = by_autograd,
    *,
    samples: int,
    sigma: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Mean saliency under Gaussian noise of `sigma` standard deviations (Smilkov et al., 2017).

    Every row gets the same noise, so its values depend on no other row, and on no device.
    """
    score = Differentiable(scorer, features)
    noise = sigma * rng.standard_normal((samples, len(features))) * features.numeric
    steps, weights = score.tensor(noise[:, features.owner]), np.full(samples, 1 / samples)

    def mean(inputs: Tensor) -> Tensor:
        return score.weighted(gradient, lambda some: inputs + steps[some, None], weights)

    return _slopes(score.over(rows, mean, samples), rows, features)


def integrated_gradients(
    scorer: Scorer, rows: np.ndarray, features: Features, *, samples: int
) -> np.ndarray:
    """Contributions along the line from the reference row (Sundararajan et al., ICML 2017).

    The integral is by the Gauss-Legendre rule on `samples` points.
    """
    from scipy.special import roots_sh_legendre

    score = Differentiable(scorer, features)
    places, weights = roots_sh_legendre(samples)
    start, along = score.inputs(features.reference[None]), score.tensor(places)[:, None, None]

    def integral(inputs: Tensor) -> Tensor:
        line = inputs - start
        return line * score.weighted(by_autograd, lambda some: start + along[some] * line, weights)

    return by_feature(score.over(rows, integral, samples), features)


def by_feature(contributions: np.ndarray, features: Features) -> np.ndarray:
    """(rows, inputs) -> (rows, features). A category's is the sum over its levels."""
    return np.add.reduceat(contributions, np.flatnonzero(features.level == 0), axis=1)


def _slopes(gradients: np.ndarray, rows: np.ndarray, features: Features) -> np.ndarray:
    """A category's slope is its own level's gradient minus the weighted mean of the others'."""
    slopes = gradients[:, features.level == 0]
    for column, shares in features.frequencies.items():
        block = gradients[:, features.owner == column]
        own = np.arange(len(shares)) == rows[:, [column]]
        others = shares * ~own
        total = others.sum(axis=1)
        rival = (block * others).sum(axis=1) / np.where(total > 0, total, 1)
        slopes[:, column] = np.where(total > 0, block[own] - rival, 0)
    return slopes


class Differentiable:
    """The score as a function of inputs: numbers in standard deviations, and indicators."""

    def __init__(self, scorer: Scorer, features: Features) -> None:
        if scorer.module is None:
            raise XstabError("Gradient explainers need a torch module. Use lime or kernel_shap.")
        self._scorer, self._module, self._features = scorer, scorer.module, features
        self._scale = self.tensor(features.scale[features.owner])
        self._at_once = 2 * rows_at_once(scorer.device)

    def __call__(self, inputs: Tensor) -> Tensor:
        if self._scorer.logistic:
            return _Probability.apply(inputs * self._scale, self._module)
        return self._module(inputs * self._scale)

    def tensor(self, values: np.ndarray) -> Tensor:
        return torch.tensor(values, device=self._scorer.device)

    def inputs(self, rows: np.ndarray) -> Tensor:
        return self.tensor(self._features.one_hot(rows / self._features.scale))

    def over(
        self, rows: np.ndarray, work: Callable[[Tensor], Tensor], copies: int = 1
    ) -> np.ndarray:
        """(rows, inputs) from `work`, in chunks that bound the memory of its `copies` of a row."""
        size = max(1, self._at_once // copies)
        starts = range(0, len(rows), size)
        chunks = [work(self.inputs(rows[start : start + size])).detach() for start in starts]
        return torch.cat(chunks).cpu().double().numpy()

    def weighted(
        self, gradient: Gradient, points: Callable[[slice], Tensor], weights: np.ndarray
    ) -> Tensor:
        """(rows, inputs) a weighted sum of the gradients at `points`: (copies, rows, inputs)."""
        sums = []
        for start in range(0, len(weights), self._at_once):
            at = points(some := slice(start, start + self._at_once))
            gradients = gradient(self, at.flatten(0, 1)).reshape(at.shape)
            sums.append(torch.tensordot(self.tensor(weights[some]), gradients, 1))
        return torch.stack(sums).sum(dim=0)


class _Probability(torch.autograd.Function):
    """sigmoid(module(rows)), with the sigmoid's slope applied last and in float64.

    In float32 that slope is 0 from log-odds of 17, and would erase the whole gradient.
    """

    @staticmethod
    def forward(ctx: Any, rows: Tensor, module: Callable[[Tensor], Tensor]) -> Tensor:
        with torch.enable_grad():
            rows = rows.detach().requires_grad_()
            log_odds = module(rows)
            (gradient,) = torch.autograd.grad(log_odds.sum(), rows)
        log_odds = log_odds.detach().double()
        ctx.save_for_backward(gradient * (log_odds.sigmoid() * (-log_odds).sigmoid())[:, None])
        return log_odds.sigmoid()

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor) -> tuple[Tensor, None]:
        return upstream[0][:, None] * ctx.saved_tensors[0], None
