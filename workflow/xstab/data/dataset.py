"""A labelled table, before any encoding."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from xstab.data.levels import key
from xstab.data.outcome import Outcome

ROW, LABEL, HELD_OUT, ENTITY = "_row", "_label", "_held_out", "_entity"
RESERVED = (ROW, LABEL, HELD_OUT, ENTITY, "_trial", "_draw", "_old", "_new")
UNKNOWN = -1  # the `_entity` of a row that names none


@dataclass(frozen=True)
class Dataset:
    """`table` holds the features, the columns to shift on, `_row`, `_label` and any `_entity`."""

    table: pd.DataFrame
    features: list[str]
    notes: list[str] = field(default_factory=list)  # for the user, on what was done to the table
    label: dict[str, Any] = field(default_factory=dict)  # its rule, to repeat on new rows

    @property
    def outcome(self) -> Outcome:
        return Outcome.of(self.label)


def labelled(table: pd.DataFrame, labels: pd.Series, rule: dict | None = None) -> pd.DataFrame:
    """The table with `_label`, and with its index as `_row`."""
    columns = {ROW: table.index.to_numpy(), LABEL: Outcome.of(rule or {}).typed(labels)}
    return table.assign(**columns).reset_index(drop=True)


def entity_codes(column: pd.Series) -> np.ndarray:
    """A hash of each row's level, so that an entity has one number in every extract."""
    codes, values = pd.factorize(column)  # a gap is -1, and so takes the last number below
    hashes = pd.util.hash_array(np.array([key(value) for value in values], dtype=object))
    return np.append((hashes >> 1).astype(np.int64), UNKNOWN)[codes]


def entities_of(table: pd.DataFrame) -> np.ndarray:
    """(rows,) equal for the rows of one entity. A row without an entity is one of its own."""
    rows = table[ROW].to_numpy()
    if ENTITY not in table:
        return rows
    return np.where(table[ENTITY] == UNKNOWN, UNKNOWN - rows, table[ENTITY])


def hold_out(
    strata: np.ndarray, share: float, rng: np.random.Generator, entities: np.ndarray | None = None
) -> np.ndarray:
    """(rows,) True for a random `share` of each stratum, so that a rare class is on both sides.

    With `entities`, whole entities are drawn, each from the rarest stratum among its rows.
    """
    entity = np.arange(len(strata)) if entities is None else pd.factorize(entities)[0]
    _, stratum, counts = np.unique(strata, return_inverse=True, return_counts=True)
    rarest = np.full(entity.max() + 1, len(counts))
    np.minimum.at(rarest, entity, np.argsort(np.argsort(counts, kind="stable"))[stratum])
    order = rng.permutation(len(rarest))
    held_out = np.zeros(len(rarest), dtype=bool)
    for members in (order[rarest[order] == each] for each in range(len(counts))):
        held_out[members[: round(share * len(members))]] = True
    return held_out[entity]


def column_type(column: pd.Series) -> str:
    """One of "date", "number" and "category"."""
    if pd.api.types.is_datetime64_any_dtype(column):
        return "date"
    return "number" if pd.api.types.is_numeric_dtype(column) else "category"
