"""`xstab.agreement`: the metrics, for a caller's tables."""

from numbers import Integral

import numpy as np
import pandas as pd

from xstab.data.rows import Rows, as_frame, has_names, in_order_of
from xstab.errors import XstabError, listing
from xstab.metrics.table import row_scores
from xstab.store.attributions import KEYS


def agreement(old: Rows, new: Rows, *, k: int) -> pd.DataFrame:
    """A row for each input row, and a column for each metric. NaN means undefined.

    The top-k metrics are `sa`, `cdc`, `ssa`, `fa`, `ra` and `sra`; `rank_correlation`, `pra`,
    `l2` and `cosine` use all features. Each side is a table, an array or a `shap.Explanation`.
    Columns are matched by name where both have names. The rows of two pandas DataFrames are
    matched by index if both have the same labels, and by position if they share none. Tables from
    `load_attributions` are matched by trial and row.
    """
    if isinstance(k, bool) or not isinstance(k, Integral) or k < 1:
        raise XstabError(f"k must be a whole number of at least 1, but it is {k!r}.")
    a, b = as_frame(old), as_frame(new)
    if has_names(old) and has_names(new):
        a, b = _matched(a, b, isinstance(old, pd.DataFrame) and isinstance(new, pd.DataFrame))
    if a.shape != b.shape:
        raise XstabError(f"The old attributions have the shape {a.shape}, and the new {b.shape}.")
    scores = row_scores(as_numbers(a), as_numbers(b), [int(k)])
    index = a.index if isinstance(old, pd.DataFrame) else b.index
    return pd.DataFrame({metric: values for (metric, _), values in scores.items()}, index=index)


def _matched(
    old: pd.DataFrame, new: pd.DataFrame, indexed: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    if unmatched := [*old.columns.difference(new.columns), *new.columns.difference(old.columns)]:
        raise XstabError(f"These columns are in only one of the tables: {listing(unmatched)}.")
    if set(KEYS) <= set(old.columns):
        keys = ["_trial", "_row"] if old["_draw"].nunique() == 1 else KEYS
        wanted = pd.MultiIndex.from_frame(new[keys])
        old, new = old.set_index(keys), new.set_index(KEYS)
        if not wanted.isin(old.index).all():
            raise XstabError("The new attributions have trials or rows that the old ones lack.")
        return old.loc[wanted, new.columns].set_axis(new.index), new
    return old, (in_order_of(old, new) if indexed and len(old) == len(new) else new)[old.columns]


def as_numbers(frame: pd.DataFrame) -> np.ndarray:
    """A table of attributions as float64."""
    if text := [name for name in frame if not pd.api.types.is_numeric_dtype(frame[name])]:
        raise XstabError(
            f"Attributions must be numbers, but these columns are not: {listing(text)}. "
            "Remove them, or in an audit name an id column as `id`."
        )
    return frame.to_numpy(dtype=np.float64, na_value=np.nan)
