"""KernelSHAP (Lundberg and Lee, NeurIPS 2017), with one set of coalitions for all rows."""

import numpy as np

from xstab.data.features import Features
from xstab.explainers.contract import without_residue
from xstab.explainers.shapley.coalitions import coalitions
from xstab.model.scorer import Scorer

CELLS_AT_ONCE = 1_000_000


def kernel_shap(
    scorer: Scorer,
    rows: np.ndarray,
    features: Features,
    *,
    background: np.ndarray,
    samples: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """(rows, features) contributions that sum to the score minus the background's mean score.

    They are the exact Shapley values when `samples` is at least 2 ** features - 2. The model is
    asked for rows x samples x background rows scores.
    """
    count = len(features)
    masks, weights = coalitions(count, samples, rng)
    weighted = masks * weights[:, None]
    gram = weighted.T @ masks
    with_ends = np.vstack([np.zeros(count, bool), np.ones(count, bool), masks])

    size = max(1, CELLS_AT_ONCE // max(with_ends.size, gram.size))
    values = []
    for start in range(0, len(rows), size):
        chunk = rows[start : start + size]
        worth = coalition_worth(scorer, chunk, background, with_ends)
        gains = worth - worth[:, :1]
        fitted = _fit(gram, gains[:, 2:] @ weighted, gains[:, 1], differs(chunk, background))
        values.append(without_residue(fitted, np.abs(worth).max(axis=1), scorer.precision))
    return np.concatenate(values)


def coalition_worth(
    scorer: Scorer, rows: np.ndarray, background: np.ndarray, masks: np.ndarray
) -> np.ndarray:
    """(rows, masks) the mean score, up to a constant, with absent features from the background."""
    anchor = scorer.raw(rows)
    size = max(1, CELLS_AT_ONCE // (len(rows) * masks.size))
    total = np.zeros((len(rows), len(masks)))
    for start in range(0, len(background), size):
        absent = background[start : start + size, None].astype(rows.dtype)
        mixed = np.where(masks, rows[:, None, None], absent)  # (rows, background, masks, features)
        scores = scorer.up_to_constant(mixed.reshape(len(rows), -1, masks.shape[1]), anchor)
        total += scores.reshape(len(rows), -1, len(masks)).sum(axis=1)
    return total / len(background)


def differs(rows: np.ndarray, background: np.ndarray) -> np.ndarray:
    """(rows, features) False where a row equals the whole background, and so adds nothing."""

    def same(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return (a == b) | (np.isnan(a) & np.isnan(b))

    background = background.astype(rows.dtype)
    return ~(same(background, background[0]).all(axis=0) & same(rows, background[0]))


def _fit(
    gram: np.ndarray, moments: np.ndarray, total: np.ndarray, active: np.ndarray
) -> np.ndarray:
    """Least squares over each row's active features, constrained to sum to its total.

    It starts from an equal split and moves only in directions that keep the sum. With too few
    coalitions to settle them all, the pseudo-inverse takes the smallest such move.
    """
    patterns, pattern_of = np.unique(active, axis=0, return_inverse=True)
    equal = patterns / patterns.sum(axis=1, keepdims=True).clip(min=1)
    keeps_sum = patterns[:, :, None] * (np.eye(len(gram)) - equal[:, None, :])
    inverse = np.linalg.pinv(keeps_sum @ gram @ keeps_sum, rcond=1e-10, hermitian=True)
    start = equal[pattern_of] * total[:, None]
    move = (keeps_sum @ inverse @ keeps_sum)[pattern_of] @ (moments - start @ gram)[..., None]
    return start + move[..., 0]
