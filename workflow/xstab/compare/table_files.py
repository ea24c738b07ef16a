"""Tables from files, with the types that the models were fitted on."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from xstab.compare.intake import take_in
from xstab.compare.levels import known_levels
from xstab.data.reading import read_table
from xstab.errors import XstabError

NO_SUCH_COLUMN = "which is not a column"


def read_rows(
    path: Path, settings: dict[str, Any], id: str | None, models: Sequence[Any] = ()
) -> pd.DataFrame:
    """The table, indexed from 1. The id stays as it is written, with any leading zeros."""
    types = dict(settings.get("types") or {})
    try:
        table = read_table(path, **settings | {"types": {id: "text"} | types if id else types})
    except XstabError as error:
        if f"'{id}', {NO_SUCH_COLUMN}" not in str(error):
            raise
        table = read_table(path, **settings)  # whoever needs the id says that it is missing
    notes = table.attrs["notes"]

    # The reader takes "?" for a gap and "03/21" for a date. To a model, either may be a level.
    words = {n: levels for n, levels in _words(models, table).items() if n not in types}
    if doubtful := [n for n in words if table[n].dtype != "str" or table[n].isna().any()]:
        as_text = types | dict.fromkeys(doubtful, "text")
        written = read_table(path, **settings | {"types": as_text})
        for name in doubtful:
            if (known := written[name].isin(words[name])).any():
                table[name] = written[name].where(known, table[name].astype("str"))
                notes.append(f"Column '{name}': kept the models' levels as they are written.")
    for name in table.columns if models else ():
        column = table[name]
        if name not in (id, *types, *words) and set(column.dropna().unique()[:3]) <= {
            "true",
            "false",
        }:
            table[name] = column.map({"true": True, "false": False})
    table.attrs["notes"] = [f"{path.name}: {note}" for note in notes]
    return table.set_axis(range(1, len(table) + 1))


def _words(models: Sequence[Any], table: pd.DataFrame) -> dict[str, set[str]]:
    """For each column, the levels that a model knows as text."""
    words: dict[str, set[str]] = {}
    for model in models:
        try:
            intake = take_in(model)
            if not intake.names or not set(intake.names) <= set(table.columns):
                continue
            known = known_levels(intake.original, table[intake.names])
        except XstabError:
            continue  # `compare` reports it, with the model's name
        for name, levels in known.items():
            if text := {level for level in levels.levels if isinstance(level, str)}:
                words[name] = words.get(name, set()) | text
    return words
