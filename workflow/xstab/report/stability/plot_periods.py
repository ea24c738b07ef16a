"""Figures whose x axis is time: a rolling chain's quality, agreement and features."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from xstab.metrics.words import capital, metric_name
from xstab.report.shared import theme
from xstab.report.stability.cell import SIDES, Cell
from xstab.report.stability.controls import SHORT
from xstab.report.stability.periods import Timeline, leading, share_changes, timelines
from xstab.report.stability.results import StudyResults, distinct
from xstab.report.stability.tables import bounded
from xstab.store.scores import Quantity

MOST_FEATURES, MOST_TICKS = 12, 12
CONTROL_MARKERS = {"resample": "s", "rounding": "v", "order": "^", "init": "D", "explainer": "x"}
NEVER = "first model, never updated"
KEPT_LOOK = {"color": "black", "linestyle": "--", "linewidth": 1}


def period_figures(study: StudyResults) -> Iterator[tuple[str, Figure]]:
    _, k, explainer = study.ranking
    lines = list(timelines(study))
    for line in lines:
        names = [line.model] + [line.shift] * (len({each.shift for each in lines}) > 1)
        subject, stem = ", ".join([study.settings["dataset"], *names]), "-".join(names)
        own = distinct(cell.explainer for cell in line.cells)
        shown = [leading(study)] * (study.by_reasons or explainer in own)
        shown += [(name, Quantity("sa", k)) for name in own if name not in dict(shown)]
        for name, quantity in shown:
            yield (
                f"periods-{stem}-{name or 'reasons'}",
                _agreement(study, line, name, quantity, subject),
            )
        yield f"shares-{stem}", _shares(line, explainer if explainer in own else own[0], subject)


def _agreement(
    study: StudyResults, line: Timeline, explainer: str | None, quantity: Quantity, subject: str
) -> Figure:
    what = capital(metric_name(quantity.metric, quantity.k)) + f", {explainer}" * bool(explainer)
    title = f"Do quality and explanations hold, period after period? ({subject}. {what})"
    figure, axes = theme.grid(3, len(line.updates), title, (3.3, 2.2))
    looks, controls = theme.styles(line.updates), []
    for column, update in zip(axes.T, line.updates, strict=True):
        models = line.along(update, None, "first")
        _draw(column[0], models, Quantity(f"base_{study.quality}"), KEPT_LOOK, band=False)
        _draw(column[0], models, Quantity(study.quality), looks[update])
        column[0].set_title(update)
        for ax, against in zip(column[1:], SIDES, strict=True):
            for control, marker in CONTROL_MARKERS.items():
                # `init` always retrains, and `explainer` updates nothing: they serve any update.
                serving = distinct(c.update for c in line.cells if c.control == control) or [None]
                own = (
                    update
                    if update in serving or control in ("rounding", "order", "resample")
                    else serving[0]
                )
                if cells := line.along(own, explainer, against, control):
                    look = {
                        "color": "#777777",
                        "marker": marker,
                        "linewidth": 0.8,
                        "linestyle": ":",
                    }
                    looks[f"no shift: {SHORT[control]}"] = look
                    _draw(ax, cells, quantity, look, band=False)
                    controls.append(cells[0])
            _draw(ax, line.along(update, explainer, against), quantity, looks[update])
    low = min(ax.get_ylim()[0] for ax in axes[1:].flat)
    limits = np.array([ax.get_ylim() for ax in axes[0]])
    for row, label in zip(
        axes, (f"{capital(study.quality_name)} on the next period", *SIDES), strict=True
    ):
        for ax in row:
            agrees = label in SIDES
            ax.set_ylim((max(low, -0.02), 1.02) if agrees else (limits.min(), limits.max()))
            _periods(ax, line, labelled=label == SIDES[-1])
        row[0].set_ylabel(f"Agreement with the\n{label} model" if label in SIDES else label)
    theme.legend(figure, looks | {NEVER: KEPT_LOOK})
    if controls:
        figure.set_label(
            "Each grey line is a control: a single update without the new period's shift."
        )
    return figure


def _draw(
    ax: Axes, cells: list[Cell], quantity: Quantity, look: dict[str, Any], *, band: bool = True
) -> None:
    found = [bounded(quantity.metric, cell.scores[quantity]) for cell in cells]
    ax.plot([each.mean for each in found], **look, markersize=4)
    if band:
        low, high = ([getattr(each, end) for each in found] for end in ("ci_low", "ci_high"))
        ax.fill_between(range(len(found)), low, high, color=look["color"], alpha=0.18, linewidth=0)
        if len(found) == 1:
            ax.vlines(0, low, high, color=look["color"])


def _shares(line: Timeline, explainer: str, subject: str) -> Figure:
    changes = [
        [
            [share_changes(c) for c in line.along(update, explainer, against)]
            for update in line.updates
        ]
        for against in SIDES
    ]
    names = list(changes[0][0][0])
    points = 100 * np.array(
        [[[[each[n].mean for each in links] for n in names] for links in row] for row in changes]
    )
    size = np.nan_to_num(np.abs(points))
    order = np.argsort(-size.max(axis=(0, 1, 3)), kind="stable")[:MOST_FEATURES]
    title = f"When does each feature's part rise or fall? ({subject}, {explainer})"
    width = max(3.3, min(0.36 * len(line.links) + 1.2, 8))
    figure, axes = theme.grid(2, len(line.updates), title, (width, 0.7 + 0.21 * len(order)))
    reach = max(size.max(), 1)
    for (side, update), ax in np.ndenumerate(axes):
        shown = points[side, update][order]
        image = ax.imshow(shown, cmap="RdBu_r", vmin=-reach, vmax=reach, aspect="auto")
        for (y, x), value in np.ndenumerate(shown if len(line.links) <= 20 else shown[:0]):
            if changes[side][update][x][names[order[y]]].sign and abs(value) >= 1:
                colour = "white" if abs(value) > 0.6 * reach else "black"
                ax.text(x, y, f"{value:+.0f}", ha="center", va="center", size=7, color=colour)
        ax.set_title(f"{line.updates[update]}, against the {SIDES[side]} model", size=9)
        ax.set_yticks(range(len(order)), [names[at][:30] * (not update) for at in order])
        ax.grid(False)
        _periods(ax, line, labelled=bool(side))
    figure.colorbar(image, ax=axes, label="Change in the share of attribution (points)", shrink=0.7)
    return figure


def _periods(ax: Axes, line: Timeline, *, labelled: bool) -> None:
    names = [link["period"] * labelled for link in line.links]
    step = -(-len(names) // MOST_TICKS)
    slanted: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(0, len(names), step), names[::step], **slanted)
    ax.set(xlim=(-0.5, len(names) - 0.5), xlabel="Period that the update adds" * labelled)
