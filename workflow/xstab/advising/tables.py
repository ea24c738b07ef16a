"""From plans as arrays to tables in the user's own columns, units and levels."""

from dataclasses import astuple, replace

import numpy as np
import pandas as pd

from xstab.advice import words
from xstab.advice.branches import NONE
from xstab.advice.decider import Decider
from xstab.advice.plans import Plans
from xstab.advice.result import GROUPS
from xstab.audit.figures.members import group_labels
from xstab.data.codec import Codec
from xstab.metrics.intervals import mean, share

DIRECTIONS = np.array(["to", "up", "down"])  # by 0, 1 and -1


def row_table(plans: Plans, decider: Decider, ids: pd.Series) -> pd.DataFrame:
    """A line for each declined row."""
    after = np.full(len(ids), np.nan)
    after[plans.has_plan] = decider.scores(plans.followed()[plans.has_plan])
    why_not = np.where(plans.proven, words.NONE_EXISTS, words.ENDED)
    table = {
        "id": ids,
        "status": np.where(plans.has_plan, words.PLAN, why_not),
        "changes": (plans.columns[:, 0] != NONE).sum(axis=1),
        "effort": plans.effort,
        "score": decider.scores(plans.rows),
        "score_after": after,
        "exact": plans.proven,
    }
    return pd.DataFrame(table)[plans.declined].reset_index(drop=True)


def plan_table(plans: Plans, codec: Codec, ids: pd.Series) -> pd.DataFrame:
    """A line for each change. Within a plan they are in the order of the features' names."""
    row, plan, change = np.nonzero(plans.columns != NONE)
    order = np.lexsort((plans.columns[row, plan, change], plan, row))
    at = row[order], plan[order], change[order]
    columns = plans.columns[at]
    is_level = np.isin(columns, list(codec.levels))

    names = {at: _names(codec.levels[at]) for at in np.unique(columns[is_level]).tolist()}

    def raw(values: np.ndarray) -> pd.Series:
        found = values.astype(np.result_type(np.float64, *names.values()))
        for column, own in names.items():
            found[columns == column] = own[values[columns == column].astype(int)]
        return pd.Series(found, dtype=found.dtype)

    table = {
        "id": ids.array[at[0]],
        "plan": at[1] + 1,
        "feature": pd.array(np.array(codec.columns, dtype=object)[columns], dtype="str"),
        "now": raw(plans.rows[at[0], columns]),
        "target": raw(plans.targets[at]),
        "direction": pd.array(DIRECTIONS[plans.directions[at]], dtype="str"),
        "limit": np.where(is_level, np.nan, plans.far_ends[at]),
        "effort": plans.efforts[at],
    }
    return pd.DataFrame(table)


def _names(levels: pd.Series) -> np.ndarray:
    """Levels that are numbers stay so, and any others are text."""
    if pd.Series(levels.tolist()).dtype.kind in "iuf":
        return levels.astype(float).to_numpy()
    return levels.astype("str").to_numpy(object)


def followed_table(
    plans: Plans, codec: Codec, table: pd.DataFrame, ids: pd.Series, id: str | None
) -> pd.DataFrame:
    """The table's rows that have a plan, with it applied. A column keeps its type if it can."""
    kinds = {at: table[name].dtype for at, name in enumerate(codec.columns)}
    numbers = {at: kind for at, kind in kinds.items() if kind.kind in "iuf"}
    types = {at: kind for at, kind in numbers.items() if at not in codec.levels}
    decoded = replace(codec, array_dtype=None, types=types).decode(plans.followed()[plans.has_plan])
    followed = table[plans.has_plan].reset_index(drop=True)
    for column in set(plans.columns[:, 0].ravel().tolist()) - {NONE}:
        followed[codec.columns[column]] = decoded[codec.columns[column]]
    followed = followed.drop(columns=[] if id is None or id in codec.columns else [id])
    return followed.set_axis(pd.Index(ids[plans.has_plan].array, name=id or "id"))


def group_table(plans: Plans, groups: pd.DataFrame) -> pd.DataFrame:
    """For each group of each group column, who of its declined rows has a plan, at what effort."""
    lines, efforts = [], pd.Series(plans.effort[plans.declined])
    for column, values in groups.items():
        for label, own in efforts.groupby(group_labels(values)[plans.declined], observed=True):
            with_plan, effort = astuple(share(own.notna())), astuple(mean(own, high=np.inf))
            lines.append((column, label, len(own), *with_plan[:3], *effort[:3]))
    return pd.DataFrame(lines, columns=GROUPS)
