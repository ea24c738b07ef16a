"""The points of the frontier, and the simple remedies: the old model, recalibrated or blended."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression, LogisticRegression

from xstab.audit.decisions import Policy
from xstab.audit.gathering.matchup import Matchup
from xstab.errors import XstabError
from xstab.model.scorer import logit, sigmoid
from xstab.saved import Combined, Member

KEEP, RETRAIN, RECALIBRATE, BLEND = "old model", "challenger", "recalibrated", "blend"
REFIT, TUNE, ROUNDS, EPOCHS = "refit", "fine-tune", "more rounds", "more epochs"
WITH_LABELS, OF_A_BLEND = " with labels", " of a blend"  # after REFIT or TUNE
BLENDS = (0.2, 0.35, 0.5, 0.65, 0.8, 0.9)  # the challenger's shares

# The weights of the old model and of the challenger, and a constant -> their sum as a model
Mix = Callable[[float, float, float], Any]


@dataclass(frozen=True)
class Candidate:
    """A model that takes the challenger's columns and has its classes, built when it is needed."""

    method: str
    parameter: float  # the strength, the challenger's share, or the number of rounds or epochs
    build: Callable[[], Any]
    threshold: float | None = None  # if it is not the challenger's
    plain_blend: str | None = None  # the scale on which it is a mean of the two models as they are


def scale_of(matchup: Matchup) -> str:
    """The best scale that both models' scores share, as `Combined` names it."""
    if matchup.outcome.is_number:
        return "score"
    if all(model.logistic for model in matchup.models):
        return "log_odds"
    within = [((shown >= 0) & (shown <= 1)).all() for shown in matchup.scores]
    if within[0] != within[1]:
        raise XstabError(
            "One model gives probabilities and the other does not, so they cannot be blended. "
            "Wrap one in a function that puts it on the other's scale."
        )
    return "probability" if within[0] else "score"


def blends(matchup: Matchup, mix: Mix, scale: str, *, plain: bool) -> Iterator[Candidate]:
    """Weighted means of the two scores, each with the same mean of the two thresholds.

    `plain` says that the old model goes into `mix` as it is.
    """
    old, new = (_cut(policy, scale) for policy in matchup.policies)
    old = _turned(matchup, scale, old)
    for share in BLENDS:
        threshold = None
        if not np.isnan(old) and not np.isclose(old, new, rtol=1e-9, atol=0):
            threshold = _threshold(matchup.policies[1], (1 - share) * old + share * new, scale)
        build = partial(mix, 1 - share, share, 0.0)
        yield Candidate(
            BLEND, share, build, threshold, scale.replace("score", "probability") if plain else None
        )


def recalibrated(
    matchup: Matchup, mix: Mix, scores: np.ndarray, labels: np.ndarray | None
) -> Iterator[Candidate]:
    """The old model with a new slope and intercept, which changes no rank and no reason."""
    if labels is not None and len(np.unique(labels[known := ~np.isnan(labels)])) > 1:
        line = LinearRegression() if matchup.outcome.is_number else LogisticRegression()
        line.fit(scores[known, None], labels[known])
        if (slope := line.coef_.item()) > 0:
            yield Candidate(RECALIBRATE, np.nan, partial(mix, slope, 0.0, line.intercept_.item()))


def mixed(matchup: Matchup, scale: str, old: float, new: float, bias: float) -> Combined:
    """A `Mix` of any two models."""
    bias += old * _turned(matchup, scale, 0.0)
    weights = {1: new} if new or matchup.new.chosen else {}
    weights |= {0: matchup.turn * old} if old else {}
    return combined(matchup, list(weights), scale=scale, weights=list(weights.values()), bias=bias)


def combined(matchup: Matchup, sides: list[int], **fields: Any) -> Combined:
    """An estimator of the challenger's columns, whose members are these of the two models."""
    members = []
    for side in sides:
        model, missing = matchup.models[side], matchup.options.side(side).missing
        own, adverse = model.columns, [(model.whole or model).classes[at] for at in model.chosen]
        labels = list(own.codec.columns)
        members.append(
            Member(model.original, missing, own.names, labels, own.known, adverse or None)
        )
    codec, new = matchup.codec, matchup.new
    typical = pd.DataFrame(codec.decode(pinned(matchup, matchup.rows[:1])))
    typical = typical.set_axis(list(codec.columns), axis=1).infer_objects()
    held, classes = typical[matchup.dropped if 0 in sides else []], (new.whole or new).classes
    by_name = codec.array_dtype is None
    return Combined(members, new.columns.names, by_name, held, np.asarray(classes), **fields)


def pinned(matchup: Matchup, rows: np.ndarray) -> np.ndarray:
    """The rows, with a typical value in each column that the challenger does not take."""
    taken = np.isin(np.arange(rows.shape[1]), matchup.new.columns.positions)
    return rows if taken.all() else np.where(taken, rows, matchup.typical(matchup.rows))


def _turned(matchup: Matchup, scale: str, score: float) -> float:
    """A score of the old model's second class as one of the challenger's."""
    if matchup.turn > 0:
        return score
    return 1 - score if scale == "probability" else -score


def _cut(policy: Policy, scale: str) -> float:
    """The threshold on the model's own score of its second class."""
    if policy.threshold is None:
        return np.nan
    cut = 1 - policy.threshold if policy.probability and policy.sign < 0 else policy.threshold
    return float(logit(np.clip(cut, 0, 1))) if scale == "log_odds" else cut


def _threshold(policy: Policy, cut: float, scale: str) -> float:
    cut = float(sigmoid(np.array(cut))) if scale == "log_odds" else cut
    return round(1 - cut if policy.probability and policy.sign < 0 else cut, 6)
