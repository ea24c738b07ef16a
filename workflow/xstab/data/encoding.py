"""Imputation, scaling and category levels: fitted on the base model's training rows, then frozen.

An encoding is a list of JSON entries, one for each feature. A number has `median`, `mean` and
`scale`. A category has `levels`, commonest first and with None for a gap, and `frequencies`, whose
one extra entry at the end is for every other level.
"""

from typing import Any

import numpy as np
import pandas as pd

from xstab.errors import XstabError

Encoding = list[dict[str, Any]]

KEPT_LEVELS = 100  # rarer levels share "other"
MOST_LEVELS = 10_000
MOST_FEATURES = 2_000


def fit_encoding(table: pd.DataFrame) -> Encoding:
    """Encode each column that varies. A constant teaches a model nothing, and is left out."""
    if table.shape[1] > MOST_FEATURES:
        raise XstabError(
            f"The table has {table.shape[1]:,} features, and the limit is {MOST_FEATURES:,}. "
            "List some under `drop`."
        )
    entries = (
        _number(table[name])
        if pd.api.types.is_numeric_dtype(table[name])
        else _category(table[name])
        for name in table
    )
    return [entry for entry in entries if entry]


def encoded(table: pd.DataFrame, encoding: Encoding) -> np.ndarray:
    """(rows, features) float32: standardised numbers, and the numbers of levels."""
    matrix = np.empty((len(table), len(encoding)), dtype=np.float32)
    for position, entry in enumerate(encoding):
        column = table[entry["name"]]
        if "levels" in entry:
            codes, values = pd.factorize(column)  # a gap is -1, and so takes the None below
            number = {level: index for index, level in enumerate(entry["levels"])}
            numbers = [number.get(value, len(number)) for value in [*values, None]]
            matrix[:, position] = np.array(numbers)[codes]
        else:
            filled = column.astype(np.float64).fillna(entry["median"])
            matrix[:, position] = (filled - entry["mean"]) / entry["scale"]
    return matrix


def _number(column: pd.Series) -> dict[str, Any] | None:
    if not column.max() > column.min():
        return None
    median = float(column.median())
    filled = column.astype(np.float64).fillna(median)
    scale = float(filled.std(ddof=0))
    return {"name": column.name, "median": median, "mean": float(filled.mean()), "scale": scale}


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
