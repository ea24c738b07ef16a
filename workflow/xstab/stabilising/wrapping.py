"""Results that the challenger's own class cannot hold, as xstab's estimator around the models."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from xstab.audit.gathering.matchup import Matchup
from xstab.errors import XstabError
from xstab.saved import Combined, Member
from xstab.stabilising.candidates import BLEND, Candidate, Mixer
from xstab.stabilising.problem import pinned
from xstab.stabilising.scale import Scale

LEEWAY = 2  # a plain mean is easy to explain, so it is moved only where it is far off


def blends(matchup: Matchup, shares: Sequence[float]) -> Iterator[Candidate]:
    """A mean of probabilities cannot be moved, and may need a threshold of its own."""
    if mixer := mixer_of(matchup):
        return mixer.blends(shares)
    mean = partial(_mixed, matchup, "probability")
    return (Candidate(BLEND, share, partial(mean, 1 - share, share, 0.0)) for share in shares)


def mixer_of(matchup: Matchup) -> Mixer | None:
    """None where the best scale that the two models share is the probability."""
    if (scale := _shared_scale(matchup)) == "probability":
        return None
    rows, target = pinned(matchup, matchup.rows), scale.replace("score", "probability")
    old, new = (model.scorer(target)(rows) for model in matchup.models)
    own = Scale.of(matchup, new, matchup.risks[1])
    return Mixer(partial(_mixed, matchup, scale), matchup.turn * old, own, LEEWAY)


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


def _shared_scale(matchup: Matchup) -> str:
    """As `Combined` names it."""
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


def _mixed(matchup: Matchup, scale: str, old: float, new: float, bias: float) -> Combined:
    if scale == "probability" and matchup.turn < 0:
        bias += old
    weights = {1: new} if new or matchup.new.chosen else {}
    weights |= {0: matchup.turn * old} if old else {}
    blend = combined(matchup, list(weights), scale=scale, weights=list(weights.values()), bias=bias)
    return blend.flattened()
