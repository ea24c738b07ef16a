"""`xstab.agreement`: the metrics, for a caller's tables."""

from numbers import Integral

import numpy as np
import pandas as pd

from xstab.data.codec import Rows, as_frame
from xstab.errors import XstabError, listing
from xstab.metrics.agreement import row_scores
from xstab.store.attributions import KEYS


def agreement(old: Rows, new: Rows, *, k: int) -> pd.DataFrame:
    """A row for each input row, and a column for each metric. NaN means undefined.

    The top-k metrics are `sa`, `cdc`, `ssa`, `fa`, `ra` and `sra`; `rank_correlation`, `pra`,
    `l2` and `cosine` use all features. The columns of two DataFrames are matched by name. Rows
    are matched by index if both have the same labels, and by position if they share none. Tables
    from `load_attributions` are matched by trial and row.
    """
    if isinstance(k, bool) or not isinstance(k, Integral) or k < 1:
        raise XstabError(f"k must be a whole number of at least 1, but it is {k!r}.")
    a, b = as_frame(old), as_frame(new)
    if isinstance(old, pd.DataFrame) and isinstance(new, pd.DataFrame):
        a, b = _matched(a, b)
    if a.shape != b.shape:
        raise XstabError(f"The old attributions have the shape {a.shape}, and the new {b.shape}.")
    scores = row_scores(_numbers(a), _numbers(b), [int(k)])
    index = a.index if isinstance(old, pd.DataFrame) else b.index
    return pd.DataFrame({metric: values for (metric, _), values in scores.items()}, index=index)


def _matched(old: pd.DataFrame, new: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    if unmatched := [*old.columns.difference(new.columns), *new.columns.difference(old.columns)]:
        raise XstabError(f"These columns are in only one of the tables: {listing(unmatched)}.")
    if set(KEYS) <= set(old.columns):
        keys = ["_trial", "_row"] if old["_draw"].nunique() == 1 else KEYS
        wanted = pd.MultiIndex.from_frame(new[keys])
        old, new = old.set_index(keys), new.set_index(KEYS)
        if not wanted.isin(old.index).all():
            raise XstabError("The new attributions have trials or rows that the old ones lack.")
        return old.loc[wanted, new.columns].set_axis(new.index), new
    shared = old.index.isin(new.index)
    if len(old) == len(new) and shared.any() and not shared.all():
        raise XstabError(
            f"The tables share only {shared.sum():,} of {len(old):,} index labels. Select the same "
            "rows, or to match them by position, use reset_index(drop=True) on both."
        )
    if old.index.is_unique and len(old) == len(new) and shared.all():
        new = new.loc[old.index]
    return old, new[old.columns]


def _numbers(frame: pd.DataFrame) -> np.ndarray:
    if text := [name for name in frame if not pd.api.types.is_numeric_dtype(frame[name])]:
        raise XstabError(
            f"Attributions must be numbers, but these columns are not: {listing(text)}."
        )
    return frame.to_numpy(dtype=np.float64, na_value=np.nan)
