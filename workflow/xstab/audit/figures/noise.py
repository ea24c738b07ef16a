"""The update beside the old model's twins: is the change more than chance?"""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from xstab.audit.figures.figure import Audit, Figure
from xstab.audit.figures.reasons import comparable
from xstab.metrics.intervals import UNDEFINED, Measure, prediction_margin

DECIDING = ("main_reason_changed", "reasons_changed")
# With fewer, the limit of chance lies so far out that a real change would stay within it.
ENOUGH_TWINS, ENOUGH_ROWS = 5, 100
WIDEST = 0.2  # from the twins' mean to the limit


@dataclass(frozen=True)
class Floor:
    """One figure of the update, and the same figure of the twins."""

    update: float
    mean: float
    low: float
    high: float
    limit: float  # that one more twin would pass one time in forty; NaN with a single twin
    better: str = "lower"

    @property
    def beyond(self) -> bool | None:
        if np.isnan(self.limit + self.update):
            return None
        return self.update > self.limit if self.better == "lower" else self.update < self.limit


def noise_floor(audit: Audit, figures: list[Figure]) -> tuple[pd.DataFrame, dict[str, Floor]]:
    """A line for the update and for each twin, and the floor of each figure."""
    if not audit.evidence.twins:
        return as_table([], figures), {}
    audits = {"update": audit} | {f"twin {n}": own for n, own in enumerate(audit.twins, start=1)}
    found = [[each.measure(f) or UNDEFINED for f in figures] for each in audits.values()]
    lines = [
        (name, int(each.comparable.sum()), *(measure.value for measure in measures))
        for (name, each), measures in zip(audits.items(), found, strict=True)
    ]
    floors = {f.name: floor(f, own, twins) for f, own, *twins in zip(figures, *found, strict=True)}
    return as_table(lines, figures), floors


def as_table(lines: list[tuple], figures: list[Figure]) -> pd.DataFrame:
    return pd.DataFrame(lines, columns=["model", "declined_by_both", *(f.name for f in figures)])


def floor(figure: Figure, update: Measure, twins: list[Measure]) -> Floor:
    """The limit is the worse end of the prediction interval for one more twin."""
    if not (known := [twin for twin in twins if twin.rows]):
        return Floor(update.value, np.nan, np.nan, np.nan, np.nan, figure.better)
    values, rows = np.array([t.value for t in known]), np.mean([t.rows for t in known])
    if figure.metric.yes_or_no:
        smoothed = (values.mean() * rows + 1) / (rows + 2)
        sampling = smoothed * (1 - smoothed) / rows
    else:  # a 95% interval is about four standard errors wide
        sampling = np.mean([((twin.ci_high - twin.ci_low) / 4) ** 2 for twin in known])
    margin = prediction_margin(values, float(sampling))
    limit = values.mean() + (margin if figure.better == "lower" else -margin)
    limit = np.clip(limit, figure.metric.low, figure.metric.high)
    mean, low, high = map(float, (values.mean(), values.min(), values.max()))
    return Floor(update.value, mean, low, high, float(limit), figure.better)


def too_little(audit: Audit, figures: list[Figure]) -> str | None:
    """Why an update that is not beyond noise cannot yet be called within it."""
    evidence, old = audit.evidence, audit.old
    if (count := len(evidence.twins)) < ENOUGH_TWINS:
        return f"It takes {ENOUGH_TWINS} twins or more, and not {count}."
    if evidence.twins_are_unlike:
        return "It takes twins that are like the old model, and these overstate chance."
    by_twin = [comparable(old.judged, twin.judged).sum() for twin in evidence.twins]
    if (rows := min(audit.comparable.sum(), *by_twin)) < ENOUGH_ROWS:
        return (
            f"It takes {ENOUGH_ROWS} rows or more to which the old model and each other give "
            f"reasons, and not {rows}."
        )
    floors = noise_floor(audit, [figure for figure in figures if figure.name in DECIDING])[1]
    if (width := max(each.limit - each.mean for each in floors.values())) > WIDEST:
        return (
            f"It takes a limit of chance within {100 * WIDEST:.0f} points of the twins' mean, and "
            f"not {math.ceil(100 * width)}. Check that each is a twin, and add more."
        )
    return None


def beyond_noise(floors: dict[str, Floor]) -> bool | None:
    """True if the main reason or the set of reasons is, and None if the twins cannot tell."""
    verdicts = [floors[figure].beyond for figure in DECIDING if floors]
    if not verdicts or None in verdicts:
        return None
    if any(verdicts):
        return True
    return None if all(floors[figure].limit >= 1 for figure in DECIDING) else False
