"""The choice among the candidates: by the aim, by the gates, and by the plans that were issued."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from xstab.advice.issued import Issued
from xstab.audit.gathering.matchup import Matchup
from xstab.stabilising.budget import Sweep
from xstab.stabilising.candidates import OF_A_BLEND, RECALIBRATE, REFIT, Candidate
from xstab.stabilising.frontier import Aim, Point, measured
from xstab.stabilising.judge import ISSUED, Judge, beside_old
from xstab.stabilising.ledger import Standing
from xstab.stabilising.methods import Methods
from xstab.stabilising.scale import cut_for, is_about
from xstab.stabilising.steering import Steering

OVERLAP = 0.5  # of the rows that the two models both decline, which a point must decline too
ATTEMPTS = 3  # to take a candidate on to every issued plan
LIKELY = 0.7  # of what that cost one candidate: the least that it will cost another


@dataclass(frozen=True)
class Choice:
    point: Point | None = None
    origin: Point | None = None  # the same, before it was taken further
    broken: int = 0  # issued plans
    passes: bool = False  # the gates, on the rows that choose
    is_steered: bool = False


@dataclass(frozen=True)
class Chooser:
    judge: Judge
    aim: Aim
    challenger: Point
    fits: bool  # the challenger is within the budget
    steering: Steering
    issued: Issued | None
    # Each point that was taken further, with what became of it in every round, the last first.
    taken: dict[Point, list[Choice]] = field(default_factory=dict)
    counts: dict[Candidate, int] = field(default_factory=dict)  # of the plans that each breaks

    def choose(self, points: list[Point]) -> Choice:
        best = self._ranked(points)
        if not (self.issued and best):
            return self._steered(best) if best else Choice()
        left = [each for each in best if self._may_honour_all(each)]
        for _ in range(ATTEMPTS):
            if not left:
                break
            first = self._steered(left)
            assert first.point
            last = self._taken(first.point)[0]
            assert last.point
            if not last.broken and self._spare(last.point) >= 0:
                passes = first.passes and self.steering.passes(last.point)
                return replace(last, passes=passes, is_steered=first.is_steered)
            cost = LIKELY * (self._spare(first.point) - self._spare(last.point))
            left = [p for p in left if p is not first.point and self._spare(p) >= cost]
        return self._most_honoured(best)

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

    def _taken(self, origin: Point) -> list[Choice]:
        if origin not in self.taken:
            self.taken[origin] = list(self._further(origin))
        return self.taken[origin]

    def _further(self, origin: Point) -> Iterator[Choice]:
        """It is judged after its last round, and after earlier ones until one meets the aim."""
        steps, broken = [origin.candidate], self._broken(origin.candidate)
        rounds: Callable = origin.candidate.rounds or tuple
        for build, short in rounds() if broken else ():
            steps.append(replace(origin.candidate, build=build))
            if not short and not self._broken(steps[-1]):
                break
        for candidate in reversed(steps):
            point = origin if candidate is steps[0] else Point(*self.judge.candidate(candidate))
            broken = self._broken(point.candidate)
            yield Choice(point, origin, broken)
            if self._spare(point) >= 0 and (not broken or self.aim.strength is None):
                return

    def _broken(self, candidate: Candidate) -> int:
        assert self.issued
        if candidate not in self.counts:
            standing = Standing.of(self.issued, beside_old(self.judge.matchup, candidate))
            self.counts[candidate] = int(standing.broken.sum())
        return self.counts[candidate]

    def _most_honoured(self, best: list[Point]) -> Choice:
        """Of the rounds that meet the aim, and the point that approves most at their targets."""
        self._taken(max(best, key=lambda point: point.marks.others[ISSUED].value))
        tried = (each for own in self.taken.values() for each in own)
        met = [each for each in tried if each.point and self._spare(each.point) >= 0]
        found = min(met, key=lambda each: each.broken)
        assert found.point
        return replace(found, passes=self.steering.passes(found.point))


def searched(
    methods: Methods, chooser: Chooser, notes: list[str], *, labelled: bool
) -> tuple[list[Point], Point | None]:
    """All the points, and the chosen one. Reasons yield only if plans or flips call for that."""
    judge, strength = chooser.judge, chooser.aim.strength
    candidates = methods.candidates(strength, labelled=labelled)
    points = measured(candidates, judge, methods.notes, needs_first=bool(strength))
    choice, sweeps = chooser.choose(points), list[Sweep]()
    if judge.plans and (choice.broken or not choice.point):
        sweeps += [each for each in judge.budget.for_plans if each.others or chooser.issued]
    if judge.flips and not (choice.point and choice.passes):
        sweeps += judge.budget.against_flips
    if sweeps and strength is None:
        refits = (each for each in points if each.candidate.method.startswith(REFIT))
        best = max(refits, key=lambda each: each.marks.gain.value, default=chooser.challenger)
        more = methods.further(sweeps, blended=OF_A_BLEND in best.candidate.method)
        points += measured(more, judge, methods.notes, needs_first=False)
        choice = chooser.choose(points)
    notes += methods.notes
    if choice.broken or (judge.flips and not choice.passes):
        notes += _stricter(judge.matchup)
    if choice.point and not choice.passes and strength is None:
        notes.append("On the rows that choose, no candidate that meets the aim passes the gates.")
    elif choice.is_steered:
        notes.append("The gates steered the choice. By the aim alone it would have been another.")
    return [choice.point or p if p is choice.origin else p for p in points], choice.point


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
