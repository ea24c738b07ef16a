"""From a user's models and table to a `Matchup`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from xstab.audit.gathering.matchup import Matchup
from xstab.audit.gathering.offsets import for_one_unit, is_number
from xstab.config.audit import BASE_MARGINS, SIDES, AuditOptions
from xstab.data.codec import Codec
from xstab.data.levels import key
from xstab.data.rows import Rows, as_frame, as_table, has_names, named
from xstab.errors import XstabError, about, listing
from xstab.libraries.binding import Placed, bind
from xstab.libraries.matching import by_position, columns_for
from xstab.libraries.recognise import read_model
from xstab.libraries.xgboost import is_booster
from xstab.model.decisions import DIRECTIONS


def match_up(
    originals: Sequence[Any],
    rows: Rows,
    options: AuditOptions,
    levels_of: pd.DataFrame | None = None,
) -> Matchup:
    """`originals` are the user's old model, the new one, and then any twins of the old one.

    The levels in `levels_of` get numbers too, though no row has them.
    """
    table = named(rows)
    labels = dict(zip(table.columns, as_frame(rows).columns, strict=True))
    models, columns, notes = [], list[list[str]](), []
    for at, original in enumerate(originals):
        name, side = f"{SIDES[at]} model" if at < 2 else f"twin {at - 1}", options.side(at)
        with about(name):
            missing = side.missing if at < 2 or is_booster(original) else None
            read = replace(read_model(original, missing), name=name)
            models.append(read.as_asked(side.adverse, side.threshold))
            takes = models[-1].interface
            if takes.names and side.columns is None and not has_names(rows):
                raise XstabError("It was fitted on named columns, so pass the rows as a DataFrame.")
            if options.label in (takes.names or ()):
                raise XstabError(f"It takes the label '{options.label}' as a feature.")
            present = options.offered(table, side.columns or takes.names)
            columns.append(columns_for(takes, present, side.columns, options.id, options.group))
            if at > 1 and (odd := set(columns[at]) ^ set(columns[0])):
                raise XstabError(
                    f"Its columns and the old model's differ in {listing(sorted(odd))}."
                )
        if at < 2 and side.columns is None and has_names(rows):
            notes += by_position(models[at], columns[at])
    for at, side_name in enumerate(SIDES):
        if only := sorted(set(columns[at]) - set(columns[1 - at])):
            notes.append(f"Only the {side_name} model takes {listing(only, most=20)}.")

    features = sorted({name for own in columns for name in own})
    tables, by_name = [table[features]], isinstance(options.reference, str)
    if not by_name:
        with about("reference group"):
            tables.append(_reference(options.reference, features))
    if levels_of is not None:
        tables.append(levels_of[features])
    position, placed = {name: at for at, name in enumerate(features)}, []
    for at, (model, own) in enumerate(zip(models, columns, strict=True)):
        side = options.side(at)
        number = is_number(model, options) or (
            key(side.adverse) in DIRECTIONS and side.threshold is None
        )
        placed.append(Placed(model, [position[n] for n in own], [labels[n] for n in own], number))
    codec, matrices, bound = bind(placed, Codec.fit(*tables).in_container_of(rows), tables)
    bound = [
        for_one_unit(model, matrices[0], table, options, int(at == 1))
        for at, model in enumerate(bound)
    ]
    settled = BASE_MARGINS[bound[0].lacks_intercept + 2 * bound[1].lacks_intercept]
    options = options.model_copy(update={"base_margin": settled})  # for any other rows
    reference = options.reference if by_name else matrices[1]
    return replace(
        Matchup.of(bound, codec, matrices[0], reference, options), given=rows, notes=notes
    )


def widened(matchup: Matchup, others: pd.DataFrame) -> Matchup:
    """The same models and rows, with a codec that can encode these other rows too."""
    originals = [model.original for model in matchup.models]
    return match_up(originals, matchup.given, matchup.options, levels_of=others)


def _reference(reference: Rows, features: list[str]) -> pd.DataFrame:
    table = named(as_table(reference))
    if missing := [name for name in features if name not in table.columns]:
        raise XstabError(f"These columns are missing from it: {listing(missing)}.")
    return table[features]
