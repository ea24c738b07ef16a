"""The rows whose reasons a fit keeps, and the rows that it makes up."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.neighbors import NearestNeighbors

from xstab.audit.gathering.matchup import Matchup
from xstab.errors import XstabError

MOST_ROWS = 20_000  # to fit on
FEWEST_ANCHORS = 5
NEARLY = 1.1  # times a model's decline rate: the rows that it declines, or nearly does
NEIGHBOURS, SWAPPED = 10, 0.4  # a made-up row takes this share of its cells from a neighbour


def between(own: np.ndarray, others: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each row takes some cells of the other's, from none to all."""
    return np.where(rng.random(own.shape) < rng.random((len(own), 1)), own, others)


def off_the_data(
    anchors: np.ndarray, real: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Anchors with cells of many other rows, such as any explainer that perturbs a row asks about.

    The challenger has learnt little there, so it costs little to answer as the old model does.
    """
    return between(rng.choice(anchors, count), rng.permuted(rng.choice(real, count), axis=0), rng)


def made_up(rows: np.ndarray, pool: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Rows like these, each with some cells of a near row of the pool (after Bucila et al., 2006).

    Neither term of the fit needs labels, so these serve as real rows do. Without them, a fit to a
    few hundred anchors keeps those rows' reasons and few others'.
    """
    if count <= 0:
        return rows[:0]
    ranks = rankdata(np.nan_to_num(np.vstack([rows, pool]), nan=-np.inf), axis=0)
    ranks = (ranks / np.maximum(ranks.std(axis=0), 1)).astype(np.float32)
    finder = NearestNeighbors(n_neighbors=min(NEIGHBOURS, len(pool)), algorithm="brute")
    near = finder.fit(ranks[len(rows) :]).kneighbors(ranks[: len(rows)], return_distance=False)
    own = rng.integers(len(rows), size=count)
    other = near[own, rng.integers(near.shape[1], size=count)]
    return np.where(rng.random((count, rows.shape[1])) < SWAPPED, pool[other], rows[own])


def applicants_like(
    rows: np.ndarray, pool: np.ndarray, count: int, rng: np.random.Generator, *, themselves: bool
) -> np.ndarray:
    """As many as `count`, made up where the rows `themselves` are too few, or are not wanted."""
    rows, pool = (rng.permutation(each[np.lexsort(each.T)])[:MOST_ROWS] for each in (rows, pool))
    own, rows = rows[: count if themselves else 0], rows[:count]
    pool = pool if themselves else np.vstack([rows, pool])
    return np.vstack([own, made_up(rows, pool, count - len(own) if len(rows) else 0, rng)])


def anchors_among(
    matchup: Matchup, real: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Rows that both models decline, or nearly do. No other row has reasons that could change."""
    tests: list[Callable[[np.ndarray], np.ndarray]] = []
    sides = zip(matchup.models, matchup.policies, matchup.risks, matchup.declined, strict=True)
    for model, policy, risks, declined in sides:
        least = np.quantile(risks, max(0, 1 - NEARLY * declined.mean()), method="lower")
        tests.append(_at_least(model.scorer(), policy, least))

    def nearly_declined(rows: np.ndarray) -> np.ndarray:
        return rows[tests[0](rows) & tests[1](rows)] if len(rows) else rows

    if len(anchors := nearly_declined(real)) < FEWEST_ANCHORS:
        raise XstabError(
            f"Both models decline only {len(anchors)} of the {len(real):,} rows to fit on, so "
            "there are too few reasons to keep. Give more rows, or check `adverse` and `threshold`."
        )
    more = nearly_declined(made_up(anchors, real, 2 * (count - len(anchors)), rng))
    return np.vstack([anchors, more])[:count]


def _at_least(scorer: Callable, policy: Any, least: float) -> Callable[[np.ndarray], np.ndarray]:
    return lambda rows: policy.risk(policy.shown(scorer(rows))) >= least
