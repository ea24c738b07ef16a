"""Captum's explainers. Those that sample go a row at a time, as Meyer et al. ran them."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import torch
from captum.attr import IntegratedGradients, KernelShap, Lime, Saliency
from sklearn.exceptions import ConvergenceWarning

from xstab.data.features import Features
from xstab.errors import XstabError
from xstab.explainers import gradients
from xstab.explainers.contract import without_residue
from xstab.explainers.shapley.sampled import coalition_worth, differs
from xstab.model.scorer import FLOAT32, Scorer


def _by_captum(score: gradients.Score, inputs: torch.Tensor) -> torch.Tensor:
    return Saliency(score).attribute(inputs.detach().requires_grad_(), abs=False)


saliency = partial(gradients.saliency, gradient=_by_captum)
# The noise is ours: NoiseTunnel's would follow the device and the size of a chunk.
smoothgrad = partial(gradients.smoothgrad, gradient=_by_captum)


def integrated_gradients(
    scorer: Scorer, rows: np.ndarray, features: Features, *, samples: int
) -> np.ndarray:
    score = gradients.Differentiable(scorer, features)
    start = score.inputs(features.reference[None])
    integral = partial(IntegratedGradients(score).attribute, baselines=start, n_steps=samples)
    return gradients.by_feature(score.over(rows, integral, samples), features)


def captum_lime(
    scorer: Scorer, rows: np.ndarray, features: Features, *, samples: int, rng: np.random.Generator
) -> np.ndarray:
    """A Lasso fit on samples whose features are masked to the reference row. It is often sparse."""
    if np.isnan(rows).any():
        raise XstabError("captum_lime cannot take missing values. Use lime, or fill the gaps.")
    # Captum weighs a sample by its cosine to the row, which needs standardised numbers.
    centre = np.where(features.numeric, features.reference, 0)
    masked = torch.tensor(features.reference - centre)[None]
    values = np.empty(rows.shape)
    with _torch_seeded(rng), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        for position, row in enumerate(rows):
            standard = torch.tensor((row - centre) / features.scale)[None]

            def score(mixed: torch.Tensor, row: np.ndarray = row) -> torch.Tensor:
                absent = (mixed == masked).numpy()
                return torch.tensor(scorer(np.where(absent, features.reference, row)))

            values[position] = _of_one_row(Lime(score), samples, standard, masked)
    return values


def kernel_shap(
    scorer: Scorer,
    rows: np.ndarray,
    features: Features,
    *,
    background: np.ndarray,
    samples: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """KernelSHAP with Captum's sampler and solver. Its inputs here are the coalitions."""
    values = np.zeros(rows.shape)
    with _torch_seeded(rng):
        for position, active in enumerate(differs(rows, background)):
            row = rows[[position]]

            def worth(masks: torch.Tensor, row: np.ndarray = row) -> torch.Tensor:
                return torch.tensor(coalition_worth(scorer, row, background, masks.numpy() > 0)[0])

            present = torch.ones(1, len(features), dtype=torch.float64)
            if active.sum() > 1:
                values[position] = _of_one_row(KernelShap(worth), samples, present)
            else:
                values[position, active] = float(worth(present) - worth(0 * present))
    return without_residue(values, np.zeros(len(rows)), FLOAT32)


def _of_one_row(method: Lime, samples: int, *inputs: torch.Tensor) -> np.ndarray:
    return method.attribute(*inputs, n_samples=samples, perturbations_per_eval=samples)[0].numpy()


@contextmanager
def _torch_seeded(rng: np.random.Generator) -> Iterator[None]:
    """Captum draws from torch's global generator, which is seeded for the block and restored."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(int(rng.integers(2**63)))
        yield
