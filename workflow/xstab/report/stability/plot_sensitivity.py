"""Stability after every epoch of an update."""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from xstab.metrics.words import capital, metric_name
from xstab.report.shared import theme
from xstab.report.stability.results import Cell, StudyResults, distinct


def sensitivity_figures(study: StudyResults) -> Iterator[tuple[str, Figure]]:
    """A figure for each varied model, shift, update and explainer, with a column a setting."""
    traced = [cell for cell in study.cells if any(quantity.epoch for quantity in cell.scores)]
    groups = defaultdict(list)
    for cell in [cell for cell in traced if cell.varied] or traced:
        origin = cell.model.rpartition("[")[0] if cell.varied else ""
        groups[origin, cell.change, cell.update, cell.explainer].append(cell)
    for names, cells in groups.items():
        subject = ", ".join(filter(None, [study.settings["dataset"], *names]))
        figure = _figure(cells, max(study.settings["top_k"]), subject)
        yield "-".join(filter(None, ["sensitivity", *names])), figure


def _figure(cells: list[Cell], k: int, subject: str) -> Figure:
    settings = distinct(cell.varied for cell in cells) or [None]
    title = f"How does stability develop during the update? ({subject})"
    figure, axes = theme.grid(2, len(settings), title, (3.4, 2.7))
    for column, setting in zip(axes.T, settings, strict=True):
        for ax, (metric, top) in zip(column, [("l2", None), ("sa", k)], strict=True):
            curves = pd.DataFrame(
                (f"{cell.settings['model'][setting]:g}" if setting else cell.model, q.epoch, value)
                for cell in cells
                for q, margins in cell.scores.items()
                if cell.varied == setting and q.epoch and (q.metric, q.k) == (metric, top)
                for value in margins.pairs.ravel()
            ).set_axis(["line", "epoch", "value"], axis="columns")
            sns.lineplot(
                curves,
                x="epoch",
                y="value",
                hue="line",
                errorbar=("pi", 50),
                legend=top is None,
                ax=ax,
            )
            ax.set(xlabel="Epoch of the update", ylabel=capital(metric_name(metric, top)))
        column[0].set_title("base epochs" if setting == "epochs" else setting or "")
        if legend := column[0].get_legend():
            legend.set_title("")
    return figure
