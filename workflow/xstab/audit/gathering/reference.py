"""The group that rows are compared with."""

from dataclasses import dataclass

import numpy as np

from xstab.errors import XstabError, counted
from xstab.model.decisions import Policy

CUTOFF_SHARE, CUTOFF_ROWS = 0.1, 30  # of the approved rows; and the fewest


@dataclass(frozen=True)
class Reference:
    rows: np.ndarray
    positions: np.ndarray | None  # among the audited rows, unless the caller gave a table
    words: str


def reference_group(
    rows: np.ndarray,
    asked: str | np.ndarray,
    policy: Policy,
    scores: np.ndarray,
    declined: list[np.ndarray],
) -> Reference:
    """`asked` names a group, or is one. `policy` and `scores` are the old model's."""
    if not isinstance(asked, str):
        return Reference(
            asked, None, f"the {counted(len(asked), 'row')} of the given reference table"
        )
    if asked == "cutoff" and policy.threshold is None:
        raise XstabError("The reference group 'cutoff' needs a `threshold`.")
    if asked == "all" or policy.threshold is None:
        return Reference(rows, np.arange(len(scores)), f"all {counted(len(scores), 'row')}")
    who = "both models" if asked == "approved" else "the old model"
    chosen = np.flatnonzero(~(declined[0] | declined[1]) if asked == "approved" else ~declined[0])
    if not len(chosen):
        raise XstabError(
            f"No row is approved by {who}, so there is no reference group. Check the "
            "adverse class and the threshold, or set `reference` to all or to a table."
        )
    how = "approve" if asked == "approved" else "approves"
    if asked == "cutoff":
        room = np.abs(scores[chosen] - policy.threshold)
        size = min(len(chosen), max(CUTOFF_ROWS, round(CUTOFF_SHARE * len(chosen))))
        chosen = chosen[room <= np.sort(room)[size - 1]]
        low, high = scores[chosen].min(), scores[chosen].max()
        how += f" most narrowly, with scores from {low:.4g} to {high:.4g}"
    return Reference(rows[chosen], chosen, f"the {counted(len(chosen), 'row')} that {who} {how}")
