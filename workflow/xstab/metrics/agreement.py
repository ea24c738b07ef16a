"""Agreement between two explanations of the same rows. Arrays are (rows, features).

The top-k metrics are those of Meyer et al. (UAI 2023) and Krishna et al. (TMLR 2024).
"""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class TopK:
    """A and B, the k features with the largest non-zero magnitudes under each model."""

    in_old: np.ndarray
    in_new: np.ndarray
    same_sign: np.ndarray
    same_rank: np.ndarray

    def share(self, condition: np.ndarray | bool = True) -> np.ndarray:
        """Features in both A and B that meet the condition, over m = max(|A|, |B|)."""
        m = np.maximum(self.in_old.sum(axis=1), self.in_new.sum(axis=1))
        return (self.in_old & self.in_new & condition).sum(axis=1) / m


def sign_agreement(top: TopK) -> np.ndarray:
    return top.share(top.same_sign)


def consistent_direction(top: TopK) -> np.ndarray:
    return (top.same_sign | ~(top.in_old | top.in_new)).all(axis=1)


def signed_set_agreement(top: TopK) -> np.ndarray:
    return sign_agreement(top) == 1


def feature_agreement(top: TopK) -> np.ndarray:
    return top.share()


def rank_agreement(top: TopK) -> np.ndarray:
    return top.share(top.same_rank)


def signed_rank_agreement(top: TopK) -> np.ndarray:
    return top.share(top.same_rank & top.same_sign)


def rank_correlation(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Spearman's correlation of the magnitudes, with ties at their mean rank."""
    return _cosine(_places(old).astype(float), _places(new).astype(float))


def pairwise_rank_agreement(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """The share of feature pairs whose magnitudes are in the same order, or tied in both."""
    a, b = (np.ascontiguousarray(_places(values).T) for values in (old, new))
    unlike = np.zeros(a.shape, a.dtype)
    for apart in range(1, len(a)):
        unlike[apart:] += np.sign(a[apart:] - a[:-apart]) != np.sign(b[apart:] - b[:-apart])
    return 1 - 2 * unlike.sum(axis=0) / (len(a) * (len(a) - 1))


def l2_distance(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    return np.linalg.norm(old - new, axis=1)


def cosine_similarity(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """0 if one vector is zero. Rescaled first, since a saturated model's squares underflow."""
    a, b = (values / np.abs(values).max(axis=1, keepdims=True) for values in (old, new))
    return np.nan_to_num(_cosine(a, b))


def undefined(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """(rows,) True where both vectors are all zero, or either is not finite."""
    finite = np.isfinite(old).all(axis=1) & np.isfinite(new).all(axis=1)
    return ~finite | ~(old.any(axis=1) | new.any(axis=1))


def ranks(values: np.ndarray) -> np.ndarray:
    """0 for each row's largest magnitude. Ties go by column order."""
    order = np.argsort(-np.abs(values), axis=1, kind="stable")
    result = np.empty_like(order)
    np.put_along_axis(result, order, np.arange(values.shape[1]), axis=1)
    return result


def feature_movement(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """(rows, features) how far each feature's signed share of the row's attribution moves."""
    with np.errstate(all="ignore"):
        a, b = (np.nan_to_num(v / np.abs(v).sum(axis=1, keepdims=True)) for v in (old, new))
    return np.where(undefined(old, new)[:, None], np.nan, np.abs(a - b))


def _places(values: np.ndarray) -> np.ndarray:
    """How many of a row's magnitudes lie below each, less how many lie above."""
    size, count = np.abs(values), values.shape[1]
    order = np.argsort(size, axis=1)
    ordered, at = np.take_along_axis(size, order, axis=1), np.arange(1, count)
    rises, ends = ordered[:, 1:] != ordered[:, :-1], np.zeros((2, *size.shape), int)
    ends[0, :, 1:], ends[1, :, 1:] = rises * at, rises[:, ::-1] * at
    below, above = np.maximum.accumulate(ends, axis=2)
    places = np.empty(size.shape, np.min_scalar_type(-2 * count))
    np.put_along_axis(places, order, below - above[:, ::-1], axis=1)
    return places


def _cosine(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    dot = (a * b).sum(axis=1)
    return (dot / np.sqrt((a * a).sum(axis=1) * (b * b).sum(axis=1))).clip(-1, 1)


def feature_shares(values: np.ndarray) -> np.ndarray:
    """(rows, features) each feature's part of its row's absolute attribution; NaN if that is 0."""
    with np.errstate(invalid="ignore"):
        return np.abs(values) / np.abs(values).sum(axis=1, keepdims=True)
