"""How dates are written. pandas parses them, by formats that leave it nothing to guess.

Left to guess, it swaps day and month cell by cell, reads 10:30 as today, moves the century of a
two-digit year with the clock, and knows only English months.
"""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from xstab.data.reading.cells import extract, flags, joined, matches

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
