"""From the evidence to a `Comparison`."""

import numpy as np
import pandas as pd

from xstab.audit import groups, outcomes, reasons, summary
from xstab.audit.comparison import Comparison
from xstab.audit.doubts import doubts
from xstab.audit.evidence import Evidence
from xstab.audit.gate import BY_GROUP, UNCHANGED, WORST, Check, check, unchanged
from xstab.audit.noise import beyond_noise, noise_floor
from xstab.audit.options import AuditOptions
from xstab.audit.provenance import provenance
from xstab.errors import listing
from xstab.metrics.intervals import UNDEFINED, Measure, share


def conclude(evidence: Evidence, options: AuditOptions, limits: dict[str, float]) -> Comparison:
    k, most = int(options.k), int(options.max_reasons)
    codes = [reasons.reason_codes(values, most) for values in evidence.values]
    rows = summary.row_table(evidence, codes, k)
    both, sets = summary.comparable(*evidence.judged), summary.decision_sets(evidence)
    quality = outcomes.quality(evidence, options.seed)
    measures = summary.measures(rows) | outcomes.gains(quality)
    measures["advice_holds"] = share(evidence.advice)
    measures["psi"] = outcomes.score_stability(evidence, options.seed)
    by_group = groups.measures_by_group(evidence, rows)
    itself = summary.self_agreement(evidence, k, most)
    twins, floors = noise_floor(evidence, most)

    figures = measures | unchanged(measures)
    figures["self_agreement"] = _worst([model["sa"] for model in itself.values()])
    if (beyond := beyond_noise(floors)) is not None:
        figures["within_noise"] = Measure(float(not beyond), np.nan, np.nan, int(both.sum()))
    gates = [
        _gate(name, limit, figures, by_group, options.gate_on) for name, limit in limits.items()
    ]

    index = pd.Index(evidence.ids, name="id")
    old, new = (pd.DataFrame(part, index, evidence.reasons) for part in evidence.values)
    rates = outcomes.outcome_rates(None if evidence.outcome.is_number else evidence.outcomes, sets)
    figures_by_group = groups.as_table(by_group)
    if evidence.policies and not evidence.decides:
        sets, names = {}, {"declined_by_both": "with_reasons"}
        twins, figures_by_group = (each.rename(columns=names) for each in (twins, figures_by_group))
    settings = {"k": k, "max_reasons": most, "label": options.label, "gate_on": options.gate_on}
    return Comparison(
        rows=rows,
        counts={"rows": len(rows)} | {name: int(mask.sum()) for name, mask in sets.items()},
        summary=measures,
        replacements=reasons.replacements(codes[0][both], codes[1][both], evidence.reasons),
        reasons=reasons.frequencies(codes[0][both], codes[1][both], evidence.reasons),
        groups=figures_by_group,
        group_replacements=groups.replacements_by_group(evidence, codes),
        self_agreement=itself,
        old_attributions=old,
        new_attributions=new,
        gates=gates,
        settings=evidence.settings | settings | {"page_rows": options.page_rows},
        statements=evidence.statements,
        warnings=doubts(evidence, rows, codes, measures, itself, gates, quality)
        + _skipped(gates, by_group),
        notes=evidence.notes,
        twins=twins,
        noise=floors,
        outcomes=quality,
        outcome_rates=rates,
        advice=pd.Series(evidence.advice, index, name="advice_holds"),
        group_tests=groups.differences(by_group, options.seed),
        values=evidence.table.set_axis(index) if options.page_rows else pd.DataFrame(),
        provenance=provenance(evidence),
    )


def _worst(measures: list[Measure]) -> Measure:
    """The lowest, or one that is undefined."""
    return min(measures, key=lambda m: m.value if m.rows else -np.inf, default=UNDEFINED)


def _gate(
    name: str, limit: float, figures: dict[str, Measure], by_group: groups.ByGroup, on: str
) -> Check:
    if name not in BY_GROUP:
        return check(name, limit, figures.get(name, UNDEFINED), on)
    checks = []
    for (column, group), (_, measures) in by_group.items():
        figure = (measures | unchanged(measures))[name.removeprefix(WORST)]
        if figure.rows or on == "interval":
            checks.append(check(name, limit, figure, on, f"{column}: {group}"))
    return min(
        checks,
        key=lambda each: np.nan_to_num(each.value if each.bound is None else each.bound, nan=-1),
        default=check(name, limit, UNDEFINED, on),
    )


def _skipped(gates: list[Check], by_group: groups.ByGroup) -> list[str]:
    warnings = []
    for gate in gates:
        if gate.metric in BY_GROUP and gate.bound is None:
            name = gate.metric.removeprefix(WORST)
            figure = UNCHANGED.get(name, name)
            if empty := [": ".join(key) for key, (_, m) in by_group.items() if not m[figure].rows]:
                warnings.append(
                    f"The gate on {gate.metric} leaves out groups with no row to measure it on: "
                    f"{listing(empty)}."
                )
    return warnings
