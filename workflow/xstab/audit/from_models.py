"""Evidence from two models: score the rows, pick the reference group, and explain."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from xstab.audit.advice import advice_holds
from xstab.audit.codes import reason_codes_for
from xstab.audit.decisions import Policy, policy_for
from xstab.audit.evidence import Evidence, decision_rule, identify
from xstab.audit.explained import Explained
from xstab.audit.explaining import Explained as Attributed
from xstab.audit.explaining import explain_both
from xstab.audit.labels import model_outcomes, outcome_of, over_all_classes
from xstab.audit.options import SIDES, AuditOptions
from xstab.audit.pairing import Pairing, pair_up
from xstab.audit.reference import dominance, reference_group
from xstab.audit.twins import Refits, refit_twins
from xstab.config.explainers import SLOPES
from xstab.data.rows import Rows, named
from xstab.errors import XstabError, about
from xstab.libraries.adapted import Adapted
from xstab.metrics.intervals import FEW_ROWS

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
    pair = pair_up((old, new, *options.twins), rows, options)
    codes = reason_codes_for(options.reasons, [str(name) for name in pair.codec.columns])
    policies = policies_of(pair, options)
    outcomes, statements = outcomes_of(table, pair.models[0], policies[0], options)
    twins = Refits(options.twins, "given", [])
    if options.train is not None:  # last, since any mistake above should not wait for it
        twins = refit_twins(old, pair.models[0], policies[0], options)
        pair = pair_up((old, new, *twins.models), rows, options)
    policies += [policy_of(model, 0, options) for model in pair.models[2:]]

    scores = [
        scores_of(m, policy, pair.rows) for m, policy in zip(pair.models, policies, strict=True)
    ]
    declined = [policy.declines(shown) for policy, shown in zip(policies, scores, strict=True)]
    warnings = [
        caution
        for model, limit in zip(pair.models, options.thresholds, strict=False)
        for caution in _cautions(model, pair.rows, limit)
    ]
    group = reference_group(pair, options.reference, policies[0], scores[0], declined)
    if len(group.rows) < FEW_ROWS and pair.reference is None:
        warnings.append(f"The reference group is small: {group.words}.")
    explained = explain_both(pair, group.rows, declined[0] & declined[1], options)

    def adverse_up(each: list[np.ndarray]) -> list[np.ndarray]:
        return [codes.totals(p.sign * v) + 0.0 for p, v in zip(policies, each, strict=False)]

    values = adverse_up(explained.values)
    models = [
        Explained(ids=ids, reasons=codes.names, values=v, scores=s, declined=d, policy=p)
        for v, s, d, p in zip(values, scores, declined, policies, strict=True)
    ]
    if twins.models:
        statements["Twins"] = TWINS[twins.how].format(count=len(twins.models))
    shown_ids = ids if options.page_rows else None
    settings = _settings(pair, policies, explained, len(group.rows), options)
    return Evidence(
        ids=ids,
        groups=groups,
        table=table[list(pair.codec.columns)].reset_index(drop=True),
        old=models[0],
        new=models[1],
        advice=advice_holds(pair, policies, group, codes, models[0].judged, options.max_reasons),
        outcomes=outcomes,
        outcome=outcome_of(pair.models[0].intake),
        by_class=None if outcomes is None else over_all_classes(pair, table, options),
        twins=models[2:],
        recheck=replace(explained.recheck, values=adverse_up(explained.recheck.values)),
        settings=settings
        | {"reasons": codes.mapping, "twins": twins.how if twins.models else None},
        statements={
            "Models": f"Old: {pair.models[0].intake.title}. New: {pair.models[1].intake.title}.",
            "Decision": decision_rule(policies),
            "Reference group": f"Reasons are measured against {group.words}.",
            "Explainer": _describe(explained, len(group.rows), options.seed),
            **statements,
        },
        warnings=[*warnings, *twins.warnings, *dominance(pair, group, explained.method, shown_ids)],
        notes=[
            *pair.notes,
            *(note for model in pair.models[:2] for note in model.notes),
            *explained.notes,
            *codes.notes,
        ],
    )


def policies_of(pair: Pairing, options: AuditOptions) -> list[Policy]:
    """The old model's and the new one's."""
    policies = [policy_of(model, side, options) for side, model in enumerate(pair.models[:2])]
    if len({policy.threshold is None for policy in policies}) > 1:
        raise XstabError("Only one model has a threshold. Give `threshold`, or leave out both.")
    if options.label and len({bool(model.intake.classes) for model in pair.models[:2]}) > 1:
        raise XstabError("Only one model is a regressor, so no one `label` can judge them both.")
    return policies


def policy_of(model: Adapted, side: int, options: AuditOptions) -> Policy:
    classes = model.intake.classes
    adverse = classes[1] if model.intake.chosen else options.adverse[side]
    with about(model.name):
        return policy_for(classes, adverse, options.thresholds[side])


def outcomes_of(
    table: pd.DataFrame, old: Adapted, policy: Policy, options: AuditOptions
) -> tuple[np.ndarray | None, dict[str, str]]:
    if options.label is None:
        return None, {}
    if options.train is not None and options.label not in table:
        return None, {"Outcomes": f"The rows have no column '{options.label}', so none are judged."}
    outcomes, statement = model_outcomes(table, options, policy, old.intake)
    return outcomes, {"Outcomes": statement}


def _cautions(model: Adapted, rows: np.ndarray, threshold: float | None) -> Iterator[str]:
    yield from model.warnings
    flag = f"`{model.name.split()[0]}_missing`"
    yield from (caution.replace("`missing`", flag) for caution in model.cautions(rows))
    if threshold is None and model.intake.threshold is not None:
        yield (
            f"The {model.name} has a threshold of its own, {model.intake.threshold:g} for its "
            "positive class, but 0.5 was used. Give the adverse class's as `threshold`."
        )


def scores_of(model: Adapted, policy: Policy, rows: np.ndarray) -> np.ndarray:
    scorer = model.scorer(rows)
    scores = scorer(rows)
    some = np.arange(min(len(rows), 50))[::-2]
    again = scorer(rows[some])
    with about(model.name):
        if np.abs(again - scores[some]).max() > 1e-4 * np.abs(scores).max():
            raise XstabError(
                "It gives one row different scores from call to call. Turn off dropout and batch "
                "statistics; for torch, call eval() before you export it."
            )
        return policy.shown(scores)


def _describe(explained: Attributed, group: int, seed: int) -> str:
    method = explained.method
    scale = {"log_odds": "log-odds", "margin": "margin"}.get(method.target, "score")
    text = f"{method.explainer} of the {scale}"
    if method.explainer in SLOPES:
        text += ", times the row's distance from the reference group's mean"
    if any(engine.name == "rescaled" for engine in method.engines):
        text += " (for boosted trees, shap's approximation from the log-odds)"
    if method.samples:
        text += f", with {method.samples:,} samples"
    if explained.background < group:
        text += f", on {explained.background:,} rows drawn from the reference group"
    if explained.sampled:
        text += f". Both models get the same samples (seed {seed})."
    else:
        text += ", on the whole reference group."
    return text if explained.exact else f"{text} The values are estimates."


def _settings(
    pair: Pairing, policies: list[Policy], explained: Attributed, group: int, options: AuditOptions
) -> dict[str, Any]:
    method, number = explained.method, not pair.models[0].intake.classes
    models = {
        side: {
            "model": model.intake.title,
            "columns": model.columns,
            "adverse": policy.adverse,
            "threshold": policy.threshold,
            "engine": engine.name,
        }
        for side, model, policy, engine in zip(
            SIDES, pair.models, policies, method.engines, strict=False
        )
    }
    reference = "all" if policies[0].threshold is None else options.reference
    return models | {
        "reference": reference if pair.reference is None else "table",
        "reference_rows": group,
        "background": int(explained.background),
        "explainer": method.explainer,
        "target": method.target.replace("probability", "prediction" if number else "probability"),
        "samples": method.samples,
        "sampled": explained.sampled,
        "exact": explained.exact,
        "seed": int(options.seed),
    }
