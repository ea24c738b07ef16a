"""Whether a column holds dates, and in which order it writes day and month.

pandas parses them, by formats that leave it nothing to guess. Left to guess, it swaps day and month
cell by cell, reads 10:30 as today, moves the century of a two-digit year with the clock, and knows
only English months.
"""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from xstab.data.reading.cells import Cells, Postponed, extract, flags, joined, matches, stray
from xstab.errors import XstabError

_SPREADSHEET_EPOCH = np.datetime64("1899-12-30", "us")
_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
NAT = np.datetime64("NaT", "us")
_MONTH_NAMES = (  # English, German, French and Spanish
    "jan january januar janv janvier ene enero",
    "feb february februar févr février febrero",
    "mar march mär märz mrz mars marzo",
    "apr april avr avril abr abril",
    "may mai mayo",
    "jun june juni juin junio",
    "jul july juli juil juillet julio",
    "aug august août ago agosto",
    "sep sept september septembre septiembre",
    "oct october okt oktober octobre octubre",
    "nov november novembre noviembre",
    "dec december dez dezember déc décembre dic diciembre",
)
_MONTHS = {name: f"M{n}" for n, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}

# Which cells are worth parsing. A version such as 1.2.21, or the decimal 2021.03, is not.
_FIGURE, _BETWEEN = r"\d{1,4}(?:st|nd|rd|th|\.)?", r"(?:[-/.年月]|\. )"
_DATE = (
    rf"\d{{4}}{_BETWEEN}\d\d?{_BETWEEN}\d\d?[日.]?|\d\d?{_BETWEEN}\d\d?{_BETWEEN}\d{{4}}"
    r"|\d\d?[-/]\d\d?[-/]\d\d|\d\d\.\d\d\.\d\d|(?:19|20)\d\d[-/]\d\d|\d\d?/(?:19|20)\d\d"
    rf"|(?:{_FIGURE}[-/ ]?)?(?:{'|'.join(_MONTHS)})\.?,?[-/ ]?(?:{_FIGURE}(?:, ?|[-/ ]))??{_FIGURE}"
)
_MONTH_AND_FIGURE = rf"(?i)(?:{'|'.join(_MONTHS)})\.?[-/ ]\d\d"
_FIGURE_AND_MONTH = rf"(?i)\d\d?-(?:{'|'.join(_MONTHS)})"
_BIRTH = re.compile(
    r"(?i)birth|bday|geb(urt|oren|\W)|naiss|nacim|(?-i:[a-z]DOB)"
    r"|(?<![a-z])(d\.?o\.?b|born)(?![a-z])"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )??"
_TIME = (
    r"(?:(?:t|,? |:| at )(?P<hour>\d\d?)(?P<minutes>:\d\d(?::\d\d(?:\.\d+)?)?) ?(?P<half>[ap]m)?"
    r" ?(?:utc|gmt)?(?P<offset>[-+]\d\d:?(?:\d\d)?)?)? ?(?:z|utc|gmt)?"
)

# The formats see a date's parts with spaces between them, and a month's name as M1 to M12.
_CLEAR: tuple[str, ...] = ("%Y %m %d", "%Y %m", "%m %Y", "%Y M%m %d", "M%m %Y")
_CLEAR += ("%d M%m %Y", "%d M%m %y", "M%m %d %Y", "M%m %d %y")
_BARE = ("%Y", "%Y%m", "%Y%m%d", "M%m %y")  # only in a column that is known to hold dates
_BY_ORDER = {
    "dmy": ("%d %m %Y", "%d %m %y"),
    "mdy": ("%m %d %Y", "%m %d %y"),
    "ymd": ("%y %m %d",),
}


@dataclass(frozen=True)
class Readings:
    instants: dict[str, np.ndarray]  # order -> (values,) datetime64, NaT if it is no date that way
    unordered: np.ndarray  # (values,) whether the reading depends on the order
    zoned: bool


