"""The look that all figures share, and how they are saved."""

import io
import json
import math
import re
import textwrap
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from xstab.report.shared.captions import FIGURE_INDEX
from xstab.store.atomic import atomic, write_text

MARKERS = "osD^vPX<>*"
SHADE = "#eeeeee"
TITLE_LETTERS_PER_INCH = 9
NARROW = 4.6  # inches
SLANTED: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}  # tick labels

Figures = Iterator[tuple[str, Figure]]  # each with the stem of its file's name


def use_theme() -> None:
    # With `parse_math` off, a `$` in a user's name stays a dollar sign.
    style = {"text.parse_math": False, "grid.color": "#e3e3e3", "axes.edgecolor": "#999999"}
    sns.set_theme("paper", "whitegrid", "colorblind", font_scale=1.1, rc=style)
    mpl.rcParams["pdf.fonttype"] = 42


def grid(
    rows: int, columns: int, title: str, size: tuple[float, float] = (3.2, 2.5)
) -> tuple[Figure, np.ndarray]:
    """A titled figure, and its (rows, columns) axes of `size` inches each."""
    width = max(columns * size[0], 6)
    figure = Figure(figsize=(width, rows * size[1] + 1), layout="constrained")
    room = int(width * TITLE_LETTERS_PER_INCH)
    lines = [title] if len(title) <= room else title.replace("? (", "?\n(", 1).splitlines()
    figure.suptitle("\n".join(textwrap.fill(line, room) for line in lines), fontweight="bold")
    axes = figure.subplots(rows, columns, squeeze=False)
    sns.despine(figure)
    return figure, axes


def styles(names: Sequence[Any]) -> dict[Any, dict]:
    """A colour-blind-safe colour and a marker for each name."""
    colours = sns.color_palette("colorblind", len(names))
    return {
        name: {"color": colours[i], "marker": MARKERS[(i + i // len(MARKERS)) % len(MARKERS)]}
        for i, name in enumerate(names)
    }


def legend(figure: Figure, looks: dict[str, dict]) -> None:
    """One legend below all the panels."""
    handles = [Line2D([], [], **look) for look in looks.values()]
    fit = int(figure.get_figwidth() / (0.7 + 0.085 * max(map(len, looks))))
    rows = math.ceil(len(looks) / max(1, fit))
    columns = math.ceil(len(looks) / rows)
    figure.set_figheight(figure.get_figheight() + 0.2 * (rows - 1))
    figure.legend(handles, list(looks), loc="outside lower center", ncols=columns, frameon=False)


def drawn(title: str, height: float, draw: Callable[[Axes], dict[str, dict]]) -> bytes:
    """One panel as a PNG, narrow enough for a phone. `draw` returns the legend's entries."""
    # The theme must not outlast the figure: the caller's notebook has its own.
    with mpl.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a script that the font lacks
        use_theme()
        figure, ((axis,),) = grid(1, 1, title, (NARROW, height))
        figure.set_figwidth(NARROW)
        if looks := draw(axis):
            legend(figure, looks)
        figure.savefig(buffer := io.BytesIO(), format="png", dpi=200)
    return buffer.getvalue()


def save_all(figures: Figures, folder: Path) -> None:
    """Draw named figures in the theme, and save them with an index for the report."""
    use_theme()
    index = [
        (_save(figure, folder, name), " ".join(figure.get_suptitle().split()), figure.get_label())
        for name, figure in figures
    ]
    write_text(json.dumps(index, indent=1), folder / FIGURE_INDEX)


def _save(figure: Figure, folder: Path, name: str) -> str:
    """Write a PNG and a PDF under a safe, unused form of `name`, and return the PNG's file name."""
    stem = re.sub(r"[^a-z0-9.]+", "-", name.lower()).strip("-")[:120]
    while (folder / f"{stem}.png").exists():
        stem += "-2"
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a script that the font lacks
        with atomic(folder / f"{stem}.png") as temporary:
            figure.savefig(temporary, dpi=130, bbox_inches="tight")
        with atomic(folder / f"{stem}.pdf") as temporary:
            figure.savefig(temporary, metadata={"CreationDate": None}, bbox_inches="tight")
    return f"{stem}.png"
