"""LIME (Ribeiro et al., KDD 2016), with one set of samples for all rows."""

import numpy as np

from xstab.data.features import Features
from xstab.explainers.contract import without_residue
from xstab.model.scorer import Scorer

CELLS_AT_ONCE = 1_000_000
RIDGE = 1.0  # the penalty and the kernel below are the `lime` package's defaults


def lime(
    scorer: Scorer, rows: np.ndarray, features: Features, *, samples: int, rng: np.random.Generator
) -> np.ndarray:
    """(rows, features) slopes of a weighted ridge fit on Gaussian samples around each row.

    A number's slope is per standard deviation. A category's is the gain from having the row's
    own level rather than another, drawn by frequency. A missing number has no slope, and gets 0.
    """
    noise = rng.standard_normal((samples, len(features)))
    noise[0] = 0  # the first sample is the row itself
    levels = {
        column: rng.choice(len(shares), samples - 1, p=shares)
        for column, shares in features.frequencies.items()
    }
    steps = (noise * features.scale).astype(rows.dtype)
    # With only numbers and no gaps, every row has the same design, and so the same solution.
    shared = None if levels or np.isnan(rows).any() else _ridge(noise[None], noise[None])

    size = max(1, CELLS_AT_ONCE // noise.size)
    slopes = []
    for start in range(0, len(rows), size):
        chunk = rows[start : start + size]
        around = chunk[:, None] + steps
        for column, drawn in levels.items():
            around[:, 0, column], around[:, 1:, column] = chunk[:, column], drawn
        scores = scorer.up_to_constant(around, scorer.raw(chunk))
        solver = _solver_by_row(chunk, around, noise, features) if shared is None else shared
        fitted = (solver @ (scores - scores[:, :1])[..., None])[..., 0]
        slopes.append(without_residue(fitted, np.abs(scores).max(axis=1), scorer.precision))
    return np.concatenate(slopes)


def _solver_by_row(
    rows: np.ndarray, around: np.ndarray, noise: np.ndarray, features: Features
) -> np.ndarray:
    design = np.where(features.numeric, noise, around == rows[:, None])
    design *= ~np.isnan(rows)[:, None]
    return _ridge(design, design - design[:, :1])


def _ridge(design: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """(n, samples, features) -> (n, features, samples), the linear map from scores to slopes."""
    count = design.shape[-1]
    width = 0.75 * np.sqrt(count)
    weights = np.exp(-(offsets**2).sum(axis=-1, keepdims=True) / (2 * width**2))
    centred = design - (weights * design).sum(1, keepdims=True) / weights.sum(1, keepdims=True)
    weighted = (weights * centred).mT
    return np.linalg.inv(weighted @ centred + RIDGE * np.eye(count)) @ weighted
