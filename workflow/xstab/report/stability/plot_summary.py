"""The figures that a report leads with: how much changes, what to choose, and what moves."""

import textwrap

import numpy as np
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from xstab.metrics.intervals import Estimate, average, estimate
from xstab.metrics.words import capital
from xstab.report.shared import theme
from xstab.report.stability.controls import control_words
from xstab.report.stability.findings import PLANS, change_words, first_update, update_words
from xstab.report.stability.recommendation import Recommendation, recommend
from xstab.report.stability.results import StudyResults, distinct, metric_title
from xstab.report.stability.tables import bounded
from xstab.store.scores import Quantity

MOST_SHIFTS = 8
SHIFTED, UNSHIFTED = theme.styles(["shift"])["shift"]["color"], "#aaaaaa"
MOST_FEATURES = 15


def verdict_figures(study: StudyResults) -> theme.Figures:
    """How much changes under the first model and update, beside how much would with no shift."""
    _, k, explainer = study.ranking
    quantity, what = Quantity("ssa", k), f"top {k} {explainer} features or their signs"
    if study.by_reasons:
        quantity, what = Quantity("same_reasons"), "reasons"
    if not (shifted := first_update(study, study.leading[0], quantity)):
        return
    shifted = sorted(shifted, key=lambda c: (c.shift, -(c.magnitude or 0)))[:MOST_SHIFTS]
    controls = distinct(study.null_of(shifted[0], name) for name in study.settings["controls"])
    controls = [c for c in controls if quantity in c.scores and estimate(c.scores[quantity]).pairs]
    labels = [capital(change_words(cell).removeprefix("with ")) for cell in shifted]
    labels += [f"No shift: {control_words(cell)}" for cell in controls]

    when = f"{shifted[0].model} is {update_words(shifted[0])}"
    title = f"How many explanations change when {when}? ({study.settings['dataset']})"
    figure, ((ax,),) = theme.grid(1, 1, title, (7.5, 0.3 + 0.45 * len(labels)))
    kept = [bounded(quantity.metric, cell.scores[quantity]) for cell in (*shifted, *controls)]
    mean, high = 1 - np.array([(each.mean, each.ci_low) for each in kept]).T
    colours = [SHIFTED] * len(shifted) + [UNSHIFTED] * len(controls)
    arms = _arms(*kept)[::-1]  # the bars show what is not kept
    bars = ax.barh(range(len(labels)), mean, 0.6, xerr=arms, color=colours, ecolor="#333333")
    ax.bar_label(bars, [f"{share:z.0%}" for share in mean], padding=5, fontweight="bold")
    ax.set_yticks(range(len(labels)), [textwrap.fill(label, 38, max_lines=2) for label in labels])
    reach = min(1.0, max(0.1, 1.1 * np.nanmax([*mean, *high])))
    ax.set(xlabel=f"Held-out rows whose {what} change", xlim=(0, reach))
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.invert_yaxis()
    ax.grid(False, axis="y")
    yield "verdict", figure


def recommendation_figures(study: StudyResults) -> theme.Figures:
    recommendation = recommend(study)
    if len(recommendation.candidates) > 1:
        yield "tradeoff", _tradeoff(study, recommendation)
    if any(PLANS in cell.scores for cell in study.where(control=None)):
        yield "advice", _advice(study, recommendation)
    yield "features", _features(study, recommendation)


def _tradeoff(study: StudyResults, recommendation: Recommendation) -> Figure:
    metric, k, _ = study.ranking
    label = metric_title(metric, k, study.leading[0])
    title = f"Which choice is stable and still accurate? ({study.settings['dataset']})"
    figure, ((ax,),) = theme.grid(1, 1, title, (7.5, 4))
    by_model = theme.styles(distinct(c.model for c in recommendation.candidates))
    by_update = theme.styles(distinct(c.update for c in recommendation.candidates))
    looks = {}
    for candidate in recommendation.candidates:
        look, remark = by_model[candidate.model], recommendation.remarks.get(candidate)
        if len(by_update) > 1:
            look = look | {"marker": by_update[candidate.update]["marker"]}
        looks[f"{candidate.name} ({remark})" if remark else candidate.name] = look
        x, y = bounded(study.quality, candidate.quality), bounded(metric, candidate.stability)
        ax.errorbar(
            x.mean, y.mean, _arms(y), _arms(x), ecolor=(*look["color"], 0.4), markersize=7, **look
        )
        if candidate is recommendation.chosen:
            ax.plot(x.mean, y.mean, "o", markersize=17, markerfacecolor="none", color="black")
            offset = (11, -16 if y.mean > 0.99 else 9)
            ax.annotate("recommended", (x.mean, y.mean), offset, textcoords="offset points")
    if recommendation.chosen:
        left, right = ax.get_xlim()
        ax.axvspan(recommendation.lowest_quality, right, color=theme.SHADE, zorder=0)
        ax.set_xlim(min(left, recommendation.lowest_quality - 0.002), right)
    ax.set(xlabel=f"Held-out {study.quality_name}", ylabel=label)
    theme.legend(figure, looks)
    return figure


