"""The pipeline's explainers, as contributions against the background."""

from collections.abc import Callable

import numpy as np

from xstab.config.explainers import SLOPES, Explainer
from xstab.data.codec import Codec
from xstab.data.features import Features
from xstab.explainers.contract import attribute
from xstab.libraries.adapted import Adapted
from xstab.model.scorer import Scorer
from xstab.seeds import stream


def by_explainer(
    function: Callable[..., np.ndarray],
    settings: Explainer,
    scorer: Scorer,
    codec: Codec,
    used: np.ndarray,
    seed: int,
    rows: np.ndarray,
    background: np.ndarray,
    draw: int,
    advance: Callable[[float], object],
) -> np.ndarray:
    """(rows, features). Both models get the same samples, since both play over all features."""
    features = codec.features(background)
    # KernelSHAP leaves out a feature that is the same everywhere, so the rest still add up.
    rows, background = (np.where(used, part, background[0]) for part in (rows, background))
    values = attribute(
        function,
        scorer,
        rows,
        features,
        background=background,
        rng=stream(seed, "explain", draw),
        options=settings.options,
    )
    if settings.kind in SLOPES:
        values = values * distances(rows, features)
    return np.where(used, values, 0.0)


def distances(rows: np.ndarray, features: Features) -> np.ndarray:
    """(rows, features) what turns a slope into a contribution; exactly so for a linear model.

    For a number it is the distance from the reference mean in standard deviations, and for a
    category the share of the reference group that has another level.
    """
    result = np.nan_to_num((rows - features.reference) / features.scale)
    for column, shares in features.frequencies.items():
        result[:, column] = 1 - shares[rows[:, column].astype(int)]
    return result


def used_features(model: Adapted, scorer: Scorer, rows: np.ndarray, seed: int) -> np.ndarray:
    """(features,) False where the model lacks a column, or no swap of its cells moves a score.

    A function or a Pipeline may be handed columns that it ignores. Sampling error would give
    them small values, and so make them reasons.
    """
    used = np.zeros(rows.shape[1], dtype=bool)
    scores, cycle = scorer.raw(rows), stream(seed, "swap").permutation(len(rows))
    for column in model.positions:
        swapped = rows.copy()
        swapped[cycle, column] = rows[np.roll(cycle, 1), column]
        used[column] = (scorer.raw(swapped) != scores).any()
    return used
