"""The `rolling` shift: which rows train each model of a chain, and which judge it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from xstab.data.dataset import ENTITY, LABEL, entities_of
from xstab.data.outcome import minority_size
from xstab.errors import XstabError, counted
from xstab.seeds import stream
from xstab.shifts.natural import column_of, edge_of

FEWEST_OF_A_CLASS = 5
MOST_LINKS = 120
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


@dataclass(frozen=True)
class Chain:
    """Model i is an update of model i - 1, and is judged on `judged[i - 1]`."""

    trained: list[Period]
    added: list[str]  # the period that each update brings
    judged: list[Period]
    notes: list[str]


def roles(table: pd.DataFrame, held_out: float, seed: int) -> dict[str, np.ndarray]:
    """Masks of the rows that may be `trained` on, and of those that may be `judged` on.

    Without entities, a row is first judged on and later trained on. With them, the share `held_out`
    of the entities is only judged on. A hash picks those, so new rows change no old row's role.
    """
    if ENTITY not in table:
        return dict.fromkeys(("trained", "judged"), np.ones(len(table), dtype=bool))
    salted = entities_of(table) ^ stream(seed, "split of a chain").integers(2**62)
    judged = pd.util.hash_array(salted) / 2.0**64 < held_out
    return {"trained": ~judged, "judged": judged}


def chain(
    table: pd.DataFrame,
    may_be: dict[str, np.ndarray],
    *,
    column: str,
    end: Any,
    window: int | None,
    min_rows: int,
    **edges: Any,
) -> Chain:
    """Plan the models. `may_be` is what `roles` gives, and `edges` are the keywords of `cut`."""
    times, labels = column_of(table, column), table[LABEL].to_numpy()
    undated = times.isna().sum()
    notes = [f"{undated:,} rows have no '{column}', and are left out."] if undated else []
    span = f"'{column}' runs from {times.min()} to {times.max()}" if times.dtype != "str" else ""
    times = times if end is None else times.where(times < edge_of(times, end))
    if times.isna().all():
        raise XstabError(f"The rolling shift has no row before its `end`: {span}.")

    def lack(rows: np.ndarray, parts: tuple[str, ...] = ("judged", "trained")) -> str | None:
        found = (_lack(labels[rows[may_be[part][rows]]], min_rows) for part in parts)
        aside = " on one side of the split by entity" if ENTITY in table else ""
        return next((why + aside for why in found if why), None)

    periods, before = cut(times, **edges)
    later, joins = _join_small(periods[before or 0 :], lack)
    periods, before = [*periods[: before or 0], *later], before or window or 1
    if not 1 < (count := len(periods) - before) <= MOST_LINKS + 1:
        raise XstabError(
            f"The rolling shift has {counted(max(count, 0), 'period')} of {min_rows:,} rows and "
            f"both classes after the first model's, and needs 2 to {MOST_LINKS + 1}: each update "
            f"takes one, and is judged on the next. {span}. Change `start`, the periods or "
            "`min_rows`."
        )

    def only(period: Period, part: str) -> Period:
        return Period(period.first, period.last, period.rows[may_be[part][period.rows]])

    trained = [
        only(reduce(Period.joined, periods[:stop][-(window or stop) :]), "trained")
        for stop in range(before, len(periods))
    ]
    if why := lack(trained[0].rows, ("trained",)):
        raise XstabError(
            f"The first model of the rolling shift would have {why} to train on. {span}. Choose a "
            "later `start`, or a longer `window`."
        )
    judged = [only(period, "judged") for period in periods[before + 1 :]]
    return Chain(trained, [period.name for period in periods[before:-1]], judged, notes + joins)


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


def _join_small(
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


def _lack(labels: np.ndarray, min_rows: int) -> str | None:
    if len(labels) < min_rows:
        return f"only {counted(len(labels), 'row')}" if len(labels) else "no rows"
    if not (count := minority_size(labels)):
        return "only one class"
    if count < FEWEST_OF_A_CLASS:
        return f"only {counted(count, 'row')} outside its commonest class"
    return None
