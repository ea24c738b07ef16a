"""The gates' say in the choice, on the rows that choose."""

from dataclasses import dataclass, field
from functools import cached_property

from xstab.audit.figures.figure import Audit
from xstab.audit.figures.groups import measures_by_group
from xstab.audit.gate import check
from xstab.audit.gathering.matchup import Matchup
from xstab.audit.gathering.models import from_models
from xstab.audit.gathering.twins import refit_twins
from xstab.stabilising.frontier import Point
from xstab.stabilising.judge import in_place_of_challenger

LOOK_AHEAD = 4  # points beyond the first that passes, for one that passes with room to spare


@dataclass(frozen=True)
class Steering:
    matchup: Matchup
    limits: dict[str, float]
    verdicts: dict[Point, list[bool]] = field(default_factory=dict)

    def first_of(self, points: list[Point]) -> Point | None:
        """The first of the points that passes the gates, or None.

        The gates will be judged on other rows, where a narrow pass is as likely to fail. So a point
        whose whole intervals pass is preferred, if one comes soon.
        """
        first = None
        for at, point in enumerate(points):
            if self.passes(point, by_interval=True):
                return point
            if first is None and self.passes(point):
                first = at
            if first is not None and at >= first + LOOK_AHEAD:
                break
        return None if first is None else points[first]

    def passes(self, point: Point, *, by_interval: bool = False) -> bool:
        if not self.limits:
            return True
        if point not in self.verdicts:
            self.verdicts[point] = self._judged(point)
        return self.verdicts[point][by_interval]

    def _judged(self, point: Point) -> list[bool]:
        """By the figures' values, and by their intervals."""
        matchup, model = self._with_twins, point.candidate.build()
        options = in_place_of_challenger(matchup, model, point.candidate.threshold)
        evidence = from_models(matchup.old.original, model, matchup.given, options)
        ways = ({"gate_on": each} for each in ("value", "interval"))
        audits = [Audit(evidence, options.model_copy(update=way)) for way in ways]
        groups, limits = measures_by_group(audits[0]), self.limits.items()
        return [all(check(*gate, audit, groups).passed for gate in limits) for audit in audits]

    @cached_property
    def _with_twins(self) -> Matchup:
        matchup, needs_twins = self.matchup, "within_noise" in self.limits
        twins = matchup.options.twins if needs_twins else []
        if needs_twins and matchup.options.train is not None:
            twins = refit_twins(matchup).models
        return matchup.with_options(twins=twins, train=None, progress=False)
