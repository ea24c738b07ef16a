"""Two models and a table, as two scorers of one matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from xstab.audit.decisions import DIRECTIONS
from xstab.audit.options import SIDES, AuditOptions
from xstab.data.codec import Codec
from xstab.data.levels import key
from xstab.data.rows import Rows, as_frame, as_table, has_names, named
from xstab.errors import XstabError, about, listing
from xstab.libraries.adapted import Adapted
from xstab.libraries.binding import Claim, adapt_all
from xstab.libraries.columns import columns_for
from xstab.libraries.recognise import take_in
from xstab.libraries.views import of_classes, recognised


@dataclass(frozen=True)
class Pairing:
    """Features are sorted by name, so that no tie or random draw depends on the table's order."""

    models: list[Adapted]  # the old one, the new one, and any twins
    codec: Codec
    rows: np.ndarray
    reference: np.ndarray | None  # if the caller gave a table
    notes: list[str]


def pair_up(models: Sequence[Any], rows: Rows, options: AuditOptions) -> Pairing:
    """`models` are the old one, the new one, and then any twins of the old one."""
    table = named(rows)
    labels = dict(zip(table.columns, as_frame(rows).columns, strict=True))
    present = [name for name in table if name != options.label]
    intakes, columns, notes = {}, {}, []
    for at, model in enumerate(models):
        name, like = f"{SIDES[at]} model" if at < 2 else f"twin {at - 1}", int(at == 1)
        given, told = options.columns[like], at < 2 or type(model).__name__ == "Booster"
        with about(name):
            intake = intakes[name] = take_in(model, options.missing[like] if told else None)
            if intake.names and given is None and not has_names(rows):
                raise XstabError("It was fitted on named columns, so pass the rows as a DataFrame.")
            if options.label in (intake.names or ()):
                raise XstabError(f"It takes the label '{options.label}' as a feature.")
            columns[name] = columns_for(intake, present, given, options.id, options.groups)
            if at > 1 and (odd := set(columns[name]) ^ set(columns["old model"])):
                raise XstabError(
                    f"Its columns and the old model's differ in {listing(sorted(odd))}."
                )
        by_position = not (intake.names or given) and columns[name] != intake.hint
        if at < 2 and intake.kind != "function" and by_position and has_names(rows):
            notes.append(
                f"The {name} does not record its columns' names. It was given, in this "
                f"order: {listing(columns[name], most=50)}."
            )
    for side, other in (SIDES, SIDES[::-1]):
        if only := sorted(set(columns[f"{side} model"]) - set(columns[f"{other} model"])):
            notes.append(f"Only the {side} model takes {listing(only, most=20)}.")

    features = sorted({name for own in columns.values() for name in own})
    tables = [table[features]]
    if not isinstance(options.reference, str):
        with about("reference group"):
            tables.append(_reference(options.reference, features))
    position = {name: at for at, name in enumerate(features)}
    claims = [
        Claim(name, intakes[name], [position[n] for n in own], [labels[n] for n in own])
        for name, own in columns.items()
    ]
    codec, adapted = adapt_all(claims, Codec.fit(*tables).in_container_of(rows), tables)
    matrix, *reference = map(codec.encode, tables)
    views = [_view(model, matrix, options, int(at == 1)) for at, model in enumerate(adapted)]
    return Pairing(views, codec, matrix, next(iter(reference), None), notes)


def _view(model: Adapted, rows: np.ndarray, options: AuditOptions, side: int) -> Adapted:
    """The model as one of two classes, or of a number."""
    adverse = options.adverse[side]
    undecided = key(adverse) in DIRECTIONS and options.thresholds[side] is None
    model = recognised(model, rows, number=undecided or options.task is not None)
    return of_classes(model, adverse) if len(model.intake.classes) > 2 else model


def _reference(reference: Rows, features: list[str]) -> pd.DataFrame:
    table = named(as_table(reference))
    if missing := [name for name in features if name not in table.columns]:
        raise XstabError(f"These columns are missing from it: {listing(missing)}.")
    return table[features]
