"""The refit: a convex problem, wherever scores and attributions are linear in some free terms."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.optimize import Bounds, minimize

from xstab.model.model import Model, OfRows
from xstab.stabilising.budget import Sweep
from xstab.stabilising.candidates import REFIT, Candidate, Round
from xstab.stabilising.duty import Duty
from xstab.stabilising.pledges import Cut, Pledges
from xstab.stabilising.problem import Problem
from xstab.stabilising.refit.shares import PackedShares

RIDGE = 3e-4  # on the squared terms, against the mean cross-entropy
ITERATIONS = 30  # for each strength, from the solution for the one before
FIRST_ITERATIONS = 90  # for a first strength, or one that is far from the one before


@dataclass(frozen=True)
class WholeModel:
    """A model as one term, whose weight has no ridge and may not fall below zero."""

    scores: OfRows
    values: np.ndarray  # (anchors, features)


@dataclass(frozen=True)
class Terms:
    """What each free term adds to the scores and the attributions, for each unit of its value."""

    of: OfRows  # -> (rows, terms) float32, dense or sparse
    on_rows: Any  # that of the problem's rows
    shares: PackedShares
    spread: np.ndarray  # (terms,) the scale of each on the rows, which conditions the solver
    signs: np.ndarray  # (terms,) 1 where a term may not be negative, -1 for not positive, else 0


@dataclass(frozen=True)
class Solution:
    weights: np.ndarray  # of the whole models
    terms: np.ndarray
    bias: float


@dataclass(frozen=True)
class Design:
    """Some rows' scores, as a linear function of a solution."""

    wholes: np.ndarray  # (models, rows)
    terms: Any  # (rows, terms)
    fixed: Any

    def scores(self, at: Solution) -> np.ndarray:
        free = self.terms @ at.terms.astype(np.float32)
        return at.bias + at.weights @ self.wholes + free + self.fixed

    def gradient(self, slope: np.ndarray) -> np.ndarray:
        """In the bias, the weights and the terms, from that in the scores."""
        of_terms = slope.astype(np.float32) @ self.terms
        return np.concatenate([[slope.sum()], self.wholes @ slope, of_terms])


