"""A stored network, or an ensemble of them, as a `Scorer`."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from xstab.data.features import Features
from xstab.models.devices import from_logits, on_arrays, require
from xstab.models.scorer import FLOAT32, Scorer
from xstab.store.weights import Arrays


def logits(
    weights: Sequence[Tensor], biases: Sequence[Tensor], beta: float | None, rows: Tensor
) -> Tensor:
    """(rows, inputs) -> (rows, 2), from weights (members, out, in) and biases (members, out).

    An ensemble's logits are the mean of its members'.
    """
    hidden = rows.to(weights[0].dtype).mT.expand(len(weights[0]), -1, -1)
    for depth, (weight, bias) in enumerate(zip(weights, biases, strict=True)):
        if depth:
            hidden = hidden.relu_() if beta is None else functional.softplus(hidden, beta)
        hidden = torch.baddbmm(bias[..., None], weight, hidden)
    return hidden.mean(dim=0).mT


def scorer(
    arrays: Arrays, features: Features, *, model: dict, target: str, device: str = "cpu"
) -> Scorer:
    """The network's score. `model` holds the settings that it was fitted with."""
    require(device)
    weights, biases = tensors(arrays, device)

    def score(rows: Tensor) -> Tensor:
        return from_logits(logits(weights, biases, model.get("beta"), rows), target)

    raw = on_arrays(score, torch.float32, device, features.one_hot)
    return Scorer(raw, target == "probability", FLOAT32, module=score, device=device)


def tensors(arrays: Arrays, device: str = "cpu") -> tuple[list[Tensor], list[Tensor]]:
    """The weights and the biases, as `logits` takes them."""
    layers = [
        [torch.tensor(array, device=device) for array in layer] for layer in layers_of(arrays)
    ]
    return [weight for weight, _ in layers], [bias for _, bias in layers]


def layers_of(arrays: Arrays) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each layer's weight and bias, first to last."""
    count = sum(name.startswith("weight") for name in arrays)
    return [(arrays[f"weight{i}"], arrays[f"bias{i}"]) for i in range(count)]
