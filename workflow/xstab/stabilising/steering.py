"""The gates' say in the choice, on the rows that choose."""

from xstab.audit.figures.figure import Audit
from xstab.audit.figures.groups import measures_by_group
from xstab.audit.gate import Check, check
from xstab.audit.gathering.matchup import Matchup
from xstab.audit.gathering.models import from_models
from xstab.audit.gathering.twins import refit_twins
from xstab.stabilising.frontier import Point
from xstab.stabilising.judge import in_place_of_challenger

LOOK_AHEAD = 4  # points beyond the first that passes, for one that passes with room to spare


def steered(points: list[Point], matchup: Matchup, limits: dict[str, float]) -> Point | None:
    """The first of the points that passes the gates, or None.

    The gates will be judged on other rows, where a narrow pass is as likely to fail. So a point
    whose whole intervals pass is preferred, if one comes soon.
    """
    twins = matchup.options.twins if "within_noise" in limits else []
    if "within_noise" in limits and matchup.options.train is not None:
        twins = refit_twins(matchup).models
    matchup, first = matchup.with_options(twins=twins, train=None, progress=False), None
    for at, point in enumerate(points):
        by_value, by_interval = _checks(point, matchup, limits)
        if all(each.passed for each in by_interval):
            return point
        if first is None and all(each.passed for each in by_value):
            first = at
        if first is not None and at >= first + LOOK_AHEAD:
            break
    return None if first is None else points[first]


def _checks(point: Point, matchup: Matchup, limits: dict[str, float]) -> list[list[Check]]:
    model = point.candidate.build()
    options = in_place_of_challenger(matchup, model, point.candidate.threshold)
    evidence = from_models(matchup.old.original, model, matchup.given, options)
    ways = ({"gate_on": each} for each in ("value", "interval"))
    audits = [Audit(evidence, options.model_copy(update=way)) for way in ways]
    groups = measures_by_group(audits[0])
    return [[check(name, limit, each, groups) for name, limit in limits.items()] for each in audits]
