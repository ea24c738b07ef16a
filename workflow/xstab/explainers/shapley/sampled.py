"""KernelSHAP (Lundberg and Lee, NeurIPS 2017), with one set of coalitions for all rows."""

from itertools import combinations
from math import comb

import numpy as np

from xstab.data.features import Features
from xstab.explainers.contract import without_residue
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


def same(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Equality by which a gap equals a gap."""
    return (a == b) | (np.isnan(a) & np.isnan(b))


def differs(rows: np.ndarray, background: np.ndarray) -> np.ndarray:
    """(rows, features) False where a row equals the whole background, and so adds nothing."""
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


def coalitions(
    players: int, budget: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """At most `budget` proper coalitions (samples, players), and their Shapley kernel weights.

    Each comes with its complement, which cancels the error from pairwise interactions. Every
    size gets its share of the budget: sizes that fit in their share are listed whole, and the
    others are sampled without replacement. All are listed if there are no more than `budget`.
    """
    sizes = list(range(1, players // 2 + 1))
    # A size stands for its complements too, except at the middle, where it is its own.
    halved = {size: 2 if 2 * size == players else 1 for size in sizes}
    mass = {size: 1 / (size * (players - size) * halved[size]) for size in sizes}
    available = {size: comb(players, size) // halved[size] for size in sizes}

    left = budget // 2
    halves, weights = [np.zeros((0, players), dtype=bool)], [np.zeros(0)]
    while sizes:
        share = left * mass[sizes[0]] / sum(mass[size] for size in sizes)
        if available[sizes[0]] > share and sum(available[size] for size in sizes) > left:
            break
        size = sizes.pop(0)
        halves.append(_every(players, size))
        weights.append(np.full(available[size], mass[size] / available[size]))
        left -= available[size]

    if sizes and left:
        masses = np.array([mass[size] for size in sizes])
        # Systematic rounding: each size's count is its share, on average and to within one.
        edges = np.floor(left * masses.cumsum() / masses.sum() + rng.random()).astype(int)
        for size, count in zip(sizes, np.diff(edges.clip(max=left), prepend=0), strict=True):
            drawn = _some(players, size, min(int(count), available[size]), rng)
            halves.append(drawn)
            weights.append(np.full(len(drawn), masses.sum() / left))

    half, weight = np.concatenate(halves), np.concatenate(weights)
    return np.concatenate([half, ~half]), np.concatenate([weight, weight])


def _every(players: int, size: int) -> np.ndarray:
    members = np.array(list(combinations(range(players), size)))
    masks = np.zeros((len(members), players), dtype=bool)
    np.put_along_axis(masks, members, True, axis=1)
    return masks[masks[:, 0]] if 2 * size == players else masks


def _some(players: int, size: int, count: int, rng: np.random.Generator) -> np.ndarray:
    masks = np.zeros((0, players), dtype=bool)
    while len(masks) < count:
        drawn = rng.permuted(np.tile(np.arange(players) < size, (2 * count, 1)), axis=1)
        if 2 * size == players:
            drawn = drawn == drawn[:, :1]
        masks = np.concatenate([masks, drawn])
        packed = np.packbits(masks, axis=1)
        _, first = np.unique(packed.view(f"V{packed.shape[1]}"), return_index=True)
        masks = masks[np.sort(first)]
    return masks[:count]
