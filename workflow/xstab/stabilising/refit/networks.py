"""Networks: fine-tuning under the same penalty, by an estimate of Shapley values with gradients."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from xstab.audit.gathering.matchup import Matchup
from xstab.model.model import Model, Tunable
from xstab.model.scorer import from_logits
from xstab.model.sums import shared_out
from xstab.seeds import stream
from xstab.stabilising.budget import Sweep
from xstab.stabilising.candidates import EPOCHS, TUNE, Candidate, Round
from xstab.stabilising.duty import NUMBER, Duty
from xstab.stabilising.keeping import contributions
from xstab.stabilising.pledges import Cut, Pledges
from xstab.stabilising.problem import Problem

MORE_EPOCHS = (2, 10)
BATCH, ANCHORS = 256, 24  # in a step
QUERIES = 200  # for each anchor in a step, or two passes through the features if that is more
RATE = 0.02  # Adam's, as a share of each tensor's own size
AT_ONCE = 8192  # rows that are only scored
SLOW = 0.25  # of that, once only some issued plans are left to honour
SMALLEST_WEIGHTS = 0.01  # the size that a tensor near zero counts as


class Network:
    """A copy of the old module if it has the challenger's columns and classes, or else of that."""

    def __init__(self, matchup: Matchup) -> None:
        old, new = matchup.models
        alike = old.columns.names == new.columns.names and matchup.turn > 0
        alike = alike and (old.whole or old).classes == (new.whole or new).classes
        self.model: Model = old if old.module and alike else new
        assert self.model.module
        self.copy: Tunable = self.model.module.tunable()

    def scores(self, rows: np.ndarray) -> Tensor:
        """(rows,) the log-odds, or the number."""
        return from_logits(self.copy.logits(rows), "log_odds", self.model.chosen)

    def regressor(self) -> Model:
        """Of those scores, as they are whenever it is asked."""

        @torch.inference_mode()
        def predict(rows: np.ndarray) -> np.ndarray:
            parts = np.split(rows, range(AT_ONCE, len(rows), AT_ONCE))
            return torch.cat(list(map(self.scores, parts))).cpu().double().numpy()

        return Model(title="Fine-tuning", outcome=NUMBER, predict=predict)

    def candidate(self, method: str, parameter: float) -> Candidate:
        now = self.copy.snapshot()
        return Candidate(method, parameter, lambda: now)

    @torch.no_grad()
    def restore(self, weights: Sequence[Tensor]) -> None:
        for own, saved in zip(self.copy.weights, weights, strict=True):
            own.copy_(saved)

    @torch.no_grad()
    def shift(self, amount: float, rows: np.ndarray) -> None:
        """Add this to every score, if a bias of the last layer does that to these rows."""
        outputs, before = self.copy.logits(rows[:1]).shape[1], self.scores(rows)
        for bias in (each for each in self.copy.weights[::-1] if each.numel() == outputs):
            step, saved = torch.zeros_like(bias), bias.clone()
            step.view(-1)[list(self.model.chosen) or [-1]] = 1
            bias += step
            moves = self.scores(rows) - before
            is_even = bool(moves.std() < 1e-3 * moves.mean().abs())
            bias.copy_(saved + step * (amount / float(moves.mean()) if is_even else 0))
            if is_even:
                return


def refits(problem: Problem, sweeps: Sequence[Sweep]) -> Iterator[Candidate]:
    for sweep in sweeps:
        yield from _tuned(problem, sweep)


def _tuned(problem: Problem, sweep: Sweep) -> Iterator[Candidate]:
    """Each strength goes on from the one before, and they lead away from where the network starts.

    A step estimates only how far its anchors' attributions have moved from those of `start`, which
    is a copy that stays. It adds that to values which were computed once, accurately.
    """
    matchup, budget = problem.matchup, problem.budget
    network, start = Network(matchup), Network(matchup)
    accurate = contributions(matchup, network.model, problem.anchors, problem.background)
    rng = stream(matchup.options.seed, "fine-tune")
    counts = np.append(problem.counts, np.ones(len(problem.rows) - len(problem.counts)))
    fit = _fit(problem, network, problem.rows, problem.targets(sweep), counts, rng)
    duty, scores = problem.duty_in(sweep), network.regressor()

    def reasons() -> Tensor:
        which = rng.integers(len(problem.anchors), size=ANCHORS)
        moved = _moved(network, start, problem.anchors[which], problem.background, rng)
        pull = problem.penalty(accurate[which] + moved.detach().cpu().numpy(), which)[1]
        return _with_gradient(moved, pull)

    def descend(
        strength: float, steps: int, binding: Pledges | None = None, leeway: float = 0
    ) -> None:
        terms = [(strength * sweep.reasons, reasons), (1.0, fit)]
        if duty:
            pledges = [*duty.pledges(sweep, strength), *([binding] if binding else [])]
            cut = duty.cut.at(scores.predict(problem.applicants))
            terms.append((1.0, _decisions(problem.applicants, cut, network, pledges, rng)))
        _descend(
            network,
            lambda: sum(w * term() for w, term in terms if w),
            steps,
            SLOW if binding else 1,
        )
        if duty:
            of_rows, of_gauge = map(scores.predict, (problem.applicants, duty.owed.gauge))
            network.shift(duty.shift(cut, of_rows, of_gauge, leeway), matchup.probe)

    def rounds(duty: Duty, strength: float, weights: list[Tensor], pace: float) -> Iterator[Round]:
        def refit(binding: Pledges, leeway: float) -> tuple[Model, Callable[[], Any]]:
            descend(strength, budget.steps, binding, leeway)
            return scores, network.candidate(TUNE, strength).build

        network.restore(weights)
        return duty.rounds(scores, refit, pace)

    if duty:
        network.shift(duty.gauge.shift(scores.predict(duty.owed.gauge), leeway=0), matchup.probe)
    for at, strength in enumerate(sorted(sweep.strengths, reverse=network.model is matchup.old)):
        descend(strength, budget.steps if at else budget.first_steps)
        candidate = network.candidate(TUNE + sweep.variant, strength)
        if duty:
            weights = [each.detach().clone() for each in network.copy.weights]
            candidate = replace(candidate, rounds=partial(rounds, duty, strength, weights))
        yield candidate


