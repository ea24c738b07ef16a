"""A short cut for the bulk of a large file: columns of decimals, all written one way.

Nearly every such cell is distinct, so examining distinct values saves nothing. Whatever needs a
decision is left to the general path, which gives the same result for these columns.
"""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xstab.data.reading import missing
from xstab.data.reading.cells import Context, distinct, matches
from xstab.data.reading.decimal_mark import settle
from xstab.data.reading.numbers import note_unit
from xstab.data.reading.options import Code

PROBE_ROWS = 1000
_SPACES = " \u00a0\u202f"
# Three digits after the mark may be thousands; any other number of them shows the mark.
_TELLING = re.compile(
    rf"-?(?P<before>[$€£¥][{_SPACES}]?|)-?[\d.,'{_SPACES}]*\d(?P<decimal>[.,])(\d\d?|\d{{4,}})"
    rf"(?P<after>[{_SPACES}]?[$€£¥%]|)"
)


@dataclass(frozen=True)
class _Format:
    decimal: str
    groups: list[str]
    before: str
    after: str

    @property
    def pattern(self) -> str:
        before, after = (text.replace("$", "[$]") for text in (self.before, self.after))
        whole = "|".join([r"\d+", *(rf"[1-9]\d?\d?([{g}]\d\d\d)+" for g in self.groups)])
        return rf"(-?{before}|{before}-)({whole})([{self.decimal}]\d+)?([eE][-+]?\d+)?{after}"


def read_plain(
    name: str, column: pa.ChunkedArray, rows: np.ndarray, codes: list[Code], context: Context
) -> np.ndarray | None:
    """The column as floats, or None if it holds more than one format and missing marks."""
    if len(column) <= PROBE_ROWS or not pa.types.is_large_string(column.type):
        return None
    form = _probe(column[:PROBE_ROWS].to_pylist())
    if form is None or context.options.decimal not in (None, form.decimal):
        return None
    if matches(pa.array(map(str, codes), pa.string()), r".*[,'$€£¥%].*|.*\d \d.*").any():
        return None  # such a code is matched by its spelling, not by its value
    values = pc.ascii_trim_whitespace(column).combine_chunks()
    plain = matches(values, form.pattern)
    rest = distinct(name, column.filter(~plain), rows[~plain])
    if not plain.any() or not (missing.marks(rest) | missing.declared(rest, codes)).all():
        return None

    digits = values.filter(plain)
    for text in filter(None, (form.before, form.after, *form.groups)):
        digits = pc.replace_substring(digits, text, "")
    if form.decimal == ",":
        digits = pc.replace_substring(digits, ",", ".")
    numbers = np.full(len(column), np.nan)
    numbers[plain] = digits.cast(pa.float64()).to_numpy()
    gaps = ~plain | np.isin(numbers, missing.numeric(codes))
    numbers[gaps] = np.nan

    if not context.options.decimal:
        settle(form.decimal, name, context)
    if unit := (form.before + form.after).strip():
        note_unit(name, unit, context.notes)
    absent = distinct(name, column.filter(gaps), rows[gaps])
    missing.note_missing(absent, np.ones(len(absent.values), bool), context.notes)
    return numbers


def _probe(cells: list[str]) -> _Format | None:
    cells = [cell.strip() for cell in cells]
    found = next(filter(None, map(_TELLING.fullmatch, cells)), None)
    if found is None:
        return None
    groups = set(re.findall(rf"(?<=\d)[.,'{_SPACES}](?=\d)", "\n".join(cells))) - {found["decimal"]}
    return _Format(found["decimal"], sorted(groups), found["before"], found["after"])
