"""What every format is read into, before any column has a type."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from xstab.data.levels import tidy
from xstab.data.reading.spelling import quote


@dataclass(frozen=True)
class Grid:
    header: list[str]  # as written: perhaps padded, empty or repeated
    columns: list[pa.ChunkedArray]  # text; Parquet may bring other types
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
            unnamed.append(quote(name))
        elif name != cell:
            notes.append(f"Renamed column {position + 1}, another {quote(cell)}, to '{name}'.")
        names[name] = position
    if unnamed:
        more = f" and {len(unnamed) - 3:,} more" if len(unnamed) > 3 else ""
        notes.append(f"Columns without a name are called {', '.join(unnamed[:3])}{more}.")
    return {position: name for name, position in names.items()}
