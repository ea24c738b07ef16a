"""The figure of an audit: how often each reason is given."""

import io
import warnings
from collections.abc import Callable

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from xstab.audit.findings import Findings
from xstab.config.audit import SIDES
from xstab.report.shared import theme

MOST_BARS = 12
WIDTH = 4.6  # inches


def drawn(title: str, height: float, draw: Callable[[Axes], dict[str, dict]]) -> bytes:
    """One panel as a PNG, narrow enough for a phone. `draw` returns the legend's entries."""
    # The theme must not outlast the figure: the caller's notebook has its own.
    with mpl.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a script that the font lacks
        theme.use_theme()
        figure, ((axis,),) = theme.grid(1, 1, title, (WIDTH, height))
        figure.set_figwidth(WIDTH)
        theme.legend(figure, draw(axis))
        figure.savefig(buffer := io.BytesIO(), format="png", dpi=200)
    return buffer.getvalue()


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
