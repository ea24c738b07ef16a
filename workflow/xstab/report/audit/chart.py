"""The charts of an audit: which reason replaces which, and how often each is given.

The page draws them itself from these shapes, since matplotlib would take a fifth of a small
audit's time. Places and sizes run down the chart, in shares of the rows that it counts.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from xstab.audit.findings import Findings
from xstab.config.audit import SIDES

MOST_BARS, MOST_ENDS = 12, 6
GAP = 0.09  # between two ends. A label fits into it


@dataclass(frozen=True)
class End:
    name: str
    rows: int
    top: float
    size: float


@dataclass(frozen=True)
class Ribbon:
    source: int  # the old end's place among them, which gives the colour
    left: float  # its top at the old end,
    right: float  # and at the new one
    size: float


@dataclass(frozen=True)
class Flow:
    old: list[End]
    new: list[End]
    ribbons: list[Ribbon]

    @property
    def height(self) -> float:
        return 1 + GAP * (max(len(self.old), len(self.new)) - 1)


def flow(swaps: pd.DataFrame) -> Flow:
    """Ribbons from each reason that went to those that came, as wide as their numbers of rows."""
    sides = [_commonest(swaps[f"{side}_reason"], swaps["rows"]) for side in SIDES]
    counts = swaps["rows"].groupby([each.codes for each in sides]).sum()
    old, new = (
        _ends(side.categories, counts.groupby(level=at).sum()) for at, side in enumerate(sides)
    )
    left, right, ribbons = [end.top for end in old], [end.top for end in new], []
    for (went, came), size in (counts / counts.sum()).items():
        ribbons.append(Ribbon(went, left[went], right[came], size))
        left[went] += size
        right[came] += size
    return Flow(old, new, ribbons)


def _commonest(reasons: pd.Series, rows: pd.Series) -> pd.Categorical:
    """Those reasons, and then one for all the others."""
    names = rows.groupby(reasons).sum().sort_values(ascending=False, kind="stable").index
    codes = names.get_indexer(reasons).clip(max=MOST_ENDS)
    if len(names) > MOST_ENDS + 1:
        names = names[:MOST_ENDS].append(pd.Index([f"({len(names) - MOST_ENDS} others)"]))
    return pd.Categorical.from_codes(codes, names)


def _ends(names: pd.Index, rows: pd.Series) -> list[End]:
    sizes = rows / rows.sum()
    tops = np.cumsum(sizes + GAP) - sizes - GAP
    return list(map(End, map(_label, names), rows, tops, sizes))


def _label(name: str) -> str:
    """Long names often differ only at the end."""
    name = " ".join(name.split())
    return name if len(name) <= 24 else f"{name[:12]}…{name[-11:]}"


def bars(result: Findings, kind: str) -> pd.DataFrame:
    """The commonest reasons, each with the share of the rows to which each model gives it."""
    cited = result.reasons.set_index("feature")[[f"{side}_{kind}" for side in SIDES]]
    largest = cited.max(axis=1)
    return cited.loc[largest[largest > 0].nlargest(MOST_BARS).index]
