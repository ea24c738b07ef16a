"""The old and the new rows of a natural shift."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from xstab.errors import XstabError, suggest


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
