"""Evidence from two models: score the rows, pick the reference group, and explain."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from xstab.adapters.adapted import Adapted
from xstab.audit.decisions import Policy, policy_for
from xstab.audit.evidence import Evidence, decision_rule, identify
from xstab.audit.explaining import Explained, explain_both
from xstab.audit.options import SIDES, AuditOptions
from xstab.audit.pairing import Pairing, pair_up
from xstab.config.explainers import SLOPES
from xstab.data.rows import Rows, named
from xstab.errors import XstabError, about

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
    policies, scores = [], []
    warnings: list[str] = []
    for model, adverse, limit in zip(pair.models, options.adverse, options.thresholds, strict=True):
        raw = _scores(model, pair.rows)
        with about(model.name):
            policies.append(policy_for(model.intake.classes, adverse, limit))
            scores.append(policies[-1].shown(raw))
        warnings += _cautions(model, pair.rows, limit)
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
        "Models": f"Old: {pair.models[0].intake.title}. New: {pair.models[1].intake.title}.",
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
        notes=[
            *pair.notes,
            *(note for model in pair.models for note in model.notes),
            *explained.notes,
        ],
    )


def _cautions(model: Adapted, rows: np.ndarray, threshold: float | None) -> Iterator[str]:
    yield from model.warnings
    flag = f"`{model.name.split()[0]}_missing`"
    yield from (caution.replace("`missing`", flag) for caution in model.cautions(rows))
    if threshold is None and model.intake.threshold is not None:
        yield (
            f"The {model.name} has a threshold of its own, {model.intake.threshold:g} for its "
            "positive class, but 0.5 was used. Give the adverse class's as `threshold`."
        )


def _scores(model: Adapted, rows: np.ndarray) -> np.ndarray:
    scorer = model.scorer(rows)
    scores = scorer(rows)
    some = np.arange(min(len(rows), 50))[::-2]
    if np.abs(scorer(rows[some]) - scores[some]).max() > 1e-4 * np.abs(scores).max():
        with about(model.name):
            raise XstabError(
                "It gives one row different scores from call to call. Turn off dropout and batch "
                "statistics; for torch, call eval() before you export it."
            )
    return scores


def _reference(
    pair: Pairing, declined: np.ndarray, options: AuditOptions
) -> tuple[np.ndarray, str]:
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
    pair: Pairing, policies: list[Policy], explained: Explained, group: int, options: AuditOptions
) -> dict[str, Any]:
    method = explained.method
    models = {
        side: {
            "model": model.intake.title,
            "columns": model.columns,
            "adverse": policy.adverse,
            "threshold": policy.threshold,
            "engine": engine.name,
        }
        for side, model, policy, engine in zip(
            SIDES, pair.models, policies, method.engines, strict=True
        )
    }
    return models | {
        "reference": options.reference if pair.reference is None else "table",
        "reference_rows": group,
        "background": int(explained.background),
        "explainer": method.explainer,
        "target": method.target,
        "samples": method.samples,
        "sampled": explained.sampled,
        "exact": explained.exact,
        "seed": int(options.seed),
    }
