"""Imputation, scaling and category levels: fitted on the base model's training rows, then frozen.

An encoding is a list of JSON entries, one for each feature. A number has `median`, `mean` and
`scale`, and `knots` if it is squeezed before it is scaled. A category has `levels`, commonest first
and with None for a gap, and `frequencies`, whose one extra entry is for every other level.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from xstab.data.codec import level_numbers
from xstab.data.extremes import knots_for, squeezed, unsqueezed
from xstab.errors import XstabError

Encoding = list[dict[str, Any]]

KEPT_LEVELS = 100  # rarer levels share "other"
MOST_LEVELS = 10_000
MOST_FEATURES = 2_000
FARTHEST = 1e4  # standard deviations, beyond which a later row's value grows only as its logarithm


def fit_encoding(table: pd.DataFrame) -> Encoding:
    """Encode each column that varies. A constant teaches a model nothing, and is left out."""
    check_width(table)
    entries = (_number(c) if is_numeric_dtype(c) else _category(c) for _, c in table.items())
    return [entry for entry in entries if entry]


def check_width(table: pd.DataFrame) -> None:
    if table.shape[1] > MOST_FEATURES:
        raise XstabError(
            f"The table has {table.shape[1]:,} features, and the limit is {MOST_FEATURES:,}. "
            "List some under `drop`."
        )


def commonest_levels(column: pd.Series) -> tuple[list[Any], list[int]]:
    """The levels, commonest first and with None for a gap, and the count of each."""
    counts = column.value_counts(dropna=False).sort_index()
    counts = counts.sort_values(ascending=False, kind="stable")
    return [None if pd.isna(level) else level for level in counts.index], counts.tolist()


def as_numbers(table: pd.DataFrame, entry: dict[str, Any]) -> np.ndarray:
    """(rows,) one feature before any imputing or scaling: its values, or its levels' numbers."""
    column = table[entry["name"]]
    if "levels" in entry:
        return level_numbers(column, entry["levels"])
    return column.to_numpy(np.float64, na_value=np.nan)


def encoded(table: pd.DataFrame, encoding: Encoding) -> np.ndarray:
    """(rows, features) float32: standardised numbers, and the numbers of levels."""
    matrix = np.empty((len(table), len(encoding)), dtype=np.float32)
    for position, entry in enumerate(encoding):
        values = as_numbers(table, entry)
        if "levels" not in entry:
            values = standardised(np.where(np.isnan(values), entry["median"], values), entry)
        matrix[:, position] = values
    return matrix


def rescaled(
    matrix: np.ndarray, encoding: Encoding, scale: Callable[..., np.ndarray]
) -> np.ndarray:
    """(..., features) float64, with `standardised` or `in_units` applied to each number."""
    matrix = matrix.astype(np.float64)
    for position, entry in enumerate(encoding):
        if "levels" not in entry:
            matrix[..., position] = scale(matrix[..., position], entry)
    return matrix


def standardised(values: np.ndarray, entry: dict[str, Any]) -> np.ndarray:
    """One column of numbers as the models see it: in the same order, and finite in float32."""
    values = squeezed(values, entry["knots"]) if "knots" in entry else values
    with np.errstate(over="ignore"):
        scaled = np.nan_to_num((values - entry["mean"]) / entry["scale"])
    far = np.abs(scaled) > FARTHEST
    scaled[far] = np.sign(scaled[far]) * FARTHEST * (1 + np.log(np.abs(scaled[far]) / FARTHEST))
    return scaled


def in_units(scaled: np.ndarray, entry: dict[str, Any]) -> np.ndarray:
    """The inverse of `standardised`, to the precision that `scaled` has."""
    values = scaled.astype(np.float64)
    far = np.abs(values) > FARTHEST
    values[far] = np.sign(values[far]) * FARTHEST * np.exp(np.abs(values[far]) / FARTHEST - 1)
    values = values * entry["scale"] + entry["mean"]
    return unsqueezed(values, entry["knots"]) if "knots" in entry else values


def _number(column: pd.Series) -> dict[str, Any] | None:
    if not column.max() > column.min():
        return None
    median = float(column.median())
    entry = {"name": column.name, "median": median}
    filled = column.astype(np.float64).fillna(median)
    if knots := knots_for(column):
        entry["knots"], filled = knots, pd.Series(squeezed(filled.to_numpy(), knots))
    return entry | {"mean": float(filled.mean()), "scale": float(filled.std(ddof=0))}


def _category(column: pd.Series) -> dict[str, Any] | None:
    levels, counts = commonest_levels(column)
    if len(counts) > MOST_LEVELS or len(counts) == len(column) > KEPT_LEVELS:
        raise XstabError(
            f"Column '{column.name}' has {len(counts):,} different texts in {len(column):,} rows, "
            f"so it is an identifier or free text, not a category (at most {MOST_LEVELS:,} "
            "levels). List it under `drop`."
        )
    if len(counts) < 2:
        return None
    shares = [n / len(column) for n in [*counts[:KEPT_LEVELS], sum(counts[KEPT_LEVELS:])]]
    return {"name": column.name, "levels": levels[:KEPT_LEVELS], "frequencies": shares}