def _decisions(
    rows: np.ndarray, cut: Cut, network: Network, parts: list[Pledges], rng: np.random.Generator
) -> Callable[[], Tensor]:
    """The cost of a batch of each part of the pledges, which are drawn by their weights."""
    sums = [(part, part.weights.cumsum()) for part in parts if part.weights.any()]

    def drawn(part: Pledges, ends: np.ndarray) -> Pledges:
        some = part.taken(ends.searchsorted((rng.random() + np.arange(BATCH)) * ends[-1] / BATCH))
        return some._replace(weights=np.full(BATCH, ends[-1] / BATCH))

    def cost() -> Tensor:
        pledges = Pledges.joined([drawn(*each) for each in sums])
        which = rng.integers(len(rows), size=2 * BATCH)
        scores = network.scores(np.vstack([pledges.rows, rows[which]]))
        own = np.split(scores.detach().cpu().numpy(), [len(pledges.rows)])
        slopes = replace(cut, scores=cut.scores[which]).cost(pledges, *own)[1:]
        return _with_gradient(scores, np.concatenate(slopes))

    return cost


def more_epochs(problem: Problem) -> Iterator[Candidate]:
    """The old network, trained on with the labels alone."""
    for epochs in MORE_EPOCHS if problem.labels is not None else ():
        network, rng = Network(problem.matchup), stream(problem.matchup.options.seed, "more epochs")
        if network.model is problem.matchup.old and problem.labels is not None:
            known = ~np.isnan(problem.labels)
            wanted = problem.targets(Sweep((), labels=1))[: len(known)][known]
            loss = _fit(problem, network, problem.real[known], wanted, problem.counts[known], rng)
            _descend(network, loss, -(-epochs * known.sum() // BATCH))
            yield network.candidate(EPOCHS, epochs)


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
        before = start.scores(mixed)
    steps = (network.scores(mixed) - before).view(*turn.shape[:3], -1).diff()
    return steps.gather(3, torch.as_tensor(turn, device=steps.device)).mean(dim=(1, 2))


def _fit(
    problem: Problem,
    network: Network,
    rows: np.ndarray,
    wanted: np.ndarray,
    counts: np.ndarray,
    rng: np.random.Generator,
) -> Callable[[], Tensor]:
    """A batch's loss. Several classes share out each side's probability as the challenger's do."""
    matchup, chosen = problem.matchup, network.model.chosen
    if matchup.new.whole:
        both = np.column_stack([1 - wanted, wanted])
        wanted = shared_out(both, matchup.new.whole.predict(rows), chosen)

    def loss() -> Tensor:
        batch = rng.integers(len(rows), size=BATCH)
        if chosen:
            logits = network.copy.logits(rows[batch])
            return cross_entropy(logits, logits.new_tensor(wanted[batch] * counts[batch, None]))
        scores = network.scores(rows[batch])
        slope = problem.outcome.slope(scores.detach().cpu().numpy(), wanted[batch])
        return _with_gradient(scores, slope * counts[batch] / BATCH)

    return loss


def _with_gradient(values: Tensor, gradient: np.ndarray) -> Tensor:
    """A stand-in for a loss whose gradient is known."""
    return (values * values.new_tensor(gradient)).sum()


def _descend(network: Network, loss: Callable[[], Any], steps: int, pace: float = 1) -> None:
    """Adam, at a rate that rises and then falls to nothing."""
    sizes = [float(each.detach().square().mean().sqrt()) for each in network.copy.weights]
    rates = [pace * RATE * max(size, SMALLEST_WEIGHTS) for size in sizes]
    groups = [
        {"params": [each], "lr": lr} for each, lr in zip(network.copy.weights, rates, strict=True)
    ]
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
