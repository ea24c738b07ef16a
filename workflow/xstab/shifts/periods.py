"""A table's rows as consecutive periods, each large enough to judge a model on."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from xstab.errors import XstabError
from xstab.shifts.natural import edge_of

FREQUENCIES = {"month": "M", "quarter": "Q", "year": "Y"}
MOST_PERIODS = 1200


@dataclass(frozen=True)
class Period:
    first: str  # the names of the first and the last of the periods that were joined in it
    last: str
    rows: np.ndarray  # positions in the table

    @property
    def name(self) -> str:
        return self.first if self.first == self.last else f"{self.first} to {self.last}"

    def joined(self, later: "Period") -> "Period":
        return Period(self.first, later.last, np.union1d(self.rows, later.rows))


def cut(
    times: pd.Series, *, every: str | None, cutoffs: list[Any] | None, start: Any
) -> tuple[list[Period], int | None]:
    """The periods in order, and how many lie before `start`. A row without a time is in none."""
    edges = _calendar(times, every) if every else [edge_of(times, each) for each in cutoffs or ()]
    if any(later <= earlier for earlier, later in pairwise(edges)):
        raise XstabError("The rolling shift's `cutoffs` must rise from first to last.")
    begin = None if start is None else edge_of(times, start)
    edges = sorted({*edges, *([] if begin is None else [begin])})
    if every:
        names = [str(_period(each, every)) for each in (times.min(), *edges)]
    else:
        names = [f"before {_shown(edges[0])}", *(f"from {_shown(edge)}" for edge in edges)]
    number = np.where(times.notna(), sum(times >= edge for edge in edges), -1)
    periods = [Period(name, name, np.flatnonzero(number == at)) for at, name in enumerate(names)]
    return periods, None if begin is None else edges.index(begin) + 1


def join_small(
    periods: list[Period], lack: Callable[[np.ndarray], str | None]
) -> tuple[list[Period], list[str]]:
    """Join each period that is too small to the next, or at the end to the one before.

    `lack` says what some rows lack, or gives None if they will do.
    Joining forwards means that rows which arrive later never change an earlier period.
    """
    sound: list[Period] = []
    notes, waiting = [], None
    for period, following in pairwise([*periods, None]):
        assert period
        waiting = waiting.joined(period) if waiting else period
        if (why := lack(waiting.rows)) is None:
            sound, waiting = [*sound, waiting], None
        elif following:
            notes.append(f"The period {waiting.name} has {why}, and is joined to {following.name}.")
        elif sound:
            notes.append(f"The period {waiting.name} has {why}, and is joined to {sound[-1].name}.")
            sound[-1] = sound[-1].joined(waiting)
    return sound, notes


def _calendar(times: pd.Series, every: str) -> list[pd.Timestamp]:
    if not pd.api.types.is_datetime64_any_dtype(times):
        raise XstabError(
            f"`every: {every}` needs dates, and '{times.name}' has none. For numbers, list the "
            "`cutoffs` instead."
        )
    periods = pd.period_range(_period(times.min(), every), _period(times.max(), every))
    if len(periods) > MOST_PERIODS:
        raise XstabError(
            f"'{times.name}' runs from {periods[0]} to {periods[-1]}, which is more than "
            f"{MOST_PERIODS:,} periods. If a date is a code for no value, declare it as `missing`."
        )
    return list(periods[1:].start_time.tz_localize(times.dt.tz))


def _period(time: pd.Timestamp, every: str) -> pd.Period:
    return time.tz_localize(None).to_period(FREQUENCIES[every])


def _shown(edge: Any) -> str:
    is_date = isinstance(edge, pd.Timestamp)
    return edge.isoformat().removesuffix("T00:00:00") if is_date else f"{edge:.12g}"
