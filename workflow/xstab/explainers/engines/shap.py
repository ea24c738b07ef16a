"""KernelSHAP and TreeSHAP by the `shap` package."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from xstab.data.features import Features
from xstab.errors import XstabError
from xstab.explainers.contract import without_residue
from xstab.models.scorer import FLOAT32, Scorer

with warnings.catch_warnings():
    warnings.simplefilter("ignore", PendingDeprecationWarning)  # shap's colour maps
    import shap


def kernel_shap(
    scorer: Scorer,
    rows: np.ndarray,
    features: Features,
    *,
    background: np.ndarray,
    samples: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """(rows, features) contributions, a row at a time."""
    explainer = shap.KernelExplainer(scorer, background.astype(float))
    with _numpy_seeded(rng):
        # Left on, `l1_reg` would keep only ten features.
        values = explainer.shap_values(
            rows.astype(float), nsamples=samples, l1_reg=False, silent=True
        )
    size = np.maximum(np.abs(scorer(rows)), abs(explainer.expected_value))
    return without_residue(values.reshape(len(rows), len(features)), size, scorer.precision)


def tree_shap(
    scorer: Scorer, rows: np.ndarray, features: Features, *, background: np.ndarray
) -> np.ndarray:
    """Interventional TreeSHAP (Lundberg et al., 2020) against the background.

    shap's default would use each model's own training counts, which differ between two models.
    """
    trees = scorer.trees
    if trees is None:
        raise XstabError(
            "tree_shap needs a tree model that takes numbers, outside any Pipeline, and for the "
            "target 'log_odds' a boosted one. Use kernel_shap."
        )
    masker = shap.maskers.Independent(trees.inputs(background), max_samples=len(background))
    explainer = shap.TreeExplainer(
        trees.model, masker, feature_perturbation="interventional", model_output=trees.output
    )
    values = explainer.shap_values(trees.inputs(rows), check_additivity=False)
    positive = values.reshape(len(rows), len(features), -1)[..., -1]  # some have a class axis
    return without_residue(positive, np.zeros(len(rows)), FLOAT32)  # shap sums in float32


@contextmanager
def _numpy_seeded(rng: np.random.Generator) -> Iterator[None]:
    """shap draws from NumPy's global generator."""
    state = np.random.get_state()  # noqa: NPY002
    np.random.seed(int(rng.integers(2**32)))  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(state)  # noqa: NPY002
