"""CSV, TSV and their kin as a grid of text. Rows are numbered as a spreadsheet would."""

import re
from itertools import islice

import numpy as np
import pyarrow as pa
from pyarrow import csv

from xstab.config.datasets import Reading
from xstab.data.reading import dialect, limits
from xstab.data.reading.grid import Grid
from xstab.data.reading.header import SAMPLE_ROWS, Row, describe, filled, find_header
from xstab.data.reading.rows import is_remark, is_total
from xstab.errors import XstabError, counted

_MAX_UNEVEN = 10_000


def read_delimited(data: bytes, options: Reading, notes: list[str]) -> Grid:
    delimiter = options.delimiter or dialect.sniff(data)
    first = dialect.records(data, delimiter)
    sample = list(islice(first, 5))
    limits.check_shape(0, dialect.usual_width(sample))
    sample += islice(first, SAMPLE_ROWS + (options.header_row or 0))
    header, start = find_header(sample, options.header_row, notes)
    if _lacks_a_name(header, sample[start:]):
        header = _with_row_names(header, data, start, notes)
    width = _width(header, sample[start:])
    if not width:
        return Grid(header, [], np.arange(0))
    limits.check_shape(dialect.count_lines(data) - start, width)
    data = dialect.without_padding(data, delimiter)

    table, uneven = _parse(data, delimiter, width)
    total = len(table) + len(uneven)
    dialect.check_quotes(data, delimiter, total)
    rows = np.delete(np.arange(1, total + 1), [number - 1 for number in uneven])
    above = int(np.searchsorted(rows, start, side="right"))
    table, rows = table.slice(above), rows[above:]
    _skip_uneven({n: row for n, row in uneven.items() if n > start}, table, rows, notes)
    header = (header + [""] * width)[:width]
    return Grid(header, table.columns, rows, delimiter)


def _lacks_a_name(header: Row, body: list[Row]) -> bool:
    """Whether each row has one cell more than the header, and starts with a key of its own."""
    rows = [row for row in body if filled(row)]
    if not header or any(len(row) != len(header) + 1 for row in rows):
        return False
    return any(row[-1].strip() for row in rows) and len({row[0] for row in rows}) == len(rows)


def _with_row_names(header: Row, data: bytes, start: int, notes: list[str]) -> Row:
    """Without R's quotes, the extra cell could as well be the last, or half of another."""
    if start != 1 or not re.match(rb'"[^\r\n]*"[\r\n]+"', data):
        raise XstabError(
            f"row {start + 1} has {len(header) + 1} cells, as have those below it, but there are "
            f"{len(header)} names: {describe(header)}. If the rows start with row names, as R "
            "writes them, add a name such as 'row' before the first. Otherwise add the name that "
            "is missing, or quote any cell that holds the delimiter."
        )
    notes.append("Read the first cell of each row as its name: R's header leaves out row names.")
    return ["", *header]


def _width(header: Row, body: list[Row]) -> int:
    """Cells per row. Either the header or the data may end in delimiters that the other lacks."""
    usual = dialect.usual_width(body)
    if not usual or not header:
        return usual
    spare = [row[len(header) :] for row in body if len(row) == usual] + [header[usual:]]
    return len(header) if any(map(filled, spare)) else usual


def _parse(data: bytes, delimiter: str, width: int) -> tuple[pa.Table, dict[int, Row]]:
    """The rows of `width` cells, and the others by number."""
    uneven: dict[int, Row] = {}

    def set_aside(row: csv.InvalidRow) -> str:
        uneven[row.number] = next(dialect.records(row.text.encode(), delimiter), [])
        return "skip" if len(uneven) < _MAX_UNEVEN else "error"

    names = [str(position) for position in range(width)]
    try:
        table = csv.read_csv(
            pa.BufferReader(data if data.endswith((b"\n", b"\r")) else data + b"\n"),
            # With threads, Arrow does not know the number of an uneven row.
            csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
            csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid as error:
        if len(uneven) >= _MAX_UNEVEN:
            wrong = (n for n, row in uneven.items() if len(filled(row)) > 1)
            number = next(wrong, min(uneven))
            raise _ragged(number, uneven[number], width) from None
        dialect.check_quotes(data, delimiter, rows=0)
        raise XstabError(f"the file cannot be read as a table ({error}).") from None
    return table, uneven


def _skip_uneven(
    uneven: dict[int, Row], table: pa.Table, rows: np.ndarray, notes: list[str]
) -> None:
    """Let comments and footers go. Any other uneven row may have cells in the wrong columns."""
    last = len(rows) - 1
    while last >= 0 and not filled([column[last].as_py() for column in table.columns]):
        last -= 1
    skipped = []
    for number, row in uneven.items():
        if not filled(row):
            continue
        comment = row[0].startswith("#") and (row[0].startswith("# ") or len(row) == 1)
        below = last >= 0 and number > rows[last]
        if not comment and not (below and (is_remark(row, table.num_columns) or is_total(row))):
            raise _ragged(number, row, table.num_columns)
        skipped.append(number)
    if skipped:
        notes.append(
            f"Skipped {counted(len(skipped), 'line')} of comment or footer, the first in row "
            f"{skipped[0]:,}: {describe(uneven[skipped[0]])}."
        )


def _ragged(number: int, row: Row, width: int) -> XstabError:
    remedy = "Delete any heading or subtotal between the rows, complete any other short row"
    if len(row) > width:
        remedy = "Quote any cell that holds the delimiter"
    return XstabError(
        f"row {number:,} has {counted(len(row), 'cell')}, but the table has "
        f"{counted(width, 'column')}: {describe(row)}. {remedy}, or set delimiter or header_row."
    )
