"""The figures of an audit: which reason replaces which, and how often each is given."""

import io
import warnings
from collections.abc import Callable

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from xstab.audit.findings import Findings
from xstab.config.audit import SIDES
from xstab.report.shared import theme

MOST_BARS, MOST_ENDS = 12, 6
GAP = 0.09  # between two ends of the ribbons, as a share of them all. A label fits into it
GREY = "#999999"
WIDTH = 4.6  # inches


def drawn(title: str, height: float, draw: Callable[[Axes], dict[str, dict]]) -> bytes:
    """One panel as a PNG, narrow enough for a phone. `draw` returns the legend's entries."""
    # The theme must not outlast the figure: the caller's notebook has its own.
    with mpl.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a script that the font lacks
        theme.use_theme()
        figure, ((axis,),) = theme.grid(1, 1, title, (WIDTH, height))
        figure.set_figwidth(WIDTH)
        if looks := draw(axis):
            theme.legend(figure, looks)
        figure.savefig(buffer := io.BytesIO(), format="png", dpi=200)
    return buffer.getvalue()


def flow_chart(swaps: pd.DataFrame, title: str) -> bytes:
    """Ribbons from each reason that went to those that came, as wide as their numbers of rows."""
    ends = [_ends(swaps[f"{side}_reason"], swaps["rows"]) for side in SIDES]
    counts = swaps["rows"].groupby([each.codes for each in ends]).sum()
    shares = counts / counts.sum()

    def draw(axis: Axes) -> dict[str, dict]:
        colours = [look["color"] for look in theme.styles(range(MOST_ENDS)).values()] + [GREY]
        tops = [_blocks(axis, side, ends[side].categories, counts, colours) for side in (0, 1)]
        across = np.linspace(0, 1, 50)
        bend = across**2 * (3 - 2 * across)
        for (went, came), share in shares.items():
            top = tops[0][went] + (tops[1][came] - tops[0][went]) * bend
            axis.fill_between(across, top, top + share, color=colours[went], alpha=0.45, lw=0)
            tops[0][went], tops[1][came] = tops[0][went] + share, tops[1][came] + share
        axis.set(xlim=(-1.6, 2.6), ylim=(max(map(max, tops)) + GAP, -1.5 * GAP))
        axis.set_axis_off()
        return {}

    return drawn(title, 0.9 + 0.3 * max(len(each.categories) for each in ends), draw)


def _ends(reasons: pd.Series, rows: pd.Series) -> pd.Categorical:
    """The commonest reasons, and then one for all the others."""
    names = rows.groupby(reasons).sum().sort_values(ascending=False, kind="stable").index
    codes = names.get_indexer(reasons).clip(max=MOST_ENDS)
    if len(names) > MOST_ENDS + 1:
        names = names[:MOST_ENDS].append(pd.Index([f"({len(names) - MOST_ENDS} others)"]))
    return pd.Categorical.from_codes(codes, names)


def _blocks(axis: Axes, side: int, names: pd.Index, counts: pd.Series, colours: list) -> np.ndarray:
    """One side's reasons, with their names and rows. The top of each is returned."""
    rows = counts.groupby(level=side).sum().to_numpy()
    sizes, out = rows / rows.sum(), 2 * side - 1
    tops = np.cumsum(sizes + GAP) - sizes - GAP
    colour = "#444444" if side else colours[: len(names)]
    axis.bar(side + 0.03 * out, sizes, 0.06, tops, color=colour, lw=0)
    place: dict = {"ha": "left" if side else "right", "va": "center", "fontsize": 7}
    for name, count, middle in zip(names, rows, tops + sizes / 2, strict=True):
        axis.text(side + 0.1 * out, middle, f"{_label(name)}: {count:,}", **place)
    axis.text(side + 0.1 * out, -GAP, ("Old model", "New model")[side], **place, weight="bold")
    return tops


def reason_chart(result: Findings, kind: str, title: str) -> bytes:
    rows = "Share of the rows that both decline" if result.decides else "Share of the rows"
    columns = [f"{side}_{kind}" for side in SIDES]
    cited = result.reasons.set_index("feature")[columns]
    cited = cited.loc[cited.max(axis=1).loc[lambda most: most > 0].nlargest(MOST_BARS).index]

    def draw(axis: Axes) -> dict[str, dict]:
        looks, places = theme.styles(["Old model", "New model"]), np.arange(len(cited))
        for offset, column, look in zip((-0.2, 0.2), columns, looks.values(), strict=True):
            axis.barh(places + offset, cited[column], 0.4, color=look["color"])
        axis.set_yticks(places, [_label(name) for name in cited.index])
        axis.set(xlabel=rows, ylim=(len(cited) - 0.4, -0.6))
        axis.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axis.grid(False, axis="y")
        return {name: look | {"marker": "s", "ls": ""} for name, look in looks.items()}

    return drawn(title, 0.4 + 0.3 * len(cited), draw)


def _label(name: str) -> str:
    """Long names often differ only at the end."""
    name = " ".join(name.split())
    return name if len(name) <= 28 else f"{name[:14]}…{name[-13:]}"
