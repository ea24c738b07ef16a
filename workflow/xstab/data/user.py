"""A user's file as a dataset."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from xstab.data.dataset import RESERVED, Dataset, column_type, labelled
from xstab.data.labels import binary_labels, labels_like
from xstab.data.levels import Levels
from xstab.data.reading import read_table
from xstab.errors import XstabError, listing, suggest


def load(
    files: dict[str, str],
    *,
    label: dict[str, Any],
    drop: list[str],
    reading: dict[str, Any],
    like: Dataset | None = None,
) -> Dataset:
    """Read and label a table. With `like`, read a later extract the way that one was read."""
    path = Path(files["table"])
    table = read_table(path, **reading)
    notes = list(table.attrs.pop("notes", []))
    try:
        if like:
            table = _conformed(table, like, path, reading)
        dataset = _dataset(table, like.label if like else label, drop, like)
    except XstabError as error:
        raise XstabError(f"{path.name}: {error}") from None
    dataset.notes[:0] = notes
    return dataset


def _dataset(table: pd.DataFrame, rule: dict, drop: list[str], like: Dataset | None) -> Dataset:
    require_columns(table, [rule["column"]], "the label")
    require_columns(table, [] if like else drop, "`drop`")
    if reserved := [name for name in table if name in RESERVED]:
        raise XstabError(f"xstab uses {listing(reserved)} for its own columns. Rename them.")

    notes = []
    dates = [name for name in table.select_dtypes("datetime") if name not in drop]
    if dates:
        notes.append(f"Dates can be shifted on but are not features: {listing(dates)}.")
    features = [name for name in table if name not in (rule["column"], *drop, *dates)]
    features = like.features if like else features
    check_finite(table[[*features, rule["column"]]])

    if unlabelled := int(table[rule["column"]].isna().sum()):
        notes.append(f"{unlabelled:,} rows have a missing label, and are left out.")
        table = table.dropna(subset=rule["column"])
    column = table.pop(rule["column"])
    labels, rule = (labels_like(column, rule), rule) if like else binary_labels(column, rule)
    return Dataset(labelled(table, labels), features, notes, rule)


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
    if unlike := {
        n: column_type(like.table[n])
        for n in shared
        if column_type(like.table[n]) != column_type(table[n])
    }:
        table = read_table(path, **reading | {"types": unlike | reading.get("types", {})})
    for name in like.features:
        if column_type(like.table[name]) == "category":
            levels = Levels(like.table[name].dropna().unique())
            respelt = {v: levels.find(v) or v for v in table[name].dropna().unique()}
            table[name] = table[name].map(respelt).astype("str")
    return table
