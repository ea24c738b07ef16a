"""Figures whose x axis is the change: first the controls, then each shift by size."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from xstab.metrics.intervals import estimate
from xstab.metrics.words import capital
from xstab.report.shared import theme
from xstab.report.stability.controls import controls_in_words
from xstab.report.stability.results import Cell, StudyResults, distinct, metric_title

STABILITY = ("sa", "cdc", "ssa")
# By `outcome.is_number`: the metrics drawn beside the agreement, and those that show the fit.
BESIDE = {False: ("accuracy", "auc", "prediction_flips"), True: ("r2", "rmse", "score_change")}
FITS = {False: ("train_accuracy", "accuracy", "auc"), True: ("train_r2", "r2", "mae")}
X_LABELS = {"gaussian": "noise (sigma)", "zero": "share zeroed"}
LEAST_SPAN = 0.02  # of an axis of shares, so that a tiny difference does not look large


def change_figures(study: StudyResults) -> theme.Figures:
    """For each update, and each set of base models: stability at each k, distances, accuracy."""
    shifted = [cell for cell in study.where(control=None, varied=None) if not cell.kept]
    several = len(distinct(cell.context for cell in shifted)) > 1
    for update, context in distinct((cell.update, cell.context) for cell in shifted):
        cells = [cell for cell in shifted if (cell.update, cell.context) == (update, context)]
        controls = study.settings["controls"]
        cells += distinct(study.null_of(cell, name) for name in controls for cell in cells)
        names = [update, context] if several and context else [update]
        panels = _Panels(study, cells, ", ".join([study.settings["dataset"], *names]))
        stem = "-".join(names)
        for k in sorted(set(study.settings["top_k"])):
            yield f"stability-{stem}-top{k}", panels.stability(k)
        yield f"distance-{stem}", panels.distance()
        yield f"accuracy-{stem}", panels.accuracy()


class _Panels:
    def __init__(self, study: StudyResults, cells: list[Cell], subject: str) -> None:
        self.study, self.cells, self.subject = study, cells, subject
        self.drawn: list[Cell] = []  # in the figure that is being made
        self.explainers = distinct(cell.explainer for cell in cells)
        # A model has the same look in every figure, whichever others are drawn beside it.
        looks = theme.styles(distinct(cell.model for cell in study.where(varied=None)))
        self.looks = {name: looks[name] for name in looks if any(c.model == name for c in cells)}
        shifts = distinct(cell.shift for cell in cells if not cell.control)
        by_size = sorted(cells, key=lambda cell: cell.magnitude or 0)
        shifted = [cell for name in shifts for cell in by_size if cell.shift == name]
        self.controls = distinct(cell.change for cell in cells if cell.control)
        self.ticks = {cell.change: cell.control for cell in cells if cell.control}
        self.x_label = ""
        if len(shifts) == 1 and shifted[0].magnitude is not None:
            self.x_label = X_LABELS.get(shifted[0].settings["shift"]["kind"], "size of the shift")
        self.ticks |= {c.change: f"{c.magnitude:g}" if self.x_label else c.change for c in shifted}
        if len(shifts) == 1 and not self.x_label:  # a sweep's values are in the title
            self.ticks[shifted[0].change] = shifts[0].partition("[")[0]
        self.size = (max(2.7, 0.36 * len(self.ticks) + 0.9), 2.4)

    def stability(self, k: int) -> Figure:
        title = f"Do the top {k} features survive the update? ({self.subject})"
        figure, axes = theme.grid(3, len(self.explainers) + 1, title, self.size)
        for row, metric, beside in zip(
            axes, STABILITY, BESIDE[self.study.outcome.is_number], strict=True
        ):
            for ax, explainer in zip(row, self.explainers, strict=False):
                self._draw(ax, explainer, metric, k)
            low = min(ax.get_ylim()[0] for ax in row[:-1])
            for ax in row[:-1]:
                ax.set_ylim(low - 0.03 * (1 - low), 1 + 0.04 * (1 - low))
            row[0].set_ylabel(f"{metric_title(metric)} ({metric})")
            self._draw(row[-1], None, beside)
            row[-1].set_ylabel(capital(self.study.name_of(beside)))
        for ax, name in zip(axes[0], [*self.explainers, "predictions"], strict=True):
            ax.set_title(name)
        return self._finish(figure, axes)

    def distance(self) -> Figure:
        panels: list[tuple[str | None, str]] = [(name, "l2") for name in self.explainers]
        if any(cell.get("parameter_distance") for cell in self.cells):
            panels.insert(0, (None, "parameter_distance"))
        title = f"How far do weights and attributions move? ({self.subject})"
        figure, axes = theme.grid(1, len(panels), title, (self.size[0], 3))
        for ax, (explainer, metric) in zip(axes[0], panels, strict=True):
            self._draw(ax, explainer, metric)
            ax.set(title=explainer or "weights", ylabel=metric_title(metric), ylim=(0, None))
        return self._finish(figure, axes)

    def accuracy(self) -> Figure:
        title = f"How well do the updated models predict? ({self.subject})"
        figure, axes = theme.grid(1, 3, title, (self.size[0], 3))
        for ax, metric in zip(axes[0], FITS[self.study.outcome.is_number], strict=True):
            ax.set_ylabel(capital(self.study.name_of(metric)))
            for cell in self.cells:
                if not cell.control and not cell.explainer:
                    level = estimate(cell[f"base_{metric}"]).mean
                    colour = self.looks[cell.model]["color"]
                    ax.axhline(level, color=colour, linestyle=":", linewidth=1)
            self._draw(ax, None, metric)
        return self._finish(figure, axes)

    def _draw(self, ax: Axes, explainer: str | None, metric: str, k: int | None = None) -> None:
        place = {change: x for x, change in enumerate(self.ticks)}
        dodge = np.linspace(-1, 1, len(self.looks)) * min(0.3, 0.07 * (len(self.looks) - 1))
        measured = [c for c in self.cells if c.explainer == explainer and c.get(metric, k)]
        for (model, look), offset in zip(self.looks.items(), dodge, strict=True):
            own = [cell for cell in measured if cell.model == model]
            self.drawn += own
            for shift in distinct(cell.shift for cell in own):
                line = sorted((c for c in own if c.shift == shift), key=lambda c: place[c.change])
                x = [place[cell.change] + offset for cell in line]
                results = [estimate(cell[(metric, k) if k else metric]) for cell in line]
                low, high = [r.q25 for r in results], [r.q75 for r in results]
                ax.vlines(x, low, high, color=look["color"], linewidth=1.5)
                ax.fill_between(x, low, high, color=look["color"], alpha=0.15, linewidth=0)
                ax.plot(x, [r.mean for r in results], **look, markersize=4.5)
        if self.controls:
            ax.axvspan(-0.5, len(self.controls) - 0.5, color=theme.SHADE, zorder=0)
        ax.set_xticks(range(len(place)), [""] * len(place))
        ax.set_xlim(-0.5, len(place) - 0.5)
        ax.grid(False, axis="x")
        if metric in (*STABILITY, *BESIDE[False], "train_accuracy"):
            _widen(ax)

    def _finish(self, figure: Figure, axes: np.ndarray) -> Figure:
        label = self.x_label or "shift"
        crowded = len(self.ticks) > 1 and max(map(len, self.ticks.values())) > 5
        for ax in axes[-1]:
            ax.set_xticklabels(self.ticks.values(), **(theme.SLANTED if crowded else {}))
            ax.set_xlabel(f"Controls, then {label}" if self.controls else capital(label))
        theme.legend(figure, self.looks)
        if words := controls_in_words(self.drawn):
            figure.set_label(f"The grey area holds the controls, which have no shift: {words}.")
        self.drawn = []
        return figure


def _widen(ax: Axes) -> None:
    low, high = ax.dataLim.intervaly
    if 0 <= high - low < LEAST_SPAN:
        start = np.clip((low + high - LEAST_SPAN) / 2, 0, 1 - LEAST_SPAN)
        ax.set_ylim(start - 0.05 * LEAST_SPAN, start + 1.05 * LEAST_SPAN)
