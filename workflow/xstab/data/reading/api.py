"""From a path to a typed DataFrame."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from xstab.data.reading.cells import Context, Postponed, distinct
from xstab.data.reading.columns import from_floats, from_stored, from_text
from xstab.data.reading.container import load
from xstab.data.reading.delimited import read_delimited
from xstab.data.reading.grid import Grid, unique_names
from xstab.data.reading.options import Missing, ReadOptions
from xstab.data.reading.parquet import as_text, read_parquet
from xstab.data.reading.plain import read_plain
from xstab.data.reading.rows import data_rows
from xstab.data.reading.workbook import read_workbook
from xstab.errors import XstabError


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
    """Read a CSV, TSV, Excel or Parquet file, compressed or not, as people really save it.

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
    notes: list[str] = []
    try:
        options = ReadOptions(
            missing=missing,
            decimal=decimal,
            date_order=date_order,
            delimiter="\t" if delimiter in ("tab", "\\t") else delimiter,
            encoding=encoding,
            sheet=sheet,
            header_row=header_row,
            types=types or {},
        )
        frame = _typed(_grid(Path(path).expanduser(), options, notes), options, notes)
    except XstabError as error:
        raise type(error)(f"{os.fspath(path)}: {error}") from None
    pa.default_memory_pool().release_unused()  # the text is several times the size of the result
    frame.attrs["notes"] = notes
    return frame


def parse_dates(values: pd.Series, *, date_order: str | None = None) -> pd.Series:
    """Values as datetime64 without a time zone, by the rules of `read_table`.

    Since they are known to be dates, 2021, 20210331 and a spreadsheet's 44286 are dates too.
    """
    if pd.api.types.is_datetime64_any_dtype(values):
        return (values.dt.tz_convert(None) if values.dt.tz else values).dt.as_unit("us")
    text = values.astype("str").fillna("").str.replace(r"^(\d+)\.0$", r"\1", regex=True)
    column = pa.chunked_array([text.tolist()], pa.large_string())
    name = "dates" if values.name is None else str(values.name)
    cells = distinct(name, column, np.arange(1, len(values) + 1))
    dates = from_text(cells, "date", [], Context(ReadOptions(date_order=date_order)))
    return pd.Series(dates.to_numpy(), index=values.index, name=values.name)


def _grid(path: Path, options: ReadOptions, notes: list[str]) -> Grid:
    data, form = load(path)
    if form == "parquet":
        grid = read_parquet(data, notes)
    else:
        grid = (read_workbook if form == "workbook" else read_delimited)(data, options, notes)
        del data
        grid = data_rows(grid, notes) if len(grid.rows) else grid
    if not len(grid.rows):
        raise XstabError("the table has a header but no rows. Export it again with its data.")
    return grid


def _typed(grid: Grid, options: ReadOptions, notes: list[str]) -> pd.DataFrame:
    header = {p: cell for p, cell in enumerate(grid.header) if cell or _has_values(grid.columns[p])}
    names = unique_names(header, notes)
    types, codes = options.types_of(list(names.values())), options.codes_of(list(names.values()))

    def convert(position: int, context: Context) -> pd.Series:
        name, column = names[position], grid.columns[position]
        kind, stored = types.get(name), grid.stored.get(position)
        series = from_stored(name, column, kind, codes.get(name, []), notes)
        if series is not None:
            return series
        if kind in (None, "number") and stored is None:
            numbers = read_plain(name, column, grid.rows, codes.get(name, []), context)
            if numbers is not None:
                return from_floats(numbers)
        cells = distinct(name, as_text(column), grid.rows, stored)
        return from_text(cells, kind, codes.get(name, []), context)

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


def _has_values(column: pa.ChunkedArray) -> bool:
    return bool(pc.any(pc.not_equal(pc.utf8_trim_whitespace(as_text(column)), "")).as_py())
