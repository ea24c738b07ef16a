"""The candidates side by side, and the choice among them."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from xstab.audit.gathering.explaining import progress_bar
from xstab.audit.gathering.matchup import Matchup
from xstab.errors import XstabError
from xstab.stabilising.candidates import KEEP, RECALIBRATE, RETRAIN, Candidate
from xstab.stabilising.judge import Judge, Marks

USUAL_CANDIDATES = 30  # for the progress bar
OVERLAP = 0.5  # of the rows that the two models both decline, which a point must decline too


@dataclass(frozen=True)
class Aim:
    """What to choose: by `strength` if it is given, or else by `keep`, or else by `gain`."""

    gain: float
    keep: float | None
    strength: float | None

    def __post_init__(self) -> None:
        for name, most in (("gain", 1), ("keep", 1), ("strength", 1e6)):
            value = getattr(self, name)
            is_number = isinstance(value, Real) and not isinstance(value, bool)
            if (value is not None or name == "gain") and not (is_number and 0 <= value <= most):
                raise XstabError(f"`{name}` must be from 0 to {most:,.0f}, but it is {value!r}.")
        if self.keep is not None and self.strength is not None:
            raise XstabError("Give `keep`, or a `strength`, but not both.")


@dataclass(frozen=True)
class Point:
    candidate: Candidate
    marks: Marks


def ends(judge: Judge) -> tuple[Point, Point]:
    """The old model and the challenger."""
    old, new = (model.original for model in judge.matchup.models)
    return (
        Point(Candidate(KEEP, np.nan, lambda: old), judge.old()),
        Point(Candidate(RETRAIN, np.nan, lambda: new), judge.challenger()),
    )


def measured(candidates: Iterable[Candidate], judge: Judge) -> list[Point]:
    points = []
    with progress_bar("stabilise", USUAL_CANDIDATES, judge.matchup.options.progress) as bar:
        for candidate in candidates:
            points.append(Point(candidate, judge.candidate(candidate)))
            bar.update(bar.n + 1 < bar.total)
        bar.update(bar.total - bar.n)
    return points


def choose(challenger: Point, points: list[Point], aim: Aim) -> Point | None:
    """The best point that meets the aim. One that gains nothing on the old model meets none.

    The challenger meets the default aim only if it changes no reason, since otherwise there would
    be a result whatever was found.
    """
    if aim.strength is not None:
        return points[0] if aim.strength else challenger
    fewest = OVERLAP * challenger.marks.kept.rows
    useful = [
        point
        for point in (challenger, *points)
        if point.marks.gain.value > 0
        and point.marks.kept.rows >= fewest
        and point.candidate.method != RECALIBRATE
    ]
    if aim.keep is not None:
        met = [point for point in useful if point.marks.kept.value >= aim.keep]
        return max(met, key=lambda p: (p.marks.gain.value, p.marks.kept.value), default=None)
    met = [point for point in useful if point.marks.gain.value >= aim.gain]
    best = max(met, key=lambda p: (p.marks.kept.value, p.marks.gain.value), default=None)
    return None if best is challenger and challenger.marks.kept.value < 1 else best


def as_table(points: list[Point], chosen: Point | None, matchup: Matchup) -> pd.DataFrame:
    lines, outcome = [], matchup.outcome
    for point in points:
        line = {"method": point.candidate.method, "setting": float(point.candidate.parameter)}
        marks = point.marks
        for name, figure in (("gain", marks.gain), ("kept", marks.kept)):
            line[name] = figure.value
            line |= {f"{name}_ci_low": figure.ci_low, f"{name}_ci_high": figure.ci_high}
        line |= {"kept_main": marks.kept_main.value, "rows": marks.kept.rows}
        line |= {outcome.quality: marks.quality.value, "log_loss": marks.log_loss}
        line |= {"declined": marks.declined, "chosen": point is chosen}
        lines.append(line)
    idle = {"log_loss": outcome.is_number, "declined": matchup.policies[0].threshold is None}
    return pd.DataFrame(lines).drop(columns=[name for name, unused in idle.items() if unused])
