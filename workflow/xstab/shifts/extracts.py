"""The `file` shift: an old and a new extract of one table."""

import numpy as np
import pandas as pd

from xstab.data.dataset import ENTITY, HELD_OUT, LABEL, ROW, UNKNOWN, Dataset, entities_of
from xstab.errors import XstabError, counted
from xstab.shifts.natural import Sides, column_of


def merge(old: pd.DataFrame, extract: Dataset, *, id: str | None) -> Sides:
    """One table of both extracts. A row in both appears once, with its new values.

    Rows are the same if their `id` is. Without one their features must be, and where several rows
    have those features, their other columns too. Such a row keeps its old `_row` and its side of
    the split, so that no held-out row is ever trained on. A new row's `_row` counts on from the
    end of the old extract. Any other row of an old entity joins that entity's side.
    """
    new = extract.table
    entity = [ENTITY] if ENTITY in old else []
    by = [id] if id else [*extract.features, *entity]
    if id:
        _check_ids(column_of(old, id), "old")
        _check_ids(column_of(new, id), "new")
    keys = _keys(old, new, by)
    repeated = np.isin(keys, np.union1d(*map(_repeats, np.split(keys, [len(old)]))))
    same = lookalike = _same_rows(keys, len(old))
    if repeated.any():
        everything = [name for name in new if name in old and name not in (ROW, HELD_OUT)]
        same = _same_rows(np.where(repeated, -1 - _keys(old, new, everything), keys), len(old))
    matched = same >= 0

    # A new row that looks like an old one may still be that row, so it joins it in the split.
    first = np.unique(keys, return_index=True)[1][keys[len(old) :]]
    first[first >= len(old)] = -1
    relative = np.where(matched, same, np.where(lookalike >= 0, lookalike, first))
    if entity:
        known = old[ENTITY].reset_index(drop=True).drop_duplicates().loc[lambda e: e != UNKNOWN]
        kin = np.append(known.index, -1)[pd.Index(known).get_indexer(new[ENTITY])]
        relative = np.where(relative >= 0, relative, kin)
    placed = {
        ROW: np.where(matched, old[ROW].to_numpy()[same], old[ROW].max() + 1 + new[ROW]),
        HELD_OUT: np.where(relative >= 0, old[HELD_OUT].to_numpy()[relative], new[HELD_OUT]),
    }
    columns = [*extract.features, *entity, ROW, LABEL, HELD_OUT]
    gone = old[columns].drop(index=old.index[same[matched]])
    table = pd.concat([gone, new.assign(**placed)[columns]]).sort_values(ROW, ignore_index=True)

    note = (
        f"The new extract shares {counted(matched.sum(), 'row')} with the old one, "
        f"adds {(~matched).sum():,} and lacks {len(gone):,}."
    )
    if not id and len(gone) and not matched.all():
        note += " Give the shift an `id`, or a corrected row counts as a new one."
    elif repeated.any():
        note += " Some rows have the same features, so give the shift an `id` to be sure."
    if parted := (table.groupby(entities_of(table))[HELD_OUT].nunique() > 1).sum():
        note += f" Rows have changed their entity, so {parted:,} entities are partly held out."
    is_old, is_new = table[ROW].isin(old[ROW]), ~table[ROW].isin(gone[ROW])
    return Sides(table, is_old.to_numpy(), is_new.to_numpy(), [*extract.notes, note])


def _keys(old: pd.DataFrame, new: pd.DataFrame, by: list[str]) -> np.ndarray:
    """For the old rows and then the new, a number that is equal where the columns `by` are."""
    return pd.concat([old[by], new[by]]).groupby(by, dropna=False, sort=False).ngroup().to_numpy()


def _repeats(keys: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.bincount(keys) > 1)


def _same_rows(keys: np.ndarray, old: int) -> np.ndarray:
    """For each new row, the old row with its key, or -1. Equal keys pair off in order."""
    return _numbered(keys[:old]).get_indexer(_numbered(keys[old:]))


def _numbered(keys: np.ndarray) -> pd.MultiIndex:
    return pd.MultiIndex.from_arrays([keys, pd.Series(keys).groupby(keys).cumcount()])


def _check_ids(ids: pd.Series, side: str) -> None:
    if len(bad := ids[ids.isna() | ids.duplicated()]):
        problem = "is missing" if pd.isna(bad.iloc[0]) else f"repeats '{bad.iloc[0]}'"
        raise XstabError(
            f"The id '{ids.name}' {problem} in the {side} extract. Each row needs its own id."
        )
