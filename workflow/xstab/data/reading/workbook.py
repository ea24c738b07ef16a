"""One sheet of an Excel or OpenDocument workbook as a grid of text."""

import io
import re
import zipfile
import zlib
from typing import Any

import numpy as np
import python_calamine as calamine

from xstab.config.datasets import Reading
from xstab.data.reading import limits
from xstab.data.reading.grid import Grid, cell_text, mixed_column
from xstab.data.reading.header import SAMPLE_ROWS, find_header
from xstab.errors import XstabError, listing, suggest

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Z]{1,3})(\d{1,10})[^<>]*(?<!/)>""")


def read_workbook(data: bytes, options: Reading, notes: list[str]) -> Grid:
    try:
        if data.startswith(b"PK"):
            _check_extents(data)
        with calamine.load_workbook(io.BytesIO(data)) as book:
            sheet = _choose(book, options.sheet, notes)
    except calamine.PasswordError:
        raise XstabError("the workbook has a password. Save a copy without one.") from None
    except (calamine.CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise XstabError(f"the workbook cannot be read ({error}). Save it again.") from None
    if sheet.end is None:
        raise XstabError(f"the sheet '{sheet.name}' is empty.")
    limits.check_shape(sheet.end[0], sheet.end[1] + 1)
    cells = sheet.to_python(skip_empty_area=False)
    sample = [list(map(cell_text, row)) for row in cells[: SAMPLE_ROWS + (options.header_row or 0)]]
    header, start = find_header(sample, options.header_row, notes)
    _fill_merged(cells, sheet, start, notes)

    columns, stored = [], {}
    for position, values in enumerate(zip(*cells[start:], strict=True)):
        column, stored[position] = mixed_column(values)
        columns.append(column)
    rows = np.arange(start, len(cells)) + 1
    return Grid(header or [""] * len(columns), columns, rows, stored=stored)


def _check_extents(data: bytes) -> None:
    """calamine allocates each sheet's whole rectangle, and ends the process if it cannot."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for name in archive.namelist():
            rows, letters, filled, cut = 0, {b"A"}, 0, b""
            with archive.open(name) as part:  # read to its end, so that a false size is an error
                while piece := part.read(1 << 22):
                    piece, cut = cut + piece, piece[-200:]  # a tag may span two pieces
                    found = _FILLED_CELL.findall(piece) if "worksheets/" in name else []
                    filled += len(found)
                    letters |= {column for column, _ in found}
                    rows = max([rows, *map(int, {row for _, row in found})])
            last = max(letters, key=lambda column: (len(column), column))
            columns = sum((letter - 64) * 26**i for i, letter in enumerate(reversed(last)))
            if rows * columns > max(limits.SMALL_SHEET, limits.MAX_SPARSITY * filled):
                raise XstabError(
                    f"a sheet ({name}) reaches to {last.decode()}{rows} with only {filled:,} cells "
                    f"filled, and the limit is {limits.SMALL_SHEET:,} cells for one so empty. "
                    "Delete the stray cells, or save the table as CSV."
                )


def _choose(
    book: calamine.CalamineWorkbook, wanted: str | int | None, notes: list[str]
) -> calamine.CalamineSheet:
    names = book.sheet_names
    if wanted is not None:
        if isinstance(wanted, int) and 1 <= wanted <= len(names):
            return _sheet(book, names[wanted - 1])
        if str(wanted) not in names:  # YAML reads the name 2024 as a number
            raise XstabError(f"there is no sheet '{wanted}'. {suggest(wanted, names)}")
        return _sheet(book, str(wanted))
    sheets = [
        _sheet(book, about.name)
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


def _sheet(book: calamine.CalamineWorkbook, name: str) -> calamine.CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except calamine.MergedCellsNotSupported:  # OpenDocument
        return book.get_sheet_by_name(name, load_merged_cells=False)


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
