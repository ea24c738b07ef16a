"""The page of `stabilise`: the frontier, and below it the audit."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from xstab.metrics.words import capital, metric_name
from xstab.report.audit.page import parts
from xstab.report.shared import theme
from xstab.report.shared.page import render
from xstab.stabilising import candidates, sentences, tables
from xstab.stabilising.duty import FLIPS, NEGATIVE_FLIPS, NEWLY_DECLINED
from xstab.stabilising.instructions import about_files
from xstab.stabilising.judge import ISSUED, PLANS
from xstab.stabilising.search import Search

# In the order of their colours. A page has one of each pair that shares a place.
PLACES = {candidates.KEEP: 0, candidates.RETRAIN: 1, candidates.REFIT: 2, candidates.TUNE: 2}
PLACES |= {
    candidates.ROUNDS: 3,
    candidates.EPOCHS: 3,
    candidates.BLEND: 4,
    candidates.RECALIBRATE: 5,
}
VARIANTS: dict[str, dict] = {
    candidates.WITH_LABELS: {"ls": ":", "mfc": "white"},
    candidates.OF_A_BLEND: {"ls": "--", "marker": "x"},
    "": {},
}
PURPOSES: dict[str, dict] = {
    candidates.WITH_ROOM: {"ls": "-.", "marker": "d"},
    candidates.FOR_PLANS: {"color": "#555555", "marker": "v"},
    candidates.FOR_ISSUED: {"color": "#999999", "marker": "<"},
    candidates.AGAINST_FLIPS: {"color": "#555555", "marker": "*"},
    candidates.FOR_DECISIONS: {"color": "#999999", "marker": "+"},
}
# By the frontier's column, a chart's title and its axis.
CHARTS = {
    "kept": ("What keeping the reasons costs", "Sets of reasons kept"),
    PLANS: ("What honouring the advice costs", "Plans honoured that no fit saw"),
    ISSUED: ("What honouring the advice costs", "Issued plans honoured at their targets"),
    NEWLY_DECLINED: ("What fewer new declines cost", "Rows newly declined"),
    NEGATIVE_FLIPS: ("What fewer negative flips cost", "Negative flip rate"),
}


def page(search: Search) -> str:
    across = "gain" if search.aim.max_loss is None else search.quality
    points = search.frontier.assign(across=search.frontier[across]).dropna(
        subset=["across", "kept"]
    )
    return render(
        "stabilise.html",
        **parts(search.audit),
        next_step=None,
        search=search,
        headline=sentences.verdict(search),
        review=tables.review_table(search),
        frontier=tables.frontier_table(search),
        statements=list(sentences.statements(search)),
        files=list(about_files(search)),
        frontiers={
            CHARTS[name][1]: frontier_chart(search, points, name)
            for name in (_charted(search) if len(points) > 2 else ())
        },
        exceptions=tables.exceptions_table(search),
    )


def _charted(search: Search) -> list[str]:
    """Issued plans stand in for the others' only where there are none of those."""
    names = [name for name in CHARTS if name in search.frontier]
    return [name for name in names if name != ISSUED or PLANS not in names]


def frontier_chart(search: Search, points: pd.DataFrame, name: str = "kept") -> bytes:
    def draw(axis: Axes) -> dict[str, dict]:
        styles = list(theme.styles("abcdef").values())
        looks: dict[str, dict] = {}
        for method, own in points.groupby("method", sort=False):
            plain = str(method).removesuffix(purpose := candidates.purpose_of(str(method)))
            variant = next(each for each in VARIANTS if plain.endswith(each))
            look: dict = styles[PLACES[plain.removesuffix(variant)]] | VARIANTS[variant]
            look |= PURPOSES.get(purpose, {})
            look |= {} if len(own) > 1 else {"ls": "", "ms": 7}
            own = own.sort_values("setting")
            axis.plot(own["across"], own[name], **look)
            looks[capital(str(method))] = look
        if (chosen := points[points["chosen"]]).size:
            ring: dict = {"marker": "o", "ms": 13, "mfc": "none", "color": "black", "ls": ""}
            axis.plot(chosen["across"], chosen[name], **looks.setdefault("Chosen", ring))
        aim: dict = {"color": "#777777", "ls": "--", "lw": 1, "zorder": 1}
        if search.aim.keep is not None:
            if name == "kept":
                axis.axhline(search.aim.keep, **looks.setdefault("The aim", aim))
        elif search.aim.max_loss is not None:
            least = search.frontier[search.quality].iloc[1] - search.aim.max_loss
            axis.axvline(least, **looks.setdefault("The aim", aim))
        elif search.aim.strength is None:
            axis.axvline(search.aim.gain, **looks.setdefault("The aim", aim))
        is_share = search.aim.max_loss is None
        axis.set(xlabel=sentences.gain_title(search) if is_share else metric_name(search.quality))
        axis.set(ylabel=CHARTS[name][1], ylim=(0, None))
        if name not in FLIPS:
            axis.set(ylim=(0, 1.05), yticks=np.linspace(0, 1, 6))
        for each in (axis.xaxis, axis.yaxis) if is_share else [axis.yaxis]:
            each.set_major_formatter(PercentFormatter(1, decimals=None if name in FLIPS else 0))
        axis.locator_params(axis="x", nbins=5)
        return looks

    return theme.drawn(CHARTS[name][0], 3.2, draw)
