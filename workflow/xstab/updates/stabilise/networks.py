"""Networks: fine-tuning under the same penalty, by an estimate of Shapley values with gradients."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from xstab.adapters.adapted import Adapted
from xstab.adapters.libraries.torch import copied, trainable
from xstab.adapters.recognise import take_in
from xstab.models import network as stored
from xstab.models.devices import from_logits
from xstab.models.scorer import Untrusted
from xstab.models.task import Task
from xstab.seeds import stream
from xstab.store.weights import Arrays
from xstab.updates.stabilise.problem import Course, Problem, contributions
from xstab.updates.stabilise.remedies import EPOCHS, TUNE, Candidate

MORE_EPOCHS = (2, 10)
FIRST_STEPS, STEPS = 800, 250  # for a first strength, and for each next one
BATCH, ANCHORS = 256, 24  # in a step
QUERIES = 200  # for each anchor in a step, or two passes through the features if that is more
RATE = 0.02  # Adam's, as a share of each tensor's own size
SMALLEST_WEIGHTS = 0.01  # the size that a tensor near zero counts as


@dataclass(frozen=True)
class Network:
    """A copy of one of the two models, to be changed in place."""

    model: Adapted  # the one that it starts as
    weights: Sequence[Tensor]
    log_odds: Callable[[np.ndarray], Tensor]  # (rows, features) -> (rows,)
    start: Callable[[np.ndarray], np.ndarray]  # the same, before any change
    saved: Callable[[], Callable[[], Any]]  # takes a snapshot, which can build a model later


def network_of(problem: Problem) -> Network:
    """The old module if it has the challenger's columns and classes, and else the challenger."""
    setting = problem.setting
    old, new = setting.pair.models
    alike = old.columns == new.columns and list(old.intake.classes) == list(new.intake.classes)
    side = 0 if old.intake.module is not None and alike and setting.turn > 0 else 1
    model, probe = setting.pair.models[side], setting.probe
    module, scorer = trainable(model.intake.module, model.own(probe))
    weights = [each for each in module.parameters() if each.requires_grad]
    if not weights:
        raise Untrusted("it has no weights to change")

    def log_odds(rows: np.ndarray) -> Tensor:
        assert scorer.module is not None
        return scorer.module(torch.as_tensor(model.own(rows), device=scorer.device))

    def saved() -> Callable[[], Any]:
        return partial(_with_weights, setting.models[side], copy.deepcopy(module.state_dict()))

    return Network(model, weights, log_odds, model.scorer(probe, "log_odds").raw, saved)


def stored_network(
    problem: Problem,
    arrays: Arrays,
    model: dict[str, Any],
    task: Task,
    encode: Callable[[np.ndarray], np.ndarray],
) -> Network:
    """A study's base network. `encode` turns the problem's rows into the study's."""
    start = stored.scorer(arrays, task.features, model=model, target="log_odds", device=task.device)
    weights, biases = stored.tensors(arrays, task.device)
    named = {f"weight{i}": each for i, each in enumerate(weights)}
    named |= {f"bias{i}": each for i, each in enumerate(biases)}

    def log_odds(rows: np.ndarray) -> Tensor:
        inputs = torch.as_tensor(task.features.one_hot(encode(rows)), device=task.device)
        return from_logits(stored.logits(weights, biases, model.get("beta"), inputs), "log_odds")

    def saved() -> Callable[[], Arrays]:
        return {name: each.detach().cpu().numpy().copy() for name, each in named.items()}.copy

    free = [each.requires_grad_() for each in named.values()]
    return Network(problem.setting.old, free, log_odds, lambda rows: start.raw(encode(rows)), saved)


