"""What a fit owes beside the reasons: plans that were issued, plans like them, and few flips."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import iqr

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
from xstab.stabilising.pledges import Cut, Pledges
from xstab.stabilising.rows import made_up
from xstab.stabilising.scale import Scale

NUMBER = Outcome("regression")  # of a model that gives the scores which are fitted
NEWLY_DECLINED, NEGATIVE_FLIPS = FLIPS = "newly_declined", "negative_flip_rate"
OF_ISSUED, OF_MADE, OF_BETWEEN = 0.4, 0.4, 0.2  # shares of the weight on plans
HEAVIEST = 4  # that weight, beyond which no more plans survive
# A pledged row should clear the threshold by this share of how far the two models disagree.
ROOM = 0.2
LEAST_ROOM, MOST_ROOM = 0.02, 0.4  # in log-odds
KEPT_ROOM = 0.8  # the most that a row is asked to keep. With less, a fit learns the rows by heart
SAFE = 2  # log-odds of room, beyond which a row will not flip
ROUNDS = 20
PATIENCE, STALL = 4, 0.8  # it gives up if so many rounds leave this share of the plans' shortfall
LIGHTEST, IN_ALL = 1e-3, 0.3  # the first weight of each point that falls short, and of them all
GROWTH = 2  # from round to round
SLACK = 0.01  # of the usual room: what a plan must have, so that rounding cannot take it away
AIM = 20  # times that: what its pledge asks for
LEEWAYS = 0.25, 0.25, 0.25, 0.5, 0.5, 1  # as `is_about` takes them, from the first round on

# Goes on with a fit under more pledges, with some leeway in the share declined. It gives a
# regressor of its scores, and the user's model.
Refit = Callable[[Pledges, float], tuple[Model, Callable[[], Any]]]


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
    room: float  # that a pledge usually asks for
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
        apart = iqr(_old_rooms(matchup, rows, cut) - cut.rooms)
        room = float(np.clip(ROOM * apart, LEAST_ROOM, MOST_ROOM))
        rng = stream(matchup.options.seed, "duty")
        near = rng.permutation(owed.issued.near)[: budget.plans]
        between = made_up(near, near, budget.plans if len(near) else 0, rng)
        between = between[old.approves(between)]
        parts = (near, OF_ISSUED), (owed.made, OF_MADE), (between, OF_BETWEEN)
        issued, *others = (Pledges.of(own, share / max(len(own), 1), room) for own, share in parts)
        return cls(
            matchup=matchup,
            owed=owed,
            cut=cut,
            gauge=replace(gauge, cut=scale.cut),
            room=room,
            issued=issued,
            others=Pledges.joined(others),
            flips=_against_flips(matchup, rows, cut, owed.flips),
        )

    def pledges(self, sweep: Sweep, strength: float) -> list[Pledges]:
        """Those of `issued`, `others` and `flips`, as heavy as a fit at this strength has them."""
        total = self.issued.weights.sum() + sweep.others * self.others.weights.sum()
        weight, total = min(sweep.plans * strength, HEAVIEST), total or 1
        weights = weight / total, weight / total * sweep.others, sweep.flips * strength
        rooms = sweep.room, sweep.room, 1
        return list(map(Pledges.times, (self.issued, self.others, self.flips), weights, rooms))

    def binds(self, sweep: Sweep) -> bool:
        return any(each.weights.any() for each in self.pledges(sweep, 1))

    def shift(self, cut: Cut, of_rows: np.ndarray, of_gauge: np.ndarray, leeway: float) -> float:
        """What to add to the scores of a fit, so that they decline the challenger's share.

        With `leeway` a few rows' difference stands, or the plans would chase their noise.
        """
        back = cut.shift(of_rows)
        return back + self.gauge.shift(of_gauge + back, leeway)

    def rounds(self, scores: Model, refit: Refit, pace: float) -> Iterator[Round]:
        """Find each issued plan's riskiest point, pledge those that fall short, and fit again.

        This is the method of multipliers: a pledge asks for more room by as much as it fell short,
        and for less by as much as it had to spare.
        """
        binding, slack = Pledges.of(self.owed.gauge[:0], 0, 0), SLACK * self.room
        (points, room), shortfalls = self._riskiest(scores, slack), list[float]()
        first_weight = pace * max(LIGHTEST, IN_ALL / max(1, (room < AIM * slack).sum()))
        for number in range(ROUNDS):
            aim, weight = AIM * slack, first_weight * GROWTH**number
            if len(binding.rows):
                missed = aim - self._room(scores, binding.rows)
                rooms = aim + ((binding.rooms - aim + missed) / GROWTH).clip(min=0)
                binding = binding._replace(rooms=rooms)
            rows = np.vstack([binding.rows, points[room < aim]])
            first = ~pd.DataFrame(rows).duplicated().to_numpy()
            rooms = np.append(binding.rooms, np.full((room < aim).sum(), aim))
            binding = Pledges.of(rows, weight, rooms).taken(first)
            scores, build = refit(binding, LEEWAYS[min(number, len(LEEWAYS) - 1)])
            points, room = self._riskiest(scores, slack)
            yield Round(build, broken := int((room < slack).sum()))
            # It is asked to go on only if the user's model, as behind a calibration, is stricter.
            slack *= 1 if broken else 2
            shortfalls.append((slack - room).clip(min=0).sum())
            if (
                len(shortfalls) > PATIENCE
                and min(shortfalls[-PATIENCE:]) > STALL * min(shortfalls[:-PATIENCE]) > 0
            ):
                return

    def _room(self, scores: Model, rows: np.ndarray) -> np.ndarray:
        return self.cut.to_risk * (self.cut.score - scores.predict(rows))

    def _riskiest(self, scores: Model, slack: float) -> tuple[np.ndarray, np.ndarray]:
        """The points, and their room in log-odds. Many are tried only once a few all hold."""
        decider = Decider(scores, Policy("", self.gauge.sign, self.cut.score, probability=False))
        for count in (FEW_POINTS, MANY_POINTS) if self.matchup.new.module else (MANY_POINTS,):
            points, _ = self.owed.issued.riskiest(
                decider, self.matchup.codec, self.owed.gauge, count
            )
            if ((room := self._room(scores, points)) < slack).any():
                break
        return points, room


def _old_rooms(matchup: Matchup, rows: np.ndarray, cut: Cut) -> np.ndarray:
    """(rows,) as `cut.rooms`, for the old model, and in the challenger's units."""
    rooms = matchup.deciders[0].room(rows)
    return rooms * (iqr(cut.rooms) / (iqr(rooms) or 1))


def _against_flips(matchup: Matchup, rows: np.ndarray, cut: Cut, flips: Collection[str]) -> Pledges:
    """Each row keeps the old decision and the room that it had, as far as a change would count.

    With the share declined held, a new approval is also a new decline. The challenger's
    probability stands for the label, so rows that were made up serve too.
    """
    old, new = matchup.deciders[:2]
    approved, weights = old.approves(rows), np.full(len(rows), float(NEWLY_DECLINED in flips))
    if NEGATIVE_FLIPS in flips:
        adverse = new.scores(rows) if new.policy.probability else 0.5
        weights += 2 * np.where(approved, 1 - adverse, adverse)
    rooms = np.abs(_old_rooms(matchup, rows, cut)).clip(max=KEPT_ROOM)
    pledges = Pledges.of(rows, weights / len(rows), rooms, 2 * approved - 1)
    return pledges.taken((weights > 0) & (pledges.sides * cut.rooms < SAFE))
