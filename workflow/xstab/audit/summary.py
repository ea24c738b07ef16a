"""From the evidence to a line for each row, and from those lines to shares."""

from typing import Any

import numpy as np
import pandas as pd

from xstab.audit.evidence import Evidence, Judged
from xstab.audit.options import SIDES
from xstab.audit.reasons import (
    NONE,
    main_changed,
    reason_codes,
    set_changed,
)
from xstab.metrics.intervals import Measure, mean, over_rows, share
from xstab.metrics.table import AGREEMENT, METRICS, row_scores

CHANGES = ("main_reason_changed", "reasons_changed", "decision_changed")


def comparable(*models: Judged) -> np.ndarray:
    """(rows,) True where all the models decline the row, and so give it reasons."""
    return np.logical_and.reduce([np.isfinite(v).all(axis=1) & declined for v, declined in models])


def changes(old: Judged, new: Judged, most: int, *, scored: bool = True) -> dict[str, Any]:
    """For each of `CHANGES`, a boolean a row, which is missing where it does not apply."""
    codes, apart = [reason_codes(values, most) for values, _ in (old, new)], ~comparable(old, new)
    flags = (main_changed(*codes), set_changed(*codes), old[1] != new[1])
    masks = (apart, apart.copy(), np.full(len(apart), not scored))
    return dict(zip(CHANGES, map(pd.arrays.BooleanArray, flags, masks), strict=True))


def row_table(evidence: Evidence, codes: list[np.ndarray], k: int) -> pd.DataFrame:
    names = np.array([*evidence.reasons, None], dtype=object)
    scored = evidence.decides
    columns = {f"{side}_score": part for side, part in zip(SIDES, evidence.scores, strict=True)}
    for side, declined in zip(SIDES, evidence.declined, strict=True):
        decisions = np.where(declined, "declined", "approved") if scored else [None] * len(declined)
        columns[f"{side}_decision"] = pd.array(decisions, dtype="str")
    for side, declined, reasons in zip(SIDES, evidence.declined, codes, strict=True):
        for rank, reason in enumerate(reasons.T, start=1):
            given = names[np.where(declined, reason, NONE)]
            columns[f"{side}_reason_{rank}"] = pd.array(given, dtype="str")
    before, after = evidence.judged
    columns |= changes(before, after, codes[0].shape[1], scored=scored)
    old, new = evidence.values
    columns |= {metric: values for (metric, _), values in row_scores(old, new, [k]).items()}
    groups = {}
    for name, values in evidence.groups.items():
        taken = name in columns or name == "id"
        groups[f"group_{name}" if taken else name] = (
            values.astype("str") if values.dtype == object else values
        )
    return pd.DataFrame({"id": evidence.ids, **groups, **columns})


def measures(
    rows: pd.DataFrame, names: tuple[str, ...] = (*CHANGES, *AGREEMENT)
) -> dict[str, Measure]:
    return {name: over_rows(rows[name], METRICS[name]) for name in names}


def decision_sets(evidence: Evidence) -> dict[str, np.ndarray]:
    old, new = evidence.declined
    return {
        "declined_by_both": old & new,
        "newly_declined": ~old & new,
        "newly_approved": old & ~new,
        "approved_by_both": ~old & ~new,
    }


def self_agreement(evidence: Evidence, k: int, most: int) -> dict[str, dict[str, Measure]]:
    """For each model, how its explanations agree with themselves under fresh samples."""
    if evidence.recheck is None:
        return {}
    result, again = {}, evidence.recheck.positions
    for position, side in enumerate(SIDES):
        first, second = evidence.values[position][again], evidence.recheck.values[position]
        declined = evidence.declined[position][again]
        codes = [reason_codes(values[declined], most) for values in (first, second)]
        result[side] = {
            "sa": mean(row_scores(first, second, [k], only=["sa"])["sa", k]),
            "same_main_reason": share(~main_changed(*codes)),
            "same_reasons": share(~set_changed(*codes)),
        }
    return result
