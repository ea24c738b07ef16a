"""Each group's approval rate under both models, and its ratio to the highest."""

from dataclasses import astuple

import numpy as np
import pandas as pd

from xstab.audit.evidence import Evidence
from xstab.audit.figures.members import group_labels, members_of
from xstab.metrics.intervals import UNDEFINED, Measure, share

ENDS = ("", "_ci_low", "_ci_high")
COLUMNS = ["column", "group", "rows"]
COLUMNS += [
    f"{s}_{what}{end}" for s in ("old", "new") for what in ("rate", "ratio") for end in ENDS
]
RIVALS = 20  # of the highest groups, any of which may be the highest in truth


def by_group(evidence: Evidence) -> pd.DataFrame:
    """A line for each group of each group column. It is empty where no threshold applies."""
    lines = []
    for column, values in evidence.groups.items() if evidence.decides else ():
        members, figures = members_of(group_labels(values)), []
        for model in evidence.sides.values():
            rates = np.array([astuple(share(~model.declined[m]))[:3] for m in members.values()])
            figures += [rates, ratios_to_highest(rates)]
        for (label, own), found in zip(members.items(), np.hstack(figures).tolist(), strict=True):
            lines.append((str(column), label, len(own), *found))
    return pd.DataFrame(lines, columns=COLUMNS)


def ratios_to_highest(rates: np.ndarray) -> np.ndarray:
    """(groups, 3) from the same: a value and the ends of its interval. NaN if there is no other.

    The ends for one pair recover the variances from Wilson's intervals (Donner and Zou, 2012). A
    group's are the lowest over its rivals, since the rows only suggest which rate is the highest.
    """
    if len(rates) < 2 or not rates[:, 0].any():
        return np.full(rates.shape, np.nan)
    rivals = np.argsort(-rates[:, 0], kind="stable")[:RIVALS]
    (p, low, high), (q, q_low, q_high) = rates.T[:, :, None], rates[rivals].T[:, None]

    def lower_end(p: np.ndarray, low: np.ndarray, q: np.ndarray, high: np.ndarray) -> np.ndarray:
        a, b = low * (2 * p - low), high * (2 * q - high)
        return np.where(a > 0, a / (p * q + np.sqrt(((p * q) ** 2 - a * b).clip(min=0))), 0)

    with np.errstate(divide="ignore", invalid="ignore"):
        ends = lower_end(p, low, q, q_high), 1 / lower_end(q, q_low, p, high)
    is_other = np.arange(len(rates))[:, None] != rivals
    lowest = [np.min(end, axis=1, where=is_other, initial=1) for end in ends]
    return np.column_stack([rates[:, 0] / rates[:, 0].max(), *lowest])


def lowest_ratio(table: pd.DataFrame) -> Measure | None:
    """Under the new model, in any column. Its rows are those of the smallest group."""
    if not len(table):
        return None
    if not len(known := table.dropna(subset="new_ratio")):
        return UNDEFINED
    value, low, high = (float(known[f"new_ratio{end}"].min()) for end in ENDS)
    return Measure(value, low, high, int(known["rows"].min()))
