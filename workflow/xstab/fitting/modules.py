"""A user's torch module: trained by an ordinary autograd loop, on the encoded columns."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from xstab.calling import calling, seed_from
from xstab.config.code import blamed
from xstab.config.own import taken
from xstab.data.features import Features
from xstab.data.outcome import Outcome
from xstab.errors import XstabError
from xstab.fitting.building import build
from xstab.fitting.network import in_units, label_tensor, mean_loss
from xstab.fitting.task import Fitted, Task, study_model
from xstab.fitting.training import Schedule
from xstab.libraries.packing import pickled, unpack
from xstab.libraries.torch.modules import inference_logits, training_logits, tunable
from xstab.model.model import Model, Tunable
from xstab.model.networks import by_network, require
from xstab.model.sums import by_margin
from xstab.seeds import stream
from xstab.store.weights import Arrays, Pair

TRIED_ROWS = 64
BATCH_NORMS = (nn.BatchNorm1d, nn.LazyBatchNorm1d, nn.SyncBatchNorm)


def fit(
    task: Task, *, own: Callable[..., Any], kind: str, arguments: dict[str, Any], **sgd: Any
) -> Fitted:
    """A trial has the initial weights of its seed, and the batches that `mlp` would have."""
    for (trial, draw), rows, labels in _tensors(task):
        seed, order = seed_from(task.rng("init", trial)), task.rng("order", trial)
        with calling(kind, seed):
            if task.start:
                module = read(task.start(trial))
            else:
                module = build(
                    own,
                    kind,
                    arguments,
                    seed=seed,
                    inputs=rows.shape[1],
                    outputs=task.features.outcome.outputs,
                )
        with calling(kind, seed_from(order)):  # for dropout
            train(module.to(task.device), rows, labels, task.features, Schedule(**sgd), order)
        yield (trial, draw), as_arrays(module)


def update(task: Task, own: Callable[..., Any], name: str, arguments: dict[str, Any]) -> Fitted:
    """Hand a copy of each starting module to the user's function, with tensors on its device."""
    assert task.start
    for (trial, draw), rows, labels in _tensors(task):
        module = read(task.start(trial)).to(task.device)
        seed = seed_from(task.rng("order", trial))
        with calling(name, seed):
            module = own(module, rows.clone(), labels.clone(), **taken(own, seed=seed) | arguments)
        if not isinstance(module, nn.Module):
            raise XstabError(f"{name} returned a {type(module).__name__}. Return the torch module.")
        yield (trial, draw), as_arrays(module)


def train(
    module: nn.Module,
    rows: Tensor,
    labels: Tensor,
    features: Features,
    schedule: Schedule,
    rng: np.random.Generator,
) -> None:
    """Plain SGD on the outcome's loss, in place. `rows` are one-hot."""
    rows = rows.to(next(module.parameters(), rows).dtype)
    outcome = features.outcome
    logits = training_logits(module.eval(), rows[:TRIED_ROWS], number=outcome.is_number)
    _check_width(logits(rows[:TRIED_ROWS]).shape[1], outcome)
    optimiser = torch.optim.SGD(module.train().parameters(), weight_decay=schedule.weight_decay)
    steps = -(-len(rows) // schedule.batch_size)
    normalises = any(isinstance(part, BATCH_NORMS) for part in module.modules())
    for epoch in range(schedule.epochs):
        order = torch.as_tensor(rng.permutation(len(rows)), device=rows.device)
        batches = order.split(schedule.batch_size)
        for batch, rate in zip(batches, schedule.rates(epoch, steps), strict=True):
            if normalises and len(batch) == 1:  # one row has no variance
                continue
            inputs = rows[batch]
            if schedule.input_noise:
                noise = rng.standard_normal((len(batch), len(features)), dtype=np.float32)
                noise = (schedule.input_noise * noise * features.numeric)[:, features.owner]
                inputs = inputs + torch.as_tensor(noise).to(inputs)
            optimiser.param_groups[0]["lr"] = float(rate)
            optimiser.zero_grad()
            mean_loss(logits(inputs), labels[batch], outcome).backward()
            optimiser.step()


def _check_width(count: int, outcome: Outcome) -> None:
    if count != outcome.outputs and (count, outcome.task) != (1, "binary"):
        raise XstabError(
            f"The module has {count} outputs, where the label needs {outcome.outputs}. Give its "
            "function a parameter `outputs`, and it is told how many."
        )


def as_arrays(module: nn.Module) -> Arrays:
    """`size` is not finite if the module has diverged."""
    module = module.cpu().eval()
    module.zero_grad()
    size = sum(float(each.detach().abs().sum()) for each in module.parameters())
    content = np.frombuffer(pickled(module), dtype=np.uint8)
    return {"model": content, "size": np.array([size])}


def read(arrays: Arrays) -> nn.Module:
    return unpack(arrays["model"].tobytes())


def load(arrays: Arrays, features: Features, *, model: dict, device: str = "cpu") -> Model:
    require(device)
    outcome, name = features.outcome, f"The module of {model['kind']}"
    if not np.isfinite(arrays["size"]).all():
        shape = (outcome.outputs,) if outcome.is_multiclass else ()
        unknown = by_margin(lambda rows: np.full((len(rows), *shape), np.nan), outcome)
        return study_model(features, **unknown)
    probe = stream(0, "probe").standard_normal((TRIED_ROWS, len(features))) * features.numeric
    with blamed(name):
        module, probe = read(arrays).to(device), features.one_hot(probe)
        _, logits, like = inference_logits(module, probe, number=outcome.is_number)

    def outputs(rows: Tensor) -> Tensor:
        with blamed(name):
            return in_units(logits(rows), outcome)

    def to_tune() -> Tunable:
        copy = tunable(module, probe, number=outcome.is_number)
        return replace(
            copy, logits=lambda rows: in_units(copy.logits(features.one_hot(rows)), outcome)
        )

    return study_model(
        features, **by_network(outputs, outcome, like, to_tune, expand=features.one_hot)
    )


def store(tuned: nn.Module | None, challenger: Model, arrays: Arrays, features: Features) -> Arrays:
    """The arrays of what `stabilise` made, or without that the challenger's."""
    return arrays if tuned is None else as_arrays(tuned)


def _tensors(task: Task) -> Iterator[tuple[Pair, Tensor, Tensor]]:
    require(task.device)
    for draw in task.draws:
        values, classes = task.rows(draw)
        rows = torch.tensor(task.features.one_hot(values), dtype=torch.float32, device=task.device)
        labels = label_tensor(classes, task.features.outcome).to(task.device)
        for trial in range(task.trials):
            yield (trial, draw), rows, labels
