"""Two models and a table, as two scorers of one matrix."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from xstab.adapters.adapted import Adapted
from xstab.adapters.binding import Claim, adapt_all
from xstab.adapters.columns import columns_for
from xstab.adapters.recognise import take_in
from xstab.audit.options import SIDES, AuditOptions
from xstab.data.codec import Codec
from xstab.data.rows import Rows, as_frame, as_table, has_names, named
from xstab.errors import XstabError, about, listing


@dataclass(frozen=True)
class Pairing:
    """Features are sorted by name, so that no tie or random draw depends on the table's order."""

    models: list[Adapted]
    codec: Codec
    rows: np.ndarray
    reference: np.ndarray | None  # if the caller gave a table
    notes: list[str]


def pair_up(models: tuple[Any, Any], rows: Rows, options: AuditOptions) -> Pairing:
    table = named(rows)
    labels = dict(zip(table.columns, as_frame(rows).columns, strict=True))
    intakes, columns, notes = {}, {}, []
    for side, model, given, code in zip(
        SIDES, models, options.columns, options.missing, strict=True
    ):
        with about(f"{side} model"):
            intake = intakes[side] = take_in(model, code)
            if intake.objection:
                raise XstabError(intake.objection)
            if intake.names and given is None and not has_names(rows):
                raise XstabError("It was fitted on named columns, so pass the rows as a DataFrame.")
            columns[side] = columns_for(intake, list(table), given, options.id, options.groups)
        if intake.kind != "function" and not (intake.names or given) and has_names(rows):
            notes.append(
                f"The {side} model does not record its columns' names. It was given, in this "
                f"order: {listing(columns[side], most=50)}."
            )
    for side, other in (SIDES, SIDES[::-1]):
        if only := sorted(set(columns[side]) - set(columns[other])):
            notes.append(f"Only the {side} model takes {listing(only, most=20)}.")

    features = sorted({*columns["old"], *columns["new"]})
    tables = [table[features]]
    if not isinstance(options.reference, str):
        with about("reference group"):
            tables.append(_reference(options.reference, features))
    position = {name: at for at, name in enumerate(features)}
    claims = [
        Claim(f"{side} model", intakes[side], [position[n] for n in own], [labels[n] for n in own])
        for side, own in columns.items()
    ]
    codec, adapted = adapt_all(claims, Codec.fit(*tables).in_container_of(rows), tables)
    matrix, *reference = map(codec.encode, tables)
    return Pairing(adapted, codec, matrix, next(iter(reference), None), notes)


def _reference(reference: Rows, features: list[str]) -> pd.DataFrame:
    table = named(as_table(reference))
    if missing := [name for name in features if name not in table.columns]:
        raise XstabError(f"These columns are missing from it: {listing(missing)}.")
    return table[features]
