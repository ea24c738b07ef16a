"""The old and the new rows of a natural shift, and the shifts that divide one table."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from xstab.data.entities import entities_of
from xstab.data.labels import is_among
from xstab.data.levels import key
from xstab.errors import XstabError, suggest
from xstab.seeds import stream


@dataclass(frozen=True)
class Sides:
    """A row may be old, new, both (when it is in two extracts) or neither."""

    table: pd.DataFrame
    old: np.ndarray
    new: np.ndarray
    notes: list[str] = field(default_factory=list)


def column_of(table: pd.DataFrame, name: str) -> pd.Series:
    """The column that a shift names."""
    if name not in table:
        own = [column for column in table if not column.startswith("_")]
        raise XstabError(f"The shift's column '{name}' is not in the table. {suggest(name, own)}")
    return table[name]


def temporal(table: pd.DataFrame, *, column: str, cutoff: float | str) -> Sides:
    """Old rows are before the cutoff, and new rows are at or after it."""
    values = column_of(table, column)
    edge = edge_of(values, cutoff)
    span = f"runs from {values.min()} to {values.max()}"
    return _sides(
        table, values, values < edge, values >= edge, f"{span}, and the cutoff is {cutoff}"
    )


def group(table: pd.DataFrame, *, column: str, old: list[Any], new: list[Any] | None) -> Sides:
    """Old and new rows have the given levels. By default, every level that is not old is new."""
    values = column_of(table, column)
    is_old = is_among(values, old)
    is_new = is_among(values, new) if new else ~is_old & values.notna()
    if len(both := values[is_old & is_new]):
        raise XstabError(f"The group shift lists '{key(both.iloc[0])}' as both old and new.")
    return _sides(table, values, is_old, is_new, "has no level but the old ones")


def sample(table: pd.DataFrame, *, share: float, seed: int) -> Sides:
    """A random share of the entities is old, and the rest new. A larger share holds a smaller."""
    entity, known = pd.factorize(entities_of(table))
    old = stream(seed, "sample").permutation(len(known))[entity] < round(share * len(known))
    if old.all():
        raise XstabError(f"A share of {share:g} leaves none of the {len(table):,} rows as new.")
    return Sides(table, old, ~old)


def edge_of(values: pd.Series, cutoff: float | str) -> float | pd.Timestamp:
    """A config's date or number, as the column has them."""
    dates = pd.api.types.is_datetime64_any_dtype(values)
    if not dates and not pd.api.types.is_numeric_dtype(values):
        raise XstabError(f"A shift in time needs dates or numbers, but '{values.name}' is text.")
    try:
        return pd.to_datetime(str(cutoff), format="ISO8601") if dates else float(cutoff)
    except ValueError:
        expected = "a date such as 2021-03-31" if dates else "a number"
        raise XstabError(
            f"The cutoff for '{values.name}' must be {expected}, not {cutoff}."
        ) from None


def _sides(
    table: pd.DataFrame, values: pd.Series, old: pd.Series, new: pd.Series, why: str
) -> Sides:
    for name, side in (("old", old), ("new", new)):
        if not side.any():
            raise XstabError(f"The shift leaves the {name} side empty: '{values.name}' {why}.")
    unplaced = int((~old & ~new).sum())
    note = f"{unplaced:,} rows are neither old nor new by '{values.name}', and are left out."
    return Sides(table, old.to_numpy(), new.to_numpy(), [note] if unplaced else [])
