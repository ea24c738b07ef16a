"""The plans that an audit judges: those that were issued, or those of the old model."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from xstab.advice.issued import Issued, numbered_plans, read_issued
from xstab.advice.plans import Planner
from xstab.advice.promises import Promises
from xstab.advice.ways import with_other_levels
from xstab.audit.evidence import PlanLines, identify
from xstab.audit.gathering.explaining import progress_bar
from xstab.audit.gathering.matchup import Matchup
from xstab.audit.gathering.reading import widened
from xstab.data.levels import Levels
from xstab.data.rows import named
from xstab.errors import XstabError, about, counted, listing
from xstab.libraries.tables import Reader, read_rows


def plans_of(matchup: Matchup) -> Issued | None:
    """None if the options give neither `advice` nor `actions`."""
    options = matchup.options
    if options.advice is None and options.actions is None:
        return None
    if matchup.policies[0].threshold is None:
        raise XstabError("Without a `threshold` no row is declined, so no plan can be judged.")
    table, features = named(matchup.given), features_of(matchup)
    given = _made(matchup, table) if options.advice is None else options.advice
    readers = [Reader(matchup.models[at].original, options.side(at).columns) for at in (0, 1)]
    read = partial(read_rows, settings={}, id=options.id, readers=readers)
    plans = read_issued(given, table, options.id, features, options.group, read)
    if options.advice is not None and not len(plans):
        raise XstabError("The advice holds no plan.")
    default = matchup.policies[0].threshold
    if options.threshold is None and plans.thresholds and default not in plans.thresholds:
        raise XstabError(
            f"The advice was issued at a threshold of {plans.thresholds[-1]:g}, and the default "
            f"is {default:g}. Give the old model's `threshold`."
        )
    return plans


def features_of(matchup: Matchup) -> list[str]:
    return [str(name) for name in matchup.codec.columns]


def action_levels(matchup: Matchup) -> list[pd.DataFrame]:
    """A row for each level that an action leads to, and that the matchup's rows lack."""
    own = matchup.old.columns
    known = {own.names[at]: levels for at, levels in own.known.items()}
    table = named(matchup.given)[features_of(matchup)]
    return with_other_levels(table, known, matchup.options.actions or {})


def planner_for(matchup: Matchup, rows: np.ndarray) -> Planner:
    """The old model's. The matchup must know the `action_levels`."""
    options = matchup.options
    return Planner(matchup.deciders[0], matchup.codec, options.actions, rows, asked=options.asked)


def _made(matchup: Matchup, table: pd.DataFrame) -> Issued:
    options, features, more = matchup.options, features_of(matchup), action_levels(matchup)
    wider = widened(matchup, pd.concat(more)) if more else matchup
    with progress_bar("plans", matchup.declined[0].sum(), options.progress) as bar:
        plans = planner_for(wider, wider.rows).plans(wider.rows, options.margin or 0.0, bar.update)
    codec, some = replace(wider.codec, array_dtype=None), plans.has_plan
    groups = table.loc[some, [name for name in options.group if name not in features]]
    followed, before = (
        pd.DataFrame(codec.decode(rows[some])).join(groups.reset_index(drop=True))
        for rows in (plans.followed(), plans.rows)
    )
    ids = identify(table, options)[0][some].reset_index(drop=True)
    return Issued(ids.rename(None), followed, before, followed[[]], numbered_plans([1] * len(ids)))


def promises_of(plans: Issued, matchup: Matchup) -> tuple[Matchup, Promises]:
    """The plans as matrices, after a matchup that knows all their levels."""
    if not len(plans):
        return matchup, Promises(matchup.rows[:0], matchup.rows[:0])
    with about("advice"):
        try:
            near = matchup.codec.encode(plans.followed)
        except XstabError:
            matchup = widened(matchup, plans.followed)
            near = matchup.codec.encode(plans.followed)
    far = plans.limits.reindex(columns=features_of(matchup)).to_numpy(np.float64, copy=True)
    far[:, list(matchup.codec.levels)] = np.nan
    return matchup, Promises(near, np.where(np.isnan(far), near, far))


def scores_of(plans: Issued, matchup: Matchup, sides: slice = slice(None)) -> list[np.ndarray]:
    """For each model, (plans,) the scores that its threshold applies to."""
    wider, promises = promises_of(plans, matchup)
    with about("advice"):
        return [decider.scores(promises.near) for decider in wider.deciders[sides]]


def plan_warnings(plans: Issued, matchup: Matchup) -> Iterator[str]:
    """Of another threshold, and of levels that no row has and neither model knows."""
    if plans.thresholds and (own := matchup.policies[0].threshold) not in plans.thresholds:
        yield (
            f"The advice was issued at a threshold of {plans.thresholds[-1]:g}, but the old "
            f"model's here is {own:g}."
        )
    for at, levels in matchup.codec.levels.items():
        name = str(matchup.codec.columns[at])
        old, new = (model.columns.levels_of(name) or () for model in matchup.models[:2])
        finder = Levels([*levels.dropna(), *old, *new])
        if strange := [v for v in plans.followed[name].dropna().unique() if not finder.alike(v)]:
            yield f"The plans have {listing(strange)} in column '{name}', which is no known level."


def plan_lines(plans: Issued, matchup: Matchup) -> PlanLines:
    groups = plans.before[[name for name in matchup.options.group if name in plans.before]]
    return PlanLines(plans.ids, plans.changes(features_of(matchup)), groups)


def about_plans(plans: Issued, matchup: Matchup) -> str:
    options = matchup.options
    if options.advice is not None:
        return f"The {counted(len(plans), 'plan')} that you gave, each at its targets."
    margin = f"a margin of {options.margin:g}" if options.margin else "no margin"
    return (
        f"The cheapest that the old model gives, with up to {options.asked.max_changes} changes "
        f"and {margin}. {len(plans):,} of its {matchup.declined[0].sum():,} declined rows have "
        "one."
    )
