"""A linear explanation: its terms, its decisions and how it prints."""

from dataclasses import dataclass

import numpy as np

from xstab.rope.conditions import Condition
from xstab.rope.problem import Problem

RESIDUE = 1e-9  # a weight this small beside the largest is rounding error, and is not printed


@dataclass(frozen=True)
class Term:
    """A standardised number, whose gaps count as the mean, or else the indicator of `test`."""

    name: str
    column: int
    centre: float = 0.0
    scale: float = 1.0
    test: Condition | None = None

    def values(self, rows: np.ndarray) -> np.ndarray:
        if self.test is not None:
            return self.test.holds(rows).astype(np.float64)
        values = (rows[..., self.column] - self.centre) / self.scale
        return np.where(np.isnan(values), 0.0, values)


def terms_of(problem: Problem) -> tuple[Term, ...]:
    """In column order: a term for a number, one more if it has gaps, and one for each level."""
    features, terms = problem.features, []
    for column, name in enumerate(features.names):
        if features.numeric[column]:
            centre = float(np.nan_to_num(features.reference[column]))
            terms.append(Term(name, column, centre, float(features.scale[column])))
        terms += [Term(str(test), column, test=test) for test in problem.indicators(column)]
    return tuple(terms)


def design(terms: tuple[Term, ...], rows: np.ndarray) -> np.ndarray:
    """(..., features) -> (..., terms + 1), with ones in the last column."""
    return np.stack([*(term.values(rows) for term in terms), np.ones(rows.shape[:-1])], axis=-1)


@dataclass(frozen=True)
class LinearModel:
    """Positive where the weighted sum of the terms is above zero."""

    terms: tuple[Term, ...]
    theta: np.ndarray  # (terms + 1,) the weight of each standardised term, then the bias
    positive: str  # the name of the positive class

    def margin(self, rows: np.ndarray) -> np.ndarray:
        return design(self.terms, rows) @ self.theta

    def decide(self, rows: np.ndarray) -> np.ndarray:
        return self.margin(rows) > 0

    def weights_at(self, rows: np.ndarray) -> np.ndarray:
        """(rows, terms) the standardised weights that answer each row."""
        return np.broadcast_to(self.theta[:-1], (len(rows), len(self.terms)))

    @property
    def coef(self) -> np.ndarray:
        """(terms,) weights in the user's units."""
        return self.theta[:-1] / [term.scale for term in self.terms]

    @property
    def intercept(self) -> float:
        return float(self.theta[-1] - self.coef @ [term.centre for term in self.terms])

    def __str__(self) -> str:
        lines = [f"{self.positive} if this sum is above 0:", f"  {self.intercept:+11.5g}"]
        for index in np.argsort(-np.abs(self.theta[:-1]), kind="stable"):
            term, weight = self.terms[index], self.theta[index]
            if abs(weight) > RESIDUE * np.abs(self.theta).max():
                what = f"if {term.name}" if term.test else f"* {term.name}  ({weight:+.3g} per sd)"
                lines.append(f"  {weight / term.scale:+11.5g} {what}")
        return "\n".join(lines)
