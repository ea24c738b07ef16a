"""Panels whose x axis is time, for a rolling study and for a history."""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes

from xstab.metrics.intervals import Estimate, Measure
from xstab.report.shared import theme

MOST_TICKS = 12
KEPT_LOOK = {"color": "black", "linestyle": "--", "linewidth": 1}  # a model that is never updated


def draw_line(
    ax: Axes, found: Sequence[Estimate | Measure], look: dict[str, Any], *, band: bool = True
) -> None:
    """A point for each period, and the band of their intervals."""
    ax.plot([each.value for each in found], **look, markersize=4)
    if band:
        low, high = ([getattr(each, end) for each in found] for end in ("ci_low", "ci_high"))
        ax.fill_between(range(len(found)), low, high, color=look["color"], alpha=0.18, linewidth=0)
        if len(known := [at for at, end in enumerate(low) if not math.isnan(end)]) == 1:
            ax.vlines(known[0], low[known[0]], high[known[0]], color=look["color"])


def name_periods(ax: Axes, names: Sequence[str], label: str, *, labelled: bool = True) -> None:
    step = -(-len(names) // MOST_TICKS)
    shown = [name if labelled else "" for name in names[::step]]
    ax.set_xticks(range(0, len(names), step), shown, **theme.SLANTED)
    ax.set(xlim=(-0.5, len(names) - 0.5), xlabel=label if labelled else "")
