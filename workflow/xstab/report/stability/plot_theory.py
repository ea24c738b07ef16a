"""Each of the paper's bounds against what it bounds."""

from collections.abc import Iterator

import numpy as np
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from xstab.report.shared import theme
from xstab.report.stability.results import StudyResults, distinct

BOUNDS = [  # the title, the bound, and what it bounds
    ("Theorem 1", "theorem1_bound", "theta_distance"),
    ("Lemma 1", "lemma1_bound", "gradient_distance"),
    ("Theorem 2", "theorem2_bound", "theorem2_constant"),
]
SMALLEST = 1e-9  # that is drawn, since the axes are logarithmic
LABELS = {
    "theorem1_bound": "Bound: sqrt((L d + loss1 - loss2) / gamma)",
    "theta_distance": "Parameter distance",
    "lemma1_bound": "Bound: constant x parameter distance",
    "gradient_distance": "Gradient distance",
    "theorem2_bound": "Bound: |theta| + beta x path norm",
    "theorem2_constant": "Gradient-parameter Lipschitz constant",
}


def theory_figures(study: StudyResults) -> Iterator[tuple[str, Figure]]:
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
                ends = [
                    min(x[drawn].min(), y[drawn].min()) / 1.5,
                    max(x[drawn].max(), y[drawn].max()) * 1.5,
                ]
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
