"""The figures that only networks have: stability after each epoch, and the paper's bounds."""

from collections import defaultdict

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from xstab.report.shared import theme
from xstab.report.stability.results import Cell, StudyResults, distinct, metric_title

BOUNDS = [  # the title, the bound, and what it bounds
    ("Theorem 1", "theorem1_bound", "theta_distance"),
    ("Lemma 1", "lemma1_bound", "gradient_distance"),
    ("Theorem 2", "theorem2_bound", "theorem2_constant"),
]
SMALLEST = 1e-9  # smaller values are not drawn, since the axes are logarithmic
LABELS = {
    "theorem1_bound": "Bound: sqrt((L d + loss1 - loss2) / gamma)",
    "theta_distance": "Parameter distance",
    "lemma1_bound": "Bound: constant x parameter distance",
    "gradient_distance": "Gradient distance",
    "theorem2_bound": "Bound: |theta| + beta x path norm",
    "theorem2_constant": "Gradient-parameter Lipschitz constant",
}


def sensitivity_figures(study: StudyResults) -> theme.Figures:
    """A figure for each varied model, shift, update and explainer, with a column a setting."""
    traced = [cell for cell in study.cells if any(quantity.epoch for quantity in cell.scores)]
    groups = defaultdict(list)
    for cell in [cell for cell in traced if cell.varied] or traced:
        origin = cell.model.rpartition("[")[0] if cell.varied else ""
        groups[origin, cell.change, cell.update, cell.explainer].append(cell)
    for names, cells in groups.items():
        subject = ", ".join(filter(None, [study.settings["dataset"], *names]))
        figure = _by_epoch(cells, max(study.settings["top_k"]), subject)
        yield "-".join(filter(None, ["sensitivity", *names])), figure


def _by_epoch(cells: list[Cell], k: int, subject: str) -> Figure:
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
            ax.set(xlabel="Epoch of the update", ylabel=metric_title(metric, top))
        column[0].set_title("base epochs" if setting == "epochs" else setting or "")
        if legend := column[0].get_legend():
            legend.set_title("")
    return figure


def theory_figures(study: StudyResults) -> theme.Figures:
    for update in distinct(cell.update for cell in study.cells if cell.get("lemma1_bound")):
        cells = [cell for cell in study.where(update=update) if cell.get("lemma1_bound")]
        bounds = [bound for bound in BOUNDS if any(cell.get(bound[1]) for cell in cells)]
        title = f"Do the bounds hold? ({study.settings['dataset']}, {update})"
        figure, axes = theme.grid(1, len(bounds), title, (4, 3.6))
        looks = theme.styles(distinct(cell.model for cell in cells))
        for ax, (name, bound, bounded) in zip(axes[0], bounds, strict=True):
            own = [cell for cell in cells if cell.get(bound)]
            x, y = (np.concatenate([c[m].pairs.ravel() for c in own]) for m in (bound, bounded))
            models = np.concatenate([[c.model] * c[bound].pairs.size for c in own])
            drawn = (x > SMALLEST) & (y > SMALLEST)
            for model, look in looks.items():
                mine = drawn & (models == model)
                sns.scatterplot(x=x[mine], y=y[mine], **look, alpha=0.7, s=18, linewidth=0, ax=ax)
            if drawn.any():
                both = np.concatenate([x[drawn], y[drawn]])
                ends = [both.min() / 1.5, both.max() * 1.5]
                ax.plot(ends, ends, color="#555555", linestyle="--", linewidth=1)
                ax.set(xscale="log", yscale="log", xlim=ends, ylim=ends)
                for axis in (ax.xaxis, ax.yaxis):
                    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
                    axis.set_minor_formatter(NullFormatter())
            count = f"holds for {(y <= x).sum()} of {np.isfinite(x).sum()} pairs"
            ax.set(xlabel=LABELS[bound], ylabel=LABELS[bounded])
            ax.set_title(f"{name}: {count if np.isfinite(x).any() else 'needs weight decay'}")
        theme.legend(figure, {name: look | {"linestyle": ""} for name, look in looks.items()})
        yield f"theory-{update}", figure
