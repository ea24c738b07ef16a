"""The figures of a surrogate study: fidelity under a shift, its curves, and structural match."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from xstab.report.shared import theme
from xstab.report.surrogates.results import MATCH, SurrogateResults

SIDES = {"source_fidelity": "Held-out source rows", "shifted_fidelity": "After the shift"}
CURVES = {
    "drop": ("drop", "Drop in fidelity (%)", "Fidelity lost to a growing shift"),
    "shifted_fidelity": ("curve", "Fidelity", "Fidelity under a growing shift"),
}
SIZES = {
    "correlation": "Fall in correlation",
    "mean": "Rise in mean",
    "variance": "Rise in variance",
    "gaussian": "Noise (standard deviations)",
    "zero": "Share of cells set to the mean",
}
BETTER = {"coefficient_mismatch": "lower", "spurious_features": "lower"}


def surrogate_figures(study: SurrogateResults) -> theme.Figures:
    summary = study.summary
    swept = summary.groupby("shift")["magnitude"].transform("nunique") > 1
    for shift, rows in summary[~swept].groupby("shift", sort=False):
        yield f"fidelity-{shift}", _fidelity(rows, f"{study.source}, {shift}")
    if swept.any():
        for metric in CURVES:
            yield CURVES[metric][0], _curves(study, summary[swept], metric)
    for family, metrics in (("weights", list(MATCH)[:1]), ("rules", list(MATCH)[1:])):
        if len(rows := summary[summary["metric"].isin(metrics)]):
            yield f"match-{family}", _match(rows, f"{family} ({study.source})")


def _fidelity(rows: pd.DataFrame, subject: str) -> Figure:
    models, looks = rows["model"].unique(), theme.styles(list(SIDES.values()))
    height = 0.8 + 0.3 * rows["method"].nunique()
    title = f"Does each explanation still agree with its black box? ({subject})"
    columns = min(len(models), 3)
    figure, axes = theme.grid(-(-len(models) // columns), columns, title, (3.6, height))
    for ax in axes.flat[len(models) :]:
        ax.remove()
    for ax, model in zip(axes.flat, models, strict=False):
        for offset, (metric, side) in zip((-0.15, 0.15), SIDES.items(), strict=True):
            own = rows[(rows["model"] == model) & (rows["metric"] == metric)]
            _dots(ax, own, offset, looks[side])
        ax.set(title=model, xlabel="Fidelity")
    limits = [ax.get_xlim() for ax in figure.axes]
    for ax in figure.axes:
        ax.set_xlim(np.min(limits), min(np.max(limits), 1.005))
    theme.legend(figure, {side: look | {"linestyle": ""} for side, look in looks.items()})
    return figure


def _curves(study: SurrogateResults, rows: pd.DataFrame, metric: str) -> Figure:
    _, label, title = CURVES[metric]
    rows = rows[rows["metric"] == metric]
    models, shifts = rows["model"].unique(), rows["shift"].unique()
    kinds = {each["name"]: each["kind"] for each in study.settings["shifts"]}
    looks = _lines(study)
    figure, axes = theme.grid(len(models), len(shifts), f"{title} ({study.source})", (3.5, 2.5))
    for (model, shift, method), own in rows.groupby(["model", "shift", "method"], sort=False):
        ax, own = axes[models == model, shifts == shift][0], own.sort_values("magnitude")
        ax.plot(own["magnitude"], own["mean"], **looks[method])
        band = {"color": looks[method]["color"], "alpha": 0.1, "linewidth": 0}
        ax.fill_between(own["magnitude"], own["ci_low"], own["ci_high"], **band)
        ax.set(title=f"{model}: {shift}", xlabel=SIZES.get(kinds[shift], "Size"), ylabel=label)
    theme.legend(figure, looks)
    return figure


def _lines(study: SurrogateResults) -> dict[str, dict]:
    """Robust methods are solid, and a plain one has the colour of its first robust version."""
    robust = {m["name"] for m in study.settings["methods"] if m["kind"].startswith("robust")}
    partner = {plain: method for method, plain in reversed(study.plain.items())}
    shared = theme.styles(list(dict.fromkeys(partner.get(name, name) for name in study.methods)))
    return {
        name: shared[partner.get(name, name)]
        | {"markersize": 4}
        | ({} if name in robust else {"linestyle": ":", "markerfacecolor": "white"})
        for name in study.methods
    }


def _match(rows: pd.DataFrame, subject: str) -> Figure:
    models, metrics = rows["model"].unique(), rows["metric"].unique()
    size = (3.6, 1 + 0.25 * rows["method"].nunique())
    title = f"Recovering a black box's {subject}"
    turned = len(metrics) == 1  # then the black boxes go side by side
    shape = (1, len(models)) if turned else (len(models), len(metrics))
    figure, axes = theme.grid(*shape, title, size)
    look = theme.styles(["match"])["match"]
    for (model, metric), own in rows.groupby(["model", "metric"], sort=False):
        ax = (axes.T if turned else axes)[models == model, metrics == metric][0]
        _dots(ax, own, 0, look)
        ax.set(title=model, xlabel=f"{MATCH[metric]}\n({BETTER.get(metric, 'higher')} is better)")
        highest = rows.loc[rows["metric"] == metric, ["mean", "ci_high"]].max(axis=None)
        top = max(highest, 1) if metric in BETTER else 1
        ax.set_xlim(-0.04 * top, 1.04 * top)
    return figure


def _dots(ax: Axes, rows: pd.DataFrame, offset: float, look: dict) -> None:
    """A mean and its interval for each method, from the top down."""
    places = np.arange(len(rows))
    ax.hlines(places + offset, rows["ci_low"], rows["ci_high"], color=look["color"])
    ax.plot(rows["mean"], places + offset, linestyle="", **look)
    ax.set_yticks(places, rows["method"])
    ax.set_ylim(len(rows) - 0.5, -0.5)
