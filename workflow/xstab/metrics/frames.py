"""A caller's tables of attributions: their checks, and `xstab.agreement`."""

import re
import warnings
from numbers import Integral

import numpy as np
import pandas as pd

from xstab.data.levels import fold, key
from xstab.data.rows import Rows, as_frame, has_names, in_order_of
from xstab.errors import XstabError, listing
from xstab.metrics.table import row_scores
from xstab.store.attributions import KEYS

# What shap, eli5, H2O, treeinterpreter, DALEX, R and statsmodels call the base value.
BASE_VALUE = re.compile(r"(base|expected)values?|bias(term)?|baseline|intercept|const")
FEWEST_ROWS = 6  # on which a column's values can show that it is no feature


def agreement(old: Rows, new: Rows, *, k: int) -> pd.DataFrame:
    """A row for each input row, and a column for each metric. NaN means undefined.

    The top-k metrics are `sa`, `cdc`, `ssa`, `fa`, `ra` and `sra`; `rank_correlation`, `pra`,
    `l2` and `cosine` use all features. Each side is a table, an array or a `shap.Explanation`.
    Columns are matched by name where both have names. The rows of two pandas DataFrames are
    matched by index if both have the same labels, and by position if they share none. Tables from
    `load_attributions` are matched by trial and row. A column that looks like an id is refused,
    and one that looks like a base value gets a warning.
    """
    if isinstance(k, bool) or not isinstance(k, Integral) or k < 1:
        raise XstabError(f"k must be a whole number of at least 1, but it is {k!r}.")
    a, b = as_frame(old), as_frame(new)
    if has_names(old) and has_names(new):
        a, b = _matched(a, b, isinstance(old, pd.DataFrame) and isinstance(new, pd.DataFrame))
    if a.shape != b.shape:
        raise XstabError(f"The old attributions have the shape {a.shape}, and the new {b.shape}.")
    names = a.columns if has_names(old) else b.columns
    for caution in check_columns(*(each.set_axis(names, axis="columns") for each in (a, b))):
        warnings.warn(caution, stacklevel=2)
    scores = row_scores(as_numbers(a), as_numbers(b), [int(k)])
    index = a.index if isinstance(old, pd.DataFrame) else b.index
    return pd.DataFrame({metric: values for (metric, _), values in scores.items()}, index=index)


def _matched(
    old: pd.DataFrame, new: pd.DataFrame, indexed: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    _check_spelling(old, new)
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


def check_columns(old: pd.DataFrame, new: pd.DataFrame) -> list[str]:
    """Refuse columns that would falsify every figure, and return warnings of those that may."""
    _check_spelling(old, new)
    if not len(shared := old.columns.intersection(new.columns)):
        raise XstabError("The two attribution tables share no column. Name their features alike.")
    for name in shared if len(old) >= FEWEST_ROWS else ():
        is_key = old[name].dtype.kind in "iu" and old[name].is_unique
        if is_key and set(old[name]) == set(new[name]):
            raise XstabError(
                f"Column '{name}' looks like an id: it has the same distinct whole numbers in both "
                "tables. Remove it, or in an audit name it as `id`."
            )
    cautions, fixed = [], [_constant(old), _constant(new)]
    for name in old.columns.union(new.columns, sort=False):
        if all(name in own for own, table in zip(fixed, (old, new), strict=True) if name in table):
            cautions.append(f"Column '{name}' is constant. If it is a base value, remove it.")
        elif BASE_VALUE.fullmatch(re.sub(r"[\W_]", "", fold(name))):
            cautions.append(f"Column '{name}' is named like a base value. If it is one, remove it.")
    return cautions


def _check_spelling(old: pd.DataFrame, new: pd.DataFrame) -> None:
    spellings = {key(name): name for name in old if name not in new}
    for name in new:
        if name not in old and key(name) in spellings:
            raise XstabError(
                f"The old table has {spellings[key(name)]!r} where the new one has {name!r}. "
                "Spell them alike, or they would count as two features."
            )


def _constant(table: pd.DataFrame) -> pd.Index:
    """The columns with one value, not 0. If no column varies, these are a linear model's slopes."""
    numbers = table.select_dtypes("number").astype(float)
    low, high = numbers.min(), numbers.max()
    steady = high - low <= 1e-6 * high.abs()  # a base value may differ by float32's rounding
    if len(table) < FEWEST_ROWS or steady.all():
        return table.columns[:0]
    return numbers.columns[steady & (high != 0)]


def as_numbers(frame: pd.DataFrame) -> np.ndarray:
    """A table of attributions as float64."""
    if text := [name for name in frame if not pd.api.types.is_numeric_dtype(frame[name])]:
        raise XstabError(
            f"Attributions must be numbers, but these columns are not: {listing(text)}. "
            "Remove them, or in an audit name an id column as `id`."
        )
    return frame.to_numpy(dtype=np.float64, na_value=np.nan)
