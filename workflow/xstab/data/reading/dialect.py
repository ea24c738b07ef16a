"""The delimiter of a text file, and the quoting that Arrow's reader cannot handle alone."""

import csv
import importlib.util
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from types import ModuleType

from xstab.data.reading.header import SAMPLE_ROWS, Row, filled, is_figure
from xstab.errors import XstabError

# A comma comes last: it also appears inside the numbers and names of the other kinds of file.
_DELIMITERS = "\t;|,"


def _own_csv() -> ModuleType:
    """Another instance of the parser behind `csv`, in which a long cell is no error.

    `csv.field_size_limit` is the only public setting, and it changes the whole process, with the
    caller's other threads. Since Python 3.10 each instance of `_csv` has a limit of its own.
    """
    spec = importlib.util.find_spec("_csv")
    if spec is None or spec.loader is None:
        return csv
    parser = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(parser)
    if parser.Error is csv.Error:  # it shares its state after all, so leave the limit alone
        return csv
    parser.field_size_limit(2**31 - 1)
    return parser


_CSV = _own_csv()


def records(data: bytes, delimiter: str, *, strict: bool = False) -> Iterator[Row]:
    text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")
    lines = (line.strip() for line in text) if delimiter == " " else text
    return _CSV.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def sniff(data: bytes) -> str:
    """The delimiter that cuts most rows into the same number of cells."""
    if declared := re.match(rb'(?i)"?sep=([\t -~])"?[\r\n]', data):
        return declared[1].decode()
    if re.match(rb'"[^"\r\n]*"( "[^"\r\n]*")+[\r\n]', data):
        return " "
    start = data[: 1 << 22].decode(errors="ignore").encode()
    if re.fullmatch(rb"[^,;\t|\r\n]+([\r\n]+-?\d+(,\d+)?)+\s*", start[:4096].rstrip(b"-,")):
        return ";"  # one column, perhaps with decimal commas
    best, best_score = ",", (0.0, 0)
    for delimiter in _DELIMITERS:
        rows = [row for row in islice(records(start, delimiter), SAMPLE_ROWS) if filled(row)]
        width = usual_width(rows)
        even = [row for row in rows if len(row) == width]
        if width > 1:
            # A list inside one column can cut as evenly as the delimiter, but cuts no header.
            named = sum(map(is_figure, even[0])) < max(1, sum(map(is_figure, even[-1])))
            score = (len(even) / len(rows), int(named))
            if score > best_score:
                best, best_score = delimiter, score
    if not best_score[0]:
        rows = [row for row in islice(records(start, " "), SAMPLE_ROWS) if row]
        if len(rows) > 1 and len(rows[1]) - 1 == len(rows[0]) > 1:
            del rows[0]  # R writes no name above its row names
        if len({len(row) for row in rows}) == 1 and sum(map(is_figure, rows[-1])) > 1:
            return " "
    return best


def usual_width(rows: list[Row]) -> int:
    widths = Counter(len(row) for row in rows if filled(row))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def without_padding(data: bytes, delimiter: str) -> bytes:
    """The file with no spaces between a delimiter and a quote, or between aligned columns."""
    if delimiter != " " and f'{delimiter} "'.encode() not in data:
        return data
    plain = io.StringIO()
    writer = csv.writer(plain, delimiter=delimiter)
    count = 0
    for row in records(data, delimiter):
        writer.writerow(row)
        count += 1
    check_quotes(data, delimiter, count)
    return plain.getvalue().encode()


def count_lines(data: bytes) -> int:
    ends = data.count(b"\n")
    if b"\r" in data:
        ends += data.count(b"\r") - data.count(b"\r\n")
    return ends if data.endswith((b"\n", b"\r")) else ends + 1


def check_quotes(data: bytes, delimiter: str, rows: int) -> None:
    """Refuse a quote that is never closed, since it swallows the rows below it."""
    if b'"' not in data or rows == count_lines(data):
        return
    number = 1
    try:
        for _ in records(data, delimiter, strict=True):
            number += 1
    except _CSV.Error:
        raise XstabError(
            f'row {number:,} has a quote (") that is not closed at the end of its cell. '
            'Close it, and write a quote inside a cell as "".'
        ) from None
