"""What every method fits to: the challenger's scores, and the old reasons of some anchored rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import NearestNeighbors

from xstab.audit.gathering.matchup import Matchup
from xstab.data.outcome import Outcome
from xstab.errors import XstabError
from xstab.explainers.backgrounds import sample_background
from xstab.model.model import Model
from xstab.model.scorer import logit
from xstab.seeds import stream
from xstab.stabilising.candidates import OF_A_BLEND, SMOOTHED, WITH_LABELS
from xstab.stabilising.keeping import Kept, contributions, kept_by
from xstab.stabilising.penalties import PENALTIES, Penalty
from xstab.stabilising.scale import Scale, fitted_forms
from xstab.stabilising.smoothing import second_opinion

MOST_ROWS, FEWEST_ANCHORS = 20_000, 5  # to fit on
ANCHORED_CELLS = 400_000  # anchors x features, which the penalty's memory goes by
NEARLY = 1.1  # times a model's decline rate: the rows that it declines, or nearly does
NEIGHBOURS, SWAPPED = 10, 0.4  # a made-up row takes this share of its cells from a neighbour
SPREAD_OF_LOG_ODDS = 2  # a usual one, so that a strength means much the same for a regressor
SURE = 0.01  # how near to 0 or 1 a forest's probability is taken to come


@dataclass(frozen=True)
class Sweep:
    """Fits to the challenger's scores at several strengths, each going on from the one before."""

    strengths: Sequence[float]
    labels: float = 0.0  # the share of the way that each score is moved to the row's label
    old: float = 0.0  # or to the old model's, in log-odds
    second: float = 0.0  # or to a `second_opinion`
    off_data: float = 0.0

    @property
    def needs_labels(self) -> bool:
        return bool(self.labels or self.second)

    @property
    def variant(self) -> str:
        """What follows the name of the method."""
        if self.second:
            return SMOOTHED
        return (OF_A_BLEND if self.old else "") + (WITH_LABELS if self.labels else "")


@dataclass(frozen=True, kw_only=True)
class Budget:
    """How much work a search does. The figures in the docs are of the defaults."""

    fewest_rows: int = 10_000  # to fit on. Below that, more are made up
    anchors: int = 4000  # rows whose reasons a fit keeps,
    sampled_anchors: int = 1200  # and as many if a model has no exact values
    background: int = 2000
    off_data: int = 0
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


@dataclass(frozen=True, kw_only=True)
class Problem:
    """Scores and attributions are of the challenger's second class, as its log-odds are."""

    matchup: Matchup
    budget: Budget
    penalty_name: str
    old: Model  # in their `fitted_forms`
    new: Model
    real: np.ndarray  # (rows, features) the caller's own rows
    labels: np.ndarray | None  # theirs: 1 for the second class, or the number; and NaN for none
    rows: np.ndarray  # the real rows, and then any that are made up
    off_data: int
    anchors: np.ndarray
    background: np.ndarray
    kept: Kept

    def attributions(self, model: Model) -> np.ndarray:
        """(kinds x anchors, features)"""
        each = (contributions(self.matchup, model, self.anchors, b) for b in self.kept.backgrounds)
        return np.vstack(list(each))

    def new_scores(self, rows: np.ndarray) -> np.ndarray:
        """(rows,) the challenger's log-odds, or its number."""
        return self.new.scorer(self.new.fitted_scale).raw(rows)

    def old_scores(self, rows: np.ndarray) -> np.ndarray:
        """(rows,) the same of the old model, without the columns that the challenger dropped."""
        old, rows = self.old, pinned(self.matchup, rows)
        if old.logistic:
            return self.matchup.turn * old.scorer("log_odds").raw(rows)
        scores, shown = old.predict(rows), self.matchup.scores[0]
        is_probability = not old.outcome.is_number and ((shown >= 0) & (shown <= 1)).all()
        return self.matchup.turn * (logit(scores.clip(0, 1), SURE) if is_probability else scores)

    @cached_property
    def scale(self) -> Scale:
        """On the real rows."""
        matchup, policy = self.matchup, self.matchup.policies[1]
        risks = policy.risk(policy.shown(matchup.new.scorer()(self.real)))
        return Scale.of(matchup, self.new_scores(self.real), risks)

    @cached_property
    def outcome(self) -> Outcome:
        """Two classes, or a number with the spread of the challenger's."""
        if not self.new.outcome.is_number:
            return Outcome()
        return Outcome("regression", scale=self.scale.scores.std() or 1.0)

    @property
    def unit(self) -> float:
        """As much of the score as counts for one of log-odds."""
        return self.outcome.scale / SPREAD_OF_LOG_ODDS if self.outcome.is_number else 1.0

    @cached_property
    def wanted(self) -> np.ndarray:
        """(rows,) the challenger's probabilities, or numbers."""
        return self.new.scorer()(self.rows)

    def targets(self, sweep: Sweep) -> np.ndarray:
        """(rows,) the probabilities that a sweep fits to."""
        targets, count = self.wanted.copy(), len(self.real)
        if sweep.old or sweep.second:
            blend = (1 - sweep.old - sweep.second) * self.new_scores(self.rows)
            if sweep.old:
                blend += sweep.old * self._on_scale(self.old_scores(self.rows))
            if sweep.second and self.labels is not None:
                second = second_opinion(self.matchup, self.rows, self.labels)
                blend += sweep.second * self._on_scale(second)
            targets = self.outcome.predictions(blend)
        if self.off_data:
            old = self._on_scale(self.old_scores(self.rows))
            targets[-self.off_data :] = self.outcome.predictions(old[-self.off_data :])
        if sweep.labels and self.labels is not None:
            targets[:count] += sweep.labels * surprises(
                self.outcome, self.scale.scores, self.labels
            )
        return targets

    def _on_scale(self, scores: np.ndarray) -> np.ndarray:
        """Another model's scores of the rows, in the challenger's units and with its mean."""
        real = scores[: len(self.real)]
        return self.scale.slope(real) * (scores - real.mean()) + self.scale.scores.mean()

    def weights(self, sweep: Sweep, strength: float) -> np.ndarray:
        count = len(self.rows) - self.off_data
        share = sweep.off_data * 2 * strength / (1 + strength)
        return np.repeat([1 / count, share / max(1, self.off_data)], [count, self.off_data])

    @cached_property
    def penalty(self) -> Penalty:
        """Of the attributions by feature."""
        matchup, codes, unit = self.matchup, self.matchup.codes, self.unit
        old = self.attributions(self.old)
        old *= matchup.policies[0].sign * self.scale.slope(self.old_scores(self.real)) / unit
        old[:, np.setdiff1d(self.old.columns.positions, self.new.columns.positions)] = 0
        by_reason = PENALTIES[self.penalty_name](codes.totals(old), matchup.options.max_reasons)
        factor = matchup.policies[1].sign / unit

        @self.kept.from_the_best
        def by_feature(values: np.ndarray, which: Any) -> tuple[float, np.ndarray]:
            loss, gradient = by_reason(codes.totals(values), which)
            return loss, gradient[:, codes.of_feature]

        def of_the_score(values: np.ndarray, which: Any) -> tuple[float, np.ndarray]:
            loss, gradient = by_feature(factor * values, which)
            return loss, factor * gradient

        return of_the_score

    def mixed(self, count: int) -> np.ndarray:
        """Rows on which the anchors' Shapley values depend: part anchor, part background."""
        rng = stream(self.matchup.options.seed, "mixed")
        own, others = (rng.choice(rows, count) for rows in (self.anchors, self.background))
        return np.where(rng.random(own.shape) < rng.random((count, 1)), own, others)


