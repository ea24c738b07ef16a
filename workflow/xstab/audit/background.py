"""A small sample that stands for the reference group."""

import numpy as np

POOL = 20_000  # rows that the group's distribution is measured on
CANDIDATES = 64
CUTS = np.linspace(0, 1, 11)[1:-1]
LARGE = 1000  # a random sample of this size is balanced enough


def sample_background(group: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """`size` of the group's rows, or all of them if there are no more.

    Each next row is the one, of a few drawn at random, that best keeps every feature's deciles
    and gaps at the group's shares (herding: Chen, Welling and Smola, UAI 2010). A plain sample
    of a few dozen rows can be off by enough to reorder a row's reasons.
    """
    if len(group) <= size:
        return group
    if size > LARGE:
        return group[rng.choice(len(group), size, replace=False)]
    pool = group[rng.choice(len(group), min(POOL, len(group)), replace=False)]
    cuts = np.sort(pool, axis=0)[(CUTS * len(pool)).astype(int)]  # (cuts, features)
    marks = np.hstack([(pool[:, None] <= cuts).reshape(len(pool), -1), np.isnan(pool)])
    shares = marks.mean(axis=0)
    excess, free = np.zeros(len(shares)), np.ones(len(pool), dtype=bool)
    for _ in range(size):
        drawn = rng.choice(np.flatnonzero(free), CANDIDATES)
        after = excess + marks[drawn] - shares
        best = (after**2).sum(axis=1).argmin()
        excess, free[drawn[best]] = after[best], False
    return pool[~free]
