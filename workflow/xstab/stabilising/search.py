"""All that `stabilise` found. `Stabilised` adds the ways to show and to save it."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from xstab.audit.result import Comparison
from xstab.metrics.intervals import Measure
from xstab.stabilising.candidates import KEEP
from xstab.stabilising.frontier import Aim

Review = dict[str, dict[str, Measure]]  # "challenger" and "result" -> their figures


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Search:
    model: Any  # the old one if the challenger gains nothing, and None if no point meets the aim
    method: str | None  # and its setting, as the frontier names them
    setting: float
    threshold: float | None  # the model's, for the adverse class
    frontier: pd.DataFrame  # a line for each candidate, on the rows that chose
    audit: Comparison  # of the old model and `model`; of the challenger if there is no new model
    review: Review  # on the audit's rows
    aim: Aim
    quality: str  # "auc" or "r2"
    quality_gain: Measure  # the challenger's over the old model, on all rows with a label
    gain_by: str  # `quality`, or "closeness"
    parts: dict[str, int]  # how many rows there were to "fit", "choose" and "report" on
    notes: list[str]

    @property
    def is_new(self) -> bool:
        """Whether there is a model to put in the old one's place."""
        return self.method not in (None, KEEP)

    @property
    def passed(self) -> bool:
        """False if no point meets the aim, or if the new model misses a gate."""
        return self.audit.passed if self.is_new else self.method == KEEP
