"""All that `stabilise` found. `Stabilised` adds the ways to show and to save it."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from xstab.audit.result import Comparison
from xstab.metrics.intervals import Measure
from xstab.stabilising.candidates import KEEP
from xstab.stabilising.frontier import Aim
from xstab.stabilising.price import Price
from xstab.stabilising.review import Review
from xstab.stabilising.shipping import File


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
    quality: str  # "auc", "r2", or "d2" for the share of the deviance that is explained
    quality_gain: Measure  # the challenger's over the old model, on all rows with a label
    gain_by: str  # `quality`, or "closeness"
    parts: dict[str, int]  # how many rows there were to "fit", "choose" and "report" on
    notes: list[str]
    # A result that an earlier release pickled has none of these.
    qualities: dict[str, Measure] | None = None  # "old", "challenger", "result" and "difference"
    costs: dict[str, dict[str, Any]] | None = (
        None  # the "trees" and "seconds_a_row" of the last two
    )
    has_own_threshold: bool = False  # the challenger's would decline another share of the rows
    files: tuple[File, ...] = ()  # those of the model that gave its scores again
    withheld: dict[str, str] | None = None  # and why any other did not
    # With `advice`: how many plans were "issued", and are "honoured", "broken" or "set_aside".
    # `Ledger.counts` has the rest.
    plans: dict[str, int] | None = None
    exceptions: pd.DataFrame | None = None  # a line for each that the model to use breaks,
    set_aside: pd.DataFrame | None = None  # and for each that it is not held to
    price: Price | None = None  # of the issued plans, or else of those that the rows would get

    @property
    def is_new(self) -> bool:
        """Whether there is a model to put in the old one's place."""
        return self.method not in (None, KEEP)

    @property
    def passed(self) -> bool:
        """False if no point meets the aim, or the model misses a gate or breaks an issued plan."""
        broken = self.plans and self.plans["broken"]
        return self.method is not None and self.audit.passed and not broken
