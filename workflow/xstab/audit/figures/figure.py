"""The record of a figure, and what a figure is computed from."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from xstab.audit.evidence import Evidence
from xstab.audit.figures import approvals, cures, outcomes, reasons
from xstab.config.audit import AuditOptions
from xstab.metrics.intervals import Measure, over_rows
from xstab.metrics.table import Metric, row_scores
from xstab.metrics.words import capital, metric_name

Place = Literal["summary", "gates", "tiles", "rows", "groups", "twins", "studies"]
OVERALL: tuple[Place, ...] = ("summary", "gates")
USUAL: tuple[Place, ...] = (*OVERALL, "rows", "groups", "twins", "studies")


class Audit:
    """The evidence under an audit's options. Work that several figures share is done once."""

    def __init__(self, evidence: Evidence, options: AuditOptions) -> None:
        self.evidence, self.old, self.new = evidence, evidence.old, evidence.new
        self.options, self.k = options, int(options.k)
        self.most = min(int(options.max_reasons), len(self.old.reasons) + reasons.MOST_EMPTY)
        self._measures: dict[str, Measure | None] = {}

    def measure(self, figure: "Figure") -> Measure | None:
        if figure.of_plans and not self.evidence.has_plans:
            return None
        if figure.name not in self._measures:
            self._measures[figure.name] = (
                figure.overall(self)
                if figure.overall
                else over_rows(figure.by_row(self), figure.metric)
            )
        return self._measures[figure.name]

    @cached_property
    def twins(self) -> list["Audit"]:
        """The old model against each of its twins."""
        plain = replace(
            self.evidence, twins=(), advice=None, by_class=None, recheck=None, expected=()
        )
        return [Audit(replace(plain, new=twin), self.options) for twin in self.evidence.twins]

    @cached_property
    def codes(self) -> list[np.ndarray]:
        return [reasons.reason_codes(model.values, self.most) for model in (self.old, self.new)]

    @cached_property
    def comparable(self) -> np.ndarray:
        return reasons.comparable(self.old.judged, self.new.judged)

    @cached_property
    def changes(self) -> dict[str, Any]:
        return reasons.changes(self.old.judged, self.new.judged, self.most)

    @cached_property
    def agreement(self) -> dict[str, np.ndarray]:
        scores = row_scores(self.old.values, self.new.values, [self.k])
        return {name: values for (name, _), values in scores.items()}

    @cached_property
    def quality(self) -> pd.DataFrame:
        return outcomes.quality(self.evidence, self.options.seed)

    @cached_property
    def approvals(self) -> pd.DataFrame:
        return approvals.by_group(self.evidence)

    @cached_property
    def self_agreement(self) -> dict[str, dict[str, Measure]]:
        return reasons.self_agreement(self.evidence, self.k, self.most)

    @property
    def advice(self) -> Any:
        given = self.evidence.advice
        return pd.array([None] * len(self.old.ids), dtype="boolean") if given is None else given

    def decided(self, flags: np.ndarray) -> Any:
        """(rows,) the flags, which are all missing where no threshold applies."""
        return pd.arrays.BooleanArray(flags, np.full(len(flags), not self.evidence.decides))


@dataclass(frozen=True)
class Figure:
    """A mean of `of_rows`, or else whatever `overall` gives, with a 95% interval."""

    name: str
    metric: Metric  # its title and its range. A share gets Wilson's interval, and a mean Student's
    of_rows: Callable[[Audit], Any] | None = None  # (rows,) missing where it does not apply
    overall: Callable[[Audit], Measure | None] | None = None  # None if this audit cannot have it
    better: Literal["higher", "lower"] = "higher"
    opposite: str | None = None  # the name of 1 less the figure, which gates and studies then use
    of_plans: bool = False  # its "rows" are plans, which only some audits have
    is_gain: bool = False  # of the new model over the old
    needs_label: bool = False
    needs_groups: bool = False
    cure: str = cures.REASONS
    # Why the evidence is too little for its gate to be passed, with what would be enough.
    lacks: Callable[[Audit], str | None] = lambda audit: None
    sentence: str | None = "{title} ({name}) is {shown}."  # also {alone}, {rows} and any count
    places: tuple[Place, ...] = USUAL  # those beyond `OVERALL` and "tiles" need `of_rows`

    @property
    def judged_name(self) -> str:
        return self.opposite or self.name

    @property
    def is_capped(self) -> bool:
        """True if its gate is an upper limit."""
        return (self.better == "lower") != bool(self.opposite)

    @property
    def form(self) -> str:
        """For `with_interval`."""
        return "%" if self.metric.yes_or_no else "+z.3f" if self.is_gain else ".3f"

    def title(self, k: int | None = None) -> str:
        return capital(metric_name(self.name, k))

    def by_row(self, audit: Audit) -> pd.Series:
        assert self.of_rows, f"{self.name} has no value for a row"
        return pd.Series(self.of_rows(audit))

    def judged(self, found: Measure) -> Measure:
        """The measure that goes by `judged_name`."""
        if self.opposite:
            return Measure(1 - found.value, 1 - found.ci_high, 1 - found.ci_low, found.rows)
        return found

    def judged_by_row(self, audit: Audit) -> np.ndarray:
        """(rows,) the same for each row, with NaN where it does not apply."""
        values = self.by_row(audit).to_numpy(dtype=np.float64, na_value=np.nan)
        return 1 - values if self.opposite else values
