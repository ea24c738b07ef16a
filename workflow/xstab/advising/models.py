"""The model that advises, and those that show whether advice lasts, bound to one matrix."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from xstab.advice.decider import Decider
from xstab.advice.ways import with_other_levels
from xstab.audit.gathering.offsets import for_one_unit, is_number
from xstab.audit.gathering.reading import match_up
from xstab.audit.gathering.twins import Twins, refit_twins
from xstab.config.actions import Actions
from xstab.config.audit import AuditOptions
from xstab.data.codec import Codec
from xstab.data.rows import Rows, as_frame, as_table, has_names, named
from xstab.errors import XstabError, about, listing, suggest
from xstab.libraries.binding import Placed, bind
from xstab.libraries.matching import by_position, columns_for
from xstab.libraries.recognise import read_model
from xstab.libraries.xgboost import is_booster
from xstab.model.cautions import cautions, only_labels
from xstab.model.checks import repeatable_scores
from xstab.model.model import Model


@dataclass(frozen=True)
class Bound:
    own: Decider
    others: list[Decider]  # the earlier model, or twins
    codec: Codec
    rows: np.ndarray
    population: np.ndarray  # the reference rows, which by default are the same
    warnings: list[str]
    notes: list[str]


def read_with_columns(
    given: Any, name: str, rows: Rows, options: AuditOptions
) -> tuple[Model, list[str]]:
    """A model as its library is read, and the columns of the table that it takes."""
    with about(name):
        missing = options.old_missing if name == "model" or is_booster(given) else None
        model = replace(read_model(given, missing), name=name)
        side = options.side(int(name == "earlier model"))
        model = model.as_asked(side.adverse, side.threshold)
        takes = model.interface
        listed = None if takes.names and name != "model" else options.old_columns
        if takes.names and listed is None and not has_names(rows):
            raise XstabError("It was fitted on named columns, so pass the rows as a DataFrame.")
        present = options.offered(named(rows), listed or takes.names)
        return model, columns_for(takes, present, listed, options.id, options.group)


def refitted(model: Any, rows: Rows, options: AuditOptions) -> Twins:
    """The twins that an audit would make of it, from the training rows."""
    alike = {"new_columns": options.old_columns, "new_missing": options.old_missing}
    return refit_twins(match_up((model, model), rows, options.model_copy(update=alike)))


def bound(
    given: dict[str, Any],
    rows: Rows,
    reference: Rows | None,
    actions: Actions,
    options: AuditOptions,
) -> Bound:
    """`given` has the models by name, and first the one that advises.

    The options' old model is that one. Their `new_threshold` is the earlier model's.
    """
    table = named(rows)
    read = [read_with_columns(each, name, rows, options) for name, each in given.items()]
    first, taken = read[0]
    if unknown := [name for name in actions if name not in taken]:
        raise XstabError(
            f"Actions: '{unknown[0]}' is no feature of the model. {suggest(unknown[0], taken)}"
        )
    features = sorted({name for _, own in read for name in own})
    labels = dict(zip(table.columns, as_frame(rows).columns, strict=True))
    placed = [
        Placed(
            model,
            [features.index(n) for n in own],
            [labels[n] for n in own],
            is_number(model, options),
        )
        for model, own in read
    ]
    tables = [table[features]]
    if reference is not None:
        others = named(as_table(reference))
        if missing := [name for name in features if name not in others]:
            raise XstabError(f"The `reference` lacks the columns {listing(missing)}.")
        tables.append(others[features])
    known = {taken[own]: levels for own, levels in placed[0].known_levels(tables[0]).items()}
    tables += with_other_levels(tables[0], known, actions)
    codec, matrices, models = bind(placed, Codec.fit(*tables).in_container_of(rows), tables)

    deciders, warnings = [], []
    for each in models:
        model = for_one_unit(each, matrices[0], table, options, int(each.name == "earlier model"))
        side = options.side(int(model.name == "earlier model"))
        deciders.append(Decider.of(model, side.adverse, side.threshold))
        warnings += only_labels(
            deciders[-1].model, repeatable_scores(deciders[-1].model, matrices[0])
        )
    own = deciders[0].model
    warnings += [
        *own.said(own.columns.warnings),
        *cautions(own, matrices[0], "give it as `missing`"),
    ]
    if own.threshold and options.threshold is None:
        warnings.append(
            f"The model has a threshold of its own, {own.threshold}, but a probability of 0.5 was "
            "used. Give the adverse class's as `threshold`."
        )
    notes = own.said(own.notes)
    if options.old_columns is None and has_names(rows):
        notes += by_position(first, taken)
    population = matrices[0 if reference is None else 1]
    return Bound(deciders[0], deciders[1:], codec, matrices[0], population, warnings, notes)
