"""Which coalitions of features KernelSHAP evaluates, and how much each counts."""

from itertools import combinations
from math import comb

import numpy as np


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
