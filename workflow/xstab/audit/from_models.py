"""Evidence from two models: score the rows, pick the reference group, and explain."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from xstab.audit.attribution.explaining import Explained, explain_both
from xstab.audit.decisions import Policy, policy_for
from xstab.audit.evidence import Evidence, decision_rule, identify
from xstab.audit.inputs.intake import about
from xstab.audit.inputs.pairing import Pair, named, pair_up
from xstab.audit.inputs.side import Side
from xstab.audit.inputs.wrappers import split
from xstab.audit.options import SLOPES, AuditOptions
from xstab.data.codec import Rows
from xstab.errors import XstabError, listing
from xstab.models.scorer import sigmoid

SMALL_GROUP = 30


def from_models(old: Any, new: Any, rows: Rows | None, options: AuditOptions) -> Evidence:
    if rows is None:
        raise XstabError("Two models need rows to be compared on. Give a table of them.")
    if options.scores is not None:
        raise XstabError("`scores` is for attribution tables. Models give their own: leave it out.")
    table = named(rows)
    ids, groups = identify(table, options)
    pair = pair_up((old, new), rows, options)
    features = [str(name) for name in pair.codec.columns]
    policies, scores, warnings = [], [], []
    for side, adverse, limit in zip(pair.sides, options.adverse, options.thresholds, strict=True):
        classes = list(getattr(side.intake.model, "classes_", (0, 1)))
        gaps = [features[p] for p in sorted(side.positions) if table[features[p]].isna().any()]
        raw = _scores(side, pair.rows, gaps)
        with about(side.subject):
            policies.append(policy_for(classes, adverse, limit))
            scores.append(policies[-1].shown(raw))
        warnings += [*side.warnings, *_cautions(side, raw, limit)]
    declined = [policy.declines(shown) for policy, shown in zip(policies, scores, strict=True)]

    group, described = _reference(pair, declined[0] | declined[1], options)
    if len(group) < SMALL_GROUP and pair.reference is None:
        warnings.append(f"The reference group is small: {described}.")
    explained = explain_both(pair, group, declined[0] & declined[1], options)
    signs = [policy.sign for policy in policies]

    def adverse_up(both: list[np.ndarray]) -> list[np.ndarray]:
        return [sign * values + 0.0 for sign, values in zip(signs, both, strict=True)]

    recheck = replace(explained.recheck, values=adverse_up(explained.recheck.values))
    statements = {
        "Models": f"Old: {pair.sides[0].intake.title}. New: {pair.sides[1].intake.title}.",
        "Decision": decision_rule([str(policy) for policy in policies]),
        "Reference group": f"Reasons are measured against {described}.",
        "Explainer": _describe(explained, len(group), options.seed),
    }
    settings = _settings(pair, policies, explained, len(group), options)
    return Evidence(
        ids=ids,
        groups=groups,
        features=features,
        values=adverse_up(explained.values),
        scores=scores,
        declined=declined,
        recheck=recheck,
        settings=settings,
        statements=statements,
        warnings=warnings,
        notes=[*pair.notes, *explained.notes],
    )


def _cautions(side: Side, scores: np.ndarray, threshold: float | None) -> Iterator[str]:
    model, subject = side.intake.model, f"The {side.name} model"
    if hasattr(model, "classes_") and not hasattr(model, "predict_proba"):
        yield f"{subject} has no predict_proba, so its scores are 0 or 1."
    if threshold is None and "Threshold" in type(split(model)[1]).__name__:
        yield f"{subject} has a threshold of its own, but 0.5 was used. Give it as `threshold`."
    if side.intake.kind == "module" and ((scores >= 0.5) & (scores <= sigmoid(np.ones(1)))).all():
        yield (
            f"{subject}'s scores are all from 0.5 to 0.73, as if its probabilities were read as "
            "logits. If so, make it return logits, or wrap it in a function."
        )


def _scores(side: Side, rows: np.ndarray, gaps: list[str]) -> np.ndarray:
    try:
        scorer = side.scorer(rows)
        scores = scorer(rows)
    except XstabError as error:
        if gaps and "NaN" in str(error):
            raise XstabError(f"{error} These columns have gaps: {listing(gaps)}.") from error
        raise
    some = np.arange(min(len(rows), 50))[::-2]
    if np.abs(scorer(rows[some]) - scores[some]).max() > 1e-4 * np.abs(scores).max():
        raise XstabError(
            f"{side.subject}: It gives one row different scores from call to call. Turn off "
            "dropout and batch statistics; for torch, call eval() before you export it."
        )
    return scores


def _reference(pair: Pair, declined: np.ndarray, options: AuditOptions) -> tuple[np.ndarray, str]:
    def count(group: np.ndarray) -> str:
        return f"{len(group):,} row{'s' * (len(group) != 1)}"

    if pair.reference is not None:
        return pair.reference, f"the {count(pair.reference)} of the given reference table"
    if options.reference == "all":
        return pair.rows, f"all {count(pair.rows)}"
    if declined.all():
        raise XstabError(
            "No row is approved by both models, so there is no reference group. Check the "
            "adverse class and the threshold, or set `reference` to all or to a table."
        )
    group = pair.rows[~declined]
    return group, f"the {count(group)} that both models approve"


def _describe(explained: Explained, group: int, seed: int) -> str:
    method = explained.method
    scale = "log-odds" if method.target == "log_odds" else "score"
    text = f"{method.explainer} of the {scale}"
    if method.explainer in SLOPES:
        text += ", times the row's distance from the reference group's mean"
    if any(engine.name == "shap" for engine in method.engines):
        text += " (for boosted trees, shap's approximation from the log-odds)"
    if method.samples:
        text += f", with {method.samples:,} samples"
    if explained.background < group:
        text += f", on {explained.background:,} rows drawn from the reference group"
    if explained.sampled:
        return f"{text}. Both models get the same samples (seed {seed})."
    return f"{text}, on the whole reference group."


def _settings(
    pair: Pair, policies: list[Policy], explained: Explained, group: int, options: AuditOptions
) -> dict[str, Any]:
    method = explained.method
    models = {
        side.name: {
            "model": side.intake.title,
            "columns": [pair.codec.columns[position] for position in side.positions],
            "adverse": policy.adverse,
            "threshold": policy.threshold,
            "engine": engine.name,
        }
        for side, policy, engine in zip(pair.sides, policies, method.engines, strict=True)
    }
    return models | {
        "reference": options.reference if pair.reference is None else "table",
        "reference_rows": group,
        "background": int(explained.background),
        "explainer": method.explainer,
        "target": method.target,
        "samples": method.samples,
        "sampled": explained.sampled,
        "seed": int(options.seed),
    }
