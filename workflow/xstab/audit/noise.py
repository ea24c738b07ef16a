"""The update beside the old model's twins: is the change more than chance?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from xstab.audit.evidence import Evidence
from xstab.audit.summary import CHANGES, changes
from xstab.metrics.intervals import Measure, share

DECIDING = ("main_reason_changed", "reasons_changed")
COLUMNS = ["model", "declined_by_both", *CHANGES]


@dataclass(frozen=True)
class Floor:
    """One figure of the update, and the same figure of the twins."""

    update: float
    mean: float
    low: float
    high: float
    limit: float  # that one more twin would pass one time in forty; NaN with a single twin

    @property
    def beyond(self) -> bool | None:
        return None if np.isnan(self.limit + self.update) else self.update > self.limit


def noise_floor(evidence: Evidence, most: int) -> tuple[pd.DataFrame, dict[str, Floor]]:
    """A line for the update and for each twin, and the floor of each figure."""
    if not evidence.twins:
        return pd.DataFrame(columns=COLUMNS), {}
    old, new = evidence.judged
    others = {"update": new} | {
        f"twin {number}": twin for number, twin in enumerate(evidence.twins, start=1)
    }
    found = {
        name: {
            figure: share(flags)
            for figure, flags in changes(old, other, most, scored=evidence.decides).items()
        }
        for name, other in others.items()
    }
    lines = [
        (name, each[CHANGES[0]].rows, *(each[figure].value for figure in CHANGES))
        for name, each in found.items()
    ]
    update, *twins = found.values()
    floors = {figure: floor(update[figure], [twin[figure] for twin in twins]) for figure in CHANGES}
    return pd.DataFrame(lines, columns=COLUMNS), floors


def floor(update: Measure, twins: list[Measure]) -> Floor:
    """The limit is the top of Student's 95% prediction interval for one more twin.

    A few twins can agree by luck, so their spread counts as no less than that of a share of so
    many rows.
    """
    known = [twin for twin in twins if twin.rows]
    if not (count := len(known)):
        return Floor(update.value, *[np.nan] * 4)
    values, limit = np.array([twin.value for twin in known]), np.nan
    if count > 1:
        rows = np.mean([twin.rows for twin in known])
        smoothed = (values.mean() * rows + 1) / (rows + 2)
        variance = max(values.var(ddof=1), smoothed * (1 - smoothed) / rows)
        limit = min(
            1, values.mean() + stdtrit(count - 1, 0.975) * (variance * (1 + 1 / count)) ** 0.5
        )
    return Floor(update.value, *map(float, (values.mean(), values.min(), values.max(), limit)))


def beyond_noise(floors: dict[str, Floor]) -> bool | None:
    """True if the main reason or the set of reasons is, and None if the twins cannot tell."""
    verdicts = [floors[figure].beyond for figure in DECIDING if floors]
    if not verdicts or None in verdicts:
        return None
    if any(verdicts):
        return True
    return None if all(floors[figure].limit >= 1 for figure in DECIDING) else False
