"""How an audit of two models was done, and what to beware of: in words, and for JSON."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from xstab.audit.gathering.explaining import Attributions
from xstab.audit.gathering.matchup import Matchup
from xstab.config.audit import SIDES
from xstab.config.explainers import SLOPES
from xstab.explainers.backgrounds import dominant_cells
from xstab.explainers.ladder import SCALES, SHAPLEY, Method
from xstab.explainers.native import NATIVE
from xstab.explainers.points import POINTS
from xstab.metrics.intervals import FEW_ROWS
from xstab.model.cautions import cautions, only_labels

BACKWARDS = -0.5  # a correlation of the values' sums with the risk
MEANINGS = {
    NATIVE: ": the library's own path-dependent contributions, which weigh each branch by its "
    "training rows",
    POINTS: ": each feature's distance from the best that it can give",
}


def cautions_of(matchup: Matchup, method: Method) -> Iterator[str]:
    for at, (side, model) in enumerate(zip(SIDES, matchup.models, strict=False)):
        yield from model.said(model.columns.warnings)
        yield from cautions(model, matchup.rows, f"give it as `{side}_missing`")
        yield from only_labels(model, matchup.scores[at])
        if model.threshold and matchup.options.side(at).threshold is None:
            yield (
                f"The {model.name} has a threshold of its own, {model.threshold}, but a "
                "probability of 0.5 was used. Give the adverse class's as `threshold`."
            )
    is_small = len(matchup.group.rows) < FEW_ROWS and matchup.group.positions is not None
    if is_small and _uses_group(method):
        yield f"The reference group is small: {matchup.group.words}."


def dominance(matchup: Matchup, method: Method, ids: pd.Series | None) -> Iterator[str]:
    """A warning for each column in which a few rows dominate. Without `ids` it names no cell."""
    if not method.needs_background:
        return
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


def backwards(matchup: Matchup, found: Attributions) -> Iterator[str]:
    """A warning where a user's function seems to give its values the other sign."""
    if not found.method.is_a_users:
        return
    for model, values, risks in zip(matchup.models[:2], found.values, matchup.risks, strict=False):
        sums = np.nan_to_num(values).sum(axis=1)
        if (
            len(sums) >= FEW_ROWS
            and np.ptp(sums)
            and np.ptp(risks)
            and (np.corrcoef(sums, risks)[0, 1] < BACKWARDS)
        ):
            raised = f"the probability of '{model.classes[1]}'" if model.classes else "the score"
            yield (
                f"The explainer's values for the {model.name} fall as {raised} rises, so its "
                "reasons are the features that help. Return them with the other sign."
            )


def group_in_words(matchup: Matchup, method: Method) -> str:
    words = matchup.group.words
    if method.explainer == POINTS:
        return f"A number without bins is measured from its best value among {words}."
    if _uses_group(method):
        return f"Reasons are measured against {words}."
    return f"These reasons need none. Only advice_holds uses one, which is {words}."


def _uses_group(method: Method) -> bool:
    return method.needs_background or method.explainer == POINTS


def why_sampled(matchup: Matchup, method: Method) -> list[str]:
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


def explainer_in_words(found: Attributions, group: int, seed: int) -> str:
    method = found.method
    scale = SCALES.get(method.target, "score")
    text = f"{method.explainer} of the {scale}"
    if method.is_a_users:
        text = f"{method.explainer}, your own function"
    if not method.needs_background:
        return f"{text}{MEANINGS.get(method.explainer, '')}."
    if method.explainer in SLOPES:
        text += ", times the row's distance from the reference group's mean"
    if any(engine.name == "rescaled" for engine in method.engines):
        text += " (for boosted trees, shap's approximation from the log-odds)"
    if method.budget:
        text += (
            ", estimated from random orders of the features, with a budget of "
            f"{method.budget:,} scores a row, which close calls may exceed"
        )
    elif method.samples:
        text += f", with {method.samples:,} samples"
    if found.background < group:
        text += f", on {found.background:,} rows drawn from the reference group"
    if found.sampled:
        text += f". Both models get the same samples (seed {seed})."
    else:
        text += ", on the whole reference group."
    return text if found.exact else f"{text} The values are estimates."


def settings_of(matchup: Matchup, found: Attributions) -> dict[str, Any]:
    method, options = found.method, matchup.options
    models = {
        side: {
            "model": model.title,
            "columns": model.columns.names,
            "adverse": policy.adverse,
            "threshold": policy.threshold,
            "engine": "sampled"
            if engine.budget
            else engine.name,  # `score_budget` tells them apart
        }
        for side, model, policy, engine in zip(
            SIDES, matchup.models, matchup.policies, method.engines, strict=False
        )
    }
    is_everyone = len(matchup.group.rows) == len(matchup.rows) and matchup.declined[0].any()
    reference = "all" if is_everyone else options.reference
    is_number = matchup.old.outcome.is_number and method.target == "probability"
    return models | {
        "reference": "table" if matchup.group.positions is None else reference,
        "reference_rows": len(matchup.group.rows),
        "background": found.background if method.needs_background else 0,
        "explainer": method.explainer,
        "target": "prediction" if is_number else method.target,
        "samples": method.samples,
        "score_budget": method.budget,
        "sampled": found.sampled,
        "exact": found.exact,
        "seed": options.seed,
        "reasons": matchup.codes.mapping,
    }
