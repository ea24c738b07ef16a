"""The group that rows are compared with, and whether a few of its rows dominate it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from xstab.audit.decisions import Policy
from xstab.audit.methods import Method
from xstab.audit.pairing import Pairing
from xstab.errors import XstabError
from xstab.libraries.views import on_margins
from xstab.model.scorer import Scorer

CUTOFF_SHARE, CUTOFF_ROWS = 0.1, 30  # of the approved rows; and the fewest
FAR = 5  # times the range of a column's middle nine tenths
FAR_CODE = 100  # times the range of its middle half, for one value that is in more cells
DOMINANT = 0.25  # of a standard deviation


@dataclass(frozen=True)
class Reference:
    rows: np.ndarray
    positions: np.ndarray | None  # among the audited rows, unless the caller gave a table
    words: str


def reference_group(
    pair: Pairing, asked: object, policy: Policy, scores: np.ndarray, declined: list[np.ndarray]
) -> Reference:
    """`policy` and `scores` are the old model's."""

    def count(rows: np.ndarray) -> str:
        return f"{len(rows):,} row{'s' * (len(rows) != 1)}"

    if pair.reference is not None:
        words = f"the {count(pair.reference)} of the given reference table"
        return Reference(pair.reference, None, words)
    if asked == "cutoff" and policy.threshold is None:
        raise XstabError("The reference group 'cutoff' needs a `threshold`.")
    if asked == "all" or policy.threshold is None:
        return Reference(pair.rows, np.arange(len(scores)), f"all {count(scores)}")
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
    return Reference(pair.rows[chosen], chosen, f"the {count(chosen)} that {who} {how}")


def dominance(
    pair: Pairing, group: Reference, method: Method, ids: pd.Series | None
) -> Iterator[str]:
    """A warning for each column in which a few rows dominate. Without `ids` it names no cell."""
    models, target = pair.models[:2], method.target
    if target == "margin":
        models, target = on_margins(models)
    scorers = [model.scorer(group.rows, target) for model in models]
    by_means = method.explainer not in ("tree_shap", "kernel_shap")
    for column, far in _dominant_cells(pair, group.rows, scorers, by_means=by_means):
        which = ""
        if ids is not None:
            rows = [f"{n + 1} of its table" for n in far[:3]]
            if group.positions is not None:
                rows = [f"'{name}'" for name in ids.iloc[group.positions[far[:3]]]]
            cells = zip(group.rows[far, column], rows, strict=False)
            which = ": " + ", ".join(f"{value:.10g} in row {row}" for value, row in cells)
        yield (
            f"In column '{pair.codec.columns[column]}', the reference group is dominated by "
            f"{len(far):,} of its {len(group.rows):,} rows{which}. That moves every row's reasons, "
            "and any gate on them. If it is a code for a gap or a mistake, mend it and audit again."
        )


def _dominant_cells(
    pair: Pairing, group: np.ndarray, scorers: list[Scorer], *, by_means: bool
) -> Iterator[tuple[int, np.ndarray]]:
    """Columns with a few far-out cells that move every row's reasons, and those cells' rows.

    Shapley values are measured from the group's mean score, so the test is how far that moves when
    the cells take the column's median. Other explainers go `by_means` of the columns themselves.
    """
    spreads: list[float] = []
    for column in sorted(set(range(group.shape[1])) - set(pair.codec.levels)):
        values = group[:, column]
        if len(known := np.sort(values[~np.isnan(values)])) < 5:
            continue
        few = max(len(known) // 20, 1 + (len(known) >= 10))
        middle, median = known[few:-few], np.median(known)
        out = np.abs(values - median) > FAR * np.ptp(middle)
        half = np.ptp(known[len(known) // 4 : -(len(known) // 4)]) or 1
        for code in (known[0], known[-1]):
            if abs(code - median) > FAR_CODE * half and (values == code).sum() > few:
                out, middle = out | (values == code), middle[middle != code]
        far = np.flatnonzero(out)
        if not len(far):
            continue
        if by_means:
            moves = [abs((values[far] - median).sum()) / (middle.std() or np.inf)]
        else:
            spreads = spreads or [_spread(scorer(pair.rows)) for scorer in scorers]
            mended = group[far]
            mended[:, column] = median
            gaps = (scorer(group[far]) - scorer(mended) for scorer in scorers)
            moves = [abs(gap.sum()) / spread for gap, spread in zip(gaps, spreads, strict=True)]
        if max(moves) > DOMINANT * len(group):
            yield column, far[np.argsort(-np.abs(values[far] - median), kind="stable")]


def _spread(scores: np.ndarray) -> float:
    """A normal distribution's standard deviation, from quantiles that a few rows cannot move."""
    low, high = np.quantile(scores, [0.16, 0.84], method="nearest")
    return float(high - low) / 2 or np.inf
