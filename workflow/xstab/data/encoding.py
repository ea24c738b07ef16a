"""Imputation, scaling and category levels: fitted on the base model's training rows, then frozen.

An encoding is a list of JSON entries, one for each feature. A number has `median`, `mean` and
`scale`, and `knots` if it is squeezed before it is scaled. A category has `levels`, commonest first
and with None for a gap, and `frequencies`, whose one extra entry is for every other level.
"""

from typing import Any

import numpy as np
import pandas as pd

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
    entries = (
        _number(table[name])
        if pd.api.types.is_numeric_dtype(table[name])
        else _category(table[name])
        for name in table
    )
    return [entry for entry in entries if entry]


def check_width(table: pd.DataFrame) -> None:
    if table.shape[1] > MOST_FEATURES:
        raise XstabError(
            f"The table has {table.shape[1]:,} features, and the limit is {MOST_FEATURES:,}. "
            "List some under `drop`."
        )


def level_numbers(column: pd.Series, levels: list[Any]) -> np.ndarray:
    """Each cell's place among the levels. Any other level comes after them all."""
    codes, values = pd.factorize(column)  # a gap is -1, and so takes the None below
    number = {level: index for index, level in enumerate(levels)}
    return np.array([number.get(value, len(number)) for value in [*values, None]])[codes]


def encoded(table: pd.DataFrame, encoding: Encoding) -> np.ndarray:
    """(rows, features) float32: standardised numbers, and the numbers of levels."""
    matrix = np.empty((len(table), len(encoding)), dtype=np.float32)
    for position, entry in enumerate(encoding):
        column = table[entry["name"]]
        if "levels" in entry:
            matrix[:, position] = level_numbers(column, entry["levels"])
        else:
            filled = column.astype(np.float64).fillna(entry["median"])
            matrix[:, position] = standardised(filled.to_numpy(), entry)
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
    counts = (
        column.value_counts(dropna=False).sort_index().sort_values(ascending=False, kind="stable")
    )
    if len(counts) > MOST_LEVELS or len(counts) == len(column) > KEPT_LEVELS:
        raise XstabError(
            f"Column '{column.name}' has {len(counts):,} different texts in {len(column):,} rows, "
            f"so it is an identifier or free text, not a category (at most {MOST_LEVELS:,} "
            "levels). List it under `drop`."
        )
    if len(counts) < 2:
        return None
    kept = counts.iloc[:KEPT_LEVELS]
    return {
        "name": column.name,
        "levels": [None if pd.isna(level) else level for level in kept.index],
        "frequencies": [float(n / len(column)) for n in [*kept, len(column) - kept.sum()]],
    }
