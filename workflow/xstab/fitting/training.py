"""The training loop of a stack: batches, the learning-rate schedule and input noise."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from xstab.data.features import Features
from xstab.fitting.stack import Stack
from xstab.model.networks import replayed

NEGLIGIBLE_RATE = 1e-8  # a float32 weight cannot register a relative change this small


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """The settings of SGD."""

    epochs: int
    learning_rate: float
    batch_size: int
    weight_decay: float = 0.0
    lr_decay: float = 1.0
    lr_decay_every: int = 1
    lr_decay_unit: str = "epoch"
    input_noise: float = 0.0

    def rates(self, epoch: int, steps: int) -> np.ndarray:
        """(steps,) the learning rate of each step of an epoch."""
        by_step = self.lr_decay_unit == "step"
        clock = epoch * steps + np.arange(steps) if by_step else np.full(steps, epoch)
        return self.learning_rate * self.lr_decay ** (clock // self.lr_decay_every)


def train(
    stack: Stack,
    rows: np.ndarray,
    labels: np.ndarray,
    features: Features,
    schedule: Schedule,
    rngs: Sequence[np.random.Generator],
) -> Iterator[int]:
    """Train in place, and yield the number of each epoch as it ends.

    `rows` is (draws, rows, features), and the stack holds one network for each draw and each of
    `rngs`, in that order. A generator fixes the batch order and the input noise. Networks gather
    their batches from the one copy of their draw.
    """
    like = stack.weights[0]
    draws, count, width = rows.shape
    networks = draws * len(rngs)

    def put(array: np.ndarray, dtype: torch.dtype = like.dtype) -> Tensor:
        return torch.as_tensor(array, dtype=dtype, device=like.device)

    data = put(rows.reshape(-1, width))
    targets = put(features.outcome.wanted(labels.ravel()))
    offsets = put(np.arange(draws).reshape(-1, 1, 1) * count, torch.long)
    owner, level = put(features.owner, torch.long), put(features.level)
    numeric = put(features.numeric[features.owner], torch.bool)
    noise_size = put(schedule.input_noise * features.numeric)

    def step(order: Tensor, rate: Tensor, noise: Tensor | None = None) -> None:
        taken = (offsets + order).view(-1)
        batch = data.index_select(0, taken).view(networks, -1, width)
        if noise is not None:
            batch.view(draws, *noise.shape).addcmul_(noise, noise_size)
        if features.frequencies:  # one-hot by the batch: the whole table might not fit
            batch = batch.index_select(2, owner)
            batch = torch.where(numeric, batch, batch == level)
        wanted = targets.index_select(0, taken).view(networks, -1, targets.shape[1])
        stack.step(batch.mT, wanted.mT, rate, schedule.weight_decay)

    run = replayed(step, str(like.device))
    steps = -(-count // schedule.batch_size)
    for epoch in range(schedule.epochs):
        rates = schedule.rates(epoch, steps)
        if rates[0] >= NEGLIGIBLE_RATE:
            orders = put(np.stack([rng.permutation(count) for rng in rngs]), torch.long)
            for order, rate in zip(orders.split(schedule.batch_size, 1), put(rates), strict=True):
                if schedule.input_noise:
                    shape = (order.shape[1], width)
                    noise = [rng.standard_normal(shape, dtype=np.float32) for rng in rngs]
                    run(order, rate, put(np.stack(noise)))
                else:
                    run(order, rate)
        yield epoch + 1
