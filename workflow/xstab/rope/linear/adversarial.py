"""Adversarial training of a linear explanation."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import entr, expit

from xstab.rope.linear.linearised import Linearised, softplus
from xstab.rope.linear.terms import LinearModel, Term, design, terms_of
from xstab.rope.problem import Problem
from xstab.rope.shift_set import ShiftSet

SOLVERS = ("sample", "lp")


def fit_linear(
    problem: Problem,
    shifts: ShiftSet,
    *,
    solver: str,
    samples: int,
    l2: float,
    rng: np.random.Generator,
) -> LinearModel:
    """Minimise the mean over rows of the worst loss among the row and `samples` shifts of it."""
    terms, rows = terms_of(problem), problem.rows
    start = np.zeros(len(terms) + 1)
    theta = minimax(design(terms, rows[None]), problem.ask(rows[None]), start, l2)
    if shifts.s0 > 0 and solver == "sample":
        points = problem.shifted(shifts, samples, rng)
        theta = minimax(design(terms, points), problem.ask(points), theta, l2)
    elif shifts.s0 > 0:
        theta = _against_steepest(problem, shifts, terms, theta, samples, l2)
    return LinearModel(terms, theta, str(problem.classes[1]))


def minimax(inputs: np.ndarray, targets: np.ndarray, start: np.ndarray, l2: float) -> np.ndarray:
    """(terms + 1,) weights, from (shifts, rows, terms + 1) inputs and (shifts, rows) targets.

    Each step finds every row's worst shift and follows the gradient there (Danskin's theorem).
    The loss is `divergence`, with the part that the weights do not touch computed once.
    """
    entropy = entr(targets) + entr(1 - targets)
    flat, rows = inputs.reshape(-1, len(start)), np.arange(targets.shape[1])

    def loss_and_gradient(theta: np.ndarray) -> tuple[float, np.ndarray]:
        margin = (flat @ theta).reshape(targets.shape)
        losses = softplus(margin) - targets * margin - entropy
        worst = losses.argmax(axis=0), rows
        gradient = (expit(margin[worst]) - targets[worst]) @ inputs[worst] / len(rows)
        return losses[worst].mean() + l2 * theta @ theta / 2, gradient + l2 * theta

    options = {"maxiter": 300, "ftol": 1e-10, "gtol": 1e-7, "maxcor": 30}
    return minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options).x


def _against_steepest(
    problem: Problem,
    shifts: ShiftSet,
    terms: tuple[Term, ...],
    theta: np.ndarray,
    rounds: int,
    l2: float,
) -> np.ndarray:
    """Each round adds the linear program's shift. Earlier ones stay, or the weights cycle."""
    adversary = Linearised(problem, shifts, terms)
    inputs, targets = [design(terms, problem.rows)], [adversary.answers]
    for _ in range(rounds):
        moved, answers = adversary.attack(theta)
        inputs.append(design(terms, moved))
        targets.append(answers)
        theta = minimax(np.stack(inputs), np.stack(targets), theta, l2)
    return theta