def read_dates(cells: Cells, present: np.ndarray, *, forced: bool) -> np.ndarray | None:
    """Each distinct value as a datetime64; None if the column is better read as text."""
    candidates = present & matches(cells.values, r".*\d\d.*")
    found = readings(cells.values, candidates, bare=forced or _are_months(cells, present))
    dated = np.any([~np.isnat(read) for read in found.instants.values()], axis=0)
    serial = present & ~dated & matches(cells.values, r"\d{5}(\.\d+)?")
    if not forced and not _is_dates(cells, dated, present & ~dated):
        return None
    # A workbook can hold a date whose cell has lost its format.
    serial &= forced | cells.stored
    if (wrong := present & ~dated & ~serial).any():
        raise stray(cells, wrong, "a date")
    order = _order(cells, found, dated)
    instants = found.instants[order]
    if (wrong := dated & np.isnat(instants)).any():
        raise XstabError(
            f"{cells.place(wrong)} is not a date with the {_ORDER_NAMES[order]}. "
            "Write the column one way, or set date_order."
        )
    _settle_century(cells, instants)
    if serial.any():
        days = cells.values.filter(serial).cast(pa.float64()).to_numpy()
        seconds = np.rint(days * 86_400).astype(np.int64).astype("timedelta64[s]")
        instants[serial] = _SPREADSHEET_EPOCH + seconds
        cells.note(f"read {cells.first(serial)} as a spreadsheet's day number.")
    if found.zoned:
        cells.note("converted times to UTC.")
    return instants


def is_season(text: str) -> bool:
    """True for two years in a row, such as 2009-10, 2009/10 and 2009-2010."""
    found = re.fullmatch(r"((?:19|20)\d\d)[-/\u2013](\d\d|\d{4})", text)
    return bool(found and str(int(found[1]) + 1).endswith(found[2]))


def _are_months(cells: Cells, present: np.ndarray) -> bool:
    """Whether values such as Dec-11, as a spreadsheet shows a month, end in a year, not a day."""
    short = present & matches(cells.values, _MONTH_AND_FIGURE)
    turned = present & matches(cells.values, _FIGURE_AND_MONTH)  # a spreadsheet takes 01 for a day
    if turned.any() and not (present & ~short & ~turned).any():
        cells.note(
            f"read as text. If {cells.first(turned)} is a month and a year, export the column "
            "with years of four digits."
        )
        return False
    if cells.count(short) <= cells.count(present & ~short):
        return False
    texts = cells.values.filter(short).to_pylist()
    figures, months = {int(text[-2:]) for text in texts}, {text[:-2] for text in texts}
    like_days = len(months) == 1 or max(figures) >= 28 or any(" " in text for text in texts)
    if (present & ~short).any() or (like_days and figures <= set(range(1, 32))):
        cells.note(
            f"read as text. If {cells.first(short)} is a month and a year, set "
            f"{cells.retype('date')}."
        )
        return False
    cells.note(
        f"read {cells.first(short)} as a month and a year. If it is not, set "
        f"{cells.retype('category')}."
    )
    return True


def _settle_century(cells: Cells, instants: np.ndarray) -> None:
    """Two-digit years run to 2068. Move births back from the future, and tell of other dates."""
    future = (instants > np.datetime64("now")) & (instants < np.datetime64("2069"))
    if not future.any() or not (future := future & ~matches(cells.values, r".*20\d\d.*")).any():
        return
    why = "which is in the future"
    if _BIRTH.search(cells.name):
        instants[future] = pd.DatetimeIndex(instants[future]) - pd.DateOffset(years=100)
        why = "since a birth is not in the future"
    year = instants[future][0].astype("datetime64[Y]")
    cells.note(
        f"read {cells.first(future)} as in {year}, {why}. For another century, write the years "
        "with four digits."
    )


