"""What every explainer keeps to: how it is called, exact zeros, and sums that are checked."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from xstab.data.features import Features
from xstab.model.scorer import Scorer, Untrusted


def attribute(
    explainer: Callable[..., np.ndarray],
    scorer: Scorer,
    rows: np.ndarray,
    features: Features,
    *,
    background: np.ndarray,
    rng: np.random.Generator,
    options: dict[str, Any],
    **offered: Any,
) -> np.ndarray:
    """(rows, features) float64. Of the keywords but `options`, an explainer gets what it takes."""
    takes = inspect.signature(explainer).parameters
    context = {"background": background, "rng": rng, **offered}
    wanted = {name: value for name, value in context.items() if name in takes}
    return explainer(scorer, rows, features, **wanted, **options).astype(np.float64)


SOLVER_ERROR = 1e-11  # relative error of a float64 least-squares fit, with room to spare


def without_residue(values: np.ndarray, score_size: np.ndarray, precision: float) -> np.ndarray:
    """(rows, features) with exact zeros wherever a value is lost in rounding.

    Otherwise a feature that the model ignores would get a rank and a sign. `score_size` is,
    for each row, the largest magnitude among the scores that the values were fitted to.
    """
    largest = np.abs(values).max(axis=1)
    floor = np.maximum(max(SOLVER_ERROR, precision) * largest, precision * score_size)
    return np.where(np.abs(values) <= floor[:, None], 0.0, values)


def adding_up(
    values: np.ndarray, scores: np.ndarray, background_scores: np.ndarray, precision: float
) -> np.ndarray:
    """Shapley values without residue, if each row's sum to its score less the background's mean."""
    size = np.maximum(np.abs(scores), np.abs(background_scores).max())
    errors = np.abs(values.sum(axis=1) - (scores - background_scores.mean()))
    if not (errors <= max(100 * precision, 1e-9) * (size + np.abs(values).sum(axis=1))).all():
        raise Untrusted(f"its values missed its score by up to {errors.max():.2g}")
    return without_residue(values, size, precision)
