"""What a fit owes beside the reasons: plans that were issued, plans like them, and few flips."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from xstab.advice.bounded import FEW_POINTS, MANY_POINTS
from xstab.advice.decider import Decider
from xstab.advice.promises import Promises
from xstab.audit.gathering.matchup import Matchup
from xstab.data.outcome import Outcome
from xstab.model.decisions import Policy
from xstab.model.model import Model
from xstab.seeds import stream
from xstab.stabilising.budget import Budget, Sweep
from xstab.stabilising.candidates import Round
from xstab.stabilising.pledges import ROOM, Cut, Pledges
from xstab.stabilising.rows import made_up
from xstab.stabilising.scale import Scale

NUMBER = Outcome("regression")  # of a model that gives the scores which are fitted
NEWLY_DECLINED, NEGATIVE_FLIPS = FLIPS = "newly_declined", "negative_flip_rate"
OF_ISSUED, OF_MADE, OF_BETWEEN = 0.4, 0.4, 0.2  # shares of the weight on plans
HEAVIEST = 4  # that weight, beyond which no more plans survive
SAFE = 1.5  # log-odds of room, beyond which a row will not flip
ROUNDS = 12
FIRST_WEIGHT, GROWTH = 1e-3, 2  # of a point that is still declined, from round to round
SLACK = 0.01  # log-odds, which rounding cannot take away

# Goes on with a fit under more pledges. It gives a regressor of its scores, and the user's model.
Refit = Callable[[Pledges], tuple[Model, Callable[[], Any]]]


@dataclass(frozen=True)
class Owed:
    """All are matrices of the matchup that is fitted on."""

    gauge: np.ndarray  # recent applicants that no fit sees, on whom the share declined is held
    issued: Promises
    made: np.ndarray  # plans of other applicants, at their targets
    flips: Collection[str] = ()  # those of `FLIPS` that have a limit


@dataclass(frozen=True, kw_only=True)
class Duty:
    """Scores are on the scale that is fitted."""

    matchup: Matchup
    owed: Owed
    cut: Cut
    gauge: Scale
    issued: Pledges
    others: Pledges  # plans that were made, and points between those that were issued
    flips: Pledges

    @classmethod
    def of(
        cls, matchup: Matchup, owed: Owed, rows: np.ndarray, new: Model, unit: float, budget: Budget
    ) -> "Duty | None":
        """`new` is the challenger as it is fitted. None if it declines all the rows, or none."""
        scores, (old, challenger) = new.scorer(new.fitted_scale).raw, matchup.deciders[:2]
        scale, gauge = (
            Scale.of(matchup, scores(r), challenger.scores(r)) for r in (rows, owed.gauge)
        )
        if scale.cut is None or gauge.cut is None:
            return None
        cut = Cut(scale.scores, scale.cut, scale.sign / unit, scale.declined / len(rows))
        rng = stream(matchup.options.seed, "duty")
        near = rng.permutation(owed.issued.near[np.lexsort(owed.issued.near.T)])[: budget.plans]
        between = made_up(near, near, budget.plans if len(near) else 0, rng)
        between = between[old.approves(between)]
        parts = (near, OF_ISSUED), (owed.made, OF_MADE), (between, OF_BETWEEN)
        issued, *others = (Pledges.of(own, share / max(len(own), 1)) for own, share in parts)
        return cls(
            matchup=matchup,
            owed=owed,
            cut=cut,
            gauge=replace(gauge, cut=scale.cut),
            issued=issued,
            others=Pledges.joined(others),
            flips=_against_flips(matchup, rows, cut, owed.flips),
        )

    def pledges(self, sweep: Sweep, strength: float) -> list[Pledges]:
        """Those of `issued`, `others` and `flips`, as heavy as a fit at this strength has them."""
        total = self.issued.weights.sum() + sweep.others * self.others.weights.sum()
        plans = min(sweep.plans * strength, HEAVIEST) / (total or 1)
        factors = plans, plans * sweep.others, sweep.flips * strength
        return list(map(Pledges.times, (self.issued, self.others, self.flips), factors))

    def binds(self, sweep: Sweep) -> bool:
        return any(each.weights.any() for each in self.pledges(sweep, 1))

    def shift(self, of_gauge: np.ndarray) -> float:
        """What to add to a model's scores, so that it declines the challenger's share."""
        return self.gauge.shift(of_gauge, leeway=0)

    def cut_for(self, pledges: Sequence[Pledges], of_rows: np.ndarray, of_gauge: np.ndarray) -> Cut:
        """For a fit that goes on from a model with these scores.

        Once the plans that it sees are all honoured, only more room makes others survive.
        """
        offset = -self.cut.to_risk * self.shift(of_gauge) - self.cut.moved(of_rows)[0]
        on_plans = sum(each.weights.sum() for each in pledges[:2])
        return replace(self.cut, offset=offset, room=ROOM * max(1, on_plans) ** 0.5)

    def rounds(self, scores: Model, refit: Refit) -> Iterator[Round]:
        """Find each issued plan's riskiest point, pledge those that fall short, and fit again.

        A point that stays declined is pledged anew in each round, and ever more heavily.
        """
        binding, slack = Pledges.of(self.owed.gauge[:0], 0), SLACK
        points, room = self._riskiest(scores, slack)
        for number in range(ROUNDS):
            short = Pledges.of(points[room < max(ROOM / 2, slack)], FIRST_WEIGHT * GROWTH**number)
            scores, build = refit(binding := Pledges.joined([binding, short]))
            points, room = self._riskiest(scores, slack)
            yield Round(build, broken := int((room < slack).sum()))
            # It is asked to go on only if the user's model, as behind a calibration, is stricter.
            slack = slack if broken else min(4 * slack, 0.8 * ROOM)

    def _riskiest(self, scores: Model, slack: float) -> tuple[np.ndarray, np.ndarray]:
        """The points, and their room in log-odds. Many are tried only once a few all hold."""
        decider = Decider(scores, Policy("", self.gauge.sign, self.cut.score, probability=False))
        for count in (FEW_POINTS, MANY_POINTS) if self.matchup.new.module else (MANY_POINTS,):
            points = self.owed.issued.riskiest(decider, self.matchup.codec, self.owed.gauge, count)
            if ((room := decider.room(points) * abs(self.cut.to_risk)) < slack).any():
                break
        return points, room


def _against_flips(matchup: Matchup, rows: np.ndarray, cut: Cut, flips: Collection[str]) -> Pledges:
    """Each row keeps the old decision, as far as a change would count.

    The challenger's probability stands for the label, so rows that were made up serve too.
    """
    old, new = matchup.deciders[:2]
    approved, weights = old.approves(rows), np.zeros(len(rows))
    if NEWLY_DECLINED in flips:
        weights += approved
    if NEGATIVE_FLIPS in flips:
        adverse = new.scores(rows) if new.policy.probability else 0.5
        weights += np.where(approved, 1 - adverse, adverse)
    pledges = Pledges.of(rows, weights / len(rows), np.where(approved, 1, -1))
    room = pledges.sides * cut.to_risk * (cut.score - cut.scores)
    return pledges.taken((weights > 0) & (room < SAFE))
