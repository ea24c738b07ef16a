"""What every method fits to: the challenger's scores, and the old reasons of some anchored rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.neighbors import NearestNeighbors

from xstab.audit.gathering.explaining import by_best_method
from xstab.audit.gathering.matchup import Matchup
from xstab.audit.gathering.reference import Reference
from xstab.errors import XstabError
from xstab.explainers.backgrounds import sample_background
from xstab.explainers.ladder import Method
from xstab.model.model import Model
from xstab.seeds import stream
from xstab.stabilising.candidates import OF_A_BLEND, WITH_LABELS, pinned
from xstab.stabilising.penalties import PENALTIES, Penalty

MOST_ROWS, FEWEST_ANCHORS = 20_000, 5  # to fit on
ANCHORED_CELLS = 400_000  # anchors x features, which the penalty's memory goes by
NEARLY = 1.1  # times a model's decline rate: the rows that it declines, or nearly does
SAMPLED_BACKGROUND = 96
NEIGHBOURS, SWAPPED = 10, 0.4  # a made-up row takes this share of its cells from a neighbour
SPREAD_OF_LOG_ODDS = 2  # a usual one, so that a strength means much the same for a regressor
ODDS_PER_PROBABILITY = 4  # the slope of the log-odds at one half


@dataclass(frozen=True)
class Sweep:
    """Fits to the challenger's scores at several strengths, each going on from the one before."""

    strengths: Sequence[float]
    labels: float = 0.0  # the share of the way that each score is moved to the row's label
    old: float = 0.0  # or to the old model's, in log-odds

    @property
    def variant(self) -> str:
        """What follows the name of the method."""
        return (OF_A_BLEND if self.old else "") + (WITH_LABELS if self.labels else "")


@dataclass(frozen=True, kw_only=True)
class Budget:
    """How much work a search does. The figures in the docs are of the defaults."""

    fewest_rows: int = 10_000  # to fit on. Below that, more are made up
    anchors: int = 4000  # rows whose reasons a fit keeps,
    sampled_anchors: int = 1200  # and as many if a model has no exact values
    background: int = 2000
    judged_rows: int = 3000  # the most declined rows that a candidate is judged on,
    sampled_judged_rows: int = 400  # and as many if its values are slow
    first_steps: int = 800  # of a network at a first strength,
    steps: int = 250  # and at each next one
    # Labels, or a blend that averages out both models' noise, can take a fit past the challenger.
    # They can also hold it back, so the rows that choose decide. The first needs no labels.
    refits: Sequence[Sweep] = (
        Sweep((0.1, 0.25, 0.5, 0.8, 1.3, 2.5, 6, 15, 40)),
        Sweep((3, 9, 25, 75, 200), labels=0.3),
        Sweep((0.3, 0.8, 2, 6, 15), old=0.35),
    )
    tunings: Sequence[Sweep] = (Sweep((0.1, 0.3, 1, 3, 10)), Sweep((0.5, 1, 2, 4), labels=1.0))


@dataclass(frozen=True)
class Problem:
    """Scores and attributions are of the challenger's second class, as its log-odds are."""

    matchup: Matchup
    budget: Budget
    real: np.ndarray  # (rows, features) the caller's own rows
    labels: np.ndarray | None  # theirs: 1 for the second class, or the number; and NaN for none
    rows: np.ndarray  # the real rows, and then any that are made up
    wanted: np.ndarray  # the challenger's probabilities, or numbers, for them
    anchors: np.ndarray
    background: np.ndarray
    penalty: Penalty
    unit: float  # of the score that counts as one of log-odds

    def targets(self, sweep: Sweep) -> np.ndarray:
        """(rows,) the probabilities that a sweep fits to."""
        matchup, targets, count = self.matchup, self.wanted.copy(), len(self.real)
        if sweep.old:
            rows = pinned(matchup, self.rows)
            old, new = (m.scorer(m.fitted_scale).raw(rows) for m in matchup.models)
            blend = sweep.old * matchup.turn * old + (1 - sweep.old) * new
            targets = matchup.outcome.predictions(blend)
        if self.labels is not None:
            targets[:count] += sweep.labels * np.nan_to_num(self.labels - targets[:count])
        return targets


def pose(matchup: Matchup, adverse: np.ndarray | None, budget: Budget, penalty: str) -> Problem:
    """`adverse` is 1 for each of the matchup's rows that has an adverse outcome, if known."""
    options, sign, codes = matchup.options, matchup.policies[1].sign, matchup.codes
    rng = stream(options.seed, "stabilise")
    some = rng.permutation(np.lexsort(matchup.rows.T))[:MOST_ROWS]
    real = matchup.rows[some]
    rows = np.vstack([real, made_up(real, real, budget.fewest_rows - len(real), rng)])
    background = sample_background(matchup.group.rows, budget.background, rng)

    exact = all(m.terms or (m.uncalibrated(real) or m).scorer().trees for m in matchup.models)
    count = min(
        budget.anchors if exact else budget.sampled_anchors, ANCHORED_CELLS // real.shape[1]
    )
    anchors = _anchors(matchup, real, count, rng)
    old = matchup.policies[0].sign * contributions(matchup, matchup.old, anchors, background)
    old[:, np.setdiff1d(matchup.old.columns.positions, matchup.new.columns.positions)] = (
        0  # cannot be kept
    )
    unit = matchup.outcome.scale / SPREAD_OF_LOG_ODDS if matchup.outcome.is_number else 1.0
    by_reason = PENALTIES[penalty](codes.totals(old / unit), options.max_reasons)

    def by_feature(values: np.ndarray, which: Any) -> tuple[float, np.ndarray]:
        loss, gradient = by_reason(codes.totals(sign / unit * values), which)
        return loss, sign / unit * gradient[:, codes.of_feature]

    labels = None if adverse is None else matchup.labels(adverse)[some]
    wanted = matchup.new.scorer()(rows)
    return Problem(
        matchup, budget, real, labels, rows, wanted, anchors, background, by_feature, unit
    )


def contributions(
    matchup: Matchup, model: Model, rows: np.ndarray, background: np.ndarray
) -> np.ndarray:
    """(rows, features) one model's Shapley values by the audit's engines, roughly in log-odds."""
    samples, seed = max(64, 4 * rows.shape[1]), matchup.options.seed
    alone = replace(matchup, models=[model], group=Reference(background, None, ""))
    alone = alone.with_options(explainer="auto", target="auto", samples=samples, background=None)

    def work(method: Method, draw: Callable[[int], np.ndarray]) -> np.ndarray:
        (engine,) = method.engines
        if engine.name == "sampled":  # here the background's error outweighs the coalitions'
            values = engine(
                rows, sample_background(background, SAMPLED_BACKGROUND, stream(seed, "anchors"))
            )
        else:
            values = engine(rows, draw(0))
        return values if method.target == model.fitted_scale else values * ODDS_PER_PROBABILITY

    return by_best_method(alone, work)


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


def _anchors(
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
