"""A labelled table, before any encoding."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

ROW, LABEL, HELD_OUT, ENTITY = "_row", "_label", "_held_out", "_entity"
RESERVED = (ROW, LABEL, HELD_OUT, ENTITY, "_trial", "_draw", "_old", "_new")


@dataclass(frozen=True)
class Dataset:
    """`table` holds the features, the columns to shift on, `_row`, `_label` and any `_entity`."""

    table: pd.DataFrame
    features: list[str]
    notes: list[str] = field(default_factory=list)  # what the user should know was done
    label: dict[str, Any] = field(default_factory=dict)  # the rule, for a later extract


def labelled(table: pd.DataFrame, labels: pd.Series) -> pd.DataFrame:
    """The table with `_label`, and with its index as `_row`."""
    columns = {ROW: table.index.to_numpy(), LABEL: labels.to_numpy(dtype=np.int8)}
    return table.assign(**columns).reset_index(drop=True)


def hold_out(
    labels: np.ndarray, share: float, rng: np.random.Generator, entities: np.ndarray | None = None
) -> np.ndarray:
    """(rows,) True for a random `share` of each class, so that a rare class is on both sides.

    With `entities`, it is a share of those that have a row of the rarer class, and of the rest.
    """
    entity = np.arange(len(labels)) if entities is None else pd.factorize(entities)[0]
    has_rare = np.bincount(entity, labels == (labels.mean() < 0.5)) > 0
    order = rng.permutation(len(has_rare))
    held_out = np.zeros(len(has_rare), dtype=bool)
    for members in (order[has_rare[order]], order[~has_rare[order]]):
        held_out[members[: round(share * len(members))]] = True
    return held_out[entity]


def column_type(column: pd.Series) -> str:
    """One of "date", "number" and "category"."""
    if pd.api.types.is_datetime64_any_dtype(column):
        return "date"
    return "number" if pd.api.types.is_numeric_dtype(column) else "category"