def tuned(problem: Problem, network: Network, course: Course) -> Iterator[Candidate]:
    """Each strength goes on from the one before, and they lead away from where the network starts.

    A step estimates only how far its anchors' attributions have moved since the start, and adds
    that to values which were computed once, accurately.
    """
    setting = problem.setting
    accurate = contributions(setting, network.model, problem.anchors, problem.background)
    rng, wanted = stream(setting.options.seed, "fine-tune"), problem.targets(course)

    def loss(strength: float) -> Tensor:
        which = rng.integers(len(problem.anchors), size=ANCHORS)
        moved = _moved(network, problem.anchors[which], problem.background, rng)
        pull = problem.penalty(accurate[which] + moved.detach().cpu().numpy(), which)[1]
        keep = (moved * moved.new_tensor(pull)).sum()  # which has the penalty's gradient
        return _cross_entropy(network, problem.rows, wanted, rng) + strength * keep

    for at, strength in enumerate(sorted(course.strengths, reverse=network.model is setting.old)):
        _descend(network, partial(loss, strength), STEPS if at else FIRST_STEPS)
        yield Candidate(TUNE + course.variant, strength, network.saved())


def more_epochs(problem: Problem) -> Iterator[Candidate]:
    """The old network, trained on with the labels alone."""
    for epochs in MORE_EPOCHS if problem.labels is not None else ():
        network, rng = network_of(problem), stream(problem.setting.options.seed, "more epochs")
        if network.model is problem.setting.old and problem.labels is not None:
            known = ~np.isnan(problem.labels)
            loss = partial(_cross_entropy, network, problem.real[known], problem.labels[known], rng)
            _descend(network, loss, -(-epochs * known.sum() // BATCH))
            yield Candidate(EPOCHS, epochs, network.saved())


def _moved(
    network: Network, rows: np.ndarray, background: np.ndarray, rng: np.random.Generator
) -> Tensor:
    """(rows, features) an unbiased estimate of the Shapley values of the change in log-odds.

    Each pass turns a background row into the row, a feature at a time, in a random order and then
    in the reverse order (Strumbelj and Kononenko, 2014).
    """
    count = rows.shape[1]
    shape = len(rows), max(1, QUERIES // (2 * count + 2))
    turn = rng.random((*shape, count)).argsort(axis=2)  # when each feature comes in
    turn = np.stack([turn, count - 1 - turn], axis=2)  # (rows, passes, 2, features)
    others = background[rng.integers(len(background), size=shape)][:, :, None, None]
    present = turn[..., None, :] < np.arange(count + 1)[:, None]
    mixed = np.where(present, rows[:, None, None, None], others).reshape(-1, count)
    scores = network.log_odds(mixed)
    steps = (scores - scores.new_tensor(network.start(mixed))).view(*turn.shape[:3], -1).diff()
    return steps.gather(3, torch.as_tensor(turn, device=steps.device)).mean(dim=(1, 2))


def _cross_entropy(
    network: Network, rows: np.ndarray, wanted: np.ndarray, rng: np.random.Generator
) -> Tensor:
    batch = rng.integers(len(rows), size=BATCH)
    log_odds = network.log_odds(rows[batch])
    return binary_cross_entropy_with_logits(log_odds, log_odds.new_tensor(wanted[batch]))


def _descend(network: Network, loss: Callable[[], Tensor], steps: int) -> None:
    """Adam, at a rate that rises and then falls to nothing."""
    sizes = [float(each.detach().square().mean().sqrt()) for each in network.weights]
    rates = [RATE * max(size, SMALLEST_WEIGHTS) for size in sizes]
    groups = [{"params": [each], "lr": lr} for each, lr in zip(network.weights, rates, strict=True)]
    optimiser = torch.optim.Adam(groups)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(10 * (step + 1) / steps, 1 - step / steps)
    )
    with torch.enable_grad():
        for _ in range(steps):
            optimiser.zero_grad()
            loss().backward()
            optimiser.step()
            schedule.step()


def _with_weights(model: Any, weights: dict[str, Tensor]) -> Any:
    is_program = isinstance(model, torch.export.ExportedProgram)
    twin = copied(model.module() if is_program else model)
    take_in(twin).module.load_state_dict(weights)
    return twin
