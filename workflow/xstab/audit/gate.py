"""Limits that a comparison must keep to, for CI."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real

from xstab.audit.options import AuditOptions
from xstab.audit.outcomes import GAINS
from xstab.errors import XstabError, suggest
from xstab.metrics.intervals import FEW_ROWS, Measure
from xstab.metrics.table import AGREEMENT, metric

# The share that stayed the same, for each share that changed.
UNCHANGED = {
    "same_main_reason": "main_reason_changed",
    "same_reasons": "reasons_changed",
    "same_decision": "decision_changed",
}
WORST = "worst_group_"
BY_GROUP = tuple(WORST + name for name in (*UNCHANGED, "sa", "advice_holds"))
CAPPED = ("psi", *(name for name in AGREEMENT if metric(name).is_distance))
FLOORED = (
    *(name for name in AGREEMENT if name not in CAPPED),
    *UNCHANGED,
    *("self_agreement", "advice_holds", "within_noise"),
    *GAINS.values(),
    *BY_GROUP,
)
ROUNDING = 1e-12  # a mean of exactly 0.8 may come out a hair below it
NO_GAIN = 1e-6  # a model can gain as much over its own copy in float32


@dataclass(frozen=True)
class Check:
    metric: str
    limit: float
    value: float
    rows: int = 0
    bound: float | None = None  # the interval's worse end, if that is what must keep the limit
    group: str | None = None  # the worst one, for a gate on groups

    @property
    def passed(self) -> bool:
        """False if the value is undefined: nothing was shown."""
        judged = self.value if self.bound is None else self.bound
        if self.metric in CAPPED:
            return judged <= self.limit + ROUNDING
        return judged > NO_GAIN if self._strict else judged >= self.limit - ROUNDING

    @property
    def _strict(self) -> bool:
        """No change at all is no gain."""
        return self.metric in GAINS.values() and self.limit == 0

    def __str__(self) -> str:
        kept, broken = ("above", "not above") if self._strict else ("at least", "under")
        if self.metric in CAPPED:
            kept, broken = "at most", "over"
        name = self.metric + (f" ({self.group})" if self.group else "")
        if math.isnan(self.value):
            return f"Gate missed: {name} is undefined, and must be {kept} {self.limit:g}."
        if self.metric == "within_noise":
            verdict, relation = ("passed", "within") if self.passed else ("missed", "beyond")
            return f"Gate {verdict}: {name} is {self.value:g}, as the update is {relation} noise."
        text = f"{name} is {self._shown(self.value)}"
        if self.bound is not None:
            if math.isnan(self.bound):
                return f"Gate missed: {text}, on too few rows for an interval to be trusted."
            text += f", and its 95% interval reaches {self._shown(self.bound)}"
        verdict, relation = ("passed", kept) if self.passed else ("missed", broken)
        return f"Gate {verdict}: {text}, which is {relation} {self.limit:g}."

    def _shown(self, value: float) -> str:
        return f"{value:.10g}" if round(value, 3) == round(self.limit, 3) else f"{value:.3f}"


def unchanged(measures: dict[str, Measure]) -> dict[str, Measure]:
    """The shares that stayed the same, from those that changed."""
    changed = {name: measures[source] for name, source in UNCHANGED.items()}
    return {
        n: Measure(1 - m.value, 1 - m.ci_high, 1 - m.ci_low, m.rows) for n, m in changed.items()
    }


def check(name: str, limit: float, figure: Measure, on: str, group: str | None = None) -> Check:
    """A mean's interval can have no width on a few rows, so there it counts as unknown."""
    bound = None
    if on == "interval" and name != "within_noise":
        share = metric(UNCHANGED.get(plain := name.removeprefix(WORST), plain)).yes_or_no
        end = figure.ci_high if name in CAPPED else figure.ci_low
        bound = end if share or figure.rows >= FEW_ROWS else math.nan
    return Check(name, limit, figure.value, figure.rows, bound, group)


def checked_limits(
    under: Mapping[str, float] | None, over: Mapping[str, float] | None = None
) -> dict[str, float]:
    """The limits, if each names a figure that can be gated that way and lies in its range."""
    limits: dict[str, float] = {}
    for option, given, names in (("fail_under", under, FLOORED), ("fail_over", over, CAPPED)):
        if not isinstance(given, Mapping | None):
            raise XstabError(f"{option} must map metrics to limits, as in {{'{names[0]}': 0.8}}.")
        for name, limit in (given or {}).items():
            if name not in names and name in CAPPED:
                raise XstabError(
                    f"{name} is a distance, so it has no lower limit. Use `fail_over`."
                )
            if name not in names and name in FLOORED:
                raise XstabError(f"More of {name} is better, so use `fail_under`.")
            if name not in names:
                raise XstabError(f"There is no metric '{name}' to gate on. {suggest(name, names)}")
            least = -1 if name in GAINS.values() else metric(name).low
            most = math.inf if name in CAPPED else 1
            if name in ("rmse_gain", "mae_gain"):  # in the target's units
                least, most = -math.inf, math.inf
            if not isinstance(limit, Real) or not least <= float(limit) <= most:
                raise XstabError(
                    f"The limit for {name} must be from {least} to {most}, but is {limit!r}."
                )
            if name == "within_noise" and limit != 1:
                raise XstabError("within_noise is 1 for yes and 0 for no, so its limit must be 1.")
            limits[name] = float(limit)
    return limits


def check_measurable(limits: Mapping[str, float], options: AuditOptions) -> None:
    """Refuse at once a gate whose figure this audit will not have."""
    for name in limits:
        if name in GAINS.values() and options.label is None:
            raise XstabError(f"A gate on {name} needs the outcomes. Name their column as `label`.")
        if name in BY_GROUP and not options.groups:
            raise XstabError(f"A gate on {name} needs groups. Name their column as `group`.")
        if name == "within_noise" and not options.twins and options.train is None:
            raise XstabError("A gate on within_noise needs `twins`, or `train` to make them from.")
