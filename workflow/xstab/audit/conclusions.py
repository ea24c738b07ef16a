"""From the evidence to a `Comparison`."""

import datetime
import hashlib
import platform
import sys
from typing import Any

import numpy as np
import pandas as pd

import xstab
from xstab.audit.doubts import doubts
from xstab.audit.evidence import Evidence
from xstab.audit.figures import groups, reasons
from xstab.audit.figures.figure import Audit
from xstab.audit.figures.noise import noise_floor, too_little
from xstab.audit.figures.table import figures_in
from xstab.audit.findings import undecided
from xstab.audit.gate import check
from xstab.audit.result import Comparison
from xstab.config.audit import AuditOptions
from xstab.metrics.intervals import share

LIBRARIES = "numpy pandas sklearn xgboost lightgbm catboost statsmodels torch"
OF_MODELS = ("reference", "explainer", "sampled", "exact", "reasons", "twins")  # None if unknown


def conclude(evidence: Evidence, options: AuditOptions, limits: dict[str, float]) -> Comparison:
    audit, old, new = Audit(evidence, options), evidence.old, evidence.new
    by_group = groups.measures_by_group(audit)
    gates = [check(name, limit, audit, by_group) for name, limit in limits.items()]
    twins, floors = noise_floor(audit, figures_in("twins", evidence.has_plans))
    group_table = groups.as_table(by_group, evidence.has_plans)
    sets = {
        "declined_by_both": old.declined & new.declined,
        "newly_declined": ~old.declined & new.declined,
        "newly_approved": old.declined & ~new.declined,
        "approved_by_both": ~old.declined & ~new.declined,
    }
    rates = {}
    if evidence.outcomes is not None and not evidence.outcome.is_number:
        rates = {name: share(evidence.outcomes[rows]) for name, rows in sets.items()}
    if old.policy and not evidence.decides:
        sets, twins, group_table = {}, undecided(twins), undecided(group_table)
    index = pd.Index(evidence.ids, name="id")
    values = evidence.table.reindex(range(len(index))).set_axis(index)
    before, after = (codes[audit.comparable] for codes in audit.codes)
    return Comparison(
        rows=row_table(audit),
        counts={"rows": len(index)} | {name: int(rows.sum()) for name, rows in sets.items()},
        summary={f.name: found for f in figures_in("summary") if (found := audit.measure(f))},
        replacements=reasons.replacements(before, after, old.reasons),
        reasons=reasons.frequencies(before, after, old.reasons),
        groups=group_table,
        group_replacements=groups.replacements_by_group(audit),
        self_agreement=audit.self_agreement,
        old_attributions=pd.DataFrame(old.values, index, old.reasons),
        new_attributions=pd.DataFrame(new.values, index, new.reasons),
        gates=gates,
        settings=_settings(audit),
        statements=evidence.statements,
        warnings=doubts(audit, gates, by_group),
        notes=evidence.notes,
        twins=twins,
        noise=floors,
        outcomes=audit.quality,
        outcome_rates=rates,
        advice=pd.Series(audit.advice, index, name="advice_holds"),
        group_tests=groups.differences(by_group, options.seed),
        values=values if options.page_rows else pd.DataFrame(),
        provenance=_provenance(evidence),
        policies=(old.policy, new.policy),
        plans=_plan_table(evidence),
        approvals=audit.approvals,
    )


def _plan_table(evidence: Evidence) -> pd.DataFrame | None:
    if not (lines := evidence.plans):
        return None
    scores = {f"{side}_score": model.plan_scores for side, model in evidence.sides.items()}
    honoured = evidence.new.honours.to_numpy(dtype=bool)
    return pd.DataFrame({"id": lines.ids, **scores, "honoured": honoured, "changes": lines.changes})


def row_table(audit: Audit) -> pd.DataFrame:
    evidence, names = audit.evidence, np.array([*audit.old.reasons, None], dtype=object)
    columns: dict[str, Any] = {f"{side}_score": m.scores for side, m in evidence.sides.items()}
    for side, model in evidence.sides.items():
        decisions = pd.Series(np.where(model.declined, "declined", "approved"), dtype="str")
        columns[f"{side}_decision"] = decisions.where(np.full(len(decisions), evidence.decides))
    for (side, model), codes in zip(evidence.sides.items(), audit.codes, strict=True):
        for rank, reason in enumerate(codes.T, start=1):
            given = names[np.where(model.declined, reason, reasons.NONE)]
            columns[f"{side}_reason_{rank}"] = pd.array(given, dtype="str")
    columns |= {figure.name: figure.by_row(audit) for figure in figures_in("rows")}
    leading = {"id": evidence.ids}
    for name, values in evidence.groups.items():
        own = f"group_{name}" if name in columns or name == "id" else str(name)
        leading[own] = values.astype("str") if values.dtype == object else values
    return pd.DataFrame(leading | columns)


def _settings(audit: Audit) -> dict[str, Any]:
    sides = {side: {"threshold": model.threshold} for side, model in audit.evidence.sides.items()}
    own: dict[str, Any] = {"k": audit.k, "max_reasons": audit.most}
    own |= {name: getattr(audit.options, name) for name in ("label", "gate_on", "page_rows")}
    if audit.evidence.twins:
        own["noise_lacks"] = too_little(audit, figures_in("twins"))
    if audit.options.about:
        own["about"] = audit.options.about
    return sides | dict.fromkeys(OF_MODELS) | audit.evidence.settings | own


def _provenance(evidence: Evidence) -> dict[str, Any]:
    """The checksums are of content in memory. The command replaces them by those of its files."""
    versions = {"xstab": xstab.__version__, "python": platform.python_version()}
    versions |= {n: str(sys.modules[n].__version__) for n in LIBRARIES.split() if n in sys.modules}
    checksums = {"rows": _checksum(evidence.table.assign(**{"\0id": evidence.ids.array}))}
    for side, model in evidence.sides.items():
        table = pd.DataFrame(model.values).assign(score=model.scores)
        checksums[f"{side} scores and attributions"] = _checksum(table)
    return {"date": datetime.date.today().isoformat(), "versions": versions, "checksums": checksums}


def _checksum(table: pd.DataFrame) -> str:
    """A SHA-256 of the rows, whatever their order."""
    hashes = pd.util.hash_pandas_object(table, index=False).to_numpy()
    return hashlib.sha256(np.sort(hashes).tobytes()).hexdigest()
