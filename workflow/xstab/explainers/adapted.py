"""The attributions of one score of a caller's model: by its trees, or by asking it."""

import pkgutil
from typing import Any

import numpy as np

from xstab.config.explainers import Explainer, KernelShap
from xstab.data.codec import Codec
from xstab.errors import XstabError
from xstab.explainers.contract import attribute
from xstab.libraries.adapted import Adapted
from xstab.libraries.views import (
    ONLY_MARGINS,
    hides_trees,
    on_margins,
)
from xstab.model.checks import mixtures
from xstab.model.scorer import Untrusted
from xstab.seeds import stream


def explained(
    model: Adapted,
    settings: Explainer,
    codec: Codec,
    rows: np.ndarray,
    background: np.ndarray,
    seed: int,
    notes: list[str],
    cautions: list[str],
) -> tuple[np.ndarray, bool]:
    """One score's values, and whether they are exact."""
    target: Any = settings.target
    if target == "margin":
        (model,), target = on_margins([model])
    if settings.kind == "tree_shap":
        try:
            return by_trees(model, rows, background, target, cautions)
        except Untrusted as error:
            cautions.append(f"tree_shap cannot be trusted here, as {error}. It got kernel_shap.")
            settings = KernelShap(kind="kernel_shap")
    settings = settings.model_copy(update={"target": target})
    if not (exact := settings.is_exact(len(codec.columns))):
        notes.append(f"The values are estimates from {settings.options['samples']:,} samples.")
    return _by_scores(model, settings, codec, rows, background, seed), exact


def has_trees(model: Adapted, target: str) -> bool:
    """Whether tree_shap can explain this target. The log-odds of a forest are no sum of leaves."""
    return model.intake.trees is not None and (target != "log_odds" or bool(model.intake.margin))


def by_trees(
    model: Adapted, rows: np.ndarray, background: np.ndarray, target: str, cautions: list[str]
) -> tuple[np.ndarray, bool]:
    """The values, and whether they are exact. What the caller must know goes to `cautions`."""
    from xstab.explainers.shapley.trees import tree_shap

    probe = mixtures(rows, background, stream(0, "probe"))
    inner = model.uncalibrated(probe)
    boosted = inner.intake.margin is not None
    if hides_trees(model):
        raise Untrusted(ONLY_MARGINS)
    if not has_trees(inner, target):
        raise XstabError(
            "tree_shap needs a tree model, and for the target 'log_odds' a boosted one, but this "
            f"is a {model.intake.title}. Use kernel_shap."
        )
    if inner is not model and boosted:
        target = "log_odds"  # the uncalibrated probability is nobody's score
    scorer = inner.tree_scorer(np.vstack([rows, background]), probe, target)
    values = tree_shap(scorer, rows, background=background)
    if inner is not model:
        cautions += inner.notes
    if scorer.logistic:
        cautions.append(
            "The probability of boosted trees is no sum of leaves, so its tree_shap values are "
            "an estimate, scaled from the log-odds'. For exact ones, pass target='log_odds'."
        )
    return values, not scorer.logistic


def _by_scores(
    model: Adapted,
    settings: Explainer,
    codec: Codec,
    rows: np.ndarray,
    background: np.ndarray,
    seed: int,
) -> np.ndarray:
    scorer = model.scorer(np.vstack([rows, background]), settings.target)
    function, features = pkgutil.resolve_name(settings.function), codec.features(background)
    # A column that the model does not take would get a small value from sampling error.
    taken = np.isin(np.arange(len(features)), model.positions)
    rows, background = (np.where(taken, part, background[0]) for part in (rows, background))
    context = {"background": background, "options": settings.options}
    # Where samples are drawn row by row, each row starts afresh, so that its place does not count.
    values = [
        attribute(function, scorer, part, features, rng=stream(seed, "explain"), **context)  # type: ignore[arg-type]
        for part in (rows[:, None] if settings.row_by_row else [rows])
    ]
    return np.where(taken, np.concatenate(values), 0.0)
