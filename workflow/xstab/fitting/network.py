"""A stored network, or an ensemble of them, as a `Scorer`."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from xstab.data.features import Features
from xstab.data.outcome import Outcome
from xstab.model.devices import on_arrays, require
from xstab.model.scorer import FLOAT32, Scorer, from_logits, has_link
from xstab.store.weights import Arrays


def logits(
    weights: Sequence[Tensor], biases: Sequence[Tensor], beta: float | None, rows: Tensor
) -> Tensor:
    """(rows, inputs) -> (rows, outputs), from weights (members, out, in) and biases (members, out).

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
        return as_outcome(
            logits(weights, biases, model.get("beta"), rows), features.outcome, target
        )

    raw = on_arrays(score, torch.float32, device, features.one_hot)
    return Scorer(raw, has_link(features.outcome, target), FLOAT32, module=score, device=device)


def in_units(outputs: Tensor, outcome: Outcome) -> Tensor:
    """A network learns a number as a standard score. Logits stay as they are."""
    return outputs.double() * outcome.scale + outcome.centre if outcome.is_number else outputs


def as_outcome(outputs: Tensor, outcome: Outcome, target: str) -> Tensor:
    """(rows, outputs) as a `Scorer` gives them raw."""
    return outputs if outcome.is_multiclass else from_logits(in_units(outputs, outcome), target)


def label_tensor(labels: np.ndarray, outcome: Outcome) -> Tensor:
    """(rows,) the positions of classes, or standard scores."""
    return torch.tensor(outcome.wanted(labels)[:, 0] if outcome.is_number else labels.astype(int))


def mean_loss(outputs: Tensor, labels: Tensor, outcome: Outcome) -> Tensor:
    """`Outcome.loss` for autograd, of a network's own outputs and a `label_tensor`."""
    if outcome.is_multiclass:
        return functional.cross_entropy(outputs, labels)
    scores, wanted = from_logits(outputs, "log_odds"), labels.to(outputs.dtype)
    if outcome.is_number:
        return functional.mse_loss(scores, wanted) / 2
    return functional.binary_cross_entropy_with_logits(scores, wanted)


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
