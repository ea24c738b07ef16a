"""95% intervals of two kinds.

An `Estimate` is a mean over pairs of models, and counts trials, draws and rows. A `Measure` is a
share or a mean over the rows of one pair. Both leave NaN out.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from xstab.metrics.table import Metric
from xstab.metrics.tally import known_mean
from xstab.store.scores import Margins

FEWEST_TRIALS = 5  # below this, no verdict is given
FEW_ROWS = 30  # a figure on fewer rows comes with a warning
RESAMPLES = 400


@dataclass(frozen=True)
class Estimate:
    """A mean, the middle 50% of pairs, and a 95% interval for the mean."""

    mean: float
    q25: float
    q75: float
    ci_low: float
    ci_high: float
    pairs: int
    trials: int

    @property
    def value(self) -> float:
        return self.mean

    @property
    def sign(self) -> int:
        """1 or -1 if the interval lies above or below zero on enough trials, and otherwise 0."""
        if self.trials < FEWEST_TRIALS:
            return 0
        return int(self.ci_low > 0) - int(self.ci_high < 0)


def estimate(margins: Margins, *, among: int = 1) -> Estimate:
    """Summarise a quantity. One trial gives no interval.

    For a verdict on one `among` several, the interval is widened so that all of them hold together
    (Bonferroni).

    Pairs share trials, draws and rows, so they are not independent. Each of the three adds the
    variance of its own mean, and the t quantile takes Satterthwaite's degrees of freedom. A
    pair's own noise shows in both the trials' and the draws' means, and is counted once.

    With several splits, each one's mean holds all of that noise, and its own split's too.
    """
    known = np.isfinite(margins.pairs)
    if not known.any():
        return Estimate(np.nan, np.nan, np.nan, np.nan, np.nan, 0, 0)
    pairs = margins.pairs[np.ix_(known.any(axis=1), known.any(axis=0))]
    values = margins.pairs[known]
    mean = float(values.mean())
    rows = margins.rows[np.isfinite(margins.rows)]
    level = 1 - 0.025 / among
    if margins.splits > 1:
        half = _over_splits(margins, level)
    else:
        half = _half_width(pairs, rows, level) if len(pairs) > 1 else np.nan
    q25, q75 = map(float, np.quantile(values, [0.25, 0.75]))
    return Estimate(mean, q25, q75, mean - half, mean + half, len(values), len(pairs))


def against_spread(one: Margins, deals: Margins) -> Estimate:
    """`one` less the mean of `deals`, with Student's prediction interval for one more deal.

    Each trial of `deals` is a deal of its own. What a split adds to all its deals it adds to `one`
    too, so only the spread within the splits counts.
    """
    real, values = estimate(one), deals.pairs[np.isfinite(deals.pairs)]
    if not (count := len(values)):
        return estimate(deals)
    rows = _known(difference(one, deals).rows)
    within = [own - own.mean() for own in _by_split(deals)]
    sampling = rows.var(ddof=1) / len(rows) if len(rows) > 1 else 0
    half = prediction_margin(np.concatenate(within), sampling, len(within))
    mean, q25, q75 = (each - float(values.mean()) for each in (real.mean, real.q25, real.q75))
    return Estimate(mean, q25, q75, mean - half, mean + half, real.pairs, min(real.trials, count))


def prediction_margin(values: np.ndarray, sampling_variance: float, means: int = 1) -> float:
    """Half the width of Student's 95% prediction interval for one more value; NaN for only one.

    A few values can agree by luck, so their spread counts as no less than that of their rows.
    `means` counts the groups, if each was centred by itself.
    """
    if (count := len(values)) <= means:
        return np.nan
    variance = max(values.var(ddof=means), sampling_variance)
    return float(stdtrit(count - means, 0.975) * np.sqrt(variance * (1 + 1 / count)))


def _by_split(margins: Margins) -> list[np.ndarray]:
    """The known values of each split that has any."""
    each = (_known(margins.pairs[at :: margins.splits].ravel()) for at in range(margins.splits))
    return [own for own in each if len(own)]


def _over_splits(margins: Margins, level: float) -> float:
    """Student's, for the mean over all the ways to split the table."""
    if (count := len(means := np.array([own.mean() for own in _by_split(margins)]))) < 2:
        return np.nan
    return float(stdtrit(count - 1, level) * means.std(ddof=1) / np.sqrt(count))


def across_splits(parts: Sequence[Margins | None]) -> Margins:
    """One quantity as each split measured it, if it did."""
    shape = next(part.pairs.shape for part in parts if part)
    pairs = np.stack([part.pairs if part else np.full(shape, np.nan) for part in parts], axis=1)
    return Margins(pairs.reshape(-1, shape[1]), np.zeros(0), len(parts))


