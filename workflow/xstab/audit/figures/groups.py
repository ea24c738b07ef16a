"""The figures by group, and whether the groups differ."""

from dataclasses import astuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from xstab.audit.figures.figure import Audit
from xstab.audit.figures.members import group_labels, members_of
from xstab.audit.figures.reasons import REPLACEMENT, replacements
from xstab.audit.figures.table import figures_in
from xstab.metrics.intervals import UNDEFINED, Measure, over_rows
from xstab.seeds import stream

SHUFFLES = 4999
GROUP_REPLACEMENT = ["column", "group", *REPLACEMENT]

ByGroup = dict[tuple[str, str], tuple[int, dict[str, Measure]]]  # (column, group): rows, figures


def measures_by_group(audit: Audit) -> ByGroup:
    """A group that only plans belong to comes after the others of its column, with no rows."""
    evidence, found = audit.evidence, ByGroup()
    figures = figures_in("groups", evidence.has_plans)
    each = {figure.name: figure.by_row(audit) for figure in figures}
    for column, values in evidence.groups.items():
        of_rows, of_plans = members_of(group_labels(values)), dict[str, np.ndarray]()
        if evidence.plans and column in evidence.plans.groups:
            of_plans = members_of(group_labels(evidence.plans.groups[column], values))
        for label in of_rows | of_plans:
            measures = {}
            for figure in figures:
                members = (of_plans if figure.of_plans else of_rows).get(label, np.zeros(0, int))
                measures[figure.name] = over_rows(each[figure.name].iloc[members], figure.metric)
            found[str(column), label] = len(of_rows.get(label, [])), measures
    return found


def as_table(by_group: ByGroup, with_plans: bool) -> pd.DataFrame:
    """A line for each group of each group column."""
    lines, figures = [], figures_in("groups", with_plans)
    for key, (rows, found) in by_group.items():
        ends = [end for measure in found.values() for end in astuple(measure)[:3]]
        lines.append((*key, rows, found["main_reason_changed"].rows, *ends))
    fields = [f.name + end for f in figures for end in ("", "_ci_low", "_ci_high")]
    return pd.DataFrame(lines, columns=["column", "group", "rows", "declined_by_both", *fields])


def differences(by_group: ByGroup, seed: int) -> pd.DataFrame:
    """For each group column and share, a test that all the groups have the same share.

    `differs` keeps the chance of any false alarm among all the tests at 5%, by Holm's method.
    """
    lines = []
    for column in dict.fromkeys(column for column, _ in by_group):
        own = {group: found for (name, group), (_, found) in by_group.items() if name == column}
        for figure in figures_in("groups"):
            shares = {group: m.get(figure.name, UNDEFINED) for group, m in own.items()}
            shares = {group: found for group, found in shares.items() if found.rows}
            if figure.metric.yes_or_no and len(shares) > 1:
                rows = np.array([each.rows for each in shares.values()])
                hits = np.rint([each.value * each.rows for each in shares.values()]).astype(int)
                worst = (np.argmax if figure.better == "lower" else np.argmin)(hits / rows)
                p_value = _p_value(hits, rows, stream(seed, "groups"))
                lines.append((column, figure.name, list(shares)[worst], p_value))
    tests = pd.DataFrame(lines, columns=["column", "figure", "worst_group", "p_value"])
    ranked = tests["p_value"].astype(float).sort_values()
    return tests.assign(differs=(ranked * np.arange(len(ranked), 0, -1)).cummax() <= 0.05)


def _p_value(hits: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> float:
    """Pearson's chi-squared test. Where a count is expected under 5, the rows are shuffled."""
    rate = hits.sum() / rows.sum()
    if rate in (0, 1):
        return 1.0

    def statistic(counts: np.ndarray) -> np.ndarray:
        return ((counts - rate * rows) ** 2 / (rows * rate * (1 - rate))).sum(axis=-1)

    if rows.min() * min(rate, 1 - rate) >= 5:
        return float(chdtrc(len(rows) - 1, statistic(hits)))
    shuffled = (rng.multivariate_hypergeometric(rows, hits.sum()) for _ in range(SHUFFLES))
    as_large = sum(statistic(counts) >= statistic(hits) - 1e-9 for counts in shuffled)
    return float((as_large + 1) / (SHUFFLES + 1))


def replacements_by_group(audit: Audit) -> pd.DataFrame:
    """Which reasons replace which, within each group of each group column."""
    lines, both = [], np.flatnonzero(audit.comparable)
    for column, values in audit.evidence.groups.items():
        for label, members in pd.Series(both).groupby(group_labels(values)[both], observed=True):
            old, new = (part[members] for part in audit.codes)
            found = replacements(old, new, audit.old.reasons)
            lines += [(column, label, *line) for line in found.itertuples(index=False)]
    return pd.DataFrame(lines, columns=GROUP_REPLACEMENT)