class Convex:
    """Minimises the outcome's loss + strength x the penalties on the reasons and the pledges.

    The search starts at the first of `wholes`, which is the challenger. Every term is centred, so
    that none of them shares a direction with the intercept. `fixed` is added to every solution.
    """

    def __init__(
        self,
        problem: Problem,
        wholes: Sequence[WholeModel],
        terms: Terms,
        fixed: WholeModel | None = None,
    ) -> None:
        self.problem, self.wholes, self.terms, self.fixed = problem, wholes, terms, fixed
        self.rows = self._design(problem.rows, terms.on_rows)
        self.values = np.stack([whole.values for whole in wholes]).astype(np.float32)
        curvature = np.full(len(problem.wanted), 1e-6)
        if not problem.outcome.is_number:
            curvature += problem.wanted * (1 - problem.wanted)
        curvature /= curvature.sum()
        self.centres = np.concatenate([self.rows.wholes @ curvature, curvature @ terms.on_rows])
        unit, count = problem.unit, len(wholes)
        self.scale = np.concatenate([[unit], np.full(count, 0.3), 0.3 * unit / terms.spread])
        signs = np.concatenate([[0], np.ones(count), terms.signs])
        self.bounds = Bounds(np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf))

    def candidates(
        self,
        sweeps: Sequence[Sweep],
        build: Callable[[Solution], Any],
        scores: Callable[[Solution], Model],
    ) -> Iterator[Candidate]:
        """`build` makes the user's kind of model, and `scores` a regressor of the fitted scores."""

        def rounds(duty: Duty, solve: Callable, point: np.ndarray, pace: float) -> Iterator[Round]:
            def refit(binding: Pledges, leeway: float) -> tuple[Model, Callable[[], Any]]:
                nonlocal point
                found = self._solution(point := solve(point, ITERATIONS, binding, leeway))
                return scores(found), partial(build, found)

            return duty.rounds(scores(self._solution(point)), refit, pace)

        for sweep in sweeps:
            point, before, wanted = np.zeros(len(self.scale)), 0.0, self.problem.targets(sweep)
            point[:2] = self.centres[0] / self.problem.unit, 1 / self.scale[1]
            for strength in sweep.strengths:
                solve, duty = (
                    partial(self._solved, sweep, strength, wanted),
                    self.problem.duty_in(sweep),
                )
                point = solve(point, ITERATIONS if strength <= 3 * before else FIRST_ITERATIONS)
                found = self._solution(point) if duty else self._shifted(point)
                own, before = partial(build, found), strength
                further = partial(rounds, duty, solve, point) if duty else None
                yield Candidate(REFIT + sweep.variant, strength, own, rounds=further)

    def _design(self, rows: np.ndarray, terms: Any = None) -> Design:
        wholes = np.stack([whole.scores(rows) for whole in self.wholes])
        terms = self.terms.of(rows) if terms is None else terms
        return Design(wholes, terms, self.fixed.scores(rows) if self.fixed else 0.0)

    @cached_property
    def _owed(self) -> list[Design | None]:
        """Those of the duty's pledges."""
        duty = self.problem.duty
        assert duty
        parts = duty.issued, duty.others, duty.flips
        return [self._design(each.rows) if len(each.rows) else None for each in parts]

    @cached_property
    def _gauge(self) -> Design:
        assert self.problem.owed
        return self._design(self.problem.owed.gauge)

    def _solution(self, point: np.ndarray) -> Solution:
        (level, free), count = np.split(point * self.scale, [1]), len(self.wholes)
        return Solution(free[:count], free[count:], level[0] - self.centres @ free)

    def _shifted(self, point: np.ndarray) -> Solution:
        """So that it declines about the challenger's share."""
        found = self._solution(point)
        shift = self.problem.scale.shift(self.rows.scores(found)[: len(self.problem.real)])
        return replace(found, bias=found.bias + shift)

    def _solved(
        self,
        sweep: Sweep,
        strength: float,
        wanted: np.ndarray,
        start: np.ndarray,
        steps: int,
        binding: Pledges | None = None,
        leeway: float = 0,
    ) -> np.ndarray:
        problem, on_reasons = self.problem, strength * sweep.reasons
        weights, applicants = problem.weights(on_reasons), slice(len(problem.applicants))
        ridge, count = RIDGE / problem.unit**2, len(self.wholes)
        if duty := problem.duty_in(sweep):
            cut = duty.cut.at(self.rows.scores(self._solution(start))[applicants])
            decisions = self._decisions(cut, duty.pledges(sweep, strength), binding)

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            at, gradient = self._solution(point), np.zeros(len(point))
            scores = self.rows.scores(at)
            slope = problem.outcome.slope(scores, wanted) * weights
            loss = problem.outcome.loss(scores, wanted) @ weights + ridge / 2 * at.terms @ at.terms
            gradient[1 + count :] = ridge * at.terms
            if on_reasons:
                cost, pull = self._reasons(on_reasons, at)
                loss, gradient = loss + cost, gradient + pull
            if duty:
                cost, pull, push = decisions(at, scores[applicants])
                loss, gradient = loss + cost, gradient + pull
                slope[applicants] += push
            gradient += self.rows.gradient(slope)
            gradient[1:] -= self.centres * gradient[0]
            return loss, gradient * self.scale

        options = {"maxiter": steps, "maxcor": 20, "ftol": 1e-10, "gtol": 0}
        point = minimize(
            objective, start, method="L-BFGS-B", jac=True, bounds=self.bounds, options=options
        ).x
        if duty:
            of_rows, of_gauge = (d.scores(self._solution(point)) for d in (self.rows, self._gauge))
            shift = duty.shift(cut, of_rows[applicants], of_gauge, leeway)
            point[0] += shift / self.scale[0]
        return point

    def _reasons(self, strength: float, at: Solution) -> tuple[float, Any]:
        attributions = np.tensordot(at.weights.astype(np.float32), self.values, 1)
        attributions += self.terms.shares.attributions(at.terms)
        attributions += self.fixed.values if self.fixed else 0
        cost, pull = self.problem.penalty(attributions, slice(None))
        pull = (strength * pull).astype(np.float32)
        of_terms = self.terms.shares.gradient(pull, len(at.terms))
        return strength * cost, np.concatenate([[0], np.tensordot(self.values, pull), of_terms])

    def _decisions(
        self, cut: Cut, owed: Sequence[Pledges], binding: Pledges | None
    ) -> Callable[[Solution, np.ndarray], tuple[float, Any, np.ndarray]]:
        """The pledges' cost and gradient, and its slope in the applicants' scores."""
        parts = list(zip(owed, self._owed, strict=True))
        if binding and len(binding.rows):
            parts.append((binding, self._design(binding.rows)))
        designs = [design for own, design in parts if design and own.weights.any()]
        pledges = Pledges.joined([own for own, _ in parts if own.weights.any()])

        def cost(at: Solution, of_applicants: np.ndarray) -> tuple[float, Any, np.ndarray]:
            scores = [design.scores(at) for design in designs]
            loss, pull, push = cut.cost(pledges, np.concatenate(scores), of_applicants)
            pulls = np.split(pull, np.cumsum([len(each) for each in scores])[:-1])
            return loss, sum(map(Design.gradient, designs, pulls)), push

        return cost
