"""Calling any explainer in one way."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from xstab.data.features import Features
from xstab.models.scorer import Scorer


def attribute(
    explainer: Callable[..., np.ndarray],
    scorer: Scorer,
    rows: np.ndarray,
    features: Features,
    *,
    background: np.ndarray,
    rng: np.random.Generator,
    options: dict[str, Any],
) -> np.ndarray:
    """(rows, features) float64. `background` and `rng` go only to explainers that take them."""
    takes = inspect.signature(explainer).parameters
    context = {"background": background, "rng": rng}
    wanted = {name: value for name, value in context.items() if name in takes}
    return explainer(scorer, rows, features, **wanted, **options).astype(np.float64)
