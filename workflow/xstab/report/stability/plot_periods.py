"""Figures whose x axis is time: a rolling chain's quality, agreement and features."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from xstab.metrics.intervals import Estimate
from xstab.metrics.words import capital
from xstab.report.shared import theme
from xstab.report.shared.timeline import KEPT_LOOK, draw_line, name_periods
from xstab.report.stability.cell import SIDES, Cell
from xstab.report.stability.controls import SHORT
from xstab.report.stability.findings import PLANS
from xstab.report.stability.periods import Timeline, share_changes, timelines
from xstab.report.stability.results import FOR_ANY_UPDATE, StudyResults, distinct, metric_title
from xstab.report.stability.tables import bounded
from xstab.store.scores import Quantity

MOST_FEATURES = 12
CONTROL_MARKERS = {"resample": "s", "rounding": "v", "order": "^", "init": "D", "explainer": "x"}
NEVER = "first model, never updated"
CONTROL_LOOK = {"color": "#777777", "linestyle": ":", "linewidth": 0.8}


def period_figures(study: StudyResults) -> theme.Figures:
    _, k, explainer = study.ranking
    lines = list(timelines(study))
    several_shifts = len({line.shift for line in lines}) > 1
    for line in lines:
        names = [line.model, line.shift] if several_shifts else [line.model]
        subject, stem = ", ".join([study.settings["dataset"], *names]), "-".join(names)
        own = distinct(cell.explainer for cell in line.cells)
        shown = [study.leading] if study.by_reasons or explainer in own else []
        shown += [(name, Quantity("sa", k)) for name in own if name not in dict(shown)]
        if study.leading[1] != PLANS and any(PLANS in cell.scores for cell in line.cells):
            yield f"periods-{stem}-plans", _agreement(study, line, None, PLANS, subject)
        for name, quantity in shown:
            figure = _agreement(study, line, name, quantity, subject)
            yield f"periods-{stem}-{name or 'reasons'}", figure
        yield f"shares-{stem}", _shares(line, explainer if explainer in own else own[0], subject)


def _agreement(
    study: StudyResults, line: Timeline, explainer: str | None, quantity: Quantity, subject: str
) -> Figure:
    what = metric_title(quantity.metric, quantity.k, explainer)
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
                serving = distinct(c.update for c in line.cells if c.control == control) or [None]
                own = serving[0] if control in FOR_ANY_UPDATE and update not in serving else update
                if cells := line.along(own, explainer, against, control):
                    look = CONTROL_LOOK | {"marker": marker}
                    looks[f"no shift: {SHORT[control]}"] = look
                    _draw(ax, cells, quantity, look, band=False)
                    controls.append(cells[0])
            _draw(ax, line.along(update, explainer, against), quantity, looks[update])
    low = min(ax.get_ylim()[0] for ax in axes[1:].flat)
    limits = np.array([ax.get_ylim() for ax in axes[0]])
    for (row, _), ax in np.ndenumerate(axes):
        ax.set_ylim((limits.min(), limits.max()) if row == 0 else (max(low, -0.02), 1.02))
        _periods(ax, line, labelled=row == len(axes) - 1)
    axes[0, 0].set_ylabel(f"{capital(study.quality_name)} on the next period")
    for ax, against in zip(axes[1:, 0], SIDES, strict=True):
        what = "Plans honoured, of" if quantity == PLANS else "Agreement with"
        ax.set_ylabel(f"{what} the\n{against} model")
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
    draw_line(ax, found, look, band=band)


def _shares(line: Timeline, explainer: str, subject: str) -> Figure:
    def through_time(update: str, against: str) -> list[dict[str, Estimate]]:
        return [share_changes(cell) for cell in line.along(update, explainer, against)]

    changes = [[through_time(update, against) for update in line.updates] for against in SIDES]
    names = list(changes[0][0][0])
    points = 100 * np.array(  # (sides, updates, features, periods)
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
        ax.set_yticks(range(len(order)), [names[at][:30] if update == 0 else "" for at in order])
        ax.grid(False)
        _periods(ax, line, labelled=bool(side))
    figure.colorbar(image, ax=axes, label="Change in the share of attribution (points)", shrink=0.7)
    return figure


def _periods(ax: Axes, line: Timeline, *, labelled: bool) -> None:
    names = [link["period"] for link in line.links]
    name_periods(ax, names, "Period that the update adds", labelled=labelled)
