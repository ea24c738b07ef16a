"""A caller's rows in the types and spellings of a study's table."""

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
        column, codes = table[entry["name"]], Levels(missing.get(entry["name"], ()))
        if "levels" in entry:
            levels = Levels(level for level in entry["levels"] if level is not None)
            positions, values = pd.factorize(column)
            spelt = [None if codes.alike(v) else levels.find(v) or str(v) for v in values]
            column = pd.Series([*spelt, None], dtype="str").iloc[positions]
        else:
            column = _numbers(column, missing.get(entry["name"], []))
        columns[entry["name"]] = column.reset_index(drop=True)
    return pd.DataFrame(columns)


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
