"""Limits that a comparison must keep to, for CI."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Real

from xstab.audit.figures.figure import Audit, Figure
from xstab.audit.figures.groups import ByGroup
from xstab.audit.figures.table import figures_in
from xstab.config.audit import AuditOptions
from xstab.errors import XstabError, suggest
from xstab.metrics.intervals import FEW_ROWS, UNDEFINED, Measure
from xstab.metrics.words import NO_GAIN

WORST = "worst_group_"
ROUNDING = 1e-12  # a mean of exactly 0.8 may come out a hair below it


def gated() -> dict[str, Figure]:
    """The figure behind each name that a gate can have."""
    by_group = {WORST + figure.judged_name: figure for figure in figures_in("groups")}
    return {figure.judged_name: figure for figure in figures_in("gates")} | by_group


@dataclass(frozen=True)
class Check:
    metric: str
    limit: float
    value: float
    rows: int = 0
    bound: float | None = None  # the interval's worse end, if that is what must keep the limit
    group: str | None = None  # the worst one, for a gate on groups
    lacks: str | None = None  # what evidence would be enough, where the figure alone would pass

    @property
    def passed(self) -> bool:
        """False if the value is undefined, or rests on too little: nothing was shown."""
        return not self.lacks and self._keeps(self.value if self.bound is None else self.bound)

    @property
    def cure(self) -> str:
        """What to do if it is missed."""
        if self.lacks or math.isnan(self.value):
            figure = gated()[self.metric]
            needed = "outcomes" if figure.needs_label else "plans" if figure.of_plans else "rows"
            return f"give the audit {'that evidence' if self.lacks else needed} for {self.metric}."
        if self.bound is None or not self._keeps(self.value):
            return gated()[self.metric].cure
        enough, room = float(FEW_ROWS), abs(self.value - self.limit)
        if not math.isnan(self.bound):  # an interval narrows with the root of the rows
            enough = self.rows * ((self.value - self.bound) / room) ** 2 if room else math.inf
        more = f"give the audit more rows, since {self.metric} itself keeps its limit."
        if math.isinf(enough):
            return more
        return f"{more} It rests on {self.rows:,}, and would take about {math.ceil(enough):,}."

    def _keeps(self, judged: float) -> bool:
        if gated()[self.metric].is_capped:
            return judged <= self.limit + ROUNDING
        return judged > NO_GAIN if self._strict else judged >= self.limit - ROUNDING

    @property
    def _strict(self) -> bool:
        """No change at all is no gain."""
        return gated()[self.metric].is_gain and self.limit == 0

    def __str__(self) -> str:
        kept, broken = ("above", "not above") if self._strict else ("at least", "under")
        if gated()[self.metric].is_capped:
            kept, broken = "at most", "over"
        name = self.metric + (f" ({self.group})" if self.group else "")
        if self.lacks:
            return f"Gate missed: there is too little evidence for {name}. {self.lacks}"
        if math.isnan(self.value):
            return f"Gate missed: {name} is undefined, and must be {kept} {self.limit:.10g}."
        if self.metric == "within_noise":
            verdict, relation = ("passed", "within") if self.passed else ("missed", "beyond")
            return f"Gate {verdict}: {name} is {self.value:g}, as the update is {relation} noise."
        text = f"{name} is {self._shown(self.value)}"
        if self.bound is not None:
            if math.isnan(self.bound):
                return f"Gate missed: {text}, on too few rows for an interval to be trusted."
            text += f", and its 95% interval reaches {self._shown(self.bound)}"
        verdict, relation = ("passed", kept) if self.passed else ("missed", broken)
        return f"Gate {verdict}: {text}, which is {relation} {self.limit:.10g}."

    def _shown(self, value: float) -> str:
        return f"{value:.10g}" if round(value, 3) == round(self.limit, 3) else f"{value:.3f}"


def form_beside(gates: Iterable[Check], name: str, form: str) -> str:
    """A format for a figure, with as many digits as keep it on its side of any gate's limit."""
    digits = usual = 3 if form == "%" else int(form[-2])
    for gate in (g for g in gates if name in (g.metric, gated()[g.metric].name)):
        gaps = [abs(value - gate.limit) for value in (gate.value, gate.bound) if value is not None]
        while any(ROUNDING < gap <= 0.5 * 10**-digits for gap in gaps) and digits < 9:
            digits += 1
    if digits == usual:
        return form
    return f".{digits - 2}%" if form == "%" else f"{form[:-2]}{digits}f"


