"""What every method fits to: the challenger's scores, and the old reasons of some anchored rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.neighbors import NearestNeighbors

from xstab.audit.background import sample_background
from xstab.audit.explaining import by_first_method
from xstab.audit.methods import Method
from xstab.errors import XstabError
from xstab.libraries.adapted import Adapted
from xstab.seeds import stream
from xstab.stabilising.penalties import PENALTIES, Penalty
from xstab.stabilising.remedies import OF_A_BLEND, WITH_LABELS, pinned
from xstab.stabilising.setting import Setting

FEWEST_ROWS, MOST_ROWS = 10_000, 20_000  # to fit on. Below the fewest, more are made up
FEWEST_ANCHORS, ANCHORS, SAMPLED_ANCHORS = 5, 4000, 1200
ANCHORED_CELLS = 400_000  # anchors x features, which the penalty's memory goes by
NEARLY = 1.1  # times a model's decline rate: the rows that it declines, or nearly does
BACKGROUND, SAMPLED_BACKGROUND = 2000, 96
NEIGHBOURS, SWAPPED = 10, 0.4  # a made-up row takes this share of its cells from a neighbour
SPREAD_OF_LOG_ODDS = 2  # a usual one, so that a strength means much the same for a regressor
ODDS_PER_PROBABILITY = 4  # the slope of the log-odds at one half


@dataclass(frozen=True)
class Course:
    """Fits to the challenger's scores at several strengths, each going on from the one before."""

    strengths: Sequence[float]
    labels: float = 0.0  # the share of the way that each score is moved to the row's label
    old: float = 0.0  # or to the old model's, in log-odds

    @property
    def variant(self) -> str:
        """What follows the name of the method."""
        return OF_A_BLEND * bool(self.old) + WITH_LABELS * bool(self.labels)


@dataclass(frozen=True)
class Problem:
    """Scores and attributions are of the challenger's second class, as its log-odds are."""

    setting: Setting
    real: np.ndarray  # (rows, features) the caller's own rows
    labels: np.ndarray | None  # theirs: 1 for the second class, or the number; and NaN for none
    rows: np.ndarray  # the real rows, and then any that are made up
    wanted: np.ndarray  # the challenger's probabilities, or numbers, for them
    anchors: np.ndarray
    background: np.ndarray
    penalty: Penalty
    unit: float  # of the score that counts as one of log-odds

    def targets(self, course: Course) -> np.ndarray:
        """(rows,) the probabilities that a course fits to."""
        setting, targets, count = self.setting, self.wanted.copy(), len(self.real)
        if course.old:
            rows = pinned(setting, self.rows)
            old, new = (
                m.scorer(setting.probe, setting.target).raw(rows) for m in setting.pair.models
            )
            blend = course.old * setting.turn * old + (1 - course.old) * new
            targets = setting.outcome.predictions(blend)
        if self.labels is not None:
            targets[:count] += course.labels * np.nan_to_num(self.labels - targets[:count])
        return targets


def pose(setting: Setting, adverse: np.ndarray | None, penalty: str = "hinge") -> Problem:
    """`adverse` is 1 for each of the setting's rows that has an adverse outcome, if known."""
    options, sign, codes = setting.options, setting.policies[1].sign, setting.codes
    rng = stream(options.seed, "stabilise")
    some = rng.permutation(np.lexsort(setting.pair.rows.T))[:MOST_ROWS]
    real = setting.pair.rows[some]
    rows = np.vstack([real, made_up(real, real, FEWEST_ROWS - len(real), rng)])
    background = sample_background(setting.group.rows, BACKGROUND, rng)

    exact = all(m.intake.linear or m.uncalibrated(real).intake.trees for m in setting.pair.models)
    count = min(ANCHORS if exact else SAMPLED_ANCHORS, ANCHORED_CELLS // real.shape[1])
    anchors = _anchors(setting, real, count, rng)
    old = setting.policies[0].sign * contributions(setting, setting.old, anchors, background)
    old[:, np.setdiff1d(setting.old.positions, setting.new.positions)] = 0  # cannot be kept
    unit = setting.outcome.scale / SPREAD_OF_LOG_ODDS if setting.outcome.is_number else 1.0
    by_reason = PENALTIES[penalty](codes.totals(old / unit), int(options.max_reasons))

    def by_feature(values: np.ndarray, which: Any) -> tuple[float, np.ndarray]:
        loss, gradient = by_reason(codes.totals(sign / unit * values), which)
        return loss, sign / unit * gradient[:, codes.of_feature]

    labels = None if adverse is None else setting.labels(adverse)[some]
    wanted = setting.new.scorer(setting.probe)(rows)
    return Problem(setting, real, labels, rows, wanted, anchors, background, by_feature, unit)


def contributions(
    setting: Setting, model: Adapted, rows: np.ndarray, background: np.ndarray
) -> np.ndarray:
    """(rows, features) one model's Shapley values by the audit's engines, roughly in log-odds."""
    samples = max(64, 4 * rows.shape[1])
    options = replace(
        setting.options, explainer="auto", target="auto", samples=samples, background=None
    )

    def work(method: Method, drawn: np.ndarray) -> np.ndarray:
        (engine,) = method.engines
        if engine.name == "sampled":  # here the background's error outweighs the coalitions'
            drawn = sample_background(
                background, SAMPLED_BACKGROUND, stream(options.seed, "anchors")
            )
        return engine(rows, drawn) * (
            1 if method.target == setting.target else ODDS_PER_PROBABILITY
        )

    return by_first_method(replace(setting.pair, models=[model]), background, options, work)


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
    setting: Setting, real: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Rows that both models decline, or nearly do. No other row has reasons that could change."""
    tests: list[Callable[[np.ndarray], np.ndarray]] = []
    sides = zip(setting.pair.models, setting.policies, setting.risks, setting.declined, strict=True)
    for model, policy, risks, declined in sides:
        least = np.quantile(risks, max(0, 1 - NEARLY * declined.mean()), method="lower")
        tests.append(_at_least(model.scorer(setting.probe), policy, least))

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
