"""The choice among the candidates: by the aim, by the gates, and by the plans that were issued."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from xstab.advice.issued import Issued
from xstab.audit.gathering.matchup import Matchup
from xstab.stabilising.budget import Sweep
from xstab.stabilising.candidates import OF_A_BLEND, RECALIBRATE, REFIT
from xstab.stabilising.frontier import Aim, Point, measured
from xstab.stabilising.judge import ISSUED, Judge, beside_old
from xstab.stabilising.ledger import Standing
from xstab.stabilising.methods import Methods
from xstab.stabilising.scale import cut_for, is_about
from xstab.stabilising.steering import Steering

OVERLAP = 0.5  # of the rows that the two models both decline, which a point must decline too
ATTEMPTS = 2  # to take a candidate on to every issued plan
GENTLY = 1 / 8  # of the usual weight in a first round
LIKELY = 0.7  # of what that cost one candidate: the least that it will cost another


@dataclass(frozen=True)
class Choice:
    point: Point | None = None
    origin: Point | None = None  # the same, before it was taken further
    broken: int = 0  # issued plans
    passes: bool = False  # the gates, on the rows that choose
    is_steered: bool = False


class Attempt(NamedTuple):
    choice: Choice  # the round that honours most within the aim
    cost: float  # of the last round, in the aim's own measure


@dataclass(frozen=True)
class Chooser:
    judge: Judge
    aim: Aim
    challenger: Point
    fits: bool  # the challenger is within the budget
    steering: Steering
    issued: Issued | None
    taken: dict[Point, Attempt] = field(default_factory=dict)

    def choose(self, points: list[Point]) -> Choice:
        best = self._ranked(points)
        if not (self.issued and best):
            return self._steered(best) if best else Choice()
        left = [each for each in best if self._may_honour_all(each)]
        for _ in range(ATTEMPTS):
            # One that failed shows how much accuracy another must have to spare.
            failed = {p: each.cost for p, each in self.taken.items() if each.choice.broken}
            least = LIKELY * min(failed.values(), default=0)
            if not (left := [p for p in left if p not in failed and self._spare(p) >= least]):
                break
            first = self._steered(left)
            assert first.point
            if first.point not in self.taken:
                self.taken[first.point] = self._further(first.point, 1.0)
            if not (choice := self.taken[first.point].choice).broken:
                return self._gated(replace(choice, is_steered=first.is_steered))
        # The most accurate one is the last hope, and small steps make the most of the aim.
        hopeful = max([p for p in best if p.candidate.rounds], key=self._spare, default=None)
        last = hopeful or max(best, key=lambda point: point.marks.others[ISSUED].value)
        if last not in self.taken:
            self.taken[last] = self._further(last, GENTLY)
        return self._gated(min((a.choice for a in self.taken.values()), key=lambda c: c.broken))

    def _gated(self, choice: Choice) -> Choice:
        return replace(choice, passes=bool(choice.point and self.steering.passes(choice.point)))

    def _ranked(self, points: list[Point]) -> list[Point]:
        """The points that meet the aim, best first.

        The challenger meets the default aim only if it changes no reason, or must be the one to
        honour plans, since otherwise there would be a result whatever was found. The challenger's
        own class goes before xstab's estimator.
        """
        aim, challenger, own = self.aim, self.challenger, self.challenger.marks
        if aim.strength is not None:
            return [points[0] if aim.strength else challenger]
        met = [challenger, *points] if self.fits else points
        met = [p for p in met if p.marks.kept.rows >= OVERLAP * own.kept.rows]
        met = [p for p in met if p.candidate.method != RECALIBRATE and self._spare(p) >= 0]
        met.sort(key=lambda p: aim.merit(p.marks), reverse=True)
        is_default = aim.max_loss is None and aim.keep is None
        if is_default and own.kept.value < 1 and not self.issued and challenger in met:
            met = met[: met.index(challenger)]
        if any(not p.marks.is_wrapped and p is not challenger for p in met):
            return [p for p in met if not p.marks.is_wrapped]
        return met

    def _spare(self, point: Point) -> float:
        return self.aim.spare(point.marks, self.challenger.marks)

    def _steered(self, best: list[Point]) -> Choice:
        found = best[0] if len(best) < 2 else self.steering.first_of(best)
        passes = self.steering.passes(point := found or best[0])
        return Choice(point, point, passes=passes, is_steered=point is not best[0])

    def _may_honour_all(self, point: Point) -> bool:
        return point.candidate.rounds is not None or point.marks.others[ISSUED].value == 1

    def _further(self, origin: Point, pace: float) -> Attempt:
        """Round after round, until every plan is honoured or the aim is lost."""
        candidate, best, fewest = origin.candidate, origin, np.inf
        if origin.marks.others[ISSUED].value == 1 and not self._broken(origin):
            return Attempt(Choice(origin, origin), 0.0)
        spares = [self._spare(origin)]
        for build, short in candidate.rounds(pace) if candidate.rounds else ():
            point = Point(*self.judge.candidate(replace(candidate, build=build)))
            spares.append(self._spare(point))
            if spares[-1] >= 0 and not short and not self._broken(point):
                return Attempt(Choice(point, origin), spares[0] - spares[-1])
            # Plans that cannot all hold press a fit flat, and an aim of strength has no floor.
            is_sound = not point.marks.gain.value < min(0, origin.marks.gain.value)
            if spares[-1] >= 0 and short <= fewest and is_sound:
                best, fewest = point, short
            if not spares[-1] >= 0 and (spares[-2] < 0 or not short):
                break
        return Attempt(Choice(best, origin, self._broken(best)), spares[0] - spares[-1])

    def _broken(self, point: Point) -> int:
        """By the user's own kind of model, and not by the fit's scores."""
        assert self.issued
        standing = Standing.of(self.issued, beside_old(self.judge.matchup, point.candidate))
        return int(standing.broken.sum())


def searched(
    methods: Methods, chooser: Chooser, notes: list[str], *, labelled: bool
) -> tuple[list[Point], Point | None]:
    """All the points, and the chosen one. Reasons yield only if plans or flips call for that."""
    judge, strength = chooser.judge, chooser.aim.strength
    candidates = methods.candidates(strength, judge.budget.blends, labelled=labelled)
    count = len(judge.budget.blends) + (
        1 if strength else _fits_in(methods.sweeps, labelled=labelled)
    )
    points = measured(candidates, judge, methods.notes, count=count, needs_first=bool(strength))
    choice, sweeps = chooser.choose(points), list[Sweep]()
    if judge.plans and (choice.broken or not choice.point):
        sweeps += [each for each in judge.budget.for_plans if each.others or chooser.issued]
    if judge.flips and not (choice.point and choice.passes):
        sweeps += judge.budget.against_flips
    if sweeps and strength is None:
        refits = (each for each in points if each.candidate.method.startswith(REFIT))
        best = max(refits, key=lambda each: each.marks.gain.value, default=chooser.challenger)
        more = methods.further(sweeps, blended=OF_A_BLEND in best.candidate.method)
        points += measured(more, judge, methods.notes, count=_fits_in(sweeps), needs_first=False)
        choice = chooser.choose(points)
    notes += methods.notes
    if choice.broken or (judge.flips and not choice.passes):
        notes += _stricter(judge.matchup)
    if choice.point and not choice.passes and strength is None:
        notes.append("On the rows that choose, no candidate that meets the aim passes the gates.")
    elif choice.is_steered:
        notes.append("The gates steered the choice. By the aim alone it would have been another.")
    return [choice.point or p if p is choice.origin else p for p in points], choice.point


def _fits_in(sweeps: Sequence[Sweep], *, labelled: bool = True) -> int:
    return sum(len(each.strengths) for each in sweeps if labelled or each.is_plain)


def _stricter(matchup: Matchup) -> Iterator[str]:
    """A note, if the challenger's threshold is itself a cause of broken plans and new declines."""
    old, new = (int(each.sum()) for each in matchup.declined[:2])
    if new > old and not is_about(new, old, leeway=1):
        cut = matchup.policies[1].risk(np.array(cut_for(matchup.risks[1], old)))
        yield (
            f"The challenger declines {new / len(matchup.rows):.1%} of the rows where the old "
            f"model declines {old / len(matchup.rows):.1%}, and the result keeps to the former. "
            f"That alone turns applicants away. With a `new_threshold` of {cut:.3g}, the two "
            "would decline as many."
        )
