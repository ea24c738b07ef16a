"""A short cut for the bulk of a large file: columns of measurements, plainly written.

Nearly every such cell is distinct, so examining distinct values saves nothing. Whatever needs a
decision is left to the general path, which gives the same result for these columns.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xstab.data.reading import missing
from xstab.data.reading.cells import Context, distinct, matches
from xstab.data.reading.decimal_mark import settle
from xstab.data.reading.options import Code

PROBE_ROWS = 1000


def read_plain(
    name: str, column: pa.ChunkedArray, rows: np.ndarray, codes: list[Code], context: Context
) -> np.ndarray | None:
    """The column as floats, or None if it holds more than plain decimals and missing marks."""
    if len(column) <= PROBE_ROWS or not pa.types.is_large_string(column.type):
        return None
    if any("," in str(code) for code in codes):  # such a code is matched by its spelling
        return None
    probe = column[:PROBE_ROWS].combine_chunks()
    # Three digits after the mark may be thousands; any other number of them shows the mark.
    shown = [m for m in ".," if matches(probe, rf" ?-?\d+[{m}](\d\d?|\d{{4,}})").any()]
    if len(shown) != 1 or context.options.decimal not in (None, shown[0]):
        return None
    values = pc.ascii_trim_whitespace(column).combine_chunks()
    plain = matches(values, rf"-?\d+([{shown[0]}]\d+)?([eE][-+]?\d+)?")
    rest = distinct(name, column.filter(~plain), rows[~plain])
    if not (missing.marks(rest) | missing.declared(rest, codes)).all():
        return None
    digits = values.filter(plain)
    if shown == [","]:
        digits = pc.replace_substring(digits, ",", ".")
    numbers = np.full(len(column), np.nan)
    numbers[plain] = digits.cast(pa.float64()).to_numpy()
    gaps = ~plain | np.isin(numbers, missing.numeric(codes))
    numbers[gaps] = np.nan
    if not context.options.decimal:
        settle(shown[0], name, context)
    absent = distinct(name, column.filter(gaps), rows[gaps])
    missing.note_missing(absent, np.ones(len(absent.values), bool), context.notes)
    return numbers
