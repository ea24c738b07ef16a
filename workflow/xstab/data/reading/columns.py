"""The type and the values of one column."""

import re
from collections import Counter, defaultdict

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from xstab.config.datasets import Code
from xstab.data.levels import fold
from xstab.data.reading import missing
from xstab.data.reading.cells import Cells, among, matches, quote
from xstab.data.reading.dates import read_dates
from xstab.data.reading.numbers import EXACT, read_numbers
from xstab.errors import counted

_DATE_NAME = re.compile(r"(?i:(\b|_)(date|datum|dob)(\b|_))|[a-z]Date|_(at|on|dt)$")
_FEW_LEVELS = 50


def from_text(cells: Cells, kind: str | None, codes: list[Code]) -> pd.Series:
    blank = missing.declared(cells, codes)
    if kind == "text":
        return _strings(cells, cells.raw, blank)
    gaps = blank | missing.marks(cells)
    if kind is None and gaps.all() and not among(cells.values, {"None", "none"}).any():
        cells.context.notes.append(f"Column '{cells.name}' has no values.")
        return pd.Series(np.full(len(cells.rows), np.nan))
    if kind in (None, "number"):
        numbers = read_numbers(cells, ~gaps, forced=kind is not None)
        if numbers is not None:
            gaps |= np.isin(numbers, missing.numeric(codes))
            numbers[gaps] = np.nan
            missing.note_missing(cells, gaps)
            if kind is None:
                _note_serial_dates(cells, numbers[~gaps])
            return _from_floats(numbers[cells.index])
    if kind in (None, "date"):
        dates = read_dates(cells, ~gaps, forced=kind is not None)
        if dates is not None:
            missing.note_missing(cells, gaps)
            return pd.Series(dates[cells.index])
    lower = pc.ascii_lower(cells.values)
    if not gaps.all() and among(lower, {"true", "false"})[~gaps].all():
        return _strings(cells, lower, gaps)
    gaps = blank | missing.marks_among_words(cells, blank)
    return _strings(cells, _levels(cells, ~gaps), gaps)


def from_stored(
    name: str, column: pa.ChunkedArray, kind: str | None, codes: list[Code], notes: list[str]
) -> pd.Series | None:
    """A column of stored numbers or dates; None if it must go by way of text."""
    if pa.types.is_timestamp(column.type) and kind in (None, "date"):
        if column.type.tz not in (None, "UTC"):
            notes.append(f"Column '{name}': converted times to UTC.")
        dates = column.cast(pa.timestamp("us"), safe=False).to_numpy()
        days = [code for code in map(str, codes) if re.fullmatch(r"\d{4}-\d\d-\d\d", code)]
        if days:
            coded = np.isin(np.datetime_as_string(dates, "D"), days)
            dates = _without(dates, coded, name, notes)
        return pd.Series(dates)
    whole = pa.types.is_integer(column.type)
    if not (whole or pa.types.is_floating(column.type)) or kind not in (None, "number"):
        return None
    stored = column.to_numpy()
    numbers = stored.astype(np.float64)
    if whole and (np.abs(numbers) >= EXACT).any():
        return None
    # Compared at the column's own precision: -99.9 as a float32 is not -99.9.
    wanted = np.array(missing.numeric(codes), np.float64 if whole else stored.dtype)
    return _from_floats(_without(numbers, np.isin(numbers, wanted), name, notes))


def _without(values: np.ndarray, coded: np.ndarray, name: str, notes: list[str]) -> np.ndarray:
    if coded.any():
        notes.append(f"Column '{name}': read {counted(int(coded.sum()), 'cell')} as missing.")
    return np.where(coded, np.array(None, values.dtype), values)


def _from_floats(numbers: np.ndarray) -> pd.Series:
    """Integers wherever possible, since a workbook cannot tell 12 from 12.0."""
    whole = (np.abs(numbers) < EXACT).all() and (numbers == np.rint(numbers)).all()
    return pd.Series(numbers.astype(np.int64) if whole else numbers, copy=False)


def _strings(cells: Cells, values: pa.Array, gaps: np.ndarray) -> pd.Series:
    missing.note_missing(cells, gaps)
    return pd.Series(values.take(pa.array(cells.index, mask=gaps[cells.index])), dtype="str")


def _note_serial_dates(cells: Cells, numbers: np.ndarray) -> None:
    serial = (numbers > 10_000) & (numbers < 60_000)  # a spreadsheet's 1927 to 2064
    compact = (numbers > 1900_00_00) & (numbers < 2100_00_00)
    if _DATE_NAME.search(cells.name) and len(numbers) and (serial.all() or compact.all()):
        cells.note(f"read as numbers. If these are dates, set {cells.retype('date')}.")


def _levels(cells: Cells, present: np.ndarray) -> pa.Array:
    """Each distinct value in the commonest of the spellings that share its `fold`."""
    if _are_identifiers(cells, present):
        return cells.values
    values = cells.values.to_pylist()
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for i in np.flatnonzero(present):
        spellings[fold(values[i])][values[i]] += int(cells.counts[i])
    renamed: dict[str, str] = {}
    for counts in spellings.values():
        # Ties do not depend on the order of the rows.
        commonest = max(counts, key=lambda text: (counts[text], text.isascii(), text))
        renamed |= {text: commonest for text in counts if text != commonest}
    if renamed:
        examples = ", ".join(f"{quote(a)} as {quote(b)}" for a, b in list(renamed.items())[:3])
        count = counted(len(renamed), "spelling")
        cells.note(f"merged {count}, reading {examples}.")
    if dotted := next((key for key in spellings if f"{key}." in spellings), None):
        one, other = (quote(next(iter(spellings[key]))) for key in (dotted, f"{dotted}."))
        cells.note(f"kept {one} and {other} as two levels; check them.")
    return pa.array([renamed.get(text, text) for text in values], cells.values.type)


def _are_identifiers(cells: Cells, present: np.ndarray) -> bool:
    """Keys such as aB3x and Ab3X are different things, not different spellings."""
    values = cells.values.filter(present)
    count, rows = len(pc.unique(pc.utf8_lower(values))), cells.count(present)
    coded = matches(values, r"\S*\d\S*").sum() > len(values) / 2
    if count > _FEW_LEVELS:
        return bool(coded or count > rows / 2)
    return len(values) == rows and bool(coded or count > max(10, 0.8 * rows))
