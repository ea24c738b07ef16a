"""Tables from files, with the types that the models were fitted on."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from xstab.audit.inputs.intake import matched, take_in
from xstab.audit.inputs.levels import known_levels
from xstab.data.reading import read_table
from xstab.errors import XstabError

NO_SUCH_COLUMN = "which is not a column"
TRUTH = {"true": True, "false": False}


def read_rows(
    path: Path, settings: dict[str, Any], id: str | None, models: Sequence[Any] = ()
) -> pd.DataFrame:
    """The table, indexed from 1. The id stays as it is written, with any leading zeros."""
    types = settings.get("types", {})

    def read(text: Iterable[str]) -> pd.DataFrame:
        with_text: dict[str, Any] = settings | {"types": dict.fromkeys(text, "text") | types}
        return read_table(path, **with_text)

    try:
        table = read([id] if id else [])
    except XstabError as error:
        if f"'{id}', {NO_SUCH_COLUMN}" not in str(error):
            raise
        table = read([])  # whoever needs the id says that it is missing
    notes = table.attrs["notes"]

    # The reader takes "?" for a gap and "03/21" for a date. To a model, either may be a level.
    words = {n: levels for n, levels in _words(models, table).items() if n not in types}
    if doubtful := [n for n in words if table[n].dtype != "str" or table[n].isna().any()]:
        written = read([*doubtful, id] if id and id in table else doubtful)
        for name in doubtful:
            known, as_read = written[name].isin(words[name]), table[name].astype("str")
            if (known & (written[name] != as_read)).any():
                table[name] = written[name].where(known, as_read)
                notes.append(f"Column '{name}': kept the models' levels as they are written.")
    for name in table.columns if models else ():
        if name not in (id, *types, *words) and table[name].dropna().isin(list(TRUTH)).all():
            table[name] = table[name].map(TRUTH)
    table.attrs["notes"] = [f"{path.name}: {note}" for note in notes]
    return table.set_axis(range(1, len(table) + 1))


def _words(models: Sequence[Any], table: pd.DataFrame) -> dict[str, set[str]]:
    """For each column, the levels that a model knows as text."""
    words: dict[str, set[str]] = {}
    for model in models:
        try:
            intake = take_in(model)
            if not intake.names:
                continue
            columns = dict(zip(intake.names, matched(intake.names, list(table)), strict=True))
            own = table[list(columns.values())].set_axis(intake.names, axis="columns")
            known = known_levels(intake.original, own)
        except XstabError:
            continue  # `compare` reports it, with the model's name
        for name, levels in known.items():
            if text := {level for level in levels.levels if isinstance(level, str)}:
                words.setdefault(columns[name], set()).update(text)
    return words
