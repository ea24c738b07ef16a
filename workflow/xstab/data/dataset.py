"""A labelled table, before any encoding."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

ROW, LABEL, HELD_OUT = "_row", "_label", "_held_out"
RESERVED = (ROW, LABEL, HELD_OUT, "_trial", "_draw", "_old", "_new")


@dataclass(frozen=True)
class Dataset:
    """`table` holds the features, the columns to shift on, `_row` and `_label`."""

    table: pd.DataFrame
    features: list[str]
    notes: list[str] = field(default_factory=list)  # what the user should know was done
    label: dict[str, Any] = field(default_factory=dict)  # the rule, for a later extract


def labelled(table: pd.DataFrame, labels: pd.Series) -> pd.DataFrame:
    """The table with `_label`, and with its index as `_row`."""
    columns = {ROW: table.index.to_numpy(), LABEL: labels.to_numpy(dtype=np.int8)}
    return table.assign(**columns).reset_index(drop=True)


def hold_out(labels: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """(rows,) True for a random `share` of each class, so that a rare class is on both sides."""
    order = rng.permutation(len(labels))
    held_out = np.zeros(len(labels), dtype=bool)
    for label in (0, 1):
        members = order[labels[order] == label]
        held_out[members[: round(share * len(members))]] = True
    return held_out


def column_type(column: pd.Series) -> str:
    """One of "date", "number" and "category"."""
    if pd.api.types.is_datetime64_any_dtype(column):
        return "date"
    return "number" if pd.api.types.is_numeric_dtype(column) else "category"
