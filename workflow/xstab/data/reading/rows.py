"""Rows below the header that are not data: blanks, repeated headers, totals and remarks."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xstab.data.reading.grid import Grid
from xstab.data.reading.header import Row, describe, filled, is_figure
from xstab.data.reading.missing import is_mark
from xstab.data.reading.sections import TOTAL, section_rows
from xstab.errors import counted

_MAX_FOOTER = 30


def data_rows(grid: Grid, notes: list[str]) -> Grid:
    keep = ~_rows_of(grid, [""] * len(grid.columns))
    kept = np.flatnonzero(keep)
    if len(kept) and (blank := int(kept[-1] - kept[0]) + 1 - len(kept)):
        notes.append(f"Skipped {counted(blank, 'empty row')}.")
    if len(filled(grid.header)) > 1 and (repeats := _rows_of(grid, grid.header)).any():
        notes.append(f"Skipped {counted(int(repeats.sum()), 'repeat')} of the header.")
        keep &= ~repeats
    if footer := _footer(grid, np.flatnonzero(keep)):
        for index in footer:
            text = describe(_row(grid, index))
            notes.append(f"Skipped row {grid.rows[index]:,}, a footer: {text}.")
        keep[footer] = False
    keep[section_rows(grid, keep, notes)] = False
    if keep.all():
        return grid
    mask = pa.array(keep)
    return replace(grid, columns=[c.filter(mask) for c in grid.columns], rows=grid.rows[keep])


def is_total(row: Row) -> bool:
    label, *rest = filled(row)
    return bool(re.fullmatch(TOTAL, label, re.I)) and all(is_figure(c) or is_mark(c) for c in rest)


def is_remark(row: Row, width: int) -> bool:
    """A line of prose, such as a source or a row count, in a table too wide for it to be data."""
    cells = filled(row)
    if not row[0].strip() or is_figure(cells[0]) or len(cells) >= width:
        return False
    if re.match(r"```|[#*©] |[^\W\d][\w ]*:( |$)|\(?\d+ (rows?|records?)\b", cells[0]):
        return len(cells) <= max(2, width / 2)
    return len(cells) == 1 and len(cells[0].split()) > 2


def _footer(grid: Grid, kept: np.ndarray) -> list[int]:
    footer: list[int] = []
    for index in kept[1:][::-1][:_MAX_FOOTER]:
        row = _row(grid, index)
        cells = filled(row)
        if not cells:
            break
        position = next(p for p, cell in enumerate(row) if cell.strip())
        column = grid.columns[position]
        # One word under a column of figures is no value of it, when the row holds nothing else.
        lone = len(cells) == 1 and len(row) > 2 and position == 0 and not re.search(r"\d", cells[0])
        lone = lone and not is_mark(cells[0]) and is_figure(column[int(kept[0])].as_py())
        if not (lone or is_total(row) or is_remark(row, len(row))):
            break
        if pc.sum(pc.equal(column, row[position])).as_py() > 1:
            break  # a level of its column
        footer.insert(0, int(index))
    return footer


def _rows_of(grid: Grid, cells: Iterable[str]) -> np.ndarray:
    """Which rows hold exactly these cells. Each column is asked only about the rows still in."""
    found = np.arange(len(grid.rows))
    for column, cell in zip(grid.columns, cells, strict=True):
        if not len(found):
            break
        values = column if len(found) == len(column) else column.take(found)
        found = found[pc.equal(pc.utf8_trim_whitespace(values), cell).to_numpy()]
    mask = np.zeros(len(grid.rows), dtype=bool)
    mask[found] = True
    return mask


def _row(grid: Grid, index: int) -> Row:
    return [column[int(index)].as_py() for column in grid.columns]
