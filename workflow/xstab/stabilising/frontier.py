"""The candidates side by side, and the choice among them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from numbers import Integral, Real

import numpy as np
import pandas as pd

from xstab.audit.gathering.explaining import progress_bar
from xstab.audit.gathering.matchup import Matchup
from xstab.config.code import OwnCodeError
from xstab.errors import XstabError, counted
from xstab.model.scorer import Untrusted
from xstab.stabilising.candidates import KEEP, RETRAIN, Candidate
from xstab.stabilising.judge import PLANS, Judge, Marks


@dataclass(frozen=True)
class Aim:
    """What to choose: by `strength`, `keep` or `max_loss` if one is given, or else by `gain`."""

    gain: float
    keep: float | None
    strength: float | None
    max_loss: float | None = None
    max_trees: int | None = None

    def __post_init__(self) -> None:
        for name, most in (("gain", 1), ("keep", 1), ("strength", 1e6), ("max_loss", 1)):
            value = getattr(self, name)
            is_number = isinstance(value, Real) and not isinstance(value, bool)
            if (value is not None or name == "gain") and not (is_number and 0 <= value <= most):
                raise XstabError(f"`{name}` must be from 0 to {most:,.0f}, but it is {value!r}.")
        given = [n for n in ("keep", "strength", "max_loss") if getattr(self, n) is not None]
        if len(given) > 1:
            raise XstabError(f"Give `{given[0]}` or `{given[1]}`, but not both.")
        trees = self.max_trees
        if trees is not None and (
            isinstance(trees, bool) or not isinstance(trees, Integral) or trees < 1
        ):
            raise XstabError(f"`max_trees` must be a whole number from 1, but it is {trees!r}.")

    def spare(self, marks: Marks, challenger: Marks) -> float:
        """By how much a candidate meets it. Below zero, or NaN, if it does not."""
        if self.strength is not None:
            return 0.0
        if self.max_loss is not None:
            return marks.quality.value - (challenger.quality.value - self.max_loss)
        if not marks.gain.value > 0:
            return -1.0
        return marks.gain.value - self.gain if self.keep is None else marks.kept.value - self.keep

    def merit(self, marks: Marks) -> tuple[float, float]:
        """Among those that meet it. A plan that survives counts as much as a set of reasons."""
        kept = marks.kept.value + (marks.others[PLANS].value if PLANS in marks.others else 0)
        if self.keep is not None:
            return marks.gain.value, kept
        return kept, marks.gain.value if self.max_loss is None else marks.quality.value


@dataclass(frozen=True, eq=False)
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


def measured(
    candidates: Iterator[Candidate],
    judge: Judge,
    notes: list[str],
    *,
    count: int,
    needs_first: bool,
) -> list[Point]:
    """One that the explainer cannot explain is left out, such as a blend that has no trees.

    `count` is about how many will come. The first is made before the clock starts, since it bears
    the work that they share, and would make the time left look several times too long.
    """
    candidates = chain(list(islice(candidates, 1)), candidates)
    points, failures = list[Point](), list[XstabError]()
    with progress_bar("stabilise", count, judge.matchup.options.progress) as bar:
        for candidate in candidates:
            try:
                points.append(Point(*judge.candidate(candidate)))
            except (Untrusted, OwnCodeError) as error:
                if needs_first and not points:
                    raise XstabError(f"With the result in the new model's place: {error}") from None
                failures.append(error)
            bar.update(bar.n + 1 < bar.total)
        bar.update(bar.total - bar.n)
    if failures:
        left_out, why = counted(len(failures), "candidate"), str(failures[0]).splitlines()[-1]
        notes.append(
            f"The frontier leaves out {left_out}. With one in the new model's place: {why}"
        )
    return points


def as_table(
    points: list[Point], chosen: Point | None, matchup: Matchup, quality: str
) -> pd.DataFrame:
    lines, outcome = [], matchup.outcome
    for point in points:
        line = {"method": point.candidate.method, "setting": float(point.candidate.parameter)}
        marks = point.marks
        for name, figure in (("gain", marks.gain), ("kept", marks.kept)):
            line[name] = figure.value
            line |= {f"{name}_ci_low": figure.ci_low, f"{name}_ci_high": figure.ci_high}
        line |= {"kept_main": marks.kept_main.value, "rows": marks.kept.rows}
        line |= {quality: marks.quality.value, "log_loss": marks.log_loss}
        line |= {name: figure.value for name, figure in marks.others.items()}
        line |= {"declined": marks.declined, "chosen": point is chosen}
        lines.append(line)
    idle = {"log_loss": outcome.is_number, "declined": matchup.policies[0].threshold is None}
    return pd.DataFrame(lines).drop(columns=[name for name, unused in idle.items() if unused])