def pose(
    matchup: Matchup,
    adverse: np.ndarray | None,
    budget: Budget,
    penalty: str,
    keep_also: str | None,
    notes: list[str],
) -> Problem:
    """`adverse` is 1 for each of the matchup's rows that has an adverse outcome, if known."""
    rng, (old, new) = stream(matchup.options.seed, "stabilise"), fitted_forms(matchup)
    some = rng.permutation(np.lexsort(matchup.rows.T))[:MOST_ROWS]
    real = matchup.rows[some]
    rows = np.vstack([real, made_up(real, real, budget.fewest_rows - len(real), rng)])
    background = sample_background(matchup.group.rows, budget.background, rng)
    exact = all(model.terms or model.scorer().trees for model in (old, new))
    count = budget.anchors if exact else budget.sampled_anchors
    is_logarithm = matchup.new.link == "log" and new.link is None
    anchors = _anchors(matchup, real, min(count, ANCHORED_CELLS // real.shape[1]), rng)
    own, others = (
        rng.choice(anchors, budget.off_data),
        rng.permuted(rng.choice(real, budget.off_data), axis=0),
    )
    rows = np.vstack(
        [rows, np.where(rng.random(own.shape) < rng.random((len(own), 1)), own, others)]
    )
    return Problem(
        off_data=budget.off_data,
        matchup=matchup,
        budget=budget,
        penalty_name=penalty,
        old=old,
        new=new,
        real=real,
        labels=None if adverse is None or is_logarithm else matchup.labels(adverse)[some],
        rows=rows,
        anchors=anchors,
        background=background,
        kept=kept_by(matchup, anchors, background, keep_also, notes),
    )


def pinned(matchup: Matchup, rows: np.ndarray) -> np.ndarray:
    """The rows, with a typical value in each column that the challenger does not take."""
    taken = np.isin(np.arange(rows.shape[1]), matchup.new.columns.positions)
    return rows if taken.all() else np.where(taken, rows, matchup.typical(matchup.rows))


def surprises(outcome: Outcome, scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(rows,) each label less what the scores foretell once they are calibrated, and 0 for none.

    Labels then teach a model what it ranks wrongly, and leave its scale alone. A model that was
    trained with class weights is meant to be off.
    """
    known = ~np.isnan(labels)
    if len(np.unique(labels[known])) < 2:
        return np.zeros(len(labels))
    if outcome.is_number:
        expected = LinearRegression().fit(scores[known, None], labels[known]).predict
        return np.nan_to_num(labels - expected(scores[:, None]))
    expected = LogisticRegression().fit(scores[known, None], labels[known]).predict_proba
    return np.nan_to_num(labels - expected(scores[:, None])[:, 1])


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
