"""From the evidence to a `Comparison`."""

import math

import numpy as np
import pandas as pd

from xstab.audit import reasons, summary
from xstab.audit.comparison import Comparison
from xstab.audit.evidence import Evidence
from xstab.audit.gate import UNCHANGED, Check
from xstab.audit.options import AuditOptions
from xstab.metrics.intervals import Measure

TRUSTED = 0.9  # the least agreement of an explainer with itself at which one row's reasons stand


def conclude(evidence: Evidence, options: AuditOptions, limits: dict[str, float]) -> Comparison:
    k, most = int(options.k), int(options.max_reasons)
    codes = [reasons.reason_codes(values, most) for values in evidence.values]
    rows = summary.row_table(evidence, codes, k)
    both = summary.comparable(evidence)
    measures = summary.measures(rows)
    itself = summary.self_agreement(evidence, k, most)

    values = {name: measure.value for name, measure in measures.items()}
    values |= {name: 1 - values[changed] for name, changed in UNCHANGED.items()}
    values["self_agreement"] = float(np.min([m["sa"].value for m in itself.values()] or [np.nan]))
    old, new = (
        pd.DataFrame(part, index=pd.Index(evidence.ids, name="id"), columns=evidence.features)
        for part in evidence.values
    )
    return Comparison(
        rows=rows,
        counts=summary.counts(evidence),
        summary=measures,
        replacements=reasons.replacements(codes[0][both], codes[1][both], evidence.features),
        reasons=reasons.frequencies(codes[0][both], codes[1][both], evidence.features),
        groups=summary.by_group(evidence, rows),
        group_replacements=summary.replacements_by_group(evidence, codes),
        self_agreement=itself,
        old_attributions=old,
        new_attributions=new,
        gates=[Check(name, limit, values[name]) for name, limit in limits.items()],
        settings=evidence.settings | {"k": k, "max_reasons": most},
        statements=evidence.statements,
        warnings=[*_doubts(itself), *evidence.warnings, *_gaps(evidence, rows, codes)],
        notes=evidence.notes,
    )


def _doubts(itself: dict[str, dict[str, Measure]]) -> list[str]:
    if not itself:
        return [
            "The explainer's agreement with itself cannot be measured from tables. If they were "
            "made by sampling, compare two runs on one model to see how much is noise."
        ]
    checked = [
        model[name].value for model in itself.values() for name in ("sa", "same_main_reason")
    ]
    if (lowest := min((v for v in checked if not math.isnan(v)), default=1)) >= TRUSTED:
        return []
    return [
        f"The explainer agrees with itself at only {math.floor(lowest * 100) / 100:.2f} under "
        "fresh samples, which is too low to trust a single row's reasons. Raise `background` or "
        "`samples`."
    ]


def _gaps(evidence: Evidence, rows: pd.DataFrame, codes: list[np.ndarray]) -> list[str]:
    """What the shares leave out."""
    warnings, total = [], len(rows)
    if not (evidence.declined[0] & evidence.declined[1]).any():
        warnings.append(
            "No row is declined by both models, so no reasons can be compared. "
            "Check the adverse class and the threshold."
        )
    if undefined := int(rows["sa"].isna().sum()):
        warnings.append(
            f"Agreement is undefined for {undefined:,} of {total:,} rows, whose attributions are "
            "all zero or not finite. The means leave them out."
        )
    lacking = [d & (c[:, 0] == reasons.NONE) for d, c in zip(evidence.declined, codes, strict=True)]
    if count := int((lacking[0] | lacking[1]).sum()):
        warnings.append(
            f"Under one model or both, no feature pushes towards the adverse outcome for {count:,} "
            "of the declined rows, so they get no reason."
        )
    if repeats := int((evidence.ids.duplicated() | evidence.ids.isna()).sum()):
        warnings.append(f"The id is missing or repeated in {repeats:,} of {total:,} rows.")
    return warnings
