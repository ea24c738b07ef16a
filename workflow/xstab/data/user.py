"""A user's file as a dataset."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from xstab.data.conforming import respelt
from xstab.data.dataset import ENTITY, RESERVED, Dataset, column_type, entity_codes, labelled
from xstab.data.extremes import huge_cells
from xstab.data.labels import labels_like, labels_of
from xstab.data.profile import likely_entity, profile
from xstab.data.reading import read_table
from xstab.errors import XstabError, listing, suggest

FEWEST_ENTITIES = 10


def load(
    files: dict[str, str],
    *,
    label: dict[str, Any],
    drop: list[str],
    reading: dict[str, Any],
    entity: str | None = None,
    like: Dataset | None = None,
) -> Dataset:
    """Read and label a table. With `like`, read a later extract the way that one was read."""
    path = Path(files["table"])
    table = read_table(path, **reading)
    notes = list(table.attrs.pop("notes", []))
    try:
        if like:
            table = _conformed(table, like, path, reading)
        dataset = _dataset(table, like.label if like else label, drop, entity, like)
    except XstabError as error:
        raise XstabError(f"{path.name}: {error}") from None
    dataset.notes[:0] = notes
    if like:  # or its notes would seem to be about the old extract
        dataset.notes[:] = [f"{path.name}: {note}" for note in dataset.notes]
    return dataset


def _dataset(
    table: pd.DataFrame, rule: dict, drop: list[str], entity: str | None, like: Dataset | None
) -> Dataset:
    require_columns(table, [rule["column"]], "the label")
    require_columns(table, [] if like else drop, "`drop`")
    if reserved := [name for name in table if name in RESERVED]:
        raise XstabError(f"xstab uses {listing(reserved)} for its own columns. Rename them.")

    notes = []
    dates = [name for name in table.select_dtypes("datetime") if name not in drop]
    if dates:
        notes.append(f"Dates can be shifted on but are not features: {listing(dates)}.")
    features = [name for name in table if name not in (rule["column"], entity, *drop, *dates)]
    features = like.features if like else features
    check_finite(table[[*features, rule["column"]]])
    notes += _on_huge_cells(table[[*features, rule["column"]]])

    if unlabelled := int(table[rule["column"]].isna().sum()):
        notes.append(f"{unlabelled:,} rows have a missing label, and are left out.")
        table = table.dropna(subset=rule["column"])
    column = table.pop(rule["column"])
    if entity:
        if not like:
            check_entity(table, entity, rule["column"])
        require_columns(table, [entity], "`entity`")
        notes += _on_entities(table[entity])
        table[ENTITY] = entity_codes(table[entity])
    elif not like and (found := likely_entity(table, profile(table))) and found.sure:
        notes.append(
            f"{found}, so a model may be tested on one that it was trained on, and look better "
            f"than it is. To hold their rows out together, set `entity: {_quoted(found.name)}`."
        )
    labels, rule = (labels_like(column, rule), rule) if like else labels_of(column, rule)
    return Dataset(labelled(table, labels, rule), features, notes, rule)


def _on_huge_cells(table: pd.DataFrame) -> Iterator[str]:
    for huge in huge_cells(table):
        codes = f"{{{_quoted(huge.column)}: [{', '.join(huge.codes)}]}}"
        yield f"{huge} If that is a code for no value, declare `missing: {codes}`."


def _on_entities(column: pd.Series) -> Iterator[str]:
    yield f"Rows are held out by '{column.name}', which has {column.nunique():,} different values."
    if gaps := column.isna().sum():
        yield f"{gaps:,} rows have no '{column.name}', and each counts as an entity of its own."


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)


def check_entity(table: pd.DataFrame, entity: str, label: str) -> None:
    """Refuse a column by which the rows cannot be split."""
    if entity == label:
        raise XstabError(f"'{entity}' cannot be both the label and the entity.")
    require_columns(table, [entity], "the entity")
    if (count := table[entity].nunique()) < FEWEST_ENTITIES:
        raise XstabError(
            f"the entity '{entity}' has {count} different values, and needs {FEWEST_ENTITIES} or "
            "more, so that some can be held out. To compare a few groups, use a `group` shift."
        )


def require_columns(table: pd.DataFrame, names: list[str], purpose: str) -> None:
    for name in names:
        if name not in table:
            raise XstabError(f"there is no column '{name}' for {purpose}. {suggest(name, table)}")


def check_finite(table: pd.DataFrame) -> None:
    """Refuse infinite values, by column and row."""
    for name in table.select_dtypes("floating"):
        if len(rows := np.flatnonzero(np.isinf(table[name]))):
            raise XstabError(
                f"column '{name}' has an infinite value in data row {rows[0] + 1} "
                f"({len(rows):,} in all). Mend it, list the column under `drop`, "
                "or declare `missing: [inf, -inf]`."
            )


def _conformed(table: pd.DataFrame, like: Dataset, path: Path, reading: dict) -> pd.DataFrame:
    """The extract with the old one's column types and spellings of levels."""
    if absent := [name for name in like.features if name not in table]:
        raise XstabError(f"the new extract lacks the columns {listing(absent)}.")
    shared = [name for name in table if name in like.table and like.table[name].notna().any()]
    types = {name: column_type(like.table[name]) for name in shared}
    if unlike := {name: kind for name, kind in types.items() if kind != column_type(table[name])}:
        table = read_table(path, **reading | {"types": unlike | reading.get("types", {})})
    for name in like.features:
        if column_type(like.table[name]) == "category":
            table[name] = respelt(table[name], like.table[name].dropna().unique())
    return table
