"""Networks: fine-tuning under the same penalty, by an estimate of Shapley values with gradients."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from xstab.libraries.adapted import Adapted
from xstab.libraries.intake import Intake
from xstab.libraries.recognise import take_in
from xstab.libraries.torch import trainable
from xstab.libraries.torch_programs import copied
from xstab.libraries.views import probabilities, shared_out
from xstab.model.scorer import Untrusted, from_logits
from xstab.seeds import stream
from xstab.stabilising.problem import Course, Problem, contributions
from xstab.stabilising.remedies import EPOCHS, TUNE, Candidate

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
    logits: Callable[[np.ndarray], Tensor]  # (rows, features) -> (rows, outputs)
    saved: Callable[[], Callable[[], Any]]  # takes a snapshot, which can build a model later

    def scores(self, logits: Tensor) -> Tensor:
        """(rows,) the log-odds, or the number."""
        return from_logits(logits, "log_odds", self.model.intake.chosen)


def network_of(problem: Problem) -> Network:
    """The old module if it has the challenger's columns and classes, and else the challenger."""
    setting = problem.setting
    old, new = setting.pair.models
    classes = [list((each.intake.whole or each.intake).classes) for each in (old, new)]
    alike = (old.columns, classes[0]) == (new.columns, classes[1]) and setting.turn > 0
    side = 0 if old.intake.module is not None and alike else 1
    model = setting.pair.models[side]
    network = of_module(model, model.intake, model.own(setting.probe), model.own)
    return replace(
        network, saved=lambda: partial(with_weights, setting.models[side], network.saved()())
    )


def of_module(
    model: Adapted, intake: Intake, probe: np.ndarray, inputs: Callable[[np.ndarray], np.ndarray]
) -> Network:
    """A copy of the intake's module, whose snapshots are its weights."""
    module, logits = trainable(intake, probe)
    if not (weights := [each for each in module.parameters() if each.requires_grad]):
        raise Untrusted("it has no weights to change")
    return Network(
        model,
        weights,
        lambda rows: logits(torch.as_tensor(inputs(rows))),
        lambda: copy.deepcopy(module.state_dict()).copy,
    )


def tuned(
    problem: Problem, network: Network, start: Network, course: Course
) -> Iterator[Candidate]:
    """Each strength goes on from the one before, and they lead away from where the network starts.

    A step estimates only how far its anchors' attributions have moved from those of `start`, which
    is a copy that stays. It adds that to values which were computed once, accurately.
    """
    setting = problem.setting
    accurate = contributions(setting, network.model, problem.anchors, problem.background)
    rng = stream(setting.options.seed, "fine-tune")
    fit = _fit(problem, network, problem.rows, problem.targets(course), rng)

    def loss(strength: float) -> Tensor:
        which = rng.integers(len(problem.anchors), size=ANCHORS)
        moved = _moved(network, start, problem.anchors[which], problem.background, rng)
        pull = problem.penalty(accurate[which] + moved.detach().cpu().numpy(), which)[1]
        return fit() + strength * _with_gradient(moved, pull)

    for at, strength in enumerate(sorted(course.strengths, reverse=network.model is setting.old)):
        _descend(network, partial(loss, strength), STEPS if at else FIRST_STEPS)
        yield Candidate(TUNE + course.variant, strength, network.saved())


def more_epochs(problem: Problem) -> Iterator[Candidate]:
    """The old network, trained on with the labels alone."""
    for epochs in MORE_EPOCHS if problem.labels is not None else ():
        network, rng = network_of(problem), stream(problem.setting.options.seed, "more epochs")
        if network.model is problem.setting.old and problem.labels is not None:
            known = ~np.isnan(problem.labels)
            loss = _fit(problem, network, problem.real[known], problem.labels[known], rng)
            _descend(network, loss, -(-epochs * known.sum() // BATCH))
            yield Candidate(EPOCHS, epochs, network.saved())


def _moved(
    network: Network,
    start: Network,
    rows: np.ndarray,
    background: np.ndarray,
    rng: np.random.Generator,
) -> Tensor:
    """(rows, features) an unbiased estimate of the Shapley values of the change in the score.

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
    with torch.no_grad():
        before = start.scores(start.logits(mixed))
    steps = (network.scores(network.logits(mixed)) - before).view(*turn.shape[:3], -1).diff()
    return steps.gather(3, torch.as_tensor(turn, device=steps.device)).mean(dim=(1, 2))


def _fit(
    problem: Problem,
    network: Network,
    rows: np.ndarray,
    wanted: np.ndarray,
    rng: np.random.Generator,
) -> Callable[[], Tensor]:
    """A batch's loss. Several classes share out each side's probability as the challenger's do."""
    setting, chosen = problem.setting, network.model.intake.chosen
    if chosen:
        both = np.column_stack([1 - wanted, wanted])
        wanted = shared_out(both, probabilities(setting.new, rows), chosen)

    def loss() -> Tensor:
        batch = rng.integers(len(rows), size=BATCH)
        logits = network.logits(rows[batch])
        if chosen:
            return cross_entropy(logits, logits.new_tensor(wanted[batch]))
        scores = network.scores(logits)
        slope = setting.outcome.slope(scores.detach().cpu().numpy(), wanted[batch])
        return _with_gradient(scores, slope / BATCH)

    return loss


def _with_gradient(values: Tensor, gradient: np.ndarray) -> Tensor:
    """A stand-in for a loss whose gradient is known."""
    return (values * values.new_tensor(gradient)).sum()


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


def with_weights(model: Any, weights: dict[str, Tensor]) -> Any:
    if isinstance(model, torch.export.ExportedProgram):
        model = model.module()
    if isinstance(model, torch.nn.Module):
        twin = copied(model)
    else:  # skorch 1.4 copies itself through a pickle that torch 2.16 refuses to read
        twin = object.__new__(type(model))
        vars(twin).update(copied(vars(model)))
    take_in(twin).module.load_state_dict(weights)
    return twin
