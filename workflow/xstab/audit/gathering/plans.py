"""The plans that an audit judges: those that were issued, or those of the old model."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from xstab.advice.decider import Decider
from xstab.advice.issued import Issued, read_issued
from xstab.advice.plans import Planner
from xstab.advice.ways import with_other_levels
from xstab.audit.evidence import PlanLines, identify
from xstab.audit.gathering.explaining import progress_bar
from xstab.audit.gathering.matchup import Matchup
from xstab.audit.gathering.reading import widened
from xstab.config.actions import Asked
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
    table, features = named(matchup.given), _features(matchup)
    given = _made(matchup, table) if options.advice is None else options.advice
    readers = [Reader(matchup.models[at].original, options.side(at).columns) for at in (0, 1)]
    read = partial(read_rows, settings={}, id=options.id, readers=readers)
    plans = read_issued(given, table, options.id, features, options.group, read)
    if options.advice is not None and not len(plans):
        raise XstabError("The advice holds no plan.")
    return plans


def _features(matchup: Matchup) -> list[str]:
    return [str(name) for name in matchup.codec.columns]


def _made(matchup: Matchup, table: pd.DataFrame) -> Issued:
    options, own, features = matchup.options, matchup.old.columns, _features(matchup)
    known = {own.names[at]: levels for at, levels in own.known.items()}
    more = with_other_levels(table[features], known, options.actions)
    wider = widened(matchup, pd.concat(more)) if more else matchup
    planner = Planner(
        Decider(wider.old, wider.policies[0]),
        wider.codec,
        options.actions,
        wider.rows,
        asked=Asked(max_changes=options.max_changes),
    )
    with progress_bar("plans", matchup.declined[0].sum(), options.progress) as bar:
        plans = planner.plans(wider.rows, 0.0, bar.update)
    codec, some = replace(wider.codec, array_dtype=None), plans.has_plan
    groups = table.loc[some, [name for name in options.group if name not in features]]
    followed, before = (
        pd.DataFrame(codec.decode(rows[some])).join(groups.reset_index(drop=True))
        for rows in (plans.followed(), plans.rows)
    )
    ids = identify(table, options)[0][some].reset_index(drop=True)
    return Issued(ids.rename(None), followed, before)


def scores_of(plans: Issued, matchup: Matchup) -> list[np.ndarray]:
    """For each model, (plans,) the scores that its threshold applies to."""
    if not len(plans):
        return [np.zeros(0)] * len(matchup.models)
    with about("advice"):
        wider = widened(matchup, plans.followed)
        rows = wider.codec.encode(plans.followed)
        pairs = zip(wider.models, wider.policies, strict=True)
        return [policy.shown(model.predict(rows)) for model, policy in pairs]


def strange_levels(plans: Issued, matchup: Matchup) -> Iterator[str]:
    """Warnings of those that no row has, and that neither model knows."""
    for at, levels in matchup.codec.levels.items():
        name = str(matchup.codec.columns[at])
        old, new = (model.columns.levels_of(name) or () for model in matchup.models[:2])
        finder = Levels([*levels.dropna(), *old, *new])
        if strange := [v for v in plans.followed[name].dropna().unique() if not finder.alike(v)]:
            yield f"The plans have {listing(strange)} in column '{name}', which is no known level."


def plan_lines(plans: Issued, matchup: Matchup) -> PlanLines:
    groups = plans.before[[name for name in matchup.options.group if name in plans.before]]
    return PlanLines(plans.ids, plans.changes(_features(matchup)), groups)


def about_plans(plans: Issued, matchup: Matchup) -> str:
    options = matchup.options
    if options.advice is not None:
        return f"The {counted(len(plans), 'plan')} that you gave, each at its targets."
    return (
        f"The cheapest that the old model gives, with up to {options.max_changes} changes and no "
        f"margin. {len(plans):,} of its {matchup.declined[0].sum():,} declined rows have one."
    )
