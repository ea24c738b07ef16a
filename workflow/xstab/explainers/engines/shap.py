"""KernelSHAP by the `shap` package."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from xstab.data.features import Features
from xstab.explainers.contract import without_residue
from xstab.model.scorer import Scorer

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


@contextmanager
def _numpy_seeded(rng: np.random.Generator) -> Iterator[None]:
    """shap draws from NumPy's global generator."""
    state = np.random.get_state()  # noqa: NPY002
    np.random.seed(int(rng.integers(2**32)))  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(state)  # noqa: NPY002
