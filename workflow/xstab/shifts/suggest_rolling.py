"""The rolling shift that a new table's date offers, if it has enough periods."""

from contextlib import suppress
from dataclasses import replace

import pandas as pd

from xstab.config.shifts import Rolling
from xstab.data.dataset import column_type
from xstab.errors import XstabError
from xstab.shifts.periods import cut
from xstab.shifts.rolling import chain, roles
from xstab.shifts.suggest import Suggestion

FEWEST_UPDATES, MOST_UPDATES = 3, 5
FIRST_SHARE = 0.4  # of the rows, at least, train the first model


def as_rolling(shift: Suggestion, table: pd.DataFrame, held_out: float) -> Suggestion | None:
    """In place of a temporal shift. `table` has xstab's own columns, as a study would make it."""
    column = shift.settings["column"]
    if column_type(times := table[column]) != "date":
        return None
    may_be = roles(table, held_out, 0)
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
