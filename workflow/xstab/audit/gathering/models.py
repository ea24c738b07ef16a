"""Evidence from two models and a table: bind them, explain them, and say how that was done."""

from dataclasses import replace
from typing import Any

from xstab.audit.evidence import Evidence, Explained, decision_rule, identify
from xstab.audit.gathering import account
from xstab.audit.gathering.explaining import explain_all
from xstab.audit.gathering.labels import outcomes_of, over_all_classes
from xstab.audit.gathering.native import native_values
from xstab.audit.gathering.plans import about_plans, plan_lines, plan_warnings, plans_of, scores_of
from xstab.audit.gathering.reading import match_up
from xstab.audit.gathering.twins import as_given, refit_twins
from xstab.config.audit import AuditOptions
from xstab.data.outcome import Outcome
from xstab.data.rows import Rows, named
from xstab.errors import XstabError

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
    plans, twins = plans_of(matchup), as_given(matchup, outcomes)
    judged = scores_of(plans, matchup) if plans is not None else []
    if options.train is not None:  # last, since any mistake above should not wait for it
        twins = refit_twins(matchup)
        matchup = match_up((old, new, *twins.models), rows, matchup.options)
        judged = scores_of(plans, matchup) if plans is not None else []
    if twins.models:
        statements["Twins"] = TWINS[twins.how].format(count=len(twins.models))

    found, group = explain_all(matchup), matchup.group
    each = zip(found.values, matchup.scores, matchup.declined, matchup.policies, strict=True)
    models = [
        Explained(ids=ids, reasons=matchup.codes.names, values=v, scores=s, declined=d, policy=p)
        for v, s, d, p in each
    ]
    if plans is not None:
        models = [replace(m, plan_scores=s) for m, s in zip(models, judged, strict=True)]
        statements["Plans"] = about_plans(plans, matchup)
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
        weights=matchup.counting.weights,
        expected=[matchup.expected(side) for side in (0, 1)],
        power=matchup.power,
        by_class=None if outcomes is None else over_all_classes(table, matchup),
        twins=models[2:],
        twins_are_unlike=bool(twins.warnings),
        recheck=found.recheck,
        native=native,
        plans=None if plans is None else plan_lines(plans, matchup),
        settings=account.settings_of(matchup, found)
        | {"twins": twins.how if twins.models else None}
        | options.model_dump(include={"weight", "exposure", "offset"}, exclude_none=True),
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
            *(() if plans is None else plan_warnings(plans, matchup)),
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
