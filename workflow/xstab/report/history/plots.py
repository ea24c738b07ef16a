"""A history's figures: its timeline, and the mix of reasons with the causes of its changes."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from xstab.history.result import AGAINST, History, Period
from xstab.metrics.intervals import UNDEFINED, Measure, share_of
from xstab.metrics.words import capital, metric_name
from xstab.report.shared import theme
from xstab.report.shared.timeline import KEPT_LOOK, draw_line, name_periods

QUALITIES = ("auc", "deviance", "r2")
SHARES = {
    "same_reasons": "Sets of reasons kept",
    "decision_changed": "Decisions that flip",
    "plans_honoured": "Plans honoured",
    "approval_ratio": "Lowest ratio of approval rates",
}
MOST_REASONS, OTHERS, LONGEST = 8, "All others", 28
GREY = "#bbbbbb"


def history_figures(history: History) -> theme.Figures:
    if len(history.periods) > 1:
        yield "timeline", _timeline(history)
    if any(len(period.reasons) for period in history.periods):
        yield "mix", _mix(history)


def figure_of(period: Period, against: str, name: str) -> Measure:
    """The plans that a version issued go before those that an audit makes."""
    if not (step := period.steps.get(against)):
        return UNDEFINED
    if name == "plans_honoured" and step.earlier in period.plans.index:
        return share_of(*period.plans.loc[step.earlier, ["honoured", "plans"]])
    return step.figures.get(name, UNDEFINED)


def quality_of(history: History) -> str | None:
    """The measure of accuracy that its audits have."""
    return next((name for name in QUALITIES if has(history, name)), None)


def has(history: History, name: str) -> bool:
    return any(figure_of(p, against, name).rows for p in history.periods for against in AGAINST)


def _timeline(history: History) -> Figure:
    periods, quality = history.periods[1:], quality_of(history)
    panels = {quality: capital(metric_name(quality))} if quality else {}
    panels |= {name: label for name, label in SHARES.items() if has(history, name)}
    columns = 1 if len(panels) < 2 else 3 if len(panels) in (3, 5) else 2
    rows = max(1, -(-len(panels) // columns))
    title = f"What does each version keep? ({history.name})"
    figure, axes = theme.grid(rows, columns, title, (8.4 / columns, 2.5))
    looks, legend = theme.styles([*AGAINST, "own"]), {}
    for ax, (name, label) in zip(axes.flat, panels.items(), strict=False):
        lines = {
            "Against the version before": ("previous", name, looks["previous"]),
            f"Against {_short(history.baseline)}": ("first", name, looks["first"]),
        }
        if name in (quality, "approval_ratio"):
            lines = {"Each version": ("previous", name, looks["own"])}
        if name == quality:
            lines[f"{_short(history.baseline)}, never updated"] = (
                "first",
                f"base_{name}",
                KEPT_LOOK,
            )
        for words, (against, metric, look) in lines.items():
            draw_line(ax, [figure_of(period, against, metric) for period in periods], look)
            legend[words] = look
        if name != quality:
            ax.set_ylim(0, None if name == "decision_changed" else 1.03)
        if name not in (quality, "approval_ratio"):
            ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
            ax.locator_params(axis="y", nbins=5, steps=[1, 2, 5, 10])
        ax.set_title(label)
        _name(ax, periods)
    for ax in axes.flat[len(panels) :]:
        ax.set_axis_off()
    if legend:
        theme.legend(figure, legend)
    return figure


def _mix(history: History) -> Figure:
    periods, places = history.periods, np.arange(len(history.periods))
    shares = history.mix.pivot(index="version", columns="reason", values="share")
    shares = shares.reindex([period.name for period in periods]).fillna(0)
    shares = shares[shares.max().sort_values(ascending=False, kind="stable").index]
    shown = {name: own.to_numpy() for name, own in shares.iloc[:, :MOST_REASONS].items()}
    colours = [look["color"] for look in theme.styles(range(MOST_REASONS + 2)).values()]
    del colours[7]  # its grey is for the others
    bars = list(zip(map(_short, shown), shown.values(), colours, strict=False))
    if shares.shape[1] > MOST_REASONS:
        bars.append((OTHERS, shares.iloc[:, MOST_REASONS:].sum(axis=1).to_numpy(), GREY))

    title = f"Did the model change the reasons, or did the applicants? ({history.name})"
    figure, axes = theme.grid(1 + (len(periods) > 1), 1, title, (8.4, 2.6))
    top, bottom, below = axes[0, 0], axes[-1, 0], np.zeros(len(periods))
    drawn = []
    for _, heights, colour in bars:
        drawn.append(top.bar(places, heights, 0.8, below, color=colour))
        below = below + heights
    beside = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    top.legend(drawn[::-1], [f" {name}" for name, _, _ in bars[::-1]], **beside)
    top.set(ylabel="Main reasons", ylim=(0, 1))
    if splits := [period.split for period in periods if period.split]:
        parts = {
            "from_rows": ("The applicants", -0.2, GREY),
            "from_model": ("The model", 0.2, "#444"),
        }
        for part, (label, shift, colour) in parts.items():
            sizes = [each.size(part) for each in splits]
            bottom.bar(places[1:] + shift, sizes, 0.4, color=colour, label=label)
        noise = [each.noise for each in splits]
        bottom.hlines(
            noise, places[1:] - 0.45, places[1:] + 0.45, "#d55e00", label="Sampling noise"
        )
        bottom.legend(**beside)
        bottom.set(ylabel="Change of the mix", ylim=(0, None))
    for ax in axes.flat:
        ax.yaxis.set_major_formatter(PercentFormatter(1))
        ax.grid(False, axis="x")
        _name(ax, periods, labelled=ax is bottom)
    return figure


def _name(ax: Axes, periods: list[Period], *, labelled: bool = True) -> None:
    name_periods(ax, [_short(period.name) for period in periods], "", labelled=labelled)


def _short(name: object) -> str:
    return text if len(text := str(name)) <= LONGEST else textwrap.wrap(text, LONGEST - 1)[0] + "…"
