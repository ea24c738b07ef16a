"""A study's base network, as a copy that can be fine-tuned and stored again."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from xstab.fitting import modules
from xstab.fitting.network import in_units, logits, tensors
from xstab.fitting.task import Task
from xstab.stabilising.networks import Network, of_module, with_weights
from xstab.stabilising.setting import Setting
from xstab.store.weights import Arrays


def network(setting: Setting, arrays: Arrays, model: dict[str, Any], task: Task) -> Network:
    """One of the kind `mlp` or `logistic`."""
    (weights, biases), inputs = tensors(arrays, task.device), _inputs(setting, task)
    named = {f"weight{i}": each for i, each in enumerate(weights)}
    named |= {f"bias{i}": each for i, each in enumerate(biases)}

    def outputs(rows: np.ndarray) -> Tensor:
        given = torch.as_tensor(inputs(rows), device=task.device)
        return in_units(logits(weights, biases, model.get("beta"), given), task.features.outcome)

    def saved() -> Callable[[], Arrays]:
        return {name: each.detach().cpu().numpy().copy() for name, each in named.items()}.copy

    return Network(setting.old, [each.requires_grad_() for each in named.values()], outputs, saved)


def module(setting: Setting, arrays: Arrays, model: dict[str, Any], task: Task) -> Network:
    """A user's own."""
    whole, inputs = modules.read(arrays).to(task.device), _inputs(setting, task)
    outcome = task.features.outcome
    own = of_module(setting.old, modules.as_intake(whole, outcome), inputs(setting.probe), inputs)
    return replace(
        own,
        logits=lambda rows: in_units(own.logits(rows), outcome),
        saved=lambda: modules.as_arrays(with_weights(whole, own.saved()())).copy,
    )


def _inputs(setting: Setting, task: Task) -> Callable[[np.ndarray], np.ndarray]:
    """From the setting's rows, whose columns and levels go by name, to the network's inputs."""
    codes = {at: values.cat.codes.to_numpy() for at, values in setting.old.codec.levels.items()}
    own = replace(setting.old, numbers=codes).own
    return lambda rows: task.features.one_hot(own(rows))