def _advice(study: StudyResults, recommendation: Recommendation) -> Figure:
    """For each model and update: the reasons that it keeps, the plans, and its quality."""
    title = "Does what applicants were told survive the update?"
    # The base model is a candidate also where the study does not run it as an update.
    choices = [c for c in recommendation.candidates if study.where(model=c.model, update=c.update)]
    size = (2.6, 0.1 + 0.36 * len(choices))
    figure, (axes,) = theme.grid(1, 3, f"{title} ({study.settings['dataset']})", size)
    groups = [
        study.where(control=None, explainer=None, model=c.model, update=c.update) for c in choices
    ]
    colours = [UNSHIFTED if own[0].kept else SHIFTED for own in groups]
    places = np.arange(len(choices))

    def estimates(metric: str) -> list[Estimate]:
        return [bounded(metric, average([cell[metric] for cell in own])) for own in groups]

    shares = {"Sets of reasons kept": "same_reasons", "Plans honoured": PLANS.metric}
    for ax, (label, metric) in zip(axes, shares.items(), strict=False):
        means = [each.mean for each in estimates(metric)]
        ax.barh(
            places, means, 0.62, xerr=_arms(*estimates(metric)), color=colours, ecolor="#333333"
        )
        for place in np.flatnonzero(np.isfinite(means)).tolist():
            ax.text(1.04, place, f"{means[place]:.0%}", va="center", fontweight="bold")
        ax.set(xlabel=label, xlim=(0, 1.25), xticks=[0, 0.5, 1])
        ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    for place, gain in enumerate(estimates(f"{study.quality}_gain")):
        axes[2].errorbar(gain.mean, place, xerr=_arms(gain), fmt="o", color=colours[place])
    axes[2].set_xlabel(f"Gain in {study.quality_name}")
    axes[2].locator_params(axis="x", nbins=4)
    one_model = len({c.model for c in choices}) == 1
    names = [c.update if one_model else c.name for c in choices]
    for ax in axes:
        ax.set(ylim=(len(choices) - 0.5, -0.5))
        ax.set_yticks(places, names if ax is axes[0] else [""] * len(names))
        ax.grid(False, axis="y")
    return figure


def _features(study: StudyResults, recommendation: Recommendation) -> Figure:
    """How far each feature moves under the study's first update, and the recommended one."""
    explainer = study.ranking[2]
    explained = study.where(control=None, explainer=explainer)
    updated = distinct((cell.model, cell.update) for cell in explained if not cell.kept)
    chosen = recommendation.chosen and (recommendation.chosen.model, recommendation.chosen.update)
    first_choice = (explained[0].model, explained[0].update)
    shown = distinct([next(iter(updated), first_choice), chosen if chosen in updated else None])
    moved: dict[str, dict[str, Estimate]] = {}
    for model, update in shown:
        cells = [cell for cell in explained if (cell.model, cell.update) == (model, update)]
        moved[f"{model} with {update}"] = {
            str(q.feature): bounded(
                "movement", average([c.scores[q] for c in cells if q in c.scores])
            )
            for q in distinct(q for cell in cells for q in cell.scores if q.feature is not None)
        }
    first = next(iter(moved.values()))
    names = sorted(first, key=lambda name: -np.nan_to_num(first[name].mean))[:MOST_FEATURES]

    title = f"Whose attribution moves most? ({study.settings['dataset']}, {explainer})"
    figure, ((ax,),) = theme.grid(1, 1, title, (7.5, 0.8 + 0.3 * len(names)))
    looks = theme.styles(list(moved))
    height = 0.8 / len(shown)
    for place, (name, results) in enumerate(moved.items()):
        means, arms = [results[f].mean for f in names], _arms(*(results[f] for f in names))
        y = np.arange(len(names)) - 0.4 + height * (place + 0.5)
        ax.barh(y, means, height, xerr=arms, color=looks[name]["color"], ecolor="black")
    labels = [name if len(name) < 45 else name[:42] + "..." for name in names]
    ax.set_yticks(range(len(names)), labels)
    ax.invert_yaxis()
    ax.grid(False, axis="y")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set_xlabel("Mean change in the feature's signed share of a row's attribution")
    sns.despine(figure, left=True)
    theme.legend(figure, {name: {"color": looks[name]["color"], "linewidth": 6} for name in moved})
    return figure


def _arms(*results: Estimate) -> np.ndarray:
    """(2, results) how far each interval reaches below and above its mean."""
    mean, low, high = np.array([(each.mean, each.ci_low, each.ci_high) for each in results]).T
    return np.nan_to_num([mean - low, high - mean]).clip(min=0)