def _is_dates(cells: Cells, dated: np.ndarray, others: np.ndarray) -> bool:
    if not dated.any():
        return False
    if others.any() and matches(cells.values, r"\d{4}[-/]\d\d")[dated | others].all():
        return False  # seasons: 2011-12 is followed by 2012-13
    if all(map(is_season, map(str, cells.values.filter(dated)))):
        cells.note(
            f"read as seasons, since {cells.first(dated)} and every value "
            f"like it names two years in a row. If these are months, set {cells.retype('date')}."
        )
        return False
    return cells.count(dated) > cells.count(others) or dated.sum() > 2 * others.sum()


def _order(cells: Cells, found: Readings, dated: np.ndarray) -> str:
    """The setting, else the only order that fits the column, else that of the other columns."""
    context = cells.context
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
    cells.note(f"read dates with the {_ORDER_NAMES[best[0]]}.")
    return best[0]


def readings(values: pa.Array, present: np.ndarray, *, bare: bool) -> Readings:
    date = _DATE + r"|[12]\d{3}(?:\d\d){0,2}" if bare else _DATE
    text = pc.utf8_lower(pc.if_else(present, values, None))
    parts = extract(text, f"{_WEEKDAY}(?P<date>{date}){_TIME}")
    found = flags(parts.is_valid())
    parts = parts.filter(found)
    days = parts.field("date").dictionary_encode()  # they repeat, even where the times do not
    spaced = np.array([_spaced(day) for day in days.dictionary.to_pylist()], dtype=object)
    which, time = days.indices.to_numpy(), _since_midnight(parts)

    clear = _parsed(spaced, _CLEAR + _BARE if bare else _CLEAR)
    instants = {order: np.full(len(values), NAT) for order in _BY_ORDER}
    for order, formats in _BY_ORDER.items():
        instants[order][found] = np.fmin(clear, _parsed(spaced, formats))[which] + time
    unordered = np.zeros(len(values), bool)
    unordered[found] = matches(days.dictionary, r"\d\d?[-/. ]+\d\d?[-/. ]+\d+")[which]
    return Readings(instants, unordered, bool(matches(parts.field("offset"), ".+").any()))


def _spaced(day: str) -> str:
    """`march 25th, 2021` -> `M3 25 2021`."""
    words = re.findall(r"\d+|[^\W\d]+", day)
    return " ".join(_MONTHS.get(word, word) for word in words if word.isdigit() or word in _MONTHS)


def _parsed(days: np.ndarray, formats: tuple[str, ...]) -> np.ndarray:
    """Each day by the first format that fits it."""
    dates = np.full(len(days), NAT)
    for form in formats:
        if (left := np.isnat(dates)).any():
            dates[left] = pd.to_datetime(days[left], format=form, errors="coerce").as_unit("us")
    year = dates.astype("datetime64[Y]").astype(np.int64) + 1970
    return np.where((year >= 1000) & (year < 3000) | (year == 9999), dates, NAT)


def _since_midnight(parts: pa.StructArray) -> np.ndarray:
    """The time after midnight UTC. ISO 8601, which pandas reads fast, has no AM, PM or 24:00."""
    hour = pc.utf8_lpad(parts.field("hour"), 1, "0").cast(pa.int64()).to_numpy()
    am, pm = (matches(parts.field("half"), half) for half in ("am", "pm"))
    real = hour <= np.where(am, 12, 24)
    hour = np.where(am | pm, hour % 12 + 12 * pm, hour).astype("timedelta64[h]")
    rest = joined(parts, "minutes", "offset").dictionary_encode()
    texts = [f"1970-01-01T00{text or ':00'}" for text in rest.dictionary.to_pylist()]
    times = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce").as_unit("us")
    within = (times.tz_localize(None).to_numpy() - np.datetime64(0, "us"))[rest.indices.to_numpy()]
    return np.where(real, hour + within, np.timedelta64("NaT", "us"))
