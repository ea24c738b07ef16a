"""Adversarial training of a linear explanation, against sampled or steepest shifts."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import entr, expit

from xstab.rope.linear.terms import Term, design
from xstab.rope.problem import Problem, ShiftSet, move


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


def softplus(margin: np.ndarray) -> np.ndarray:
    return np.maximum(margin, 0) + np.log1p(np.exp(-np.abs(margin)))


def divergence(margin: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """KL(black box, explanation). Cross-entropy would be highest where the box is unsure."""
    return softplus(margin) - probability * margin - entr(probability) - entr(1 - probability)


class Linearised:
    """ROPE's adversary: it linearises the loss by finite differences and solves the linear program.

    Each feature of each row is probed once, and the answers are reused as the weights change.
    """

    def __init__(self, problem: Problem, shifts: ShiftSet, terms: tuple[Term, ...]) -> None:
        self.problem, self.shifts, self.terms = problem, shifts, terms
        self.step = min(shifts.delta_max, shifts.s0) / 2  # wide, so that a tree's jumps register
        self.answers = problem.ask(problem.rows)
        self.probes = [self._probe(column) for column in range(len(problem.features))]

    def train(self, theta: np.ndarray, rounds: int, l2: float) -> np.ndarray:
        """Each round adds the linear program's shift. Earlier ones stay, or the weights cycle."""
        inputs, targets = [design(self.terms, self.problem.rows)], [self.answers]
        for _ in range(rounds):
            moved, answers = self.attack(theta)
            inputs.append(design(self.terms, moved))
            targets.append(answers)
            theta = minimax(np.stack(inputs), np.stack(targets), theta, l2)
        return theta

    def attack(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(rows, features) each row's worst shift, and (rows,) the black box's answers there.

        A probe is a shift too, and is used where it hurts more than the program's solution.
        Without that, two identical features would always move together.
        """
        rows, features = self.problem.rows, self.problem.features
        margin, every = design(self.terms, rows) @ theta, np.arange(len(rows))
        unshifted = divergence(margin, self.answers)
        gradient, levels = np.zeros(rows.shape), rows.copy()
        worst, moved, answers = unshifted.copy(), rows.copy(), self.answers.copy()

        def keep_worse(losses: np.ndarray, points: np.ndarray, answered: np.ndarray) -> None:
            worse = losses > worst
            worst[worse], moved[worse], answers[worse] = (
                each[worse] for each in (losses, points, answered)
            )

        for column, (values, answered) in enumerate(self.probes):
            losses = divergence(margin + self._change(theta, column, values), answered)
            best = losses.argmax(axis=0), every
            levels[:, column] = values[best]
            keep_worse(losses[best], self._with(column, values[best]), answered[best])
            if features.numeric[column]:
                gradient[:, column] = (losses[0] - losses[1]) / (2 * self.step)
            else:
                gradient[:, column] = (losses[best] - unshifted) / self.shifts.delta_max

        solved = move(rows, self.shifts.steepest(gradient, features.numeric), levels, features)
        solved = self.problem.within_region(solved, rows)
        answered = self.problem.ask(solved)
        keep_worse(divergence(design(self.terms, solved) @ theta, answered), solved, answered)
        return moved, answers

    def _probe(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        """(probes, rows) other values of one feature, and the black box's answers at them."""
        problem, own = self.problem, self.problem.rows[:, column]
        if problem.features.numeric[column]:
            values = [own + side * self.step * problem.features.scale[column] for side in (1, -1)]
        elif self.shifts.s0 >= self.shifts.delta_max:
            values = [np.full(len(own), test.code) for test in problem.indicators(column)]
        else:
            values = [own]  # no budget for a change of level
        points = (problem.within_region(self._with(column, each), problem.rows) for each in values)
        probed = [(each[:, column].copy(), problem.ask(each)) for each in points]
        return np.stack([each for each, _ in probed]), np.stack([each for _, each in probed])

    def _with(self, column: int, values: np.ndarray) -> np.ndarray:
        rows = self.problem.rows.copy()
        rows[:, column] = values
        return rows

    def _change(self, theta: np.ndarray, column: int, values: np.ndarray) -> np.ndarray:
        """(probes, rows) what setting `column` to `values` adds to the margin."""
        rows = self.problem.rows
        probed = np.broadcast_to(values[..., None], (*values.shape, rows.shape[1]))
        change = np.zeros(values.shape)
        for term, weight in zip(self.terms, theta[:-1], strict=True):
            if term.column == column:
                change += weight * (term.values(probed) - term.values(rows))
        return change
