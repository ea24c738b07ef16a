"""A caller's rows in the types and spellings of a study's table."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from xstab.data.encoding import Encoding
from xstab.data.levels import Levels
from xstab.errors import XstabError


def conformed(table: pd.DataFrame, encoding: Encoding, missing: dict[str, list]) -> pd.DataFrame:
    """A caller's rows as a study read its own: its spelling of levels, and gaps for `missing`."""
    columns = {}
    for entry in encoding:
        name = entry["name"]
        column, codes = table[name].reset_index(drop=True), missing.get(name, [])
        if "levels" in entry:
            columns[name] = respelt(column, entry["levels"], codes)
        else:
            columns[name] = _numbers(column, codes)
    return pd.DataFrame(columns)


def respelt(column: pd.Series, levels: Iterable[Any], codes: Iterable[Any] = ()) -> pd.Series:
    """The column as text, spelt as `levels` spells it. A value among `codes` becomes a gap."""
    known, gaps = Levels(level for level in levels if level is not None), Levels(codes)
    cells, values = pd.factorize(column)  # a gap is -1, and so takes the None below
    spelt = [None if gaps.alike(value) else known.find(value) or str(value) for value in values]
    return pd.Series([*spelt, None], dtype="str").iloc[cells].set_axis(column.index)


def _numbers(column: pd.Series, codes: list[Any]) -> pd.Series:
    numbers = pd.to_numeric(column, errors="coerce").astype(np.float64)
    bad = (column.notna() & ~np.isfinite(numbers)) & ~column.isin(codes)
    if bad.any() or pd.api.types.is_datetime64_any_dtype(column):
        raise XstabError(
            f"Column '{column.name}' must hold finite numbers, but has "
            f"'{column[bad].iloc[0] if bad.any() else column.iloc[0]}'. Read the file with "
            "xstab.read_table, as the study did."
        )
    return numbers.mask(numbers.isin(pd.to_numeric(pd.Series(codes), errors="coerce")))
