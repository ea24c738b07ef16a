"""From the plans, actions and gates that were given to what a fit owes."""

from collections.abc import Collection
from contextlib import suppress

import numpy as np
import pandas as pd

from xstab.advice.issued import Issued
from xstab.advice.promises import Promises
from xstab.audit.gathering.matchup import Matchup
from xstab.audit.gathering.plans import (
    action_levels,
    features_of,
    planner_for,
    plans_of,
    promises_of,
)
from xstab.config.actions import read_actions
from xstab.data.rows import named
from xstab.errors import XstabError
from xstab.seeds import stream
from xstab.stabilising.budget import Budget
from xstab.stabilising.duty import Owed
from xstab.stabilising.rare import with_known_levels
from xstab.stabilising.rows import applicants_like


def with_actions_of(issued: Issued, whole: Matchup) -> Matchup:
    """Other applicants' plans are made as the issued ones were, unless the options say how."""
    options, settings = whole.options, issued.settings
    own = {n: settings.get(n) for n in ("max_changes", "margin") if getattr(options, n) is None}
    if options.actions is None:
        taken = set(whole.old.columns.names)
        usable = {name: each for name, each in settings.get("actions", {}).items() if name in taken}
        with suppress(XstabError):  # none is left, or these rows do not suit them
            trial = whole.with_options(actions=read_actions(usable), advice=None, progress=False)
            wider = with_known_levels(trial, action_levels(trial))
            planner_for(wider, wider.rows).plans(wider.rows[:1], 0.0)
            own["actions"] = trial.options.actions
    return whole.with_options(**own)


def unseen_plans(part: Matchup, issued: Issued | None) -> Issued | None:
    """Those of the part's applicants, but for any who were issued one. None if there are none."""
    if part.options.actions is None:
        return None
    made = plans_of(part.with_options(progress=False))
    if made and issued:
        wider, promises = promises_of(issued, with_known_levels(part, _tables(part, made, issued)))
        known = np.vstack([promises.near, wider.codec.encode(issued.before)])
        theirs, own = (_keys(rows) for rows in (known, wider.codec.encode(made.before)))
        made = made[~own.isin(theirs).to_numpy()]
    return made or None


def owed_by(
    fitting: Matchup,
    choosing: Matchup,
    issued: Issued | None,
    flips: Collection[str],
    budget: Budget,
) -> tuple[Matchup, Owed | None]:
    """After the matchup to fit on, which must know the levels of all that is owed."""
    if fitting.policies[0].threshold is None or not (issued or fitting.options.actions or flips):
        return with_known_levels(fitting), None
    recent = named(choosing.given)[features_of(choosing)]
    wider = with_known_levels(fitting, [recent, *action_levels(fitting), *_tables(fitting, issued)])
    gauge = wider.codec.encode(recent)
    gauge = gauge[np.lexsort(gauge.T)]
    promises, like = Promises(gauge[:0], gauge[:0]), wider.rows[wider.declined[0]]
    if issued:
        promises, before = (
            promises_of(issued, wider)[1].in_order(),
            wider.codec.encode(issued.before),
        )
        if (declined := ~wider.deciders[0].approves(before)).any():
            like = before[declined]
    made = gauge[:0]
    if wider.options.actions:
        planner, rng = planner_for(wider, gauge), stream(wider.options.seed, "owed")
        count = budget.sampled_plans if planner.method == "bounded" else budget.plans
        rows = applicants_like(like, wider.rows, count, rng, themselves=not issued)
        plans = planner.plans(rows, wider.options.margin or 0.0)
        made = plans.followed()[plans.has_plan]
    return wider, Owed(gauge, promises, made, flips)


def _tables(matchup: Matchup, *plans: Issued | None) -> list[pd.DataFrame]:
    features = features_of(matchup)
    return [table[features] for own in plans if own for table in (own.followed, own.before)]


def _keys(rows: np.ndarray) -> pd.Series:
    """Equal for equal rows, also where a file held them in single precision."""
    return pd.util.hash_pandas_object(pd.DataFrame(rows.astype(np.float32) + 0), index=False)
