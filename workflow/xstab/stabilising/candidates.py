"""The points of the frontier, and the simple remedies: the old model, recalibrated or blended."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from xstab.stabilising.scale import Scale

KEEP, RETRAIN, RECALIBRATE, BLEND = "old model", "challenger", "recalibrated", "blend"
REFIT, TUNE, ROUNDS, EPOCHS = "refit", "fine-tune", "more rounds", "more epochs"
WITH_LABELS, OF_A_BLEND = " with labels", " of a blend"  # after REFIT or TUNE
FOR_PLANS, FOR_ISSUED = " for plans alone", " for issued plans alone"  # and after those
AGAINST_FLIPS, FOR_DECISIONS = " against flips", " against flips alone"
WITH_ROOM = " with more room"
PURPOSES = (WITH_ROOM, FOR_PLANS, FOR_ISSUED, FOR_DECISIONS, AGAINST_FLIPS)


def purpose_of(method: str) -> str:
    return next((each for each in PURPOSES if method.endswith(each)), "")


class Round(NamedTuple):
    build: Callable[[], Any]
    broken: int  # issued plans, by the fit's own scores


@dataclass(frozen=True, eq=False)
class Candidate:
    """A model that takes the challenger's columns and has its classes, built when it is needed."""

    method: str
    parameter: float  # the strength, the challenger's share, or the number of rounds or epochs
    build: Callable[[], Any]
    threshold: float | None = None  # if the challenger's would decline another share of the rows
    # They take a refit on to every issued plan, from this share of the usual first weight.
    rounds: Callable[[float], Iterator[Round]] | None = None


@dataclass(frozen=True)
class Mixer:
    """Sums of the two models."""

    build: Callable[[float, float, float], Any]  # (the old one's weight, the new one's, a constant)
    old: np.ndarray  # its scores on the rows of `scale`
    scale: Scale
    leeway: float = 0.5

    def blends(self, shares: Sequence[float]) -> Iterator[Candidate]:
        for share in shares:
            yield self._candidate(BLEND, share, (1 - share) * self.scale.slope(self.old), share)

    def recalibrated(self) -> Iterator[Candidate]:
        """The old model with the challenger's slope, which changes no rank and no reason."""
        if np.ptp(self.old) and (slope := np.polyfit(self.old, self.scale.scores, 1)[0]) > 0:
            yield self._candidate(RECALIBRATE, np.nan, slope, 0.0)

    def _candidate(self, method: str, parameter: float, old: float, new: float) -> Candidate:
        shift = self.scale.shift(old * self.old + new * self.scale.scores, self.leeway)
        return Candidate(method, parameter, partial(self.build, old, new, shift))
