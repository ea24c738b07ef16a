"""The shifts that divide one table into old and new rows, and their control: a random division."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from xstab.data.dataset import entities_of
from xstab.data.labels import is_among
from xstab.data.levels import key
from xstab.errors import XstabError, suggest
from xstab.seeds import stream

ATTEMPTS = 1000  # to deal both classes to both sides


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
    """A random share of the entities is old, and the rest new.

    With one seed, the old rows of a larger share include those of a smaller one.
    """
    entity, known = pd.factorize(entities_of(table))
    old = stream(seed, "sample").permutation(len(known))[entity] < round(share * len(known))
    if old.all():
        raise XstabError(f"A share of {share:g} leaves none of the {len(table):,} rows as new.")
    return Sides(table, old, ~old)


def edge_of(values: pd.Series, cutoff: float | str) -> float | pd.Timestamp:
    """A cutoff from the config as a date or a number, whichever the column holds."""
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


def deal(
    before: np.ndarray,
    after: np.ndarray,
    labels: np.ndarray,
    rng: np.random.Generator,
    groups: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Split the rows at random: the positions for a base model and for its update, shuffled.

    `before` and `after` mark the rows that the real models train on, and a deal keeps the sizes of
    both and of their overlap. Rows with one value of `groups` are dealt together, except that a
    group is cut where a side is full. Like the real sides, each has both classes.
    """
    group = np.arange(len(labels)) if groups is None else np.unique(groups, return_inverse=True)[1]
    places = np.lexsort((after, ~before))  # only before, then both, then only after
    for _ in range(ATTEMPTS):
        rows = rng.permutation(len(labels))
        rows = rows[np.argsort(rng.permutation(group.max() + 1)[group[rows]], kind="stable")]
        old, new = (rng.permutation(rows[side[places]]) for side in (before, after))
        if np.ptp(labels[old]) and np.ptp(labels[new]):
            return old, new
    raise XstabError(
        "One class is too rare to be on both sides of a random deal. Leave `resample` out of the "
        "study's `controls`."
    )
