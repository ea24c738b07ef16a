"""What every method fits to: the challenger's scores, and the old reasons of some anchored rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from xstab.audit.gathering.matchup import Matchup
from xstab.data.outcome import Outcome
from xstab.explainers.backgrounds import sample_background
from xstab.model.model import Model
from xstab.model.scorer import logit
from xstab.seeds import stream
from xstab.stabilising.budget import Budget, Sweep
from xstab.stabilising.duty import Duty, Owed
from xstab.stabilising.keeping import Kept, contributions, kept_by
from xstab.stabilising.labels import are_mixed, second_opinion, surprises
from xstab.stabilising.penalties import PENALTIES, Penalty
from xstab.stabilising.rows import MOST_ROWS, anchors_among, between, made_up, off_the_data
from xstab.stabilising.scale import Scale, fitted_forms

ANCHORED_CELLS = 400_000  # anchors x features, which the penalty's memory goes by
OFF_DATA = 0.25  # such rows, for each of the others
SPREAD_OF_LOG_ODDS = 2  # a usual one, so that a strength means much the same for a regressor
SURE = 0.01  # how near to 0 or 1 a forest's probability is taken to come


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
    counts: np.ndarray  # how much each of them weighs, with a mean of 1
    rows: np.ndarray  # the real rows, any that are made up like them, and then those off the data
    off_data: int  # how many those are
    anchors: np.ndarray
    background: np.ndarray
    kept: Kept
    owed: Owed | None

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

    @cached_property
    def duty(self) -> Duty | None:
        if self.owed is None:
            return None
        return Duty.of(self.matchup, self.owed, self.applicants, self.new, self.unit, self.budget)

    @property
    def applicants(self) -> np.ndarray:
        """The rows that are not off the data."""
        return self.rows[: len(self.rows) - self.off_data]

    def duty_in(self, sweep: Sweep) -> Duty | None:
        return self.duty if self.duty and self.duty.binds(sweep) else None

    def targets(self, sweep: Sweep) -> np.ndarray:
        """(rows,) the probabilities that a sweep fits to."""
        targets, count = self.wanted.copy(), len(self.real)
        others = [(sweep.old, self.old_scores(self.rows))] if sweep.old else []
        if sweep.second and self.labels is not None and are_mixed(self.labels):
            others.append(
                (sweep.second, second_opinion(self.matchup, self.rows, self.labels, self.counts))
            )
        if others:
            new = self.new_scores(self.rows)
            moves = (share * (self._on_scale(scores) - new) for share, scores in others)
            targets = self.outcome.predictions(new + sum(moves))
        if self.off_data:
            old = self._on_scale(self.old_scores(self.rows))
            targets[-self.off_data :] = self.outcome.predictions(old[-self.off_data :])
        if sweep.labels and self.labels is not None:
            missed = surprises(self.outcome, self.scale.scores, self.labels)
            targets[:count] += sweep.labels * missed
        return targets

    def _on_scale(self, scores: np.ndarray) -> np.ndarray:
        """Another model's scores of the rows, in the challenger's units and with its mean."""
        real = scores[: len(self.real)]
        return self.scale.slope(real) * (scores - real.mean()) + self.scale.scores.mean()

    def weights(self, strength: float) -> np.ndarray:
        """(rows,) of their losses. Those off the data keep reasons, so they go by the strength."""
        counts = np.array([len(self.rows) - self.off_data, self.off_data])
        totals = np.array([1, self.budget.off_data * strength / (1 + strength)])
        weights = np.repeat(totals / counts.clip(min=1), counts)
        weights[: len(self.real)] *= self.counts
        return weights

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
        return between(rng.choice(self.anchors, count), rng.choice(self.background, count), rng)


def pose(
    matchup: Matchup,
    adverse: np.ndarray | None,
    budget: Budget,
    penalty: str,
    keep_also: str | None,
    notes: list[str],
    owed: Owed | None = None,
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
    no_labels = is_logarithm or matchup.counting.offsets is not None  # they are on another scale
    anchors = anchors_among(matchup, real, min(count, ANCHORED_CELLS // real.shape[1]), rng)
    is_boosted = budget.off_data and not (new.terms or new.module)
    away = off_the_data(anchors, real, int(OFF_DATA * len(rows)) if is_boosted else 0, rng)
    return Problem(
        matchup=matchup,
        budget=budget,
        penalty_name=penalty,
        old=old,
        new=new,
        real=real,
        labels=None if adverse is None or no_labels else matchup.labels(adverse)[some],
        counts=_counts(matchup, some),
        rows=np.vstack([rows, away]),
        off_data=len(away),
        anchors=anchors,
        background=background,
        kept=kept_by(matchup, anchors, background, keep_also, notes),
        owed=owed,
    )


def _counts(matchup: Matchup, some: np.ndarray) -> np.ndarray:
    """A row's weight times its exposure, which is what a fit of the outcomes would give it."""
    own, counts = matchup.counting[some], np.ones(len(some))
    if own.weights is not None:
        counts = counts * own.weights
    if own.offsets is not None and (own.is_exposure or matchup.new.link == "log"):
        counts = counts * np.exp(own.offsets)
    return counts / (counts.mean() or 1)


def pinned(matchup: Matchup, rows: np.ndarray) -> np.ndarray:
    """The rows, with a typical value in each column that the challenger does not take."""
    taken = np.isin(np.arange(rows.shape[1]), matchup.new.columns.positions)
    return rows if taken.all() else np.where(taken, rows, matchup.typical(matchup.rows))
