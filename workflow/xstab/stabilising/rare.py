"""Levels and gaps that the rows lack. The result will meet them, so it must score them well too."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from xstab.audit.gathering.matchup import Matchup
from xstab.audit.gathering.reading import widened
from xstab.data.levels import Levels
from xstab.data.rows import named
from xstab.errors import XstabError
from xstab.seeds import stream

FEW, MOST = 100, 5000  # rows with each such value, and with them all


def with_known_levels(matchup: Matchup, others: Sequence[pd.DataFrame] = ()) -> Matchup:
    """The same rows, numbered with gaps and with every level of the challenger or of `others`."""
    table, columns = named(matchup.given), matchup.new.columns
    absent, gaps = [], []
    for at, known in columns.known.items():
        present = Levels(table[name := columns.names[at]].dropna().unique())
        levels = pd.Series(known.levels or [], dtype=object).dropna()
        absent += [{name: level} for level in levels if present.find(level) is None]
        gaps += [{name: np.nan}] if table[name].notna().all() else []
    for cells in filter(None, (absent + gaps, absent)):
        more = pd.DataFrame([table.iloc[0].to_dict() | each for each in cells])
        with suppress(XstabError):  # a model refuses some of them
            found = widened(matchup, pd.concat([more, *others]) if others else more)
            for model in found.models:
                model.predict(found.codec.encode(more))
            return found
    return widened(matchup, pd.concat(others)) if others else matchup


def rare_rows(matchup: Matchup, rows: np.ndarray) -> np.ndarray:
    """Copies of some rows, each with a level or a gap that few of them have."""
    cells: list[tuple[int, float]] = []
    for at in matchup.new.columns.positions.tolist():
        if at in matchup.codec.levels:
            counts = np.bincount(rows[:, at].astype(int), minlength=len(matchup.codec.levels[at]))
            cells += [(at, level) for level in np.flatnonzero(counts < FEW).tolist()]
        elif matchup.new.original is not None and np.isnan(rows[:, at]).sum() < FEW:
            with suppress(XstabError):  # a model takes no gap there
                for model in matchup.models:
                    model.predict(np.where(np.arange(rows.shape[1]) == at, np.nan, rows[:1]))
                cells.append((at, np.nan))
    if not cells:
        return rows[:0]
    columns, values = np.repeat(cells, np.clip(MOST // len(cells), 1, FEW), axis=0).T
    rare = stream(matchup.options.seed, "rare").choice(rows, len(values))
    rare[np.arange(len(rare)), columns.astype(int)] = values
    return rare
