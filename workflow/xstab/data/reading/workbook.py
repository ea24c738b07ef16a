"""One sheet of an Excel or OpenDocument workbook as a grid of text."""

import datetime
import io
from typing import Any

import numpy as np
import pyarrow as pa
import python_calamine as calamine

from xstab.data.reading import limits
from xstab.data.reading.grid import Grid
from xstab.data.reading.header import SAMPLE_ROWS, find_header
from xstab.data.reading.options import ReadOptions
from xstab.errors import XstabError, listing, suggest


def read_workbook(data: bytes, options: ReadOptions, notes: list[str]) -> Grid:
    try:
        with calamine.load_workbook(io.BytesIO(data)) as book:
            sheet = _choose(book, options.sheet, notes)
    except calamine.PasswordError:
        raise XstabError("the workbook has a password. Save a copy without one.") from None
    except calamine.CalamineError as error:
        raise XstabError(f"the workbook cannot be read ({error}). Save it again.") from None
    if sheet.end is None:
        raise XstabError(f"the sheet '{sheet.name}' is empty.")
    limits.check_shape(sheet.end[0], sheet.end[1] + 1)
    cells = sheet.to_python(skip_empty_area=False)
    sample = [list(map(_text, row)) for row in cells[: SAMPLE_ROWS + (options.header_row or 0)]]
    header, start = find_header(sample, options.header_row, notes)
    _fill_merged(cells, sheet, start, notes)

    columns, stored = [], {}
    for position, values in enumerate(zip(*cells[start:], strict=True)):
        text = pa.array(map(_text, values), pa.large_string())
        columns.append(pa.chunked_array([text]))
        stored[position] = text.filter([type(value) in (int, float) for value in values])
    rows = np.arange(start, len(cells)) + 1
    return Grid(header or [""] * len(columns), columns, rows, stored=stored)


def _choose(
    book: calamine.CalamineWorkbook, wanted: str | int | None, notes: list[str]
) -> calamine.CalamineSheet:
    names = book.sheet_names
    if wanted is not None:
        if isinstance(wanted, int) and 1 <= wanted <= len(names):
            return book.get_sheet_by_index(wanted - 1)
        if str(wanted) not in names:  # YAML reads the name 2024 as a number
            raise XstabError(f"there is no sheet '{wanted}'. {suggest(wanted, names)}")
        return book.get_sheet_by_name(str(wanted))
    sheets = [
        book.get_sheet_by_name(about.name)
        for about in book.sheets_metadata
        if about.typ == calamine.SheetTypeEnum.WorkSheet
        and about.visible == calamine.SheetVisibleEnum.Visible
    ]
    sheets = [sheet for sheet in sheets if sheet.end is not None]
    if not sheets:
        raise XstabError("the workbook is empty. Export the table again.")
    largest = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    if others := [sheet.name for sheet in sheets if sheet is not largest]:
        notes.append(
            f"Read the largest sheet, '{largest.name}', not {listing(others)}. "
            "Set sheet to read another."
        )
    return largest


def _fill_merged(
    cells: list[list[Any]], sheet: calamine.CalamineSheet, start: int, notes: list[str]
) -> None:
    """A cell merged down a column shows its value in every row, but stores it in the first."""
    ranges = [
        (top, bottom, left)
        for (top, left), (bottom, right) in sheet.merged_cell_ranges or []
        if start <= top < min(bottom, len(cells)) and left == right < len(cells[top])
    ]
    for top, bottom, left in ranges:
        for row in cells[top + 1 : bottom + 1]:
            row[left] = cells[top][left]
    if ranges:
        notes.append("Repeated the value of merged cells in each of their rows.")


def _text(value: Any) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) <= 2**53 else repr(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return str(value)
