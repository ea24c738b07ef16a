"""Decisions that a fit must keep: rows that have to stay on one side of the threshold.

The threshold moves with the scores, so that it always declines the challenger's share. Otherwise
the way to honour every plan would be to approve everyone.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

# Of the applicants, around the threshold, that say where it lies. A fit would learn fewer by heart.
WIDTH = 0.1
LEVEL = 0.1  # the weight that holds it near the challenger's


class Pledges(NamedTuple):
    rows: np.ndarray
    sides: np.ndarray  # (rows,) 1 to be approved, and -1 to be declined
    weights: np.ndarray  # (rows,)
    rooms: np.ndarray  # (rows,) the risk by which each should clear the threshold

    @classmethod
    def of(cls, rows: np.ndarray, weights: Any, rooms: Any, sides: Any = 1.0) -> "Pledges":
        return cls(rows, *(np.full(len(rows), v, dtype=float) for v in (sides, weights, rooms)))

    @classmethod
    def joined(cls, parts: Sequence["Pledges"]) -> "Pledges":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def taken(self, which: Any) -> "Pledges":
        return Pledges(*(field[which] for field in self))

    def times(self, weight: float, room: float = 1.0) -> "Pledges":
        return self._replace(weights=weight * self.weights, rooms=room * self.rooms)


@dataclass(frozen=True)
class Cut:
    """Where a model declines the challenger's share of some applicants, as a smooth function."""

    scores: np.ndarray  # the challenger's, of the applicants
    score: float  # at which it declines
    to_risk: float  # the factor from a score to log-odds of the adverse outcome, or their like
    declined: float  # the share
    offset: float = 0.0  # the risk by which the threshold lies above this smooth estimate of it

    @property
    def rooms(self) -> np.ndarray:
        """(applicants,) how far each is on the challenger's approved side."""
        return self.to_risk * (self.score - self.scores)

    def moved(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        """The rise in risk from the challenger's cut to that of these scores, and its slope."""
        risks, own = self.to_risk * scores, self.to_risk * self.scores
        ranks = (np.arange(len(risks)) + 0.5) / len(risks) - (1 - self.declined)
        width = WIDTH * min(1, 5 * self.declined, 5 * (1 - self.declined))
        weights = np.exp(-((ranks / max(width, 1 / len(risks))) ** 2) / 2)
        order, slope = np.argsort(risks), np.empty(len(risks))
        slope[order] = weights = weights / weights.sum()
        return weights @ (risks[order] - np.sort(own)), self.to_risk * slope

    def at(self, scores: np.ndarray) -> "Cut":
        """For a fit that goes on from a model whose scores decline the right share as they are."""
        return replace(self, offset=-self.moved(scores)[0])

    def shift(self, scores: np.ndarray) -> float:
        """What takes a fit's scores back from the threshold that moved to the challenger's."""
        return -(self.moved(scores)[0] + self.offset) / self.to_risk

    def cost(
        self, pledges: Pledges, pledged: np.ndarray, scores: np.ndarray
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """A squared hinge, with its slopes in the scores of the pledges and of the applicants."""
        moved, slope = self.moved(scores)
        over = self.to_risk * (pledged - self.score) - moved - self.offset
        short = (pledges.rooms + pledges.sides * over).clip(min=0)
        pull = pledges.weights * pledges.sides * short
        loss = (pledges.weights @ short**2 + LEVEL * moved**2) / 2
        return loss, self.to_risk * pull, (LEVEL * moved - pull.sum()) * slope
