"""`tree_shap` of a model that may have no trees, such as a user's estimator."""

import numpy as np

from xstab.config.code import blamed
from xstab.config.explainers import KernelShap
from xstab.data.features import Features
from xstab.explainers.adapted import by_trees, has_trees
from xstab.explainers.shapley.sampled import kernel_shap
from xstab.explainers.shapley.trees import tree_shap as exact_values
from xstab.model.scorer import Scorer, Untrusted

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
    """Any other model gets KernelSHAP, which estimates the same values, and a note."""
    with blamed("The model"):
        try:
            if not scorer.held:
                return exact_values(scorer, rows, background=background)
            model = scorer.held.adapted
            target = "probability" if target == "margin" else target  # the view is of the margin
            if not has_trees(model.uncalibrated(rows), target):
                raise Untrusted("its model's score is no sum of leaves")
            return by_trees(model, rows, background, target, notes)[0]
        except Untrusted as error:
            notes.append(f"KernelSHAP with {SAMPLES:,} samples stands in, as {error}.")
    return kernel_shap(scorer, rows, features, background=background, samples=SAMPLES, rng=rng)
