"""The tables of `stabilise`, for the terminal and the page."""

import math

import pandas as pd

from xstab.explainers.native import NATIVE
from xstab.metrics.intervals import Measure
from xstab.metrics.words import capital, metric_name, with_interval
from xstab.stabilising.review import BY, UNSEEN
from xstab.stabilising.search import Search
from xstab.stabilising.sentences import gain_title, name_of, shows_gain

ASIDES = {UNSEEN: ", which no fit sees", NATIVE: ", the library's own"}


def review_table(search: Search) -> pd.DataFrame:
    explainer = search.audit.settings["explainer"]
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
        "plans_honoured": "Plans honoured",
    }
    if not search.quality_gain.rows:
        del titles[search.quality]
    if not shows_gain(search):
        del titles["gain"]
    if "plans_honoured" not in search.review["challenger"]:
        del titles["plans_honoured"]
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
        "Declined": "declined",
    }.items():
        if name in points:
            columns[title] = ["" if math.isnan(part) else f"{part:z.0%}" for part in points[name]]
    return pd.DataFrame(columns)


def aligned(table: pd.DataFrame) -> str:
    """As text, with the first column flush left."""
    first = table.columns[0]
    width = table[first].str.len().max()
    table = table.assign(**{first: table[first].str.ljust(width)})
    return table.rename(columns={first: first.ljust(width)}).to_string(index=False)
