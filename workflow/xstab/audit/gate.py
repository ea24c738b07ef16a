"""Limits that a comparison must reach, for CI."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real

from xstab.errors import XstabError, suggest
from xstab.metrics.table import AGREEMENT, metric

# The share that stayed the same, for each share that changed.
UNCHANGED = {
    "same_main_reason": "main_reason_changed",
    "same_reasons": "reasons_changed",
    "same_decision": "decision_changed",
}
GATED = (
    *(name for name in AGREEMENT if not metric(name).is_distance),
    *UNCHANGED,
    "self_agreement",
)
ROUNDING = 1e-12  # a mean of exactly 0.8 may come out a hair below it


@dataclass(frozen=True)
class Check:
    metric: str
    limit: float
    value: float

    @property
    def passed(self) -> bool:
        """False if the value is undefined: nothing was shown."""
        return self.value >= self.limit - ROUNDING

    def __str__(self) -> str:
        if math.isnan(self.value):
            return f"Gate missed: {self.metric} is undefined, and must be at least {self.limit:g}."
        close = round(self.value, 3) == round(self.limit, 3)
        value = f"{self.value:.10g}" if close else f"{self.value:.3f}"
        verdict, relation = ("passed", "at least") if self.passed else ("missed", "under")
        return f"Gate {verdict}: {self.metric} is {value}, which is {relation} {self.limit:g}."


def checked_limits(limits: Mapping[str, float] | None) -> dict[str, float]:
    """The limits, if each names a metric for which higher is better and is in its range."""
    if not isinstance(limits, Mapping | None):
        raise XstabError("fail_under must map metrics to limits, as in {'sa': 0.8}.")
    for name, limit in (limits or {}).items():
        if name in AGREEMENT and metric(name).is_distance:
            raise XstabError(
                f"{name} is a distance, so it has no lower limit. Gate on cosine or sa."
            )
        if name not in GATED:
            raise XstabError(f"There is no metric '{name}' to gate on. {suggest(name, GATED)}")
        least = metric(name).low
        if not isinstance(limit, Real) or not least <= float(limit) <= 1:
            raise XstabError(f"The limit for {name} must be from {least} to 1, but is {limit!r}.")
    return {name: float(limit) for name, limit in (limits or {}).items()}
