"""What honouring plans costs by the challenger's lights, and whether it holds around them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from xstab.advice.issued import Issued
from xstab.audit.gathering.matchup import Matchup
from xstab.audit.gathering.plans import promises_of, scores_of
from xstab.metrics.intervals import Measure, share
from xstab.seeds import stream

NUDGE = 0.03  # in percentiles, where 1 is the whole way


@dataclass(frozen=True)
class Price:
    """Of the plans that the result approves and the challenger would decline."""

    plans: int  # all that were judged
    rescued: int
    mean_score: float  # the challenger's
    threshold: float
    # The adverse outcomes that the challenger expects if each of their applicants follows one, and
    # how many more that is than at its threshold. NaN unless its scores are probabilities.
    expected: float
    extra: float


def price_of(plans: Issued, challenger: Matchup, result: Matchup) -> Price:
    """The share declined stays, so each such applicant takes the place of one at the threshold."""
    policy, theirs = challenger.policies[1], scores_of(plans, challenger)[1]
    assert policy.threshold is not None
    rescued = policy.declines(theirs) & ~result.policies[1].declines(scores_of(plans, result)[1])
    # An applicant follows one of their plans, at worst the riskiest. A plain table's are all apart.
    who = np.where(plans.tells_changes, pd.factorize(plans.ids)[0], -1 - np.arange(len(plans)))
    worst = pd.Series(theirs)[rescued].groupby([plans.origins["advice"], pd.Series(who)]).max()
    expected = float(worst.sum()) if policy.probability else np.nan
    mean = float(theirs[rescued].mean()) if rescued.any() else np.nan
    extra = expected - len(worst) * policy.threshold
    return Price(len(plans), int(rescued.sum()), mean, policy.threshold, expected, extra)


def followed_loosely(plans: Issued, matchup: Matchup) -> Measure:
    """The share that the new model approves once each number is nudged, if the old one still does.

    A number moves to a value that some row has, by a draw that no fit sees.
    """
    wider, promises = promises_of(plans, matchup)
    rows, rng = promises.near[np.lexsort(promises.near.T)], stream(wider.options.seed, "loosely")
    for column in sorted(set(range(rows.shape[1])) - set(wider.codec.levels)):
        known, own = np.sort(wider.rows[~np.isnan(wider.rows[:, column]), column]), rows[:, column]
        places = sum(known.searchsorted(own, side) for side in ("left", "right")) / 2
        places += len(known) * rng.uniform(-NUDGE, NUDGE, len(rows))
        if len(known):
            nudged = known[places.clip(0, len(known) - 1).astype(int)]
            rows[:, column] = np.where(np.isnan(own), np.nan, nudged)
    old, new = (decider.approves(rows) for decider in wider.deciders[:2])
    return share(new[old])
