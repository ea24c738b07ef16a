"""`tree_shap` of a user's estimator, wherever the adapter finds trees in it."""

import numpy as np

from xstab.config.code import blamed
from xstab.config.explainers import KernelShap
from xstab.data.features import Features
from xstab.explainers.api import by_trees, has_trees
from xstab.explainers.shapley.sampled import kernel_shap
from xstab.models.scorer import Scorer, Untrusted

SAMPLES = KernelShap(kind="kernel_shap").samples


def tree_shap(
    scorer: Scorer,
    rows: np.ndarray,
    features: Features,
    *,
    background: np.ndarray,
    rng: np.random.Generator,
    target: str,
    notes: list[str],
) -> np.ndarray:
    """Any other estimator gets KernelSHAP, which estimates the same values, and a note."""
    model = scorer.held.adapted
    with blamed("The model"):
        try:
            if not has_trees(model.uncalibrated(rows), target):
                raise Untrusted(f"the {target.replace('_', '-')} of its model is no sum of leaves")
            return by_trees(model, rows, background, target, notes)[0]
        except Untrusted as error:
            notes.append(f"KernelSHAP with {SAMPLES:,} samples stands in, as {error}.")
    return kernel_shap(scorer, rows, features, background=background, samples=SAMPLES, rng=rng)
