"""The challenger's scale. Every candidate is brought to it, so that one threshold serves all."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from xstab.audit.gathering.matchup import Matchup
from xstab.model.model import Model

ABOUT = 0.05  # of the rows declined, or of the scores' spread: a difference that may stand
ALIKE = 2  # two spreads within this factor are taken to be in the same units


@dataclass(frozen=True)
class Scale:
    """It is measured on one set of rows, and all the scores that it is given are of those."""

    scores: np.ndarray  # the challenger's
    sign: int  # 1 if high scores are adverse
    declined: int
    cut: float | None  # the score at which it declines, if it declines some rows and not all

    @classmethod
    def of(cls, matchup: Matchup, scores: np.ndarray, risks: np.ndarray) -> Self:
        """`scores` may lie behind a link or a calibration. `risks` are what the threshold meets."""
        policy = matchup.policies[1]
        if policy.threshold is None:
            return cls(scores, policy.sign, len(scores), None)
        threshold = policy.risk(np.array(policy.threshold))
        if not 0 < (approved := int((~policy.declines(policy.risk(risks))).sum())) < len(risks):
            return cls(scores, policy.sign, len(scores) - approved, None)
        near = slice(approved - 1, approved + 1)
        between = np.interp(threshold, np.sort(risks)[near], np.sort(policy.sign * scores)[near])
        cut = policy.sign * float(between)
        return cls(scores, policy.sign, len(scores) - approved, cut)

    def slope(self, scores: np.ndarray) -> float:
        """What takes another model's scores to these units."""
        ratio = self.scores.std() / scores.std() if np.ptp(scores) and np.ptp(self.scores) else 1
        return 1.0 if 1 / ALIKE < ratio < ALIKE else float(ratio)

    def shift(self, scores: np.ndarray, leeway: float = 0.5) -> float:
        """What to add to a candidate's scores, unless they already decline about as many rows."""
        if self.cut is None:
            apart = float(self.scores.mean() - scores.mean())
            return apart if abs(apart) > 2 * leeway * ABOUT * self.scores.std() else 0.0
        risks = self.sign * scores
        if is_about(int((risks >= self.sign * self.cut).sum()), self.declined, leeway):
            return 0.0
        return self.cut - self.sign * cut_for(risks, self.declined)


def is_about(count: int, wanted: int, leeway: float) -> bool:
    """Few rows may differ by more, since they would by chance."""
    return abs(count - wanted) <= leeway * max(ABOUT * wanted, wanted**0.5)


def cut_for(risks: np.ndarray, count: int) -> float:
    """Halfway between two risks, with as nearly `count` of them above it as their ties allow."""
    values, ties = np.unique(risks, return_counts=True)
    above = len(risks) - ties.cumsum()[:-1]
    at = np.abs(above - count).argmin() if len(above) else 0
    return float(values[at : at + 2].mean())


def fitted_forms(matchup: Matchup) -> list[Model]:
    """The two models as a refit sees them: behind any calibration, and behind a log link."""
    forms = [model.uncalibrated(matchup.probe) or model for model in matchup.models[:2]]
    if not (
        matchup.outcome.is_number
        and matchup.new.link == "log"
        and (matchup.new.shell or matchup.new.terms)
    ):
        return [replace(each, terms=None) if each.link == "log" else each for each in forms]

    def logarithm(model: Model) -> Model:
        if model.link == "log" and model.margin:
            return replace(model, predict=model.margin, margin=None, link=None)
        floor, model = matchup.scores[1].min(), replace(model, trees=None, terms=None, margin=None)
        return replace(model, predict=lambda rows: np.log(model.predict(rows).clip(floor)))

    return list(map(logarithm, forms))
