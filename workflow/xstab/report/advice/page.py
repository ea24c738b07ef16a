"""The page of `advise`: who has a plan, what it asks, whether it lasts, and each row's letter."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from xstab.advice import words
from xstab.advice.result import GROUPS, Advice
from xstab.audit.result import framed
from xstab.metrics.intervals import Measure
from xstab.metrics.words import in_parts, percent, with_interval
from xstab.report.audit.lookup import BUDGET, ROWS_IN_A_BLOCK, packed_blocks
from xstab.report.shared import theme
from xstab.report.shared.page import render

TITLE = "What would win approval?"
MOST_PLANS, MOST_GROUPS = 12, 60


def page(advice: Advice) -> str:
    curve = advice.survival.dropna(subset="survival")
    with_rows = advice.settings["page_rows"] and len(advice.rows)
    example = advice.followed.index[:1] if with_rows else []
    return render(
        "advice.html",
        title=TITLE,
        advice=advice,
        tiles=_tiles(advice),
        commonest=_commonest(advice.commonest.head(MOST_PLANS)),
        groups=_groups(advice.groups.head(MOST_GROUPS)),
        margins=_margins(curve),
        figure=_chart(advice, curve) if len(curve) > 1 else None,
        lookup=_lookup(advice) if with_rows else None,
        example=next(map(advice.letter, example), None),
    )


def in_a_notebook(advice: Advice) -> str:
    return framed(page(advice), TITLE)


def _tiles(advice: Advice) -> list[tuple[str, str, str]]:
    def tile(title: str, measure: Measure, form: str) -> tuple[str, str, str]:
        value, ends = in_parts(measure, form)
        return title, value, f"95% interval {ends}" if ends else ""

    tiles = [("Declined rows", f"{len(advice.rows):,}", f"of {advice.settings['rows']:,}")]
    if len(advice.followed):
        tiles += [tile("With a plan", advice.summary["with_plan"], "%")]
        tiles += [tile("Mean effort", advice.summary["effort"], ".2f")]
    unit = "in log-odds" if advice.policy.probability else "in the score's units"
    tiles += [("Margin", f"{advice.margin:g}", unit)]
    for line in advice.survival[advice.survival["margin"] == advice.margin].dropna().itertuples():
        by_twins = advice.settings["evidence"] == "twins"
        title = "Survive a twin" if by_twins else "Survived the last update"
        tiles += [tile(title, Measure(line.survival, line.ci_low, line.ci_high, line.plans), "%")]
    return tiles


def _intervals(table: pd.DataFrame, columns: list[str], form: str) -> list[str]:
    """`columns` hold the values, and the two ends of their intervals."""
    return [
        with_interval(Measure(a, b, c, 0), form, "ends") for a, b, c in table[columns].to_numpy()
    ]


def _commonest(plans: pd.DataFrame) -> pd.DataFrame:
    shown = plans.assign(share=plans["share"].map(percent))
    return shown.set_axis(["Plan", "Rows", "Share", "Median effort"], axis="columns")


def _groups(groups: pd.DataFrame) -> pd.DataFrame:
    shown = groups[GROUPS[:3]].rename(columns=str.capitalize)
    shown["With a plan"] = _intervals(groups, GROUPS[3:6], "%")
    shown["Mean effort"] = _intervals(groups, GROUPS[6:], ".2f")
    return shown


def _margins(curve: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Margin": curve["margin"].map("{:g}".format),
            "With a plan": curve["with_plan"].map(percent),
            "Mean effort": curve["effort"],
            "Survive": _intervals(curve, ["survival", "ci_low", "ci_high"], "%"),
        }
    )


def _chart(advice: Advice, curve: pd.DataFrame) -> bytes:
    def draw(axis: Axes) -> dict[str, dict]:
        looks = theme.styles(["Plans that survive", "Rows with a plan"])
        for name, look in zip(("survival", "with_plan"), looks.values(), strict=True):
            axis.plot(curve["effort"], curve[name], ms=4, **look)
        colour = looks["Plans that survive"]["color"]
        axis.vlines(curve["effort"], curve["ci_low"], curve["ci_high"], color=colour, lw=1)
        chosen = curve[curve["margin"] == advice.margin]
        ring: dict = {"marker": "o", "ms": 13, "mfc": "none", "color": "black", "ls": ""}
        name = f"A margin of {advice.margin:g}"
        axis.plot(chosen["effort"], chosen["survival"], **looks.setdefault(name, ring))
        if holds := advice.settings["holds"]:
            aim: dict = {"color": "#777777", "ls": "--", "lw": 1, "zorder": 1}
            axis.axhline(holds, **looks.setdefault("The aim", aim))
        axis.set(xlabel="Mean effort, as the margin grows", ylabel="Share")
        axis.set(ylim=(0, 1.05), xlim=(0, None))
        axis.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        return looks

    return theme.drawn("What lasting advice costs", 2.8, draw)


def _lookup(advice: Advice) -> dict[str, Any]:
    """The script's `data`, with as many letters as fit, and how many are `listed`."""

    def block(at: np.ndarray) -> dict[str, list[str]]:
        rows = advice.rows.iloc[at]
        letters = words.letters(rows, advice.plans, advice.policy, advice.settings)
        return {"id": rows["id"].astype("str").tolist(), "letter": list(letters)}

    count = len(advice.rows)
    index = packed_blocks(block, np.arange(count), ROWS_IN_A_BLOCK, BUDGET)
    listed = min(count, len(index) * ROWS_IN_A_BLOCK)
    return {"data": {"index": index, "rows": count}, "listed": listed}
