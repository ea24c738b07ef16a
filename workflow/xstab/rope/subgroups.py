"""Subgroups within which the black box is simpler, and an explanation made of one for each."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from textwrap import indent
from typing import Any

import numpy as np
from scipy.special import expit

from xstab.rope.conditions import Condition, all_hold, conjunction
from xstab.rope.linear.adversarial import minimax
from xstab.rope.linear.terms import design, terms_of
from xstab.rope.problem import Problem, ShiftSet

Region = tuple[Condition, ...]
SMALLEST, FEWEST = 0.1, 10  # the least share, and count, of rows on each side of a split


class InParts(ABC):
    """An explanation made of several, of which one answers for each row."""

    parts: tuple[Any, ...]

    @abstractmethod
    def assign(self, rows: np.ndarray) -> np.ndarray: ...

    def decide(self, rows: np.ndarray) -> np.ndarray:
        assigned, positive = self.assign(rows), np.empty(len(rows), dtype=bool)
        for index, part in enumerate(self.parts):
            positive[assigned == index] = part.decide(rows[assigned == index])
        return positive

    def weights_at(self, rows: np.ndarray) -> np.ndarray:
        return np.stack([part.theta[:-1] for part in self.parts])[self.assign(rows)]


@dataclass(frozen=True)
class Piecewise(InParts):
    """Each row is answered by the explanation of its subgroup."""

    regions: tuple[Region, ...]
    parts: tuple[Any, ...]

    def assign(self, rows: np.ndarray) -> np.ndarray:
        """(rows,) each row's subgroup. A gap in a column that had none counts as below a cut."""
        inside = [
            all_hold((replace(test, or_missing=test.operator == "<=") for test in region), rows)
            for region in self.regions
        ]
        return np.argmax(inside, axis=0)

    def __str__(self) -> str:
        return "\n".join(
            f"where {conjunction(region)}:\n{indent(str(part), '  ')}" if region else str(part)
            for region, part in zip(self.regions, self.parts, strict=True)
        )


def find_subgroups(
    problem: Problem, shifts: ShiftSet, groups: int, *, cuts: int, rng: np.random.Generator
) -> tuple[Region, ...]:
    """Up to `groups` leaves of a tree, grown by the split that most helps a linear fit."""
    gaps = np.isnan(problem.table).any(axis=0)
    tests = [test for test in problem.conditions(cuts) if test.operator in (">", "=", "is")]
    regions: list[Region] = [()]
    splits: dict[Region, tuple[float, Condition | None]] = {}
    while len(regions) < groups:
        for region in regions:
            if region not in splits:
                splits[region] = _best_split(replace(problem, region=region), shifts, tests, rng)
        at = int(np.argmax([splits[region][0] for region in regions]))
        test = splits[regions[at]][1]
        if test is None:
            break
        rest = replace(test.opposite(), or_missing=test.operator == ">" and bool(gaps[test.column]))
        regions[at : at + 1] = [(*regions[at], rest), (*regions[at], test)]
    return tuple(regions)


def _best_split(
    problem: Problem, shifts: ShiftSet, tests: list[Condition], rng: np.random.Generator
) -> tuple[float, Condition | None]:
    """A score test: how far the loss would fall if each side had weights of its own."""
    points = problem.shifted(shifts, 3, rng).reshape(-1, problem.table.shape[1])
    inputs, targets = design(terms_of(problem), points), problem.ask(points)
    theta = minimax(inputs[None], targets[None], np.zeros(inputs.shape[1]), 1e-4)
    fitted = expit(inputs @ theta)
    scores = inputs * (fitted - targets)[:, None]
    weighted = inputs * (fitted * (1 - fitted))[:, None]
    total, ridge = weighted.T @ inputs, 1e-4 * len(points) * np.eye(len(theta))

    best: tuple[float, Condition | None] = (0.0, None)
    for test in tests:
        inside = int(test.holds(problem.rows).sum())
        if min(inside, len(problem.rows) - inside) < max(SMALLEST * len(problem.rows), FEWEST):
            continue
        side = test.holds(points)
        gradient, curvature = side @ scores, weighted[side].T @ inputs[side]
        sides = (gradient, curvature), (scores.sum(axis=0) - gradient, total - curvature)
        gain = sum(g @ np.linalg.solve(h + ridge, g) for g, h in sides)
        gain *= len(problem.rows) / len(points)
        if gain > best[0]:
            best = (float(gain), test)
    return best
