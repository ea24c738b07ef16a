"""Every figure of an audit. Gates, groups, twins, the text, the page and studies read this."""

import numpy as np

from xstab.audit import outcomes
from xstab.audit.figures.figure import OVERALL, USUAL, Audit, Figure, Place
from xstab.audit.noise import beyond_noise, noise_floor
from xstab.metrics.intervals import UNDEFINED, Measure
from xstab.metrics.table import AGREEMENT, METRICS, Metric


def register(figure: Figure) -> None:
    """Add a figure. Its columns come after those of the earlier ones."""
    FIGURES[figure.name] = figure
    for name in (figure.name, figure.judged_name):  # titles and ranges are looked up there
        METRICS.setdefault(name, figure.metric)


def figures_in(place: Place) -> list[Figure]:
    return [figure for figure in FIGURES.values() if place in figure.places]


def _agreement(name: str) -> Figure:
    """A study has these from each of its explainers, so its audit leaves them out."""
    return Figure(
        name,
        METRICS[name],
        lambda audit: audit.agreement[name],
        better="lower" if METRICS[name].is_distance else "higher",
        sentence=Figure.sentence if name == "sa" else None,
        places=(*OVERALL, "rows", "groups") if name == "sa" else (*OVERALL, "rows"),
    )


def _gain(name: str, quality: str, sign: int) -> Figure:
    """`sign` is -1 where less of the `quality` is better."""
    own = METRICS[quality]
    return Figure(
        name,
        Metric(f"{own.title} gain", low=own.low - own.high, high=own.high - own.low),
        overall=lambda audit: outcomes.gain(audit.quality, quality, sign),
        is_gain=True,
        sentence=None,
        places=(*OVERALL, "tiles") if quality in ("auc", "r2") else OVERALL,
    )


def _lowest_self_agreement(audit: Audit) -> Measure:
    found = [model["sa"] for model in audit.self_agreement.values()]
    return min(found, key=lambda each: each.value if each.rows else -np.inf, default=UNDEFINED)


def _within_noise(audit: Audit) -> Measure:
    if (beyond := beyond_noise(noise_floor(audit, figures_in("twins"))[1])) is None:
        return UNDEFINED
    return Measure(float(not beyond), np.nan, np.nan, int(audit.comparable.sum()))


FIGURES: dict[str, Figure] = {}
for each in (
    Figure(
        "main_reason_changed",
        METRICS["main_reason_changed"],
        lambda audit: audit.changes["main_reason_changed"],
        better="lower",
        opposite="same_main_reason",
        sentence=None,  # the findings open with this and the next
        places=(*USUAL, "tiles"),
    ),
    Figure(
        "reasons_changed",
        METRICS["reasons_changed"],
        lambda audit: audit.changes["reasons_changed"],
        better="lower",
        opposite="same_reasons",
        sentence=None,
    ),
    Figure(
        "decision_changed",
        METRICS["decision_changed"],
        lambda audit: audit.decided(audit.old.declined != audit.new.declined),
        better="lower",
        opposite="same_decision",
        sentence="The decision changes for {shown} of all {rows:,} rows: {newly_declined:,} newly "
        "declined and {newly_approved:,} newly approved.",
        places=(*USUAL, "tiles"),
    ),
    *map(_agreement, AGREEMENT),
    Figure(
        "advice_holds",
        METRICS["advice_holds"],
        lambda audit: audit.advice,
        sentence="The old model would approve {rows:,} of the rows that it declines if their "
        "reasons had typical values. The new one approves {shown} of those too ({name}).",
        places=(*OVERALL, "tiles", "groups", "studies"),
    ),
    *(_gain(f"{name}_gain", name, 1) for name in ("auc", "ks", "macro_auc", "r2")),
    *(_gain(f"{n}_gain", n, -1) for n in ("log_loss", "multiclass_log_loss", "rmse", "mae")),
    _gain("calibration_gain", "calibration_error", -1),
    Figure(
        "psi",
        METRICS["psi"],
        overall=lambda audit: outcomes.score_stability(audit.evidence, audit.options.seed),
        better="lower",
        sentence="The score's population stability index ({name}) is {value:.3f}.",
        places=OVERALL,
    ),
    Figure(
        "self_agreement",
        Metric("explainer's agreement with itself"),
        overall=_lowest_self_agreement,
        places=("gates",),
    ),
    Figure("within_noise", Metric("update within noise"), overall=_within_noise, places=("gates",)),
    Figure(
        "base_declined",
        METRICS["declined"],
        lambda audit: audit.decided(audit.old.declined),
        places=("studies",),
    ),
    Figure(
        "declined",
        METRICS["declined"],
        lambda audit: audit.decided(audit.new.declined),
        places=("studies",),
    ),
    Figure(
        "declined_by_both",
        METRICS["declined_by_both"],
        lambda audit: audit.decided(audit.old.declined & audit.new.declined),
        places=("studies",),
    ),
):
    register(each)
