"""The `file` shift: an old and a new extract of one table."""

import numpy as np
import pandas as pd

from xstab.data.dataset import HELD_OUT, LABEL, ROW, Dataset
from xstab.errors import XstabError
from xstab.shifts.sides import Sides, column_of


def merge(old: pd.DataFrame, extract: Dataset, *, id: str | None) -> Sides:
    """One table of both extracts. A row in both appears once, with its new values.

    Rows are the same if their `id` is, or without one if all their features are. Such a row keeps
    its old `_row` and its side of the split, so that no held-out row is ever trained on. A new
    row's `_row` counts on from the end of the old extract.
    """
    new = extract.table
    by = [id] if id else extract.features
    if id:
        _check_ids(column_of(old, id), "old")
        _check_ids(column_of(new, id), "new")
    keys = pd.concat([old[by], new[by]]).groupby(by, dropna=False, sort=False).ngroup().to_numpy()
    old_keys, new_keys = keys[: len(old)], keys[len(old) :]

    # Identical rows pair off in order. A copy beyond the old ones is new, on the first one's side.
    twin = _numbered(old_keys).get_indexer(_numbered(new_keys))
    first = _numbered(old_keys).get_indexer(pd.MultiIndex.from_arrays([new_keys, 0 * new_keys]))
    matched, relative = twin >= 0, np.where(twin >= 0, twin, first)
    placed = {
        ROW: np.where(matched, old[ROW].to_numpy()[twin], old[ROW].max() + 1 + new[ROW]),
        HELD_OUT: np.where(relative >= 0, old[HELD_OUT].to_numpy()[relative], new[HELD_OUT]),
    }
    columns = [*extract.features, ROW, LABEL, HELD_OUT]
    gone = old[columns].drop(index=old.index[twin[matched]])
    table = pd.concat([gone, new.assign(**placed)[columns]]).sort_values(ROW, ignore_index=True)

    note = (
        f"The new extract shares {matched.sum():,} rows with the old one, "
        f"adds {(~matched).sum():,} and lacks {len(gone):,}."
    )
    if not id and len(gone) and not matched.all():
        note += " Give the shift an `id`, or a corrected row counts as a new one."
    is_old, is_new = table[ROW].isin(old[ROW]), ~table[ROW].isin(gone[ROW])
    return Sides(table, is_old.to_numpy(), is_new.to_numpy(), [*extract.notes, note])


def _numbered(keys: np.ndarray) -> pd.MultiIndex:
    return pd.MultiIndex.from_arrays([keys, pd.Series(keys).groupby(keys).cumcount()])


def _check_ids(ids: pd.Series, side: str) -> None:
    if len(bad := ids[ids.isna() | ids.duplicated()]):
        problem = "is missing" if pd.isna(bad.iloc[0]) else f"repeats '{bad.iloc[0]}'"
        raise XstabError(
            f"The id '{ids.name}' {problem} in the {side} extract. Each row needs its own id."
        )
