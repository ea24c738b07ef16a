"""The refit: a convex problem, wherever scores and attributions are linear in some free terms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import Bounds, minimize

from xstab.explainers.shapley.trees import Shares
from xstab.stabilising.budget import Sweep
from xstab.stabilising.candidates import REFIT
from xstab.stabilising.problem import Problem

RIDGE = 3e-4  # on the squared terms, against the mean cross-entropy
ITERATIONS = 30  # for each strength, from the solution for the one before
FIRST_ITERATIONS = 90  # for a first strength, or one that is far from the one before


@dataclass(frozen=True)
class WholeModel:
    """A model as one term, whose weight has no ridge and may not fall below zero."""

    scores: np.ndarray  # (rows,)
    values: np.ndarray  # (anchors, features)


@dataclass(frozen=True)
class Terms:
    """What each free term adds to the scores and the attributions, for each unit of its value."""

    on_rows: Any  # (rows, terms) float32, dense or sparse
    shares: Shares  # for the anchors
    spread: np.ndarray  # (terms,) the scale of each on the rows, which conditions the solver
    signs: np.ndarray  # (terms,) 1 where a term may not be negative, -1 for not positive, else 0


@dataclass(frozen=True)
class Solution:
    weights: np.ndarray  # of the whole models
    terms: np.ndarray
    bias: float


def solutions(
    problem: Problem,
    wholes: Sequence[WholeModel],
    terms: Terms,
    sweeps: Sequence[Sweep],
    fixed: WholeModel | None = None,
) -> Iterator[tuple[str, float, Solution]]:
    """Minimise the outcome's loss + strength x penalty. Each solution has its method and strength.

    The search starts at the first of `wholes`, which is the challenger. Every term is centred, so
    that none of them shares a direction with the intercept. `fixed` is added to every solution.
    """
    outcome, unit, count = problem.outcome, problem.unit, len(wholes)
    curvature = np.full(len(problem.wanted), 1e-6)
    if not outcome.is_number:
        curvature += problem.wanted * (1 - problem.wanted)
    ridge = RIDGE / unit**2
    curvature /= curvature.sum()
    scores = np.stack([whole.scores for whole in wholes])
    values = np.stack([whole.values for whole in wholes]).astype(np.float32)
    centres = np.concatenate([scores @ curvature, curvature @ terms.on_rows])
    scale = np.concatenate([[unit], np.full(count, 0.3), 0.3 * unit / terms.spread])
    signs = np.concatenate([[0], np.ones(count), terms.signs])
    bounds = Bounds(np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf))

    def solution(point: np.ndarray) -> Solution:
        level, free = np.split(point * scale, [1])
        return Solution(free[:count], free[count:], level[0] - centres @ free)

    def margins(at: Solution) -> np.ndarray:
        own = at.bias + at.weights @ scores + terms.on_rows @ at.terms.astype(np.float32)
        return own + fixed.scores if fixed else own

    def objective(
        point: np.ndarray, wanted: np.ndarray, weights: np.ndarray, strength: float
    ) -> tuple[float, np.ndarray]:
        at = solution(point)
        free, margin = at.terms.astype(np.float32), margins(at)
        error = outcome.slope(margin, wanted) * weights
        loss = outcome.loss(margin, wanted) @ weights + ridge / 2 * at.terms @ at.terms

        attributions = np.tensordot(at.weights.astype(np.float32), values, 1)
        attributions += np.array([free[which] @ block for which, block in terms.shares]).T
        attributions += fixed.values if fixed else 0
        cost, pull = problem.penalty(attributions, slice(None))
        pull = (strength * pull).astype(np.float32)

        of_terms = error.astype(np.float32) @ terms.on_rows + ridge * at.terms
        for (which, block), line in zip(terms.shares, np.ascontiguousarray(pull.T), strict=True):
            of_terms[which] += block @ line
        gradient = np.concatenate([scores @ error + np.tensordot(values, pull), of_terms])
        gradient = np.concatenate([[error.sum()], gradient - centres * error.sum()])
        return loss + strength * cost, gradient * scale

    solve = partial(minimize, objective, method="L-BFGS-B", jac=True, bounds=bounds)
    for sweep in sweeps:
        point, before, wanted = np.zeros(len(scale)), 0.0, problem.targets(sweep)
        point[:2] = centres[0] / unit, 1 / scale[1]
        for strength in sweep.strengths:
            steps = ITERATIONS if strength <= 3 * before else FIRST_ITERATIONS
            options = {"maxiter": steps, "maxcor": 20, "ftol": 1e-10, "gtol": 0}
            point, before = (
                solve(point, (wanted, problem.weights(strength), strength), options=options).x,
                strength,
            )
            found = solution(point)
            shift = problem.scale.shift(margins(found)[: len(problem.real)])
            yield REFIT + sweep.variant, strength, replace(found, bias=found.bias + shift)
