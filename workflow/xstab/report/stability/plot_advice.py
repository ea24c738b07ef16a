"""The figures behind the recommendation."""

from collections.abc import Iterator

import numpy as np
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from xstab.metrics.intervals import Estimate, average
from xstab.metrics.words import capital, metric_name
from xstab.report.shared import theme
from xstab.report.stability.advice import Advice, advise
from xstab.report.stability.results import StudyResults, distinct
from xstab.report.stability.tables import bounded

MOST_FEATURES = 15


def advice_figures(study: StudyResults) -> Iterator[tuple[str, Figure]]:
    advice = advise(study)
    if len(advice.candidates) > 1:
        yield "tradeoff", _tradeoff(study, advice)
    yield "features", _features(study, advice)


def _tradeoff(study: StudyResults, advice: Advice) -> Figure:
    metric, k, explainer = study.ranking
    label = capital(metric_name(metric, k)) + f", {explainer}" * (not study.by_reasons)
    title = f"Which choice is stable and still accurate? ({study.settings['dataset']})"
    figure, ((ax,),) = theme.grid(1, 1, title, (7.5, 4))
    by_model = theme.styles(distinct(c.model for c in advice.candidates))
    by_update = theme.styles(distinct(c.update for c in advice.candidates))
    looks = {
        c.name + f" ({advice.remarks.get(c)})" * (c in advice.remarks): by_model[c.model]
        | ({"marker": by_update[c.update]["marker"]} if len(by_update) > 1 else {})
        for c in advice.candidates
    }
    for candidate, look in zip(advice.candidates, looks.values(), strict=True):
        x, y = bounded(study.quality, candidate.quality), bounded(metric, candidate.stability)
        ax.errorbar(
            x.mean, y.mean, _arms(y), _arms(x), ecolor=(*look["color"], 0.4), markersize=7, **look
        )
        if candidate is advice.chosen:
            ax.plot(x.mean, y.mean, "o", markersize=17, markerfacecolor="none", color="black")
            ax.annotate(
                "recommended",
                (x.mean, y.mean),
                (11, -16 if y.mean > 0.99 else 9),
                textcoords="offset points",
            )
    if advice.chosen:
        left, right = ax.get_xlim()
        ax.axvspan(advice.lowest_quality, right, color=theme.SHADE, zorder=0)
        ax.set_xlim(min(left, advice.lowest_quality - 0.002), right)
    ax.set(xlabel=f"Held-out {study.quality_name}", ylabel=label)
    theme.legend(figure, looks)
    return figure


def _features(study: StudyResults, advice: Advice) -> Figure:
    """For the study's first update and, beside it, the recommended one."""
    explainer = study.ranking[2]
    explained = study.where(control=None, explainer=explainer)
    updated = distinct((cell.model, cell.update) for cell in explained if not cell.kept)
    chosen = advice.chosen and (advice.chosen.model, advice.chosen.update)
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
        arms = np.hstack([_arms(results[feature]) for feature in names])
        y = np.arange(len(names)) - 0.4 + height * (place + 0.5)
        ax.barh(
            y,
            [results[f].mean for f in names],
            height,
            xerr=arms,
            color=looks[name]["color"],
            ecolor="black",
        )
    ax.set_yticks(
        range(len(names)), [name if len(name) < 45 else name[:42] + "..." for name in names]
    )
    ax.invert_yaxis()
    ax.grid(False, axis="y")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set_xlabel("Mean change in the feature's signed share of a row's attribution")
    sns.despine(figure, left=True)
    theme.legend(figure, {name: {"color": looks[name]["color"], "linewidth": 6} for name in moved})
    return figure


def _arms(result: Estimate) -> np.ndarray:
    """(2, 1) the interval's reach below and above the mean."""
    return np.nan_to_num([[result.mean - result.ci_low], [result.ci_high - result.mean]]).clip(
        min=0
    )
