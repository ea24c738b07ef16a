"""From a path to a typed DataFrame."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from xstab.config.datasets import Code, Reading
from xstab.config.kinds import validate
from xstab.data.reading.cells import Context, Postponed, distinct
from xstab.data.reading.columns import from_stored, from_text
from xstab.data.reading.container import load
from xstab.data.reading.delimited import read_delimited
from xstab.data.reading.grid import Grid, as_text, column_named, unique_names
from xstab.data.reading.rows import data_rows
from xstab.data.reading.stored import STORED, read_stored
from xstab.data.reading.workbook import read_workbook
from xstab.errors import XstabError

Missing = Code | Iterable[Code] | Mapping[str, Code | Iterable[Code]] | None


def read_table(
    path: str | os.PathLike[str],
    *,
    missing: Missing = (),
    decimal: str | None = None,
    date_order: str | None = None,
    delimiter: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    header_row: int | None = None,
    types: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """Read a table as people really save it, compressed or not.

    It may be CSV, TSV, Excel, OpenDocument, Parquet, Feather, Stata, SAS or JSON Lines.

    Columns come out as int64, float64, datetime64 or str. What was skipped, merged or read as
    missing is listed in `frame.attrs["notes"]`. Where a file can be read in two ways, an
    `XstabError` names the cell and the setting that settles it.

    Args:
        missing: Extra codes for a missing value: a list, or a list for each column.
        decimal: "." or ",".
        date_order: "dmy", "mdy" or "ymd".
        delimiter: One character, or "tab".
        encoding: A Python codec, such as "cp1250".
        sheet: A name, or a number from 1. By default, the largest visible sheet.
        header_row: The row of column names, from 1; 0 if there is none.
        types: By column: "number", "date", "category", or "text" to keep cells as they are.

    Example:
        loans = read_table("loans.csv", missing=[-9], types={"zip": "category"})
    """
    given = {name: value for name, value in locals().items() if name in Reading.model_fields}
    notes: list[str] = []
    try:
        options = validate(Reading, given)
        frame = _typed(_grid(Path(path).expanduser(), options, notes), options, notes)
    except XstabError as error:
        raise type(error)(f"{os.fspath(path)}: {error}") from None
    except MemoryError:
        raise XstabError(
            f"{os.fspath(path)}: the table does not fit in memory. Take a sample of the rows."
        ) from None
    pa.default_memory_pool().release_unused()  # the text is several times the size of the result
    frame.attrs["notes"] = notes
    return frame


def _grid(path: Path, options: Reading, notes: list[str]) -> Grid:
    data, form = load(path, options.encoding, notes)
    if form in STORED:
        grid = read_stored(data, form, options.encoding, notes)
    elif form in ("workbook", "text"):
        grid = (read_workbook if form == "workbook" else read_delimited)(data, options, notes)
        del data
        grid = data_rows(grid, notes) if len(grid.rows) else grid
    else:
        raise XstabError(f"this is {form}, which is not read. Save it as CSV, Excel or Parquet.")
    if not len(grid.rows):
        raise XstabError("the table has a header but no rows. Export it again with its data.")
    return grid


def _typed(grid: Grid, options: Reading, notes: list[str]) -> pd.DataFrame:
    header = {p: cell for p, cell in enumerate(grid.header) if cell or _has_values(grid.columns[p])}
    names = unique_names(header, notes)
    _note_shifted_names(grid, list(header), notes)
    types, codes = _by_column(options, list(names.values()))

    def convert(position: int, context: Context) -> pd.Series:
        name, column = names[position], grid.columns[position]
        kind, stored = types.get(name), grid.stored.get(position)
        series = from_stored(name, column, kind, codes.get(name, []), notes)
        if series is not None:
            return series
        cells = distinct(name, as_text(column), grid.rows, stored, context)
        return from_text(cells, kind, codes.get(name, []))

    context = Context(options, grid.delimiter, notes, complete=False)
    columns, postponed = {}, []
    for position in names:
        try:
            columns[position] = convert(position, context)
        except Postponed:
            postponed.append(position)
    for position in postponed:
        columns[position] = convert(position, replace(context, complete=True))
    return pd.DataFrame({name: columns[position] for position, name in names.items()}, copy=False)


def _note_shifted_names(grid: Grid, positions: list[int], notes: list[str]) -> None:
    """A spreadsheet that opens R's write.table puts the first name above the row names."""
    named = [bool(grid.header[position]) for position in positions]
    short = len(named) > 2 and all(named[:-1]) and not named[-1]
    if short and len(pc.unique(as_text(grid.columns[positions[0]]))) == len(grid.rows):
        notes.append(
            "The last column has no name. If the first holds R's row names, every name is "
            "above the wrong column: move the names one cell to the right."
        )


def _by_column(options: Reading, names: list[str]) -> tuple[dict[str, str], dict[str, list[Code]]]:
    """Types and missing-value codes by column. A `text` column gets only codes that name it."""
    types = {column_named(key, names, "types"): kind for key, kind in (options.types or {}).items()}
    if isinstance(codes := options.missing, dict):
        return types, {column_named(key, names, "missing"): each for key, each in codes.items()}
    return types, {name: codes or [] for name in names if types.get(name) != "text"}


def _has_values(column: pa.ChunkedArray) -> bool:
    return bool(pc.any(pc.not_equal(pc.utf8_trim_whitespace(as_text(column)), "")).as_py())
