"""The natural shifts that a new table offers."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from xstab.data.profile import Column, words

OLD_SHARE = 0.7
FEWEST_OF_A_CLASS = 10  # on each side
MOST_GROUPS = 60
UNCHANGED = 0.8  # the least share of a row's cells that a later extract leaves as they were
# Words for where a row comes from, as opposed to what it describes.
PLACES = words(
    "region country state county city district branch site store geography location office "
    "hospital clinic school market channel segment group cohort source batch"
)


@dataclass(frozen=True)
class Suggestion:
    settings: dict[str, Any]  # of the shift, with its kind
    old: int
    new: int
    likely: bool  # the column's type or name says that rows arrive along it


def suggest_shifts(
    table: pd.DataFrame, columns: list[Column], labels: np.ndarray
) -> list[Suggestion]:
    """Every temporal and group shift that leaves both classes on both sides, likely ones first."""
    found = []
    for column in columns:
        values, named = table[column.name], words(column.name)
        if column.distinct < 2:
            continue
        if column.type == "date" or _is_year(values, column):
            cutoff = _cutoff(values)
            old, new = values < cutoff, values >= cutoff
            shown = (
                cutoff.isoformat().removesuffix("T00:00:00")
                if column.type == "date"
                else int(cutoff)
            )
            settings = {"kind": "temporal", "column": column.name, "cutoff": shown}
            likely = not named & {"birth", "born", "dob", "birthdate", "built"}
        elif column.type == "category" and not column.left_out and column.distinct <= MOST_GROUPS:
            shares = values.value_counts(normalize=True)
            levels = list(shares.index[: min((shares.cumsum() < 0.5).sum() + 1, len(shares) - 1)])
            old = values.isin(levels)
            new = values.notna() & ~old
            settings = {"kind": "group", "column": column.name, "old": levels}
            likely = bool(named & PLACES)
        else:
            continue
        counts = [np.bincount(labels[side.to_numpy()], minlength=2).min() for side in (old, new)]
        if min(counts) >= FEWEST_OF_A_CLASS:
            likely = likely and column.missing < 0.1 * len(table)
            found.append(Suggestion(settings, int(old.sum()), int(new.sum()), likely))
    return sorted(found, key=lambda s: (not s.likely, s.settings["kind"] != "temporal"))


def chosen(shifts: list[Suggestion]) -> list[Suggestion]:
    """The first likely shift of each kind."""
    first = {s.settings["kind"]: s for s in reversed(shifts) if s.likely}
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


def _is_year(values: pd.Series, column: Column) -> bool:
    named = re.search("year|yr|vintage|jahr|année|año", column.name.casefold())
    return column.type == "number" and bool(named) and values.dropna().between(1900, 2100).all()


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
