"""Which of the first rows names the columns, and where the data starts."""

import re
from collections import Counter
from itertools import pairwise

from xstab.data.reading.cells import quote
from xstab.data.reading.missing import is_mark
from xstab.errors import XstabError

SAMPLE_ROWS = 300
Row = list[str]
_NUMBERING = re.compile(r"(?i)(?:\W|col(?:umn)?[ _]?)?(\d{1,5})(?:\.0)?\W?")
_UNIT = re.compile(r"[$€£¥%]|[(\[].+[)\]]")


def find_header(sample: list[Row], header_row: int | None, notes: list[str]) -> tuple[Row, int]:
    """The column names, and the index in `sample` of the first row below them."""
    rows = {i: [cell.strip() for cell in row] for i, row in enumerate(sample) if filled(row)}
    if not rows:
        raise XstabError("the file is empty. Export the table again.")
    if header_row == 0:
        return [], 0
    if header_row is not None and header_row - 1 not in rows:
        raise XstabError(f"header_row is {header_row}, but that row is empty or past the end.")
    lower = list(rows.values())[(len(rows) + 1) // 2 :]
    numeric = _numeric_columns(lower)
    at = header_row - 1 if header_row else _choose(_without_numbering(rows, numeric), numeric)
    below = [i for i in rows if i > at]
    if header_row is None and _is_data(rows[at], [rows[i] for i in below], numeric):
        remedy = f"header_row: {at + 1} if these are names"
        if _are_names([rows[i] for i in below], numeric):
            remedy += f", or header_row: {below[0] + 1} for {describe(rows[below[0]])}"
        raise XstabError(
            f"row {at + 1} holds data, not column names: {describe(rows[at])}. Add a header, or "
            f"set header_row: 0 to number the columns, or {remedy}."
        )
    if above := [row for i, row in rows.items() if i < at]:
        notes.append(f"Skipped what is above the header in row {at + 1}: {describe(above[0])}.")
    if len(below) > 1 and _is_units(rows[below[0]], [rows[i] for i in below[1:]], numeric):
        notes.append(
            f"Skipped row {below[0] + 1}, units or a second header: {describe(rows[below[0]])}."
        )
        return rows[at], below[0] + 1
    return rows[at], at + 1


def filled(row: Row) -> Row:
    return [cell.strip() for cell in row if cell.strip()]


def describe(row: Row) -> str:
    return quote(", ".join(filled(row)), most=60)


def is_figure(cell: str) -> bool:
    """Roughly, a number or a date: enough to tell a row of data from a row of names."""
    return bool(re.fullmatch(r"[^\w#]*\d[\d\W]*((?<=\d)[eET][\d\W]+Z?)?", cell))


def _is_word(cell: str) -> bool:
    return not is_figure(cell) and not is_mark(cell)


def _numeric_columns(rows: list[Row]) -> set[int]:
    votes: Counter[int] = Counter()
    for row in rows[:50]:
        for position, cell in enumerate(row):
            if is_figure(cell):
                votes[position] += 1
            elif _is_word(cell):
                votes[position] -= 1
    return {position for position, vote in votes.items() if vote > 0}


def _without_numbering(rows: dict[int, Row], numeric: set[int]) -> dict[int, Row]:
    """The rows, less one near the top that numbers the columns above their names."""
    ordered = list(rows.values())
    for place, (i, row) in enumerate(list(rows.items())[:20]):
        numbers = [int(found[1]) for found in map(_NUMBERING.fullmatch, row) if found]
        rising = all(a < b <= 2 * len(row) for a, b in pairwise(numbers))
        counts = rising and len(numbers) >= max(2, len(filled(row)) - 1)
        if counts and _are_names(ordered[place + 1 :], numeric):
            return {other: cells for other, cells in rows.items() if other != i}
    return rows


def _are_names(rows: list[Row], numeric: set[int]) -> bool:
    """Whether the first of these rows could name the columns of the others."""
    if len(rows) < 2 or not any(map(_is_word, rows[0])) or _is_data(rows[0], rows[1:], numeric):
        return False
    # Above free text, a name looks like any other cell.
    plain = numeric | {p for p, cell in enumerate(rows[1]) if _recurs(cell, p, rows[2:])}
    if not any(_is_word(cell) for p, cell in enumerate(rows[0]) if p in plain):
        return False
    return len({cell for cell in rows[0] if not is_mark(cell)}) > len(rows[0]) / 2


def _choose(rows: dict[int, Row], numeric: set[int]) -> int:
    """The header: of the wide rows above the first row of numbers, the one with most names."""
    counts = sorted(len(filled(row)) for row in rows.values())
    usual = counts[len(counts) * 3 // 4]
    wide = [i for i, row in rows.items() if len(filled(row)) > usual / 2 or _is_index(row)]
    wide = [i for i in wide if not _is_label(rows[i])] or wide
    names: list[int] = []
    for i in wide:
        if sum(_is_word(c) for p, c in enumerate(rows[i]) if p in numeric) <= len(numeric) / 2:
            if names or len(filled(rows[i])) >= usual or any(map(is_figure, rows[i])):
                break
        else:
            names.append(i)
    # Words with an empty row between them and more words are a title.
    names = [i for i in names[:-1] if i + 1 in rows] + names[-1:]
    return max(names, key=lambda i: len(set(filled(rows[i]))), default=wide[0])


def _is_index(row: Row) -> bool:
    """The header of one column saved with its index, too narrow to tell from a title."""
    return len(row) == 2 and not row[0]


def _is_label(row: Row) -> bool:
    """An export detail, such as `Exported:,2024-01-31`."""
    cells = filled(row)
    return len(cells) == 2 and cells[0].endswith(":") and not cells[1].endswith(":")


def _is_data(row: Row, below: list[Row], numeric: set[int]) -> bool:
    figures = [cell for p, cell in enumerate(row) if p in numeric and is_figure(cell)]
    words = sum(_is_word(cell) for p, cell in enumerate(row) if p in numeric)
    below = [other for other in below if other != row]
    levels = sum(_recurs(cell, p, below) for p, cell in enumerate(row) if p not in numeric)
    if not levels and len(figures) > 1 and all(re.fullmatch(r"\d{1,4}", c) for c in figures):
        numbers = [int(cell) for cell in figures]
        positions = len(numbers) > 2 and numbers == list(range(len(numbers)))
        years = all(1900 <= a < b <= 2100 for a, b in pairwise(numbers))
        years = years and not _recurs(figures[0], row.index(figures[0]), below)
        if positions or (years and len(figures) < len(row)):
            return False
    return len(figures) + levels > 2 * words


def _is_units(row: Row, below: list[Row], numeric: set[int]) -> bool:
    if len(row) > 1 and all(re.fullmatch(r"[-=_\s]*", cell) for cell in row):
        return True  # an underline, or "no unit" throughout
    words = {p for p, cell in enumerate(row) if _is_word(cell)}
    if any(map(is_figure, row)) or any(_recurs(row[p], p, below) for p in words):
        return False
    if words <= numeric:
        # One word beside one gap is more likely a stray, unless it looks like a unit.
        return len(words) > 1 or any(len(row) > 2 or _UNIT.fullmatch(row[p]) for p in words)
    return len({row[p] for p in words & numeric}) > 1


def _recurs(cell: str, position: int, rows: list[Row]) -> bool:
    return bool(cell) and any(row[position : position + 1] == [cell] for row in rows)
