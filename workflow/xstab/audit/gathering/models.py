"""Evidence from two models and a table: bind them, explain them, and say how that was done."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from xstab.audit.decisions import DIRECTIONS
from xstab.audit.evidence import Evidence, Explained, decision_rule, identify
from xstab.audit.gathering import account
from xstab.audit.gathering.explaining import explain_all
from xstab.audit.gathering.labels import outcomes_of, over_all_classes
from xstab.audit.gathering.matchup import Matchup
from xstab.audit.gathering.native import native_values
from xstab.audit.gathering.twins import Twins, refit_twins
from xstab.config.audit import SIDES, AuditOptions
from xstab.data.codec import Codec
from xstab.data.levels import key
from xstab.data.outcome import Outcome
from xstab.data.rows import Rows, as_frame, as_table, has_names, named
from xstab.errors import XstabError, about, listing
from xstab.libraries.binding import Placed, bind
from xstab.libraries.matching import by_position, columns_for
from xstab.libraries.recognise import read_model
from xstab.libraries.xgboost import is_booster

TWINS = {
    "given": "{count} that you gave.",
    "seeds": "{count} refits of the old model on its training rows, each with another seed.",
    "resampling": "{count} refits of the old model, each on a bootstrap sample of its training "
    "rows, since another seed gives the same model.",
}


def from_models(old: Any, new: Any, rows: Rows | None, options: AuditOptions) -> Evidence:
    if rows is None:
        raise XstabError("Two models need rows to be compared on. Give a table of them.")
    if options.scores is not None:
        raise XstabError("`scores` is for attribution tables. Models give their own: leave it out.")
    table = named(rows)
    ids, groups = identify(table, options)
    matchup = match_up((old, new, *options.twins), rows, options)
    outcomes, statements = outcomes_of(table, matchup)
    twins = Twins(options.twins, "given", [])
    if options.train is not None:  # last, since any mistake above should not wait for it
        twins = refit_twins(matchup)
        matchup = match_up((old, new, *twins.models), rows, options)
    if twins.models:
        statements["Twins"] = TWINS[twins.how].format(count=len(twins.models))

    found, group = explain_all(matchup), matchup.group
    each = zip(found.values, matchup.scores, matchup.declined, matchup.policies, strict=True)
    models = [
        Explained(ids=ids, reasons=matchup.codes.names, values=v, scores=s, declined=d, policy=p)
        for v, s, d, p in each
    ]
    declined, (native, notes) = matchup.declined[0].nonzero()[0], native_values(matchup, found)
    return Evidence(
        ids=ids,
        groups=groups,
        table=table[list(matchup.codec.columns)].reset_index(drop=True),
        old=models[0],
        new=models[1],
        advice=matchup.advice_holds(declined, found.values[0][declined]),
        outcomes=outcomes,
        outcome=Outcome(matchup.old.outcome.task),
        by_class=None if outcomes is None else over_all_classes(table, matchup),
        twins=models[2:],
        recheck=found.recheck,
        native=native,
        settings=account.settings_of(matchup, found)
        | {"twins": twins.how if twins.models else None},
        statements={
            "Models": f"Old: {matchup.old.title}. New: {matchup.new.title}.",
            "Decision": decision_rule(matchup.policies),
            "Reference group": account.group_in_words(matchup, found.method),
            "Explainer": account.explainer_in_words(found, len(group.rows), options.seed),
            **statements,
        },
        warnings=[
            *account.cautions_of(matchup, found.method),
            *twins.warnings,
            *account.dominance(matchup, found.method, ids if options.page_rows else None),
            *account.backwards(matchup, found),
        ],
        notes=[
            *matchup.notes,
            *(note for model in matchup.models[:2] for note in model.said(model.notes)),
            *account.why_sampled(matchup, found.method),
            *dict.fromkeys([*found.method.notes, *notes]),
            *matchup.codes.notes,
        ],
    )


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
    present = [name for name in table if name != options.label]
    models, columns, notes = [], list[list[str]](), []
    for at, original in enumerate(originals):
        name, side = f"{SIDES[at]} model" if at < 2 else f"twin {at - 1}", options.side(at)
        with about(name):
            missing = side.missing if at < 2 or is_booster(original) else None
            models.append(replace(read_model(original, missing), name=name))
            takes = models[-1].interface
            if takes.names and side.columns is None and not has_names(rows):
                raise XstabError("It was fitted on named columns, so pass the rows as a DataFrame.")
            if options.label in (takes.names or ()):
                raise XstabError(f"It takes the label '{options.label}' as a feature.")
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
        number = options.task is not None or (
            key(side.adverse) in DIRECTIONS and side.threshold is None
        )
        placed.append(Placed(model, [position[n] for n in own], [labels[n] for n in own], number))
    codec, matrices, bound = bind(placed, Codec.fit(*tables).in_container_of(rows), tables)
    reference = options.reference if by_name else matrices[1]
    return replace(
        Matchup.of(bound, codec, matrices[0], reference, options), given=rows, notes=notes
    )


def _reference(reference: Rows, features: list[str]) -> pd.DataFrame:
    table = named(as_table(reference))
    if missing := [name for name in features if name not in table.columns]:
        raise XstabError(f"These columns are missing from it: {listing(missing)}.")
    return table[features]
