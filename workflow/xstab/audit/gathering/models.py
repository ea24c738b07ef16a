"""Evidence from two models and a table: bind them, explain them, and say how that was done."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from xstab.audit.evidence import Evidence, Explained, decision_rule, identify
from xstab.audit.gathering.explaining import Attributions, explain_all
from xstab.audit.gathering.labels import outcomes_of, over_all_classes
from xstab.audit.gathering.matchup import Matchup
from xstab.audit.gathering.twins import Twins, refit_twins
from xstab.config.audit import SIDES, AuditOptions
from xstab.config.explainers import SLOPES
from xstab.data.codec import Codec
from xstab.data.levels import key
from xstab.data.outcome import Outcome
from xstab.data.rows import Rows, as_frame, as_table, has_names, named
from xstab.errors import XstabError, about, listing
from xstab.explainers.backgrounds import dominant_cells
from xstab.explainers.ladder import SHAPLEY, Method
from xstab.libraries.binding import Placed, bind
from xstab.libraries.matching import by_position, columns_for
from xstab.libraries.recognise import read_model
from xstab.libraries.xgboost import is_booster
from xstab.metrics.intervals import FEW_ROWS
from xstab.model.cautions import cautions, only_labels
from xstab.model.decisions import DIRECTIONS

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
    declined = matchup.declined[0].nonzero()[0]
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
        settings=_settings(matchup, found) | {"twins": twins.how if twins.models else None},
        statements={
            "Models": f"Old: {matchup.old.title}. New: {matchup.new.title}.",
            "Decision": decision_rule(matchup.policies),
            "Reference group": f"Reasons are measured against {group.words}.",
            "Explainer": _describe(found, len(group.rows), options.seed),
            **statements,
        },
        warnings=[
            *_cautions(matchup),
            *twins.warnings,
            *_dominance(matchup, found.method, ids if options.page_rows else None),
        ],
        notes=[
            *matchup.notes,
            *(note for model in matchup.models[:2] for note in model.said(model.notes)),
            *_why_sampled(matchup, found.method),
            *found.method.notes,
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


def _cautions(matchup: Matchup) -> Iterator[str]:
    for at, (side, model) in enumerate(zip(SIDES, matchup.models, strict=False)):
        yield from model.said(model.columns.warnings)
        yield from cautions(model, matchup.rows, f"give it as `{side}_missing`")
        yield from only_labels(model, matchup.scores[at])
        if model.threshold and matchup.options.side(at).threshold is None:
            yield (
                f"The {model.name} has a threshold of its own, {model.threshold}, but a "
                "probability of 0.5 was used. Give the adverse class's as `threshold`."
            )
    if len(matchup.group.rows) < FEW_ROWS and matchup.group.positions is not None:
        yield f"The reference group is small: {matchup.group.words}."


def _dominance(matchup: Matchup, method: Method, ids: pd.Series | None) -> Iterator[str]:
    """A warning for each column in which a few rows dominate. Without `ids` it names no cell."""
    group, by_scores = matchup.group, method.explainer in SHAPLEY
    scorers = [model.scorer(method.target) for model in matchup.models[:2] if by_scores]
    for column, far in dominant_cells(group.rows, matchup.rows, matchup.codec.levels, scorers):
        which = ""
        if ids is not None:
            rows = [f"{n + 1} of its table" for n in far[:3]]
            if group.positions is not None:
                rows = [f"'{name}'" for name in ids.iloc[group.positions[far[:3]]]]
            cells = zip(group.rows[far, column], rows, strict=False)
            which = ": " + ", ".join(f"{value:.10g} in row {row}" for value, row in cells)
        yield (
            f"In column '{matchup.codec.columns[column]}', the reference group is dominated by "
            f"{len(far):,} of its {len(group.rows):,} rows{which}. That moves every row's reasons, "
            "and any gate on them. If it is a code for a gap or a mistake, mend it and audit again."
        )


def _why_sampled(matchup: Matchup, method: Method) -> list[str]:
    if not (obstacle := method.obstacle):
        return []
    if obstacle.kind == "failed":
        return [
            f"tree_shap could not be trusted on the {obstacle.model}: {obstacle}. "
            "Both got kernel_shap."
        ]
    if matchup.options.explainer == "tree_shap":
        return ["tree_shap cannot explain both models alike, so kernel_shap was used."]
    has_margins = obstacle.kind == "margins" and all(len(m.chosen) < 2 for m in matchup.models)
    return [f"The values are sampled, as {obstacle}."] if has_margins else []


def _describe(found: Attributions, group: int, seed: int) -> str:
    method = found.method
    scale = {"log_odds": "log-odds", "margin": "margin"}.get(method.target, "score")
    text = f"{method.explainer} of the {scale}"
    if method.explainer in SLOPES:
        text += ", times the row's distance from the reference group's mean"
    if any(engine.name == "rescaled" for engine in method.engines):
        text += " (for boosted trees, shap's approximation from the log-odds)"
    if method.samples:
        text += f", with {method.samples:,} samples"
    if found.background < group:
        text += f", on {found.background:,} rows drawn from the reference group"
    if found.sampled:
        text += f". Both models get the same samples (seed {seed})."
    else:
        text += ", on the whole reference group."
    return text if found.exact else f"{text} The values are estimates."


def _settings(matchup: Matchup, found: Attributions) -> dict[str, Any]:
    method, options = found.method, matchup.options
    models = {
        side: {
            "model": model.title,
            "columns": model.columns.names,
            "adverse": policy.adverse,
            "threshold": policy.threshold,
            "engine": engine.name,
        }
        for side, model, policy, engine in zip(
            SIDES, matchup.models, matchup.policies, method.engines, strict=False
        )
    }
    reference = "all" if matchup.policies[0].threshold is None else options.reference
    is_number = matchup.old.outcome.is_number and method.target == "probability"
    return models | {
        "reference": "table" if matchup.group.positions is None else reference,
        "reference_rows": len(matchup.group.rows),
        "background": found.background,
        "explainer": method.explainer,
        "target": "prediction" if is_number else method.target,
        "samples": method.samples,
        "sampled": found.sampled,
        "exact": found.exact,
        "seed": options.seed,
        "reasons": matchup.codes.mapping,
    }
