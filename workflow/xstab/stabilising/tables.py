"""The tables of `stabilise`, for the terminal and the page."""

import math

import pandas as pd

from xstab.explainers.native import NATIVE
from xstab.metrics.intervals import Measure
from xstab.metrics.words import capital, metric_name, with_interval
from xstab.stabilising.duty import FLIPS, NEGATIVE_FLIPS, NEWLY_DECLINED
from xstab.stabilising.judge import ISSUED, PLANS
from xstab.stabilising.review import BY, HONOURED, LOOSELY, OTHERS, UNSEEN
from xstab.stabilising.search import Search
from xstab.stabilising.sentences import gain_title, name_of, shows_gain

OF_OTHERS = "Plans honoured that no fit saw"
LISTED = 10  # exceptions
ASIDES = {UNSEEN: ", which no fit sees", NATIVE: ", the library's own"}


def review_table(search: Search) -> pd.DataFrame:
    explainer = search.audit.settings["explainer"]
    is_issued = ISSUED in search.frontier
    titles = {
        search.quality: metric_name(search.quality),
        "gain": gain_title(search),
        "same_reasons": f"Same set of reasons ({explainer})",
        "same_main_reason": f"Same main reason ({explainer})",
        **{
            name: f"Same set by {name.removeprefix(BY)}{ASIDES.get(name.removeprefix(BY), '')}"
            for name in search.review["challenger"]
            if name.startswith(BY)
        },
        HONOURED: "Issued plans honoured at their targets" if is_issued else OF_OTHERS,
        OTHERS: OF_OTHERS,
        LOOSELY: "Plans honoured when followed loosely",
        **{name: capital(metric_name(name)) for name in (*FLIPS, "declined")},
    }
    if not search.quality_gain.rows:
        del titles[search.quality]
    if not shows_gain(search):
        del titles["gain"]
    titles = {name: title for name, title in titles.items() if name in search.review["challenger"]}
    columns = {
        side: {
            t: _cell(figures[n], ".3f" if n == search.quality else "z.1%")
            for n, t in titles.items()
        }
        for side, figures in search.review.items()
    }
    for side, cost in (search.costs or {}).items():
        if any(each["trees"] for each in (search.costs or {}).values()):
            columns[side]["Trees"] = f"{cost['trees']:,}" if cost["trees"] else "unknown"
        columns[side]["Microseconds a row"] = f"{1e6 * cost['seconds_a_row']:,.2f}"
    return pd.DataFrame(columns).rename(columns=capital).reset_index(names="Figure")


def _cell(figure: Measure, form: str) -> str:
    if math.isnan(figure.value):
        return "unknown"
    is_exact = math.isclose(figure.ci_low, figure.ci_high)
    return format(figure.value, form) if is_exact else with_interval(figure, form, "ends")


def frontier_table(search: Search) -> pd.DataFrame:
    points = search.frontier
    names = [capital(name_of(*point)) for point in points[["method", "setting"]].to_numpy()]
    columns = {
        "Candidate": [
            f"{name} (chosen)" if chosen else name
            for name, chosen in zip(names, points["chosen"], strict=True)
        ]
    }
    if points[search.quality].notna().any():
        columns[metric_name(search.quality)] = points[search.quality].map("{:.3f}".format).tolist()
    for title, name in {
        "Gain" if search.gain_by == search.quality else "Closeness": "gain",
        "Same set": "kept",
        "Same main": "kept_main",
        "Issued, at targets": ISSUED,
        "Other plans" if ISSUED in points else "Plans": PLANS,
        "Newly declined": NEWLY_DECLINED,
        "Negative flips": NEGATIVE_FLIPS,
        "Declined": "declined",
    }.items():
        if name in points:
            form = "z.1%" if name in (ISSUED, *FLIPS) else "z.0%"
            columns[title] = ["" if math.isnan(x) else format(x, form) for x in points[name]]
    return pd.DataFrame(columns)


def exceptions_table(search: Search) -> pd.DataFrame | None:
    """The first few, unless the page is to show no row."""
    table = search.exceptions
    if table is None or not len(table) or not search.audit.settings["page_rows"]:
        return None
    shown = table.head(LISTED)[["id", "changes", "declined", "worst_score", "challenger_score"]]
    scores = {name: shown[name].map("{:.3g}".format) for name in shown if name.endswith("score")}
    return shown.assign(**scores).rename(columns=lambda name: capital(name.replace("_", " ")))


def aligned(table: pd.DataFrame) -> str:
    """As text, with the first column flush left."""
    first = table.columns[0]
    width = table[first].str.len().max()
    table = table.assign(**{first: table[first].str.ljust(width)})
    return table.rename(columns={first: first.ljust(width)}).to_string(index=False)
