"""A small sample that stands for a reference group, and whether a few rows dominate one."""

from collections.abc import Collection, Iterator

import numpy as np

from xstab.model.scorer import Scorer

POOL = 20_000  # rows that the group's distribution is measured on
CANDIDATES = 64
CUTS = np.linspace(0, 1, 11)[1:-1]
LARGE = 1000  # a random sample of this size is balanced enough
FAR = 5  # times the range of a column's middle nine tenths
FAR_CODE = 100  # times the range of its middle half, for one value that is in more cells
DOMINANT = 0.25  # of a standard deviation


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


def dominant_cells(
    group: np.ndarray, rows: np.ndarray, categories: Collection[int], scorers: list[Scorer]
) -> Iterator[tuple[int, np.ndarray]]:
    """Columns with a few far-out cells that move every row's reasons, and those cells' rows.

    Shapley values are measured from the group's mean score, so the test is how far that moves when
    the cells take the column's median. Without `scorers`, it is how far the column's mean moves.
    """
    spreads: list[float] = []
    for column in sorted(set(range(group.shape[1])) - set(categories)):
        values = group[:, column]
        if len(known := np.sort(values[~np.isnan(values)])) < 5:
            continue
        few = max(len(known) // 20, 1 + (len(known) >= 10))
        middle, median = known[few:-few], np.median(known)
        out = np.abs(values - median) > FAR * np.ptp(middle)
        half = np.ptp(known[len(known) // 4 : -(len(known) // 4)]) or 1
        for code in (known[0], known[-1]):
            if abs(code - median) > FAR_CODE * half and (values == code).sum() > few:
                out, middle = out | (values == code), middle[middle != code]
        far = np.flatnonzero(out)
        if not len(far):
            continue
        if not scorers:
            moves = [abs((values[far] - median).sum()) / (middle.std() or np.inf)]
        else:
            spreads = spreads or [_spread(scorer(rows)) for scorer in scorers]
            mended = group[far]
            mended[:, column] = median
            gaps = (scorer(group[far]) - scorer(mended) for scorer in scorers)
            moves = [abs(gap.sum()) / spread for gap, spread in zip(gaps, spreads, strict=True)]
        if max(moves) > DOMINANT * len(group):
            yield column, far[np.argsort(-np.abs(values[far] - median), kind="stable")]


def _spread(scores: np.ndarray) -> float:
    """A normal distribution's standard deviation, from quantiles that a few rows cannot move."""
    low, high = np.quantile(scores, [0.16, 0.84], method="nearest")
    return float(high - low) / 2 or np.inf
