"""The `rolling` shift: which rows train each model of a chain, and which judge it."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from xstab.data.dataset import ENTITY, LABEL, entities_of
from xstab.data.outcome import minority_size
from xstab.errors import XstabError, counted
from xstab.seeds import stream
from xstab.shifts.natural import column_of, edge_of
from xstab.shifts.periods import Period, cut, join_small

FEWEST_OF_A_CLASS = 5
MOST_LINKS = 120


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
    later, joins = join_small(periods[before or 0 :], lack)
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


def _lack(labels: np.ndarray, min_rows: int) -> str | None:
    if len(labels) < min_rows:
        return f"only {counted(len(labels), 'row')}" if len(labels) else "no rows"
    if not (count := minority_size(labels)):
        return "only one class"
    if count < FEWEST_OF_A_CLASS:
        return f"only {counted(count, 'row')} outside its commonest class"
    return None