def _half_width(pairs: np.ndarray, rows: np.ndarray, level: float) -> float:
    trials, draws = pairs.shape
    by_trial, by_draw = known_mean(pairs, axis=1), known_mean(pairs, axis=0)
    terms = [(m.var(ddof=1) / len(m), len(m) - 1) for m in (by_trial, by_draw, rows) if len(m) > 1]
    total = sum(variance for variance, _ in terms)
    if total == 0:
        return 0.0
    freedom = 1 / sum((variance / total) ** 2 / df for variance, df in terms)
    if draws > 1:
        residuals = pairs - by_trial[:, None] - by_draw + known_mean(pairs)
        own_noise = known_mean(residuals**2) / ((trials - 1) * (draws - 1))
        total -= min(own_noise, terms[0][0], terms[1][0])
    return float(stdtrit(freedom, level) * np.sqrt(total))


def combine(parts: Sequence[Margins], weights: Sequence[float]) -> Margins:
    """A weighted sum, pair by pair and row by row: trial t and draw j mean the same everywhere.

    A part with one draw stands for every draw. Parts over different numbers of rows cannot be
    matched by row, so the variances of their row means add up instead.
    """
    trials = min(len(part.pairs) for part in parts)
    draws = min((part.pairs.shape[1] for part in parts if part.pairs.shape[1] > 1), default=1)
    pairs = np.zeros((trials, draws))
    by_count: dict[int, np.ndarray] = {}
    for part, weight in zip(parts, weights, strict=True):
        pairs = pairs + weight * part.pairs[:trials, :draws]
        if len(part.rows):
            by_count[len(part.rows)] = by_count.get(len(part.rows), 0) + weight * part.rows
    groups = list(by_count.values())
    if len(groups) > 1:
        total = sum(by_count)
        groups = [(rows - known_mean(rows)) * total / len(rows) for rows in groups]
    return Margins(pairs, np.concatenate([np.zeros(0), *groups]), max(p.splits for p in parts))


def average(parts: Sequence[Margins]) -> Margins:
    """The mean of several quantities, still paired."""
    return combine(parts, [1 / len(parts)] * len(parts))


def pooled(parts: Sequence[Margins], *, related: bool = False) -> Margins:
    """The mean of one quantity over several sets of rows, each of which counts equally.

    If the sets are `related`, as one customer's periods are, they may all err together. The rows
    then count as if they were a single set.
    """
    pairs = known_mean(np.stack([part.pairs for part in parts]), axis=0)
    counts = [int(np.isfinite(part.rows).sum()) for part in parts]
    sets = max(1, sum(count > 0 for count in counts))
    scale = sum(counts) / (np.sqrt(sets) if related else sets)
    rows = [
        (part.rows - known_mean(part.rows)) * scale / max(count, 1)
        for part, count in zip(parts, counts, strict=True)
    ]
    return Margins(pairs, np.concatenate(rows) + known_mean(pairs), parts[0].splits)


def difference(first: Margins, second: Margins) -> Margins:
    """first - second, still paired."""
    return combine([first, second], [1, -1])


@dataclass(frozen=True)
class Measure:
    """NaN where there is no row to measure."""

    value: float
    ci_low: float
    ci_high: float
    rows: int


UNDEFINED = Measure(np.nan, np.nan, np.nan, 0)


def resampled(
    figure: Callable[[np.ndarray], float], rows: int, rng: np.random.Generator
) -> Measure:
    """With the bootstrap's percentile interval. `figure` takes how often each row is drawn."""
    draws = (np.bincount(rng.integers(rows, size=rows), minlength=rows) for _ in range(RESAMPLES))
    values = _known(np.array([figure(counts) for counts in draws]))
    low, high = np.quantile(values, [0.025, 0.975]) if len(values) else (np.nan, np.nan)
    return Measure(figure(np.ones(rows)), float(low), float(high), rows)


def over_rows(values: Any, metric: Metric) -> Measure:
    """The metric's mean, with the kind of interval that suits it."""
    return share(values) if metric.yes_or_no else mean(values, metric.low, metric.high)


def share(flags: Any) -> Measure:
    """With Wilson's interval, which holds up for few rows and at shares of 0 and 1."""
    known = _known(flags)
    return share_of(known.sum(), len(known))


def share_of(hits: float, n: int) -> Measure:
    """The same from the counts."""
    if not n:
        return UNDEFINED
    p, z2 = float(hits / n), float(ndtri(0.975)) ** 2
    centre = (p + z2 / (2 * n)) / (1 + z2 / n)
    half = (z2 * (p * (1 - p) / n + z2 / (4 * n * n))) ** 0.5 / (1 + z2 / n)
    return Measure(p, centre - half if p > 0 else 0.0, centre + half if p < 1 else 1.0, n)


def mean(values: Any, low: float = 0, high: float = 1) -> Measure:
    """With a t interval, cut to the metric's range."""
    known = _known(values)
    if (n := len(known)) < 2:
        return Measure(float(known[0]) if n else np.nan, np.nan, np.nan, n)
    centre, half = float(known.mean()), float(stdtrit(n - 1, 0.975) * known.std(ddof=1) / n**0.5)
    return Measure(centre, max(centre - half, low), min(centre + half, high), n)


def _known(values: Any) -> np.ndarray:
    numbers = pd.Series(values).to_numpy(dtype=np.float64, na_value=np.nan)
    return numbers[~np.isnan(numbers)]
