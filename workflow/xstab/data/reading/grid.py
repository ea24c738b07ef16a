"""What every format is read into, before any column has a type."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xstab.data.levels import fold, tidy
from xstab.data.reading.cells import quote
from xstab.errors import XstabError, listing, suggest


class NoSuchColumn(XstabError):
    """A setting names a column that the table lacks."""


@dataclass(frozen=True)
class Grid:
    header: list[str]  # as written: perhaps padded, empty or repeated
    columns: list[pa.ChunkedArray]  # text, unless the format stores types
    rows: np.ndarray  # each row's number in the file, from 1, for messages
    delimiter: str | None = None
    # By column position, the cells that the file stores as numbers, so no locale applies.
    stored: dict[int, pa.Array] = field(default_factory=dict)


def unique_names(header: dict[int, str], notes: list[str]) -> dict[int, str]:
    """A name for each column position. New names never take one that the file uses."""
    written = {tidy(cell) for cell in header.values()}
    names: dict[str, int] = {}
    unnamed = []
    for position, cell in header.items():
        cell = tidy(cell)
        name = stem = cell or f"column_{position + 1}"
        copy = 1
        while name in names or (name != cell and name in written):
            copy += 1
            name = f"{stem}_{copy}"
        if not cell:
            unnamed.append(name)
        elif name != cell:
            notes.append(f"Renamed column {position + 1}, another {quote(cell)}, to '{name}'.")
        names[name] = position
    if unnamed:
        notes.append(f"Columns without a name are called {listing(unnamed, most=3)}.")
    return {position: name for name, position in names.items()}


def column_named(key: object, names: Sequence[str], setting: str) -> str:
    """The column that a key of this setting stands for."""
    if str(key) in names:
        return str(key)
    alike = [name for name in names if fold(name) == fold(key)]
    if len(alike) != 1:
        raise NoSuchColumn(f"{setting} names '{key}', which is not a column. {suggest(key, names)}")
    return alike[0]


def mixed_column(values: Sequence[Any]) -> tuple[pa.ChunkedArray, pa.Array]:
    """Cells that each have a type of their own as text, and those of them that are numbers."""
    text = pa.array(map(cell_text, values), pa.large_string())
    numbers = pa.array([type(value) in (int, float) for value in values], pa.bool_())
    return pa.chunked_array([text]), text.filter(numbers)


def cell_text(value: Any) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) <= 2**53 else repr(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return str(value)


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Any column as text, with gaps as empty cells."""
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    try:
        text = column.cast(pa.large_string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # lists, structs and raw bytes
        cells = [None if value is None else str(value) for value in column.to_pylist()]
        text = pa.chunked_array([cells], pa.large_string())
    return text.fill_null("")
