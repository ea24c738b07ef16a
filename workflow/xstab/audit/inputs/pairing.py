"""Two models and a table, as two `Side`s of one matrix."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from xstab.audit.inputs.intake import Intake, about, columns_for, take_in
from xstab.audit.inputs.levels import known_levels
from xstab.audit.inputs.side import Side, make_side
from xstab.audit.options import SIDES, AuditOptions
from xstab.data.codec import Codec, Rows, as_frame
from xstab.errors import XstabError, listing


@dataclass(frozen=True)
class Pair:
    sides: list[Side]
    codec: Codec
    rows: np.ndarray
    reference: np.ndarray | None  # if the caller gave a table
    notes: list[str]


def named(rows: Rows) -> pd.DataFrame:
    """The rows with text for column names. An array's are x0, x1, ..."""
    frame = as_frame(rows)
    prefix = "" if isinstance(rows, pd.DataFrame) else "x"
    return as_frame(frame.set_axis([f"{prefix}{name}" for name in frame.columns], axis="columns"))


def pair_up(models: tuple[Any, Any], rows: Rows, options: AuditOptions) -> Pair:
    """Features are sorted by name, so that no tie or random draw depends on the table's order."""
    table = named(rows)
    labels = dict(zip(table.columns, as_frame(rows).columns, strict=True))
    parts, notes = [], []
    for side, model, given in zip(SIDES, models, options.columns, strict=True):
        with about(f"{side.capitalize()} model"):
            intake = take_in(model)
            if intake.names and given is None and not isinstance(rows, pd.DataFrame):
                raise XstabError("It was fitted on named columns, so pass the rows as a DataFrame.")
            columns = columns_for(intake, table, given, options.id, options.groups)
            own_names = intake.names or [labels[column] for column in columns]
            names = dict(zip(columns, own_names, strict=True))
            known = known_levels(intake.original, table[columns].rename(columns=names))
        by_column = {column: known[name] for column, name in names.items() if name in known}
        parts.append((side, intake, names, by_column))
        if (
            intake.kind != "function"
            and not (intake.names or given)
            and isinstance(rows, pd.DataFrame)
        ):
            notes.append(
                f"The {side} model does not record its columns' names. It was given, in this "
                f"order: {listing(columns, most=50)}."
            )

    taken = {side: set(names) for side, _, names, _ in parts}
    for side, other in (SIDES, SIDES[::-1]):
        if only := sorted(taken[side] - taken[other]):
            notes.append(f"Only the {side} model takes {listing(only, most=20)}.")

    features = sorted(taken["old"] | taken["new"])
    tables = [table[features]]
    if not isinstance(options.reference, str):
        with about("Reference group"):
            tables.append(_reference(options.reference, features))
    coded = {column for *_, known in parts for column in known}
    codec = _with_levels(Codec.fit(*tables), tables, coded)
    typed = pd.concat(tables, ignore_index=True) if len(tables) > 1 else tables[0]
    sides = [
        make_side(side, intake, codec, typed, names, known, _array_dtype(intake, rows))
        for side, intake, names, known in parts
    ]
    matrices = [codec.encode(part) for part in tables]
    return Pair(sides, codec, matrices[0], matrices[1] if len(tables) > 1 else None, notes)


def _reference(reference: Any, features: list[str]) -> pd.DataFrame:
    if isinstance(reference, pd.Series):
        reference = reference.to_frame().T.infer_objects()
    table = named(np.asarray(reference)[None] if np.ndim(reference) == 1 else reference)
    if missing := [name for name in features if name not in table.columns]:
        raise XstabError(f"These columns are missing from it: {listing(missing)}.")
    return table[features]


def _with_levels(codec: Codec, tables: list[pd.DataFrame], coded: set[str]) -> Codec:
    """Numbers that a model takes as categories are levels too: there is nothing between them."""
    levels = dict(codec.levels)
    for position, name in enumerate(codec.columns):
        if name in coded and position not in levels:
            values = pd.concat([table[name] for table in tables]).drop_duplicates()
            levels[position] = values.sort_values(ignore_index=True)
    return replace(codec, levels=dict(sorted(levels.items())))


def _array_dtype(intake: Intake, rows: Rows) -> np.dtype | None:
    """None if the model takes a DataFrame."""
    is_frame = isinstance(rows, pd.DataFrame)
    if intake.names or (is_frame and intake.kind != "module" and intake.count is None):
        return None
    given = np.dtype(np.float64) if is_frame else np.asarray(rows).dtype
    return given if given.kind == "f" else np.dtype(np.float64)
