"""The figures by group, and whether the groups differ."""

from dataclasses import astuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from xstab.audit.evidence import Evidence
from xstab.audit.reasons import REPLACEMENT, replacements
from xstab.audit.summary import CHANGES, comparable, measures
from xstab.metrics.intervals import Measure
from xstab.seeds import stream

BY_GROUP = (*CHANGES, "sa", "advice_holds")
TESTED = (*CHANGES, "advice_holds")
MOST_LEVELS = 20  # a group column with more distinct numbers is cut at its quartiles
SHUFFLES = 4999

ByGroup = dict[tuple[str, str], tuple[int, dict[str, Measure]]]  # (column, group): rows, figures


def measures_by_group(evidence: Evidence, rows: pd.DataFrame) -> ByGroup:
    figures = rows[[*CHANGES, "sa"]].assign(advice_holds=evidence.advice)
    return {
        (str(column), str(label)): (len(part), measures(part, BY_GROUP))
        for column, values in evidence.groups.items()
        for label, part in figures.groupby(group_labels(values), observed=True)
    }


def as_table(by_group: ByGroup) -> pd.DataFrame:
    """A line for each group of each group column."""
    lines = [
        (
            *key,
            rows,
            found[CHANGES[0]].rows,
            *(end for m in found.values() for end in astuple(m)[:3]),
        )
        for key, (rows, found) in by_group.items()
    ]
    fields = [name + end for name in BY_GROUP for end in ("", "_ci_low", "_ci_high")]
    return pd.DataFrame(lines, columns=["column", "group", "rows", "declined_by_both", *fields])


def differences(by_group: ByGroup, seed: int) -> pd.DataFrame:
    """For each group column and share, a test that all the groups have the same share.

    `differs` keeps the chance of any false alarm among all the tests at 5%, by Holm's method.
    """
    lines = []
    for column in dict.fromkeys(column for column, _ in by_group):
        own = {group: found for (name, group), (_, found) in by_group.items() if name == column}
        for figure in TESTED:
            shares = {group: found[figure] for group, found in own.items() if found[figure].rows}
            if len(shares) > 1:
                rows = np.array([each.rows for each in shares.values()])
                hits = np.rint([each.value * each.rows for each in shares.values()]).astype(int)
                worst = list(shares)[
                    np.argmax(hits / rows * (-1 if figure == "advice_holds" else 1))
                ]
                lines.append((column, figure, worst, _p_value(hits, rows, stream(seed, "groups"))))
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


def replacements_by_group(evidence: Evidence, codes: list[np.ndarray]) -> pd.DataFrame:
    """Which reasons replace which, within each group of each group column."""
    lines, both = [], np.flatnonzero(comparable(*evidence.judged))
    for column, values in evidence.groups.items():
        for label, members in pd.Series(both).groupby(group_labels(values)[both], observed=True):
            old, new = (part[members] for part in codes)
            found = replacements(old, new, evidence.reasons)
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
