"""From the evidence to a line for each row, and from those lines to shares."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from xstab.audit.evidence import Evidence
from xstab.audit.options import SIDES
from xstab.audit.reasons import (
    NONE,
    REPLACEMENT,
    main_changed,
    reason_codes,
    replacements,
    set_changed,
)
from xstab.metrics.intervals import Measure, mean, over_rows, share
from xstab.metrics.table import AGREEMENT, METRICS, row_scores

CHANGES = ("main_reason_changed", "reasons_changed", "decision_changed")
BY_GROUP = (*CHANGES, "sa")
MOST_LEVELS = 20  # a group column with more distinct numbers is cut at its quartiles


def comparable(evidence: Evidence) -> np.ndarray:
    """(rows,) True where both models decline the row, and so both give it reasons."""
    finite = [np.isfinite(values).all(axis=1) for values in evidence.values]
    return np.logical_and.reduce([*evidence.declined, *finite])


def row_table(evidence: Evidence, codes: list[np.ndarray], k: int) -> pd.DataFrame:
    names = np.array([*evidence.features, None], dtype=object)
    scored = not np.isnan(evidence.scores[0]).all()
    columns = {f"{side}_score": part for side, part in zip(SIDES, evidence.scores, strict=True)}
    for side, declined in zip(SIDES, evidence.declined, strict=True):
        decisions = np.where(declined, "declined", "approved") if scored else [None] * len(declined)
        columns[f"{side}_decision"] = pd.array(decisions, dtype="str")
    for side, declined, reasons in zip(SIDES, evidence.declined, codes, strict=True):
        for rank, reason in enumerate(reasons.T, start=1):
            given = names[np.where(declined, reason, NONE)]
            columns[f"{side}_reason_{rank}"] = pd.array(given, dtype="str")
    both, every = comparable(evidence), np.full(len(evidence.ids), scored)
    flips = evidence.declined[0] != evidence.declined[1]
    changes = [(main_changed(*codes), both), (set_changed(*codes), both), (flips, every)]
    for name, (changed, applies) in zip(CHANGES, changes, strict=True):
        columns[name] = pd.arrays.BooleanArray(changed, ~applies)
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


def counts(evidence: Evidence) -> dict[str, int]:
    old, new = evidence.declined
    masks = {
        "declined_by_both": old & new,
        "newly_declined": ~old & new,
        "newly_approved": old & ~new,
        "approved_by_both": ~old & ~new,
    }
    return {"rows": len(old)} | {name: int(mask.sum()) for name, mask in masks.items()}


def by_group(evidence: Evidence, rows: pd.DataFrame) -> pd.DataFrame:
    """A line for each group of each group column."""
    lines = []
    for column, values in evidence.groups.items():
        for label, part in rows.groupby(group_labels(values), observed=True):
            line = {"column": column, "group": label, "rows": len(part)}
            found = measures(part, BY_GROUP)
            line["declined_by_both"] = found["main_reason_changed"].rows
            for name, measure in found.items():
                ends = {f"{name}_{end}": asdict(measure)[end] for end in ("ci_low", "ci_high")}
                line |= {name: measure.value, **ends}
            lines.append(line)
    fields = [name + end for name in BY_GROUP for end in ("", "_ci_low", "_ci_high")]
    return pd.DataFrame(lines, columns=["column", "group", "rows", "declined_by_both", *fields])


def replacements_by_group(evidence: Evidence, codes: list[np.ndarray]) -> pd.DataFrame:
    """Which reasons replace which, within each group of each group column."""
    lines, both = [], np.flatnonzero(comparable(evidence))
    for column, values in evidence.groups.items():
        for label, members in pd.Series(both).groupby(group_labels(values)[both], observed=True):
            old, new = (part[members] for part in codes)
            found = replacements(old, new, evidence.features)
            lines += [(column, label, *line) for line in found.itertuples(index=False)]
    return pd.DataFrame(lines, columns=["column", "group", *REPLACEMENT])


def group_labels(values: pd.Series) -> pd.Categorical:
    """Text in the values' own order. Gaps are a group, and many numbers make four bands."""
    if values.dtype.kind in "iuf" and values.nunique() > MOST_LEVELS:
        cuts = np.unique(values.dropna().quantile([0.25, 0.5, 0.75], interpolation="lower"))
        bands = np.where(values.isna(), np.nan, np.searchsorted(cuts, values.fillna(0)))
        ends = values.groupby(bands).agg(["min", "max"])
        names = [f"{a:.10g} to {b:.10g}" if a < b else f"{a:.10g}" for a, b in ends.to_numpy()]
        codes = pd.factorize(bands, sort=True)[0]
    else:
        codes, levels = pd.factorize(
            values.astype("str") if values.dtype == object else values, True
        )
        names = [str(v).removesuffix(".0") if isinstance(v, float) else str(v) for v in levels]
    labels = [*names, "(missing)"]
    return pd.Categorical(np.array(labels, dtype=object)[codes], list(dict.fromkeys(labels)))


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
