"""Numbers that standardising would destroy.

Beside one value of 999999999, all others come out the same in float32. Such a column is first
squeezed by a map that keeps its order, which is all that a tree uses.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

FAR = 100  # times as far from the middle as any usual value
RESOLVED = 1e-6  # standard deviations; scikit-learn's trees cannot split closer than 1e-7
KNOTS = 256
SHOWN_VALUES = 3


@dataclass(frozen=True)
class HugeCells:
    """The cells of one column that lie far from all the others."""

    column: str
    rows: np.ndarray  # positions in the table
    codes: list[str]  # a few of the values, the first row's first, to suggest as codes for a gap
    usual: tuple[float, float]

    def __str__(self) -> str:
        low, high = self.usual
        return (
            f"Column '{self.column}' has {self.codes[0]} in data row {self.rows[0] + 1} "
            f"({len(self.rows):,} such in all), far from its other values, which run from "
            f"{low:g} to {high:g}."
        )


def huge_cells(table: pd.DataFrame) -> Iterator[HugeCells]:
    """One for each numeric column that has any."""
    for name, column in table.select_dtypes("number").items():
        usual = _usual(_distinct(column))
        if len(usual) and len(rows := np.flatnonzero((column < usual[0]) | (column > usual[-1]))):
            values = [str(value).removesuffix(".0") for value in column.iloc[rows].unique()]
            yield HugeCells(str(name), rows, values[:SHOWN_VALUES], (usual[0], usual[-1]))


def knots_for(column: pd.Series) -> list[float] | None:
    """What `squeezed` needs, or None if the column can be standardised as it is."""
    distinct = _distinct(column)
    usual = _usual(distinct)
    steps = _quantiles(usual, 21)
    with np.errstate(over="ignore", invalid="ignore"):
        spread, gaps = usual.std(), np.diff(steps)
    real = gaps > 1e-9 * np.abs(steps[1:])  # and no mere rounding error
    if not 0 < spread < np.inf or (real & (gaps < RESOLVED * spread)).any():
        return _quantiles(usual, KNOTS).tolist()
    return [usual[0], usual[-1]] if len(usual) < len(distinct) else None


def squeezed(values: np.ndarray, knots: list[float]) -> np.ndarray:
    """Map the knots evenly onto 0 to 1. A log of a log keeps all other values within -7 to 8."""
    with np.errstate(over="ignore"):
        beyond = np.nan_to_num(
            (values - np.clip(values, knots[0], knots[-1])) / (knots[-1] - knots[0])
        )
    inside = np.interp(values, knots, np.linspace(0, 1, len(knots)))
    return inside + np.sign(beyond) * np.log1p(np.log1p(np.abs(beyond)))


def unsqueezed(values: np.ndarray, knots: list[float]) -> np.ndarray:
    """The inverse of `squeezed`, as far as 1e100 times the knots' range."""
    beyond = values - np.clip(values, 0, 1)
    widths = np.expm1(np.expm1(np.minimum(np.abs(beyond), np.log1p(np.log(1e100)))))
    inside = np.interp(values, np.linspace(0, 1, len(knots)), knots)
    return inside + np.sign(beyond) * widths * (knots[-1] - knots[0])


def _distinct(column: pd.Series) -> np.ndarray:
    return np.unique(column.dropna().to_numpy(dtype=np.float64))


def _usual(distinct: np.ndarray) -> np.ndarray:
    """The values without their outliers: those beyond a jump of `FAR` times, seen from the middle.

    At least half of the values, and at least two, always stay.
    Each value counts once, so neither a column of mostly zeros nor a common code misleads it.
    """
    if len(distinct) < 3:
        return distinct
    middle = distinct[np.argsort(np.abs(distinct))[(len(distinct) - 1) // 2]]
    with np.errstate(over="ignore"):
        distances = np.abs(distinct - middle)
    outer = np.sort(distances)[max(1, (len(distinct) - 1) // 2) :]
    edges = outer[:-1][outer[1:] / FAR > outer[:-1]]
    return distinct[distances <= edges[0]] if len(edges) else distinct


def _quantiles(distinct: np.ndarray, count: int) -> np.ndarray:
    return distinct[np.unique(np.linspace(0, len(distinct) - 1, count).round().astype(int))]
