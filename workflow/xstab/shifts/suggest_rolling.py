"""The rolling shift that a new table's date offers, if it has enough periods."""

from contextlib import suppress
from dataclasses import replace

import pandas as pd

from xstab.config.datasets import Table
from xstab.config.shifts import Rolling
from xstab.data.dataset import ENTITY, column_type
from xstab.data.entities import entity_codes
from xstab.errors import XstabError
from xstab.shifts.periods import cut
from xstab.shifts.rolling import chain, roles
from xstab.shifts.suggest import Suggestion, chosen

FEWEST_UPDATES, MOST_UPDATES = 3, 5
FIRST_SHARE = 0.4  # of the rows, at least, train the first model


def suggest_rolling(
    shifts: list[Suggestion], table: pd.DataFrame, entity: str | None
) -> Suggestion | None:
    """In place of the chosen shift in time. `table` is `labelled`."""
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
