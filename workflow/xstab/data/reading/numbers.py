"""Whether a column holds numbers, and which."""

import numpy as np
import pyarrow.compute as pc

from xstab.data.reading.cells import Cells, Postponed, flags, matches, stray
from xstab.data.reading.numerals import MEASURES, Numerals, evaluate, recognise
from xstab.errors import XstabError

EXACT = 2**53  # floats hold every whole number up to here
_BAND = r"(?i)[<>≤≥]=? ?\d+|\d+ ?(\+|-\d+|to \d+|(or |and )?(more|over|less|plus))"
_MAX_LEVELS = 30
_MARK_NAMES = {".": "point", ",": "comma"}


def read_numbers(cells: Cells, present: np.ndarray, *, forced: bool) -> np.ndarray | None:
    """Each distinct value as a float; None if the column is better read as text."""
    numerals = recognise(cells.values, present)
    numeric = numerals.fits["."] | numerals.fits[","]
    for unit, carries in numerals.units.items():
        # `2 years` among `1 year` and `10+ years` is a level.
        if not forced and unit in MEASURES and cells.count(carries) < 0.9 * cells.count(present):
            numeric &= ~carries
    if not forced and not _is_numeric(cells, numeric, present & ~numeric):
        return None
    if (present & ~numeric).any():
        raise stray(cells, present & ~numeric, "a number")
    written = present & ~cells.stored
    decimal = _decimal_mark(cells, numerals, written)
    if (wrong := written & ~numerals.fits[decimal]).any():
        raise XstabError(
            f"{cells.place(wrong)} is not a number with a decimal {_MARK_NAMES[decimal]}. Write "
            f"the column one way, or set decimal, or {cells.retype('category')}."
        )
    numbers = np.full(len(present), np.nan)
    for mask, mark in ((written, decimal), (present & cells.stored, ".")):
        numbers[mask] = evaluate(numerals.bare.filter(mask), mark)
    _check_units(cells, numerals, present & (numbers != 0))
    return numbers


def _is_numeric(cells: Cells, numeric: np.ndarray, words: np.ndarray) -> bool:
    """False for identifiers, and for categories of which some are written in digits."""
    if not numeric.any():
        return False
    share = cells.count(words) / cells.count(numeric | words)
    wordy = share >= 0.1 and words.sum() > min(5, numeric.sum())
    if wordy and share > 0.5:
        return False
    whole = matches(cells.values, r"[-+]?\d+")
    reason = f"{cells.first(words)} and others are not numbers" if wordy else None
    if not reason and whole[numeric].all():
        long = matches(cells.values, r"[-+]?\d{16,}") & numeric
        if (padded := matches(cells.values, r"0\d+") & numeric).any():
            reason = f"{cells.first(padded)} has a leading zero"
        elif long.any() and np.abs(evaluate(cells.values.filter(long), ".")).max() >= EXACT:
            reason = f"{cells.first(long)} has too many digits for a number"
    if not reason and words.any() and numeric.sum() <= _MAX_LEVELS:
        banded = matches(cells.values, _BAND)[words].all() and whole[numeric].all()
        common = cells.counts[words].min() >= max(2, 0.05 * cells.count(numeric | words))
        small = matches(cells.values, r"-?\d\d?")[numeric].all() and numeric.sum() <= 10
        if banded or (common and small) or (share > 0.5 and numeric.sum() <= 2):
            reason = f"{cells.first(words)} stands beside the numbers"
    if reason:
        cells.note(f"read as text, since {reason}. If it is not, set {cells.retype('number')}.")
    return reason is None


def _decimal_mark(cells: Cells, numerals: Numerals, written: np.ndarray) -> str:
    """The decimal mark: the setting, else the column's own evidence, else the file's."""
    context = cells.context
    if context.options.decimal:
        return context.options.decimal
    point, comma = numerals.fits["."] & written, numerals.fits[","] & written
    votes = {".": cells.count(point & ~comma), ",": cells.count(comma & ~point)}
    if any(votes.values()):
        decimal = max(votes, key=votes.__getitem__)
        if decimal == "," and decimal not in context.decimals:
            context.notes.append(f"Read a comma as the decimal mark, first in '{cells.name}'.")
        context.decimals.add(decimal)
        return decimal
    with_comma = written & flags(pc.match_substring(numerals.bare, ","))
    unclear = with_comma | (written & flags(pc.match_substring(numerals.bare, ".")))
    if not unclear.any():
        return "."
    if not context.complete:
        raise Postponed
    # 1.234 is an ordinary number, unless the file hints at a locale that groups with points.
    ordinary = not with_comma.any() and "," not in context.decimals
    if ordinary and ("." in context.decimals or context.delimiter == ","):
        return "."
    if len(context.decimals) == 1 or (ordinary and context.delimiter != ";"):
        decimal = next(iter(context.decimals), ".")
        number = evaluate(numerals.bare.filter(unclear)[:1], decimal)[0]
        cells.note(
            f"read {cells.first(unclear)} as {number:g}, with a decimal "
            f"{_MARK_NAMES[decimal]}. If wrong, set decimal."
        )
        return decimal
    either = [evaluate(numerals.bare.filter(unclear)[:1], mark)[0] for mark in ".,"]
    raise XstabError(
        f"{cells.place(unclear)} is ambiguous. Set decimal: '.' to read it as {either[0]:g}, "
        f"or decimal: ',' to read it as {either[1]:g}."
    )


def _check_units(cells: Cells, numerals: Numerals, sized: np.ndarray) -> None:
    if not numerals.units:
        return
    unit = max(numerals.units, key=lambda name: cells.count(numerals.units[name]))
    other = np.zeros(len(sized), bool)
    for name, carries in numerals.units.items():
        other |= carries & (name != unit)
    if unit == "%":  # beside 12%, a bare 0.5 could be half a percent or a half
        other |= sized & ~numerals.units[unit]
    if other.any():
        raise XstabError(
            f"{cells.place(other)} is not in '{unit}', as {cells.first(numerals.units[unit])} is. "
            f"Convert the column to one unit, or set {cells.retype('category')}."
        )
    cells.note(f"removed the unit '{unit}' and kept the number as is.")
