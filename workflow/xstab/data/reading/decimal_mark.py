"""Whether `1,234` is about one or about a thousand."""

import numpy as np
import pyarrow.compute as pc

from xstab.data.reading.cells import Cells, Context, Postponed, flags
from xstab.data.reading.numerals import Numerals, evaluate
from xstab.errors import XstabError

MARK_NAMES = {".": "point", ",": "comma"}


def decimal_mark(cells: Cells, numerals: Numerals, written: np.ndarray, context: Context) -> str:
    """The decimal mark: the setting, else the column's own evidence, else the file's."""
    if context.options.decimal:
        return context.options.decimal
    point, comma = numerals.fits["."] & written, numerals.fits[","] & written
    votes = {".": cells.count(point & ~comma), ",": cells.count(comma & ~point)}
    if any(votes.values()):
        decimal = max(votes, key=votes.__getitem__)
        settle(decimal, cells.name, context)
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
        context.notes.append(
            f"Column '{cells.name}': read {cells.first(unclear)} as {number:g}, with a decimal "
            f"{MARK_NAMES[decimal]}. If wrong, set decimal."
        )
        return decimal
    either = [evaluate(numerals.bare.filter(unclear)[:1], mark)[0] for mark in ".,"]
    raise XstabError(
        f"{cells.place(unclear)} is ambiguous. Set decimal: '.' to read it as {either[0]:g}, "
        f"or decimal: ',' to read it as {either[1]:g}."
    )


def settle(decimal: str, name: str, context: Context) -> None:
    """Record that a column has shown its decimal mark."""
    if decimal == "," and decimal not in context.decimals:
        context.notes.append(f"Read a comma as the decimal mark, first in '{name}'.")
    context.decimals.add(decimal)
