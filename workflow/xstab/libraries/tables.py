"""Tables from files, with each column as the models were fitted on it.

The reader takes "007" for a number, "?" for a gap, "03/21" for a date and "a" for a misspelt "A".
To a model, each may be a level of its own.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from xstab.data.codec import Codec
from xstab.data.levels import fold, tidy
from xstab.data.reading import NoSuchColumn, read_table
from xstab.errors import XstabError, listing
from xstab.libraries.binding import Placed, bind, last_output
from xstab.libraries.matching import columns_for
from xstab.libraries.recognise import read_model

TRUTH = {"true": True, "false": False}
UNHEARD_OF = "a level that no model has met"
TRIED_VALUES, TRIED_ROWS = 200, 8  # of a column, and for each of them


@dataclass(frozen=True)
class Reader:
    """A model that will be given the table."""

    model: Any
    columns: list[str] | None = None  # as the user lists them
    groups: Sequence[str] = ()


def read_rows(
    path: Path, settings: dict[str, Any], id: str | None, readers: Sequence[Reader] = ()
) -> pd.DataFrame:
    """The table, indexed from 1, with notes and warnings. The id stays as it is written."""
    types = settings.get("types", {})

    def read(text: Iterable[str]) -> pd.DataFrame:
        with_text: dict[str, Any] = settings | {"types": dict.fromkeys(text, "text") | types}
        return read_table(path, **with_text)

    try:
        table = read([id] if id else [])
    except NoSuchColumn:
        table = read([])  # whoever needs the id says that it is missing
    notes, warnings, restored = table.attrs.pop("notes"), [], []
    models = [placed for reader in readers if (placed := _placed(reader, table, id))]
    told = {fold(name) for name in (id, *types) if name}
    settled = {name for name in table if fold(name) in told}

    listed: dict[str, set[str]] = {}  # the text levels of models that keep a list
    verbatim: set[str] = set()  # columns that a model takes as they are written
    unread: dict[str, list[Placed]] = {}  # columns that go to code which xstab cannot read
    for placed in models:
        known = {}
        with suppress(XstabError):  # `compare` reports it
            known = placed.known_levels(table)
        for own, name in enumerate(table.columns[placed.positions]):
            if name in settled:
                continue
            if own in known and (levels := known[own].levels) is not None:
                listed.setdefault(name, set()).update(v for v in levels if isinstance(v, str))
            elif own in known and not _is_truth(table[name]):
                verbatim.add(name)
            elif (own in known or placed.model.interface.opaque) and _may_be_text(table[name]):
                unread.setdefault(name, []).append(placed)

    worded = {name for name, levels in listed.items() if levels} | verbatim
    for name in table.columns if readers else ():
        if name not in worded | settled and _is_truth(table[name]):
            table[name] = table[name].map(TRUTH)
    doubtful = [name for name in table if name in worded or name in unread]
    written = read([*doubtful, *settled & {id}]) if doubtful else table
    for name in doubtful:
        cells, as_read = written[name], table[name].astype("str")
        asks = [partial(_scores, placed) for placed in unread.get(name, ())]
        kept = cells.notna() & (name in verbatim)
        tidied = cells.map(tidy, na_action="ignore").astype("str")
        for spelt in [cells] if tidied.equals(cells) else [cells, tidied]:  # padding may be meant
            cells = cells.where(kept, spelt)
            known_words = [word for ask in asks for word in _heeded(ask, table, cells)]
            kept |= cells.isin([*listed.get(name, ()), *known_words])
        merged = ~kept & cells.notna() & as_read.notna() & (cells != as_read)
        if asks and table[name].dtype == "str" and merged.any():
            kept |= merged
            warnings.append(
                f"Column '{name}' has levels that differ from others only in case, such as "
                f"{listing(cells[merged].unique(), most=3)}. A model gets them as written."
            )
        whole = table[name].dtype != "str"  # a column is all text, or none of it is
        if (kept & ((cells != as_read) | whole)).any():
            table[name] = cells.where(kept | (whole & table[name].notna()), as_read)
            restored.append(name)
    if restored:  # what the reader said that it had made of those columns no longer holds
        notes = read([*restored, *settled & {id}]).attrs["notes"]
        notes += [f"Column '{n}': kept the models' levels as they are written." for n in restored]
    for key, lines in (("notes", notes), ("warnings", warnings)):
        table.attrs[key] = [f"{path.name}: {line}" for line in lines]
    return table.set_axis(range(1, len(table) + 1))


def _placed(reader: Reader, table: pd.DataFrame, id: str | None) -> Placed | None:
    try:
        model = read_model(reader.model)
        columns = columns_for(model.interface, list(table), reader.columns, id, reader.groups)
    except XstabError:
        return None  # `compare` reports it, with the model's name
    return Placed(model, table.columns.get_indexer(columns).tolist(), columns)


def _is_truth(column: pd.Series) -> bool:
    return bool(column.dropna().isin(list(TRUTH)).all())


def _may_be_text(column: pd.Series) -> bool:
    """Anything but a measurement, which has fractions and many values."""
    return column.dtype.kind != "f" or (column.dropna() % 1 == 0).all() or column.nunique() <= 50


def _scores(placed: Placed, rows: pd.DataFrame) -> np.ndarray | None:
    """None if the model fails on the rows."""
    try:
        _, (matrix,), (model,) = bind([placed], Codec.fit(rows), [rows], quick=True)
        return last_output(model, matrix)
    except XstabError:
        return None


def _heeded(
    score: Callable[[pd.DataFrame], np.ndarray | None], table: pd.DataFrame, cells: pd.Series
) -> list[str]:
    """The written values that a model knows as text, found by asking it.

    Such a value scores unlike what the reader made of it, and unlike a word that nobody knows.
    """
    name = cells.name
    padded = cells != cells.str.strip()
    doubtful = cells.notna() & (table[name].isna() | (table[name].dtype != "str") | padded)
    if table[name].dtype.kind in "iuf":  # a number in a local style is no code
        doubtful &= table[name].isna() | (pd.to_numeric(cells, errors="coerce") == table[name])
    commonest = cells[doubtful].value_counts().index[:TRIED_VALUES]
    tried = cells[cells.isin(commonest)].groupby(cells).head(TRIED_ROWS)
    if tried.empty:
        return []
    rows = table.loc[tried.index]
    as_read, as_written, unknown = (
        score(rows.assign(**{str(name): values})) for values in (rows[name], tried, UNHEARD_OF)
    )
    if as_written is None:
        return []
    heeded = np.ones(len(rows), dtype=bool)
    for other in (as_read, unknown):
        if other is not None:
            heeded &= ~np.isclose(as_written, other, rtol=1e-6, atol=0)
    return tried[heeded].unique().tolist()
