"""Saliency, SmoothGrad and integrated gradients, by Captum."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from captum.attr import IntegratedGradients, NoiseTunnel, Saliency
from torch import Tensor

from xstab.data.features import Features
from xstab.errors import XstabError
from xstab.explainers.torch_seed import torch_seeded
from xstab.models.devices import rows_at_once
from xstab.models.scorer import Scorer

Parts = tuple[Tensor, ...]


def saliency(scorer: Scorer, rows: np.ndarray, features: Features) -> np.ndarray:
    """(rows, features) the signed gradient, per standard deviation (Simonyan et al., 2013)."""
    model = _Differentiable(scorer, features)
    method = Saliency(model)
    gradients = model.over(rows, lambda parts: method.attribute(parts, abs=False))
    return _slopes(gradients, rows, features)


def smoothgrad(
    scorer: Scorer,
    rows: np.ndarray,
    features: Features,
    *,
    samples: int,
    sigma: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Mean saliency under Gaussian noise of `sigma` standard deviations (Smilkov et al., 2017)."""
    model = _Differentiable(scorer, features)
    method = NoiseTunnel(Saliency(model))
    options = {
        "nt_samples": samples,
        "nt_samples_batch_size": min(samples, rows_at_once(scorer.device)),
        "stdevs": tuple(float(sigma) if numeric else 0.0 for numeric in model.parts),
        "abs": False,
    }
    with torch_seeded(rng, scorer.device):
        gradients = model.over(rows, lambda parts: method.attribute(parts, **options), samples)
    return _slopes(gradients, rows, features)


def integrated_gradients(
    scorer: Scorer, rows: np.ndarray, features: Features, *, samples: int
) -> np.ndarray:
    """Contributions along the line from the reference row (Sundararajan et al., ICML 2017)."""
    model = _Differentiable(scorer, features)
    method = IntegratedGradients(model)
    start = tuple(part.detach() for part in model.split(features.reference[None]))
    by_input = model.over(
        rows, lambda parts: method.attribute(parts, start, n_steps=samples), samples
    )
    return np.add.reduceat(by_input, np.flatnonzero(features.level == 0), axis=1)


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


class _Differentiable:
    """The score as a function of numbers (in standard deviations) and indicators, kept apart
    because noise must not touch the indicators."""

    def __init__(self, scorer: Scorer, features: Features) -> None:
        if scorer.module is None:
            raise XstabError("Gradient explainers need a torch module. Use lime or kernel_shap.")
        self._scorer, self._module, self._features = scorer, scorer.module, features
        numeric = features.numeric[features.owner]
        both = {True: np.flatnonzero(numeric), False: np.flatnonzero(~numeric)}
        self.parts = {is_numeric: inputs for is_numeric, inputs in both.items() if len(inputs)}
        self._order = np.argsort(np.concatenate(list(self.parts.values())))
        self._scale = torch.tensor(features.scale[features.owner], device=scorer.device)

    def __call__(self, *parts: Tensor) -> Tensor:
        rows = parts[0] if len(parts) == 1 else torch.cat(parts, dim=1)[:, self._order]
        if self._scorer.logistic:
            return _Probability.apply(rows * self._scale, self._module)
        return self._module(rows * self._scale)

    def split(self, rows: np.ndarray) -> Parts:
        inputs = self._features.one_hot(rows / self._features.scale)
        return tuple(
            torch.tensor(inputs[:, columns], device=self._scorer.device, requires_grad=True)
            for columns in self.parts.values()
        )

    def over(
        self, rows: np.ndarray, attribute: Callable[[Parts], Parts], copies: int = 1
    ) -> np.ndarray:
        """(rows, inputs) from `attribute`, in chunks that bound the memory of its `copies`."""
        size = max(1, 2 * rows_at_once(self._scorer.device) // copies)
        chunks = [
            torch.cat(attribute(self.split(rows[start : start + size])), dim=1).detach()
            for start in range(0, len(rows), size)
        ]
        return torch.cat(chunks).cpu().double().numpy()[:, self._order]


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
