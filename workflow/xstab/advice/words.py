"""Plans as an applicant reads them, and findings as a lender does."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from xstab.model.decisions import Policy

PLAN, NONE_EXISTS, ENDED = "plan", "none exists", "search ended"
OR_BETTER = {"up": "or more", "down": "or less"}
NO_PLAN = {
    NONE_EXISTS: "No plan exists: no {changes} within the allowed limits and steps would {win}.",
    ENDED: "The search ended without a plan. One may exist all the same.",
}
METHODS = {
    "trees": "Exact, from the model's trees.",
    "additive": "Exact, from the model's one term a feature.",
    "calibrated": "Not exact. The sum behind the model's score was searched exactly, against the "
    "riskiest value of it that was seen to be approved. A slightly cheaper plan may exist.",
    "bounded": "Not exact. A bounded search asked the model itself, so a cheaper plan may exist. "
    "Each plan was tried at its targets, and at some hundreds of points beyond them.",
}


def shown(value: Any) -> str:
    """A value with all its digits, since a target that is rounded again promises nothing."""
    if pd.isna(value):
        return "(missing)"
    if not isinstance(value, float):
        return f"'{value}'"
    whole, point, fraction = np.format_float_positional(value + 0.0, trim="-").partition(".")
    return (f"{int(whole):,}" if abs(value) >= 10_000 else whole) + point + fraction


def change(line: Any) -> str:
    """One line of `Advice.plans`."""
    now = float(f"{line.now:.7g}") if isinstance(line.now, float) and line.now % 1 else line.now
    move = f"{line.feature} from {shown(now)} to {shown(line.target)}"
    if line.direction not in OR_BETTER:
        return f"change {move}"
    if line.target == line.limit:
        return f"bring {move}"
    return f"bring {move} {OR_BETTER[line.direction]}, as far as {shown(line.limit)}"


def letters(
    rows: pd.DataFrame, plans: pd.DataFrame, policy: Policy, settings: dict[str, Any]
) -> Iterator[str]:
    """For each of some lines of `Advice.rows`."""
    changes: dict[Any, dict[int, list[str]]] = {}
    for line in plans[plans["id"].isin(rows["id"])].itertuples():
        changes.setdefault(line.id, {}).setdefault(line.plan, []).append(f"- {change(line)}")
    most = settings["max_changes"]
    words = {
        "changes": "one change" if most == 1 else f"{most} changes or fewer",
        "win": "win approval with the margin that is asked for" if settings["margin"] else "do",
    }
    for row in rows.itertuples():
        lines = [f"Row {row.id} is declined, as {policy}. It is {row.score:.4g}."]
        for number, own in changes.get(row.id, {}).items():
            opening = "The model approves it if, with all else the same, you:"
            lines += [opening if number == 1 else "Or else, if you:", *own]
        if row.status != PLAN:
            lines.append(NO_PLAN[row.status].format(**words))
        elif settings["method"] == "bounded":
            lines.append("That holds at the targets. Beyond them it was tried, and is not proven.")
        yield "\n".join(lines)


def commonest(plans: pd.DataFrame) -> pd.DataFrame:
    """The rows' first plans, by what they ask for: how many rows get each, and their effort."""
    first = plans[plans["plan"] == 1]
    moves = first["direction"].astype(object)
    exact = ~moves.isin(list(OR_BETTER))
    moves[exact] = [f"to {shown(value)}" for value in first.loc[exact, "target"]]
    parts = first.assign(part=(first["feature"].astype(object) + " " + moves + ", ").astype(object))
    by_row = parts.groupby("id", dropna=False)[["part", "effort"]].sum()
    found = by_row.groupby(by_row["part"].astype("str").str.removesuffix(", ").rename("plan"))
    table = found["effort"].agg(rows="size", median_effort="median").reset_index()
    table.insert(2, "share", table["rows"] / max(len(by_row), 1))
    return table.sort_values("rows", ascending=False, kind="stable", ignore_index=True)
