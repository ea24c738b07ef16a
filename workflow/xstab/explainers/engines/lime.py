"""LIME by the `lime` package, set to the definition in `xstab.explainers.lime`."""

import numpy as np
from lime.lime_tabular import LimeTabularExplainer

from xstab.data.features import Features
from xstab.errors import XstabError
from xstab.explainers.contract import without_residue
from xstab.model.scorer import Scorer


def lime(
    scorer: Scorer, rows: np.ndarray, features: Features, *, samples: int, rng: np.random.Generator
) -> np.ndarray:
    """(rows, features) slopes, a row at a time."""
    if np.isnan(rows).any():
        raise XstabError("The engine 'lime' cannot take missing values. Use engine: batched.")
    explainer = LimeTabularExplainer(
        features.reference[None],
        mode="regression",
        categorical_features=list(features.frequencies),
        discretize_continuous=False,
        sample_around_instance=True,
        feature_selection="none",
        random_state=int(rng.integers(2**32)),
    )
    # The package measures these on training data; `features` holds the same measurements.
    explainer.scaler.scale_ = features.scale
    for column, shares in features.frequencies.items():
        explainer.feature_values[column] = np.arange(len(shares))
        explainer.feature_frequencies[column] = shares

    slopes, sizes = np.zeros(rows.shape), np.zeros(len(rows))
    for position, (row, anchor) in enumerate(
        zip(rows.astype(float), scorer.raw(rows), strict=True)
    ):
        explanation = explainer.explain_instance(
            row,
            lambda around, anchor=anchor: scorer.up_to_constant(around[None], anchor[None])[0],
            num_features=len(features),
            num_samples=samples,
        )
        sizes[position] = max(abs(explanation.min_value), abs(explanation.max_value))
        for column, slope in explanation.local_exp[1]:  # entry 0 holds the slopes negated
            slopes[position, column] = slope
    return without_residue(slopes, sizes, scorer.precision)
