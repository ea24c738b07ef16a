"""A stored network, or an ensemble of them, as a `Model`."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from xstab.data.features import Features
from xstab.data.outcome import Outcome
from xstab.fitting.task import study_model
from xstab.model.model import Model, Tunable
from xstab.model.networks import by_network, require
from xstab.model.scorer import from_logits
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


def load(arrays: Arrays, features: Features, *, model: dict, device: str = "cpu") -> Model:
    """`model` holds the settings that the network was fitted with."""
    require(device)

    def outputs(layers: tuple[list[Tensor], list[Tensor]], rows: Tensor) -> Tensor:
        return in_units(logits(*layers, model.get("beta"), rows), features.outcome)

    def tunable() -> Tunable:
        weights, biases = tensors(arrays, device)
        named = {f"weight{i}": each.requires_grad_() for i, each in enumerate(weights)}
        named |= {f"bias{i}": each.requires_grad_() for i, each in enumerate(biases)}
        return Tunable(
            list(named.values()),
            lambda rows: outputs(
                (weights, biases), torch.as_tensor(features.one_hot(rows), device=device)
            ),
            lambda: {name: each.detach().cpu().numpy().copy() for name, each in named.items()},
        )

    layers = tensors(arrays, device)
    fields = by_network(
        partial(outputs, layers), features.outcome, layers[0][0], tunable, expand=features.one_hot
    )
    return study_model(features, **fields)


def store(tuned: Arrays | None, challenger: Model, arrays: Arrays, features: Features) -> Arrays:
    """The arrays of what `stabilise` made, or without that the challenger's."""
    return tuned or arrays


def in_units(outputs: Tensor, outcome: Outcome) -> Tensor:
    """A network learns a number as a standard score. Logits stay as they are."""
    return outputs.double() * outcome.scale + outcome.centre if outcome.is_number else outputs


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
