"""Fitting the paper's network: ReLU or softplus layers of one width, then the outputs."""

from collections.abc import Sequence
from itertools import pairwise, product
from typing import Any

import numpy as np
import torch

from xstab.fitting.network import layers_of
from xstab.fitting.stack import Stack
from xstab.fitting.task import Fitted, Task
from xstab.fitting.training import Schedule, train
from xstab.model.networks import require
from xstab.store.weights import HISTORY, Arrays

Layers = list[tuple[np.ndarray, np.ndarray]]  # as in `nn.Linear`: (out, in) and (out,)

CPU_STACK = 12  # networks at a time: more than this falls out of the cache
GPU_STACK = 512
GPU_CELLS = 100_000_000  # of training data on the card at a time


def fit(
    task: Task, *, depth: int, width: int, beta: float | None, members: int, **sgd: Any
) -> Fitted:
    """Train every network of the task, a stack at a time.

    On a CPU a stack holds one draw, so a trial has the same place in a stack of the same shape
    for the base model and for each update. Equal data then gives equal weights, to the bit.
    """
    require(task.device)
    sizes = [len(task.features.owner), *[width] * depth, task.features.outcome.outputs]
    trials_at_once, draws_at_once = _stack_shape(task, members)
    for draws in _split(task.draws, draws_at_once):
        rows, labels = map(np.stack, zip(*map(task.rows, draws), strict=True))
        for trials in _split(range(task.trials), trials_at_once):
            networks = list(product(trials, range(members)))
            starts = [_start(task, sizes, *network) for network in networks]
            stack = stack_of(starts * len(draws), beta, task.device)
            rngs = [task.rng("order", *network) for network in networks]

            history = []
            torch.set_flush_denormal(True)  # weight decay makes denormals, which are slow
            try:
                with torch.inference_mode():
                    for _ in train(stack, rows, labels, task.features, Schedule(**sgd), rngs):
                        if task.history:
                            history.append(_arrays(stack, members))
            finally:
                torch.set_flush_denormal(False)

            fitted = _arrays(stack, members)
            if history:
                fitted |= {HISTORY + n: np.stack([h[n] for h in history], axis=1) for n in fitted}
            for place, (draw, trial) in enumerate(product(draws, trials)):
                yield (trial, draw), {name: array[place] for name, array in fitted.items()}


def initial_layers(sizes: Sequence[int], rng: np.random.Generator) -> Layers:
    """PyTorch's default: weights and biases uniform within 1 / sqrt(inputs)."""

    def uniform(inputs: int, *shape: int) -> np.ndarray:
        return (rng.uniform(-1, 1, shape) / np.sqrt(inputs)).astype(np.float32)

    return [(uniform(n, out, n), uniform(n, out)) for n, out in pairwise(sizes)]


def stack_of(networks: Sequence[Layers], beta: float | None, device: str = "cpu") -> Stack:
    """Copy networks into a stack."""
    weights, biases = [], []
    for layer in zip(*networks, strict=True):
        weight, bias = (
            torch.tensor(np.stack(part), device=device) for part in zip(*layer, strict=True)
        )
        weights.append(weight.mT.contiguous())
        biases.append(bias[..., None])
    return Stack(weights, biases, beta)


def _start(task: Task, sizes: Sequence[int], trial: int, member: int) -> Layers:
    if task.start is None:
        return initial_layers(sizes, task.rng("init", trial, member))
    return [(weight[member], bias[member]) for weight, bias in layers_of(task.start(trial))]


def _arrays(stack: Stack, members: int) -> Arrays:
    """Each (models, members, ...), in the orientation of `nn.Linear`."""
    tensors = {f"weight{i}": weight.mT for i, weight in enumerate(stack.weights)}
    tensors |= {f"bias{i}": bias[..., 0] for i, bias in enumerate(stack.biases)}
    return {name: t.unflatten(0, (-1, members)).cpu().numpy().copy() for name, t in tensors.items()}


def _stack_shape(task: Task, members: int) -> tuple[int, int]:
    """How many trials and draws to train at once."""
    if task.device == "cpu":
        return max(1, CPU_STACK // members), 1
    trials = min(task.trials, max(1, GPU_STACK // members))
    cells, *others = {task.rows(draw)[0].size for draw in task.draws}
    if others:  # a user's shift may leave each draw with another number of rows
        return trials, 1
    return trials, max(1, min(GPU_STACK // (trials * members), GPU_CELLS // cells))


def _split(items: range, most: int) -> list[list[int]]:
    """Runs of nearly equal length, none longer than `most`."""
    return [part.tolist() for part in np.array_split(items, -(-len(items) // most))]
