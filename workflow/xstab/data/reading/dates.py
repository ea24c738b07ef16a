"""Whether a column holds dates, and in which order it writes day and month."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xstab.data.reading.calendar import Readings, readings
from xstab.data.reading.cells import Cells, Context, Postponed, matches, stray
from xstab.errors import XstabError

_SPREADSHEET_EPOCH = np.datetime64("1899-12-30", "us")
_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


def read_dates(
    cells: Cells, present: np.ndarray, context: Context, *, forced: bool
) -> np.ndarray | None:
    """Each distinct value as a datetime64; None if the column is better read as text."""
    candidates = present & matches(cells.values, r".*\d\d.*")
    found = readings(cells.values, candidates, bare=forced)
    dated = np.any([~np.isnat(read) for read in found.instants.values()], axis=0)
    serial = present & ~dated & matches(cells.values, r"\d{5}(\.\d+)?")
    if not forced and not _is_dates(cells, dated, present & ~dated, context.notes):
        return None
    # A workbook can hold a date whose cell has lost its format.
    serial &= forced | cells.stored
    if (wrong := present & ~dated & ~serial).any():
        raise stray(cells, wrong, "a date")
    order = _order(cells, found, dated, context)
    instants = found.instants[order]
    if (wrong := dated & np.isnat(instants)).any():
        raise XstabError(
            f"{cells.place(wrong)} is not a date with the {_ORDER_NAMES[order]}. "
            "Write the column one way, or set date_order."
        )
    if serial.any():
        days = cells.values.filter(serial).cast(pa.float64()).to_numpy()
        seconds = np.rint(days * 86_400).astype(np.int64).astype("timedelta64[s]")
        instants[serial] = _SPREADSHEET_EPOCH + seconds
        context.notes.append(
            f"Column '{cells.name}': read {cells.first(serial)} as a spreadsheet's day number."
        )
    if found.zoned:
        context.notes.append(f"Column '{cells.name}': converted times to UTC.")
    return instants


def is_season(text: str) -> bool:
    """True for two years in a row, such as 2009-10, 2009/10 and 2009-2010."""
    found = re.fullmatch(r"((?:19|20)\d\d)[-/\u2013](\d\d|\d{4})", text)
    return bool(found and str(int(found[1]) + 1).endswith(found[2]))


def _is_dates(cells: Cells, dated: np.ndarray, others: np.ndarray, notes: list[str]) -> bool:
    if not dated.any():
        return False
    if others.any() and matches(cells.values, r"\d{4}[-/]\d\d")[dated | others].all():
        return False  # seasons: 2011-12 is followed by 2012-13
    if all(map(is_season, map(str, cells.values.filter(dated)))):
        notes.append(
            f"Column '{cells.name}': read as seasons, since {cells.first(dated)} and every value "
            f"like it names two years in a row. If these are months, set {cells.retype('date')}."
        )
        return False
    return cells.count(dated) > cells.count(others) or dated.sum() > 2 * others.sum()


def _order(cells: Cells, found: Readings, dated: np.ndarray, context: Context) -> str:
    """The setting, else the only order that fits the column, else that of the other columns."""
    if context.options.date_order or not found.unordered.any():
        return context.options.date_order or "ymd"
    fits = {order: cells.count(~np.isnat(read)) for order, read in found.instants.items()}
    best = [order for order, count in fits.items() if count == max(fits.values())]
    dashed = pc.any(pc.match_substring_regex(cells.values.filter(found.unordered), r"^\d\d-"))
    if len(best) > 1 and "ymd" in best and not dashed.as_py():
        best.remove("ymd")  # 25/03/21 and 25.03.21 hardly ever start with the year
    first = found.instants[best[0]]
    unclear = np.any([found.instants[order] != first for order in best], axis=0) & ~np.isnat(first)
    if fits[best[0]] < cells.count(dated):
        return best[0]  # no order fits every date; the caller names the first that is out of line
    if len(best) == 1:
        context.date_orders.add(best[0])
    elif unclear.any():
        if not context.complete:
            raise Postponed
        if len(context.date_orders) != 1 or not context.date_orders <= set(best):
            choices = " or ".join(f"date_order: {order} ({_ORDER_NAMES[order]})" for order in best)
            raise XstabError(f"{cells.place(unclear)} is an ambiguous date. Set {choices}.")
        best = list(context.date_orders)
    context.notes.append(f"Column '{cells.name}': read dates with the {_ORDER_NAMES[best[0]]}.")
    return best[0]