def unchanged(measures: dict[str, Measure]) -> dict[str, Measure]:
    """The shares that stayed the same, from those that changed."""
    known = (figure for figure in figures_in("summary") if figure.name in measures)
    return {each.opposite: each.judged(measures[each.name]) for each in known if each.opposite}


def check(name: str, limit: float, audit: Audit, by_group: ByGroup) -> Check:
    """A gate on groups judges the worst. On values, it leaves out those with no row to measure."""
    figure = gated()[name]
    on_interval = judges_interval(name, audit.options.gate_on)

    def of(measure: Measure, group: str | None = None) -> Check:
        found, bound = figure.judged(measure), None
        if on_interval:  # a mean's interval can have no width on a few rows
            end = found.ci_high if figure.is_capped else found.ci_low
            bound = end if figure.metric.yes_or_no or found.rows >= FEW_ROWS else math.nan
        return Check(name, limit, found.value, found.rows, bound, group)

    def merit(each: Check) -> float:
        judged = each.value if each.bound is None else each.bound
        return -math.inf if math.isnan(judged) else -judged if figure.is_capped else judged

    if not name.startswith(WORST):
        whole = of(audit.measure(figure) or UNDEFINED)
        is_refuted = not (whole.passed or math.isnan(whole.value))
        return whole if is_refuted else replace(whole, lacks=figure.lacks(audit))
    checks = [
        of(found.get(figure.name, UNDEFINED), ": ".join(key))
        for key, (_, found) in by_group.items()
    ]
    return min((c for c in checks if c.rows or on_interval), key=merit, default=of(UNDEFINED))


def judges_interval(name: str, gate_on: str | None) -> bool:
    return gate_on == "interval" and name != "within_noise"


def checked_limits(
    under: Mapping[str, float] | None, over: Mapping[str, float] | None = None
) -> dict[str, float]:
    """The limits, if each names a figure that can be gated that way and lies in its range."""
    limits: dict[str, float] = {}
    known = gated()
    for option, given, example in (("fail_under", under, "sa"), ("fail_over", over, "psi")):
        if not isinstance(given, Mapping | None):
            raise XstabError(f"{option} must map metrics to limits, as in {{'{example}': 0.8}}.")
        names = [name for name in known if known[name].is_capped == (option == "fail_over")]
        for name, limit in (given or {}).items():
            if name not in known:
                raise XstabError(f"There is no metric '{name}' to gate on. {suggest(name, names)}")
            if name not in names and known[name].is_capped:
                kind = "a distance" if known[name].metric.is_distance else "a harm"
                raise XstabError(f"{name} is {kind}, so it has no lower limit. Use `fail_over`.")
            if name not in names:
                raise XstabError(f"More of {name} is better, so use `fail_under`.")
            least, most = known[name].metric.low, known[name].metric.high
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
        if gated()[name].needs_label and options.label is None:
            raise XstabError(f"A gate on {name} needs the outcomes. Name their column as `label`.")
        if (name.startswith(WORST) or gated()[name].needs_groups) and not options.group:
            raise XstabError(f"A gate on {name} needs groups. Name their column as `group`.")
        if gated()[name].of_plans and options.advice is None and options.actions is None:
            raise XstabError(f"A gate on {name} needs plans. Give `advice`, or `actions`.")
        if name == "within_noise" and not options.twins and options.train is None:
            raise XstabError("A gate on within_noise needs `twins`, or `train` to make them from.")
