"""Self-contained pages: nothing is fetched."""

import base64
import json
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup, escape

from xstab.errors import XstabError
from xstab.metrics.words import CODE, percent
from xstab.report.shared.captions import CAPTIONS, FIGURE_INDEX

TEMPLATES = Path(__file__).parents[1] / "templates"
FOLDED = ("stability", "distance", "accuracy", "shares", "sensitivity", "theory")


def render(template: str, **context: Any) -> str:
    """Fill a template. All text is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"embedded": embedded, "cell": cell, "prose": prose, "percent": percent}
    return environment.get_template(template).render(**context)


def embedded(png: Path | bytes) -> str:
    """A PNG as a data address."""
    content = png if isinstance(png, bytes) else png.read_bytes()
    return "data:image/png;base64," + base64.b64encode(content).decode()


def prose(text: str) -> Markup:
    """A message, with what it has in backticks as code."""
    return Markup(CODE.sub(r"<code>\1</code>", escape(text)))


def cell(value: Any, digits: int = 2) -> str:
    """A table's value as text."""
    if pd.isna(value):
        return ""
    return f"{value:.{digits}f}" if isinstance(value, float) else str(value)


@dataclass(frozen=True)
class ShownFigure:
    path: Path
    title: str
    caption: str
    leading: bool  # shown at once, rather than folded away


def shown_figures(folder: Path) -> list[ShownFigure]:
    """The figures of a folder. The grids and the details are folded away."""
    try:
        index = json.loads((folder / FIGURE_INDEX).read_bytes())
        for name, _, _ in index:
            (folder / name).stat()
    except (FileNotFoundError, ValueError):
        raise XstabError(
            f"{folder} has lost some of its files. Delete that folder and run xstab again, which "
            "makes it anew."
        ) from None
    shown = []
    for name, title, label in index:
        kind = Path(name).stem.partition("-")[0]
        caption = f"{CAPTIONS[kind]} {label}".strip()
        shown.append(ShownFigure(folder / name, title, caption, kind not in FOLDED))
    return shown


def wrapped(paragraph: str) -> str:
    return textwrap.fill(paragraph, 100, break_long_words=False, break_on_hyphens=False)


def plain_table(table: pd.DataFrame) -> str:
    return table.to_string(index=False, na_rep="", float_format="{:.2f}".format)
