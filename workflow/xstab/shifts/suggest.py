"""The natural shifts that `xstab init` finds in a new table."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from xstab.config.datasets import Table
from xstab.config.shifts import Rolling
from xstab.data.dataset import ENTITY, column_type, entity_codes
from xstab.data.outcome import minority_size
from xstab.data.profile import Column, words
from xstab.errors import XstabError
from xstab.shifts.rolling import chain, cut, roles

OLD_SHARE = 0.7
FEWEST_OF_A_CLASS = 10  # on each side
MOST_GROUPS = 60
UNCHANGED = 0.8  # the least share of a row's cells that a later extract leaves as they were
# Words for where a row comes from, as opposed to what it describes.
PLACES = words(
    "region country state county city district branch site store geography location office "
    "hospital clinic school market channel segment group cohort source batch"
)
# Words for a time that describes a row, as opposed to when it arrived.
PAST = words("birth born dob yob birthdate birthyear built yearbuilt founded established")
TIMES = "year|yr|fy|vintage|date|month|period|jahr|année|año"
EN_DASH = "\u2013"  # pandas 3.0 hands a pattern to Arrow, which does not read this escape
PERIOD = rf"(?i)(?:FY ?)?(?:19|20)\d\d(?:[-/ ]?[QHMW]\d\d?|[-/{EN_DASH}](?:19|20)?\d\d)?"
FEWEST_UPDATES, MOST_UPDATES = 3, 5  # of a rolling shift
FIRST_SHARE = 0.4  # the least share of the rows that the first model trains on


@dataclass(frozen=True)
class Suggestion:
    settings: dict[str, Any]  # of the shift, with its kind
    old: int
    new: int
    likely: bool  # the column's type or name says that rows arrive along it
    in_time: bool = False  # the column orders the rows in time, and so is no feature


def suggest_shifts(
    table: pd.DataFrame, columns: list[Column], labels: np.ndarray, time: Column | None = None
) -> list[Suggestion]:
    """Every temporal and group shift that leaves both classes on both sides, likely ones first.

    Among times, `time` leads if the user has named one. Then come dates, and columns with the name
    of a time, and last those that only have its values.
    """
    found = [
        (column, shift)
        for column in columns
        if column != time and (shift := _along(table[column.name], column, labels))
    ]

    def place(column: Column, shift: Suggestion) -> tuple[bool, ...]:
        named = column.type == "date" or re.search(TIMES, column.name.casefold())
        return not shift.likely, not shift.in_time, shift.in_time and not named

    shifts = [shift for _, shift in sorted(found, key=lambda each: place(*each))]
    return [_asked_for(table[time.name], time, labels), *shifts] if time else shifts


def chosen(shifts: list[Suggestion]) -> list[Suggestion]:
    """The first likely shift in time, and the first likely one of any other kind."""
    first = {s.in_time: s for s in reversed(shifts) if s.likely}
    return [shift for shift in shifts if shift in first.values()]


def shared_id(old: pd.DataFrame, new: pd.DataFrame, columns: list[Column]) -> str | None:
    """An identifier that means the same row in both extracts, which a row counter does not."""
    for name in (c.name for c in columns if (c.left_out or "").startswith("identifier")):
        if name in new and all(t[name].is_unique and t[name].notna().all() for t in (old, new)):
            before, after = (t.set_index(name).astype("str") for t in (old, new))
            before, after = before.align(after, join="inner")
            if before.empty or (before.eq(after) | before.isna()).mean(axis=None) >= UNCHANGED:
                return name
    return None


def _asked_for(values: pd.Series, column: Column, labels: np.ndarray) -> Suggestion:
    if column.type == "category" and not _is_time(values, column):
        raise XstabError(
            f"--time needs dates, numbers or periods such as 2021Q3, but '{column.name}' is text. "
            f"If it holds dates, give --type {column.name}=date."
        )
    if not (shift := _along(values, column, labels, asked=True)):
        raise XstabError(
            f"'{column.name}' cannot be the --time: cut after about {OLD_SHARE:.0%} of the rows, "
            f"it does not leave {FEWEST_OF_A_CLASS} rows of each class on both sides."
        )
    return shift


def _along(
    values: pd.Series, column: Column, labels: np.ndarray, *, asked: bool = False
) -> Suggestion | None:
    """The shift along one column, if it offers one."""
    if column.distinct < 2:
        return None
    in_time = asked or _is_time(values, column)
    settings: dict[str, Any]
    if in_time and column.type != "category":
        cutoff = _cutoff(values)
        old, settings = values < cutoff, {"kind": "temporal", "cutoff": _as_setting(cutoff)}
    elif in_time or (
        column.type == "category" and not column.left_out and column.distinct <= MOST_GROUPS
    ):
        levels = _early_periods(values) if in_time else _large_groups(values)
        old, settings = values.isin(levels), {"kind": "group", "old": levels}
    else:
        return None
    new = values.notna() & ~old
    counts = [minority_size(labels[side.to_numpy()]) for side in (old, new)]
    if min(counts) < FEWEST_OF_A_CLASS:
        return None
    named = words(column.name)
    likely = not named & PAST if in_time else bool(named & PLACES)
    likely = asked or (likely and column.missing < 0.1 * len(values))
    settings = {"kind": settings["kind"], "column": column.name} | settings
    return Suggestion(settings, int(old.sum()), int(new.sum()), likely, in_time)


def _is_time(values: pd.Series, column: Column) -> bool:
    """True for dates, for numbers such as 2021, 202103 and 20210325, and for 2021Q3 or 2009-10."""
    known = pd.Series(values.dropna().unique())
    if column.type != "number":
        return column.type == "date" or bool(known.str.fullmatch(PERIOD).all())
    if known.between(1900, 2100).all():
        whole = (known % 1 == 0).all() and not column.left_out
        return bool(whole or re.search(TIMES, column.name.casefold()))
    for factor, form in ((100, "%Y%m"), (10_000, "%Y%m%d")):
        if (known // factor).between(1900, 2100).all() and (known % 1 == 0).all():
            digits = known.astype("int64").astype("str")
            return bool(pd.to_datetime(digits, format=form, errors="coerce").notna().all())
    return False


def _large_groups(values: pd.Series) -> list[str]:
    """The commonest levels, which hold about half of the rows."""
    shares = values.value_counts(normalize=True)
    return list(shares.index[: min((shares.cumsum() < 0.5).sum() + 1, len(shares) - 1)])


def _early_periods(values: pd.Series) -> list[str]:
    periods = sorted(values.dropna().unique(), key=lambda p: [*map(int, re.findall(r"\d+", p))])
    return periods[: int(_cutoff(values.map({p: place for place, p in enumerate(periods)})))]


def _as_setting(cutoff: Any) -> str | float:
    if isinstance(cutoff, pd.Timestamp):
        return cutoff.isoformat().removesuffix("T00:00:00")
    return int(cutoff) if cutoff % 1 == 0 else float(cutoff)


def _cutoff(values: pd.Series) -> Any:
    """The value with about 70% of rows before it. A date moves back to a month's or day's start."""
    cutoff = max(
        values.quantile(OLD_SHARE, interpolation="lower"), values[values > values.min()].min()
    )
    if isinstance(cutoff, pd.Timestamp):
        for start in (cutoff.normalize().replace(day=1), cutoff.normalize()):
            if (values < start).sum() >= 0.6 * values.count():
                return start
    return cutoff


def suggest_rolling(
    shifts: list[Suggestion], table: pd.DataFrame, entity: str | None
) -> Suggestion | None:
    """A rolling shift along the chosen date, if it has enough periods. `table` has `_label`."""
    if (shift := next((each for each in chosen(shifts) if each.in_time), None)) is None:
        return None
    table = table.assign(**{ENTITY: entity_codes(table[entity])}) if entity else table
    column = shift.settings["column"]
    if column_type(times := table[column]) != "date":
        return None
    may_be = roles(table, Table.model_fields["held_out"].default, 0)
    for every in ("quarter", "month", "year"):
        with suppress(XstabError):
            periods = cut(times, every=every, cutoffs=None, start=None)[0][-MOST_UPDATES - 1 :]
            starts = [pd.Period(period.name).start_time for period in periods]
            for start in (s for s in starts if (times < s).mean() >= FIRST_SHARE):
                given = {"column": column, "every": every, "start": str(start.date())}
                found = chain(table, may_be, **Rolling(kind="rolling", **given).options)
                joined = [name for name in found.added if " to " in name]
                if len(found.added) >= FEWEST_UPDATES and len(joined) <= 1:
                    old = int((times < start).sum())
                    settings = {"kind": "rolling"} | given
                    return replace(shift, settings=settings, old=old, new=times.count() - old)
    return None
