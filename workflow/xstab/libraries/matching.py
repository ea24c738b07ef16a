"""Which columns of a table a model takes, and their levels in the model's own spelling.

A file loses types: the code "1" comes back as 1, and a pandas categorical as text. An encoder
would take those for unknown levels, and often say nothing.
"""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from xstab.data.levels import Levels
from xstab.errors import XstabError, listing, nearest
from xstab.model.columns import Interface, KnownLevels
from xstab.model.model import Model


def columns_for(
    takes: Interface,
    present: list[str],
    given: list[str] | None = None,
    id: str | None = None,
    groups: Sequence[str] = (),
) -> list[str]:
    """The table's columns that the model takes, in its order. `given` is the caller's list."""
    if given is not None and takes.names is not None and _same(given, takes.names):
        given = None
    if not takes.names and takes.hint and set(takes.hint) <= set(present):
        given = given or takes.hint
    if (wanted := given or takes.names) is not None:
        if takes.count not in (None, len(wanted)) or len(set(wanted)) < len(wanted):
            raise XstabError(
                f"It takes {takes.count or 'only'} distinct columns, but these are listed: "
                f"{listing(wanted)}."
            )
        return _matched(wanted, present)
    but_id = [name for name in present if name != id]
    but_groups = [name for name in but_id if name not in groups]
    if takes.kind == "function":
        return but_id
    for columns in (but_groups, but_id):
        if takes.count in (None, len(columns)):
            return columns
    raise XstabError(
        f"It takes {takes.count} columns and does not record their names, and the rows have "
        f"{len(but_groups)}. Give it just its columns, in order: in an audit, list them in "
        "`old_columns` or `new_columns`, and for advice in `columns`."
    )


def by_position(model: Model, columns: list[str]) -> list[str]:
    """A note if these columns of a table went to the model in whatever order they had."""
    takes = model.interface
    if takes.names or takes.kind == "function" or columns == takes.hint:
        return []
    order = listing(columns, most=50)
    return model.said(
        [f"does not record its columns' names. It was given, in this order: {order}."]
    )


def respelled(values: pd.Series, known: KnownLevels) -> tuple[pd.Series, list[Any], list[str]]:
    """Distinct values as the model knows them; the unknown ones; and the misspelt ones."""
    if known.levels is None:
        whole = values.dtype.kind == "f" and (values % 1 == 0).all()
        return values.astype(int) if whole else values, [], []
    levels = Levels(level for level in known.levels if not pd.isna(level))
    gap = next((level for level in known.levels if pd.isna(level)), float("nan"))
    worded = any(isinstance(level, str) for level in known.levels)
    cells, unseen, mended, changed = [], [], [], False
    for value in values:
        if pd.isna(value):
            level, changed = gap, changed or type(gap) is not type(value)
        elif (level := levels.find(value)) is None:
            unseen.append(value)
            level = None if known.categorical else str(value) if worded else value
        elif isinstance(value, str) and isinstance(level, str) and level != value:
            mended.append(value)
        changed = changed or (not pd.isna(value) and level != value)
        cells.append(level)
    if known.categorical:
        ordered = getattr(values.dtype, "ordered", False)
        return pd.Series(pd.Categorical(cells, known.levels, ordered)), unseen, mended
    if values.isna().all():  # an empty column is read as numbers, which an encoder may refuse
        return pd.Series(cells, dtype=object), unseen, mended
    dtype = object if gap is None else None
    return pd.Series(cells, dtype=dtype) if changed else values, unseen, mended


def _loosely(name: str) -> str:
    """LightGBM turns spaces into underscores."""
    return "_".join(name.replace("_", " ").split())


def _spellings(name: str) -> set[str]:
    """What a model may call a table's column. skl2onnx turns punctuation into underscores too."""
    return {_loosely(name), _loosely(re.sub(r"[^\w+]", "_", name))}


def _same(given: list[str], names: list[str]) -> bool:
    return set(map(_loosely, given)) == set(map(_loosely, names))


def _matched(wanted: list[str], present: list[str]) -> list[str]:
    """The table's name for each of a model's columns."""
    found, missing, exact = [], [], set(present)
    for name in wanted:
        alike = [name] if name in exact else [p for p in present if _loosely(name) in _spellings(p)]
        if len(alike) > 1:
            raise XstabError(f"Its column '{name}' could be any of {listing(alike)}. Drop one.")
        found += alike
        missing += [] if alike else [name]
    if missing:
        near = nearest(missing[0], [name for name in present if name not in found])
        raise XstabError(
            f"It needs columns that are missing from the rows: {listing(missing)}. "
            + (f"Did you mean '{near}'?" if near else "Add or rename them.")
        )
    return found
