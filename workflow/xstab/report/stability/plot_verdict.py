"""The figure that a report leads with: how much changes, beside how much would without a shift."""

import textwrap
from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from xstab.metrics.intervals import estimate
from xstab.metrics.words import capital
from xstab.report.shared import theme
from xstab.report.stability.controls import control_words
from xstab.report.stability.findings import change_words, first_update, update_words
from xstab.report.stability.results import StudyResults, distinct
from xstab.report.stability.tables import bounded
from xstab.store.scores import Quantity

MOST_SHIFTS = 8
SHIFTED, UNSHIFTED = theme.styles(["shift"])["shift"]["color"], "#aaaaaa"


def verdict_figures(study: StudyResults) -> Iterator[tuple[str, Figure]]:
    """For the study's first model and update."""
    _, k, explainer = study.ranking
    quantity, what = Quantity("ssa", k), f"top {k} {explainer} features or their signs"
    if study.by_reasons:
        quantity, what = Quantity("same_reasons"), "reasons"
    if not (shifted := first_update(study, None if study.by_reasons else explainer, quantity)):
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
    mean, high, low = 1 - np.array([(each.mean, each.ci_low, each.ci_high) for each in kept]).T
    colours = [SHIFTED] * len(shifted) + [UNSHIFTED] * len(controls)
    arms = np.nan_to_num([mean - low, high - mean]).clip(min=0)
    bars = ax.barh(range(len(labels)), mean, 0.6, xerr=arms, color=colours, ecolor="#333333")
    ax.bar_label(bars, [f"{share:z.0%}" for share in mean], padding=5, fontweight="bold")
    ax.set_yticks(range(len(labels)), [textwrap.fill(label, 38, max_lines=2) for label in labels])
    reach = min(1.0, max(0.1, 1.1 * np.nanmax([*mean, *high])))
    ax.set(xlabel=f"Held-out rows whose {what} change", xlim=(0, reach))
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.invert_yaxis()
    ax.grid(False, axis="y")
    yield "verdict", figure
