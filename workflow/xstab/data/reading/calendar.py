"""How dates are written, and the instants that they name."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xstab.data.reading.cells import extract, flags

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
_MONTHS = {name: n for n, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_NAME = rf"(?P<m>{'|'.join(_MONTHS)})\.?"
_DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<y>\d{4}|\d\d)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_TIME = (
    r"(?:(?:t|,? |:| at )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
    r" ?(?P<half>[ap]m)?)? ?(?:z|utc|gmt)?"
    r"(?:(?P<east>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?"
)
# The groups p and q are day and month in an order that the text does not give.
_SHAPES = (
    r"(?P<y>[12]\d{3}|9999)(?:[-/.年]|\. )(?P<m>\d\d?)(?:[-/.月]|\. )(?P<d>\d\d?)[日.]?",
    r"(?P<p>\d\d?)(?:[-/.]|\. )(?P<q>\d\d?)(?:[-/.]|\. )(?P<y>[12]\d{3}|9999)",
    r"(?P<p>\d\d?)[-/](?P<q>\d\d?)[-/](?P<y>\d\d)",
    r"(?P<p>\d\d)\.(?P<q>\d\d)\.(?P<y>\d\d)",
    rf"{_DAY}[-/ ]?{_NAME},?[-/ ]?{_YEAR}",
    rf"{_NAME}[-/ ]{_DAY}(?:, ?|[-/ ]){_YEAR}",
    rf"(?P<y>\d{{4}})[-/ ]{_NAME}[-/ ]{_DAY}",
    rf"{_NAME}[-/ ](?P<y>\d{{4}})",
    r"(?P<y>(?:19|20)\d\d)[-/](?P<m>\d\d)",
    r"(?P<m>\d\d?)/(?P<y>(?:19|20)\d\d)",
)
# Only in a column that is known to hold dates.
_BARE_SHAPES = (r"(?P<y>[12]\d{3})(?:(?P<m>\d\d)(?P<d>\d\d)?)?", rf"{_NAME}[-/ ](?P<y>\d\d)")


@dataclass(frozen=True)
class Readings:
    instants: dict[str, np.ndarray]  # order -> (values,) datetime64, NaT if it is no date that way
    unordered: np.ndarray  # (values,) whether the reading depends on the order
    zoned: bool


def readings(values: pa.Array, present: np.ndarray, *, bare: bool) -> Readings:
    instants = {order: np.full(len(values), NAT) for order in ("dmy", "mdy", "ymd")}
    unordered, zoned = np.zeros(len(values), bool), False
    todo, values = np.flatnonzero(present), pc.utf8_lower(values)
    for shape in _SHAPES + (_BARE_SHAPES if bare else ()):
        if not len(todo):
            break
        found = extract(values.take(todo), _WEEKDAY + shape + _TIME)
        # An offset needs a time, or the end of a code such as 2021-03-0400 would pass for one.
        timed = flags(pc.not_equal(pc.struct_field(found, "hour"), ""))
        hit = timed | flags(pc.equal(pc.struct_field(found, "east"), ""))
        if not hit.any():
            continue
        at, todo, found = todo[hit], todo[~hit], found.filter(hit)
        parts = {field.name: found.field(field.name) for field in found.type}
        zoned |= bool(flags(pc.not_equal(parts["east"], "")).any())
        time, year = _time(parts), _number(parts["y"])
        if "p" in parts:
            p, q = _number(parts["p"]), _number(parts["q"])
            unordered[at] = True
            instants["dmy"][at] = _date(year, q, p) + time
            instants["mdy"][at] = _date(year, p, q) + time
            instants["ymd"][at] = _date(p, q, year) + time
        else:
            day = _number(parts["d"], 1) if "d" in parts else np.ones(len(at))
            dates = _date(year, _month(parts["m"]), day) + time
            for read in instants.values():
                read[at] = dates
    return Readings(instants, unordered, zoned)


def _number(texts: pa.Array, default: int = 0) -> np.ndarray:
    given = pc.if_else(pc.equal(texts, ""), None, texts)
    return given.cast(pa.float64()).fill_null(default).to_numpy()


def _month(texts: pa.Array) -> np.ndarray:
    encoded = texts.dictionary_encode()
    months = [_MONTHS.get(text) or int(text or 1) for text in encoded.dictionary.to_pylist()]
    return np.array(months)[encoded.indices.to_numpy()]


def _date(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    year = np.select([year < 69, year < 100], [year + 2000, year + 1900], year)  # as strptime does
    first = ((year - 1970) * 12 + month - 1).astype(np.int64).astype("datetime64[M]")
    date = first + (day - 1).astype(np.int64).astype("timedelta64[D]")
    real = (month >= 1) & (month <= 12) & (date.astype("datetime64[M]") == first)
    return np.where(real, date.astype("datetime64[us]"), NAT)


def _time(parts: dict[str, pa.Array]) -> np.ndarray:
    """The time after midnight UTC."""
    hour, minute, second = (_number(parts[name]) for name in ("hour", "minute", "second"))
    am, pm = (flags(pc.equal(parts["half"], half)) for half in ("am", "pm"))
    real = (hour <= np.where(am, 12, 24)) & (minute < 60) & (second < 61)
    hour = np.where(am | pm, hour % 12 + 12 * pm, hour)
    offset = 60 * _number(parts["zone_hour"]) + _number(parts["zone_minute"])
    minute = minute + np.where(flags(pc.equal(parts["east"], "-")), offset, -offset)
    micros = np.rint((3600 * hour + 60 * minute + second) * 1e6).astype(np.int64)
    return np.where(real, micros.astype("timedelta64[us]"), np.timedelta64("NaT", "us"))
