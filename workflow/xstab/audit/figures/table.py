"""Every figure of an audit. Gates, groups, twins, the text, the page and studies read this."""

from collections.abc import Callable
from typing import Any

import numpy as np

from xstab.audit.figures import approvals, cures, outcomes, reasons
from xstab.audit.figures.figure import OVERALL, USUAL, Audit, Figure, Place
from xstab.audit.figures.noise import beyond_noise, noise_floor, too_little
from xstab.metrics.intervals import UNDEFINED, Measure, share
from xstab.metrics.table import AGREEMENT, METRICS, Metric, metric

MOVES = {"moved_over_5": 0.05, "moved_over_10": 0.1, "moved_over_20": 0.2}


def register(figure: Figure) -> None:
    """Add a figure. Its columns come after those of the earlier ones."""
    FIGURES[figure.name] = figure
    for name in (figure.name, figure.judged_name):  # titles and ranges are looked up there
        METRICS.setdefault(name, figure.metric)


def figures_in(place: Place, with_plans: bool = True) -> list[Figure]:
    return [f for f in FIGURES.values() if place in f.places and (with_plans or not f.of_plans)]


def _mean(name: str, of_rows: Callable[[Audit], Any], **more: Any) -> Figure:
    """A figure whose title and range are in the table of metrics."""
    return Figure(name, metric(name), of_rows, **more)


def _of_decisions(name: str, flags: Callable[[np.ndarray, np.ndarray], Any], **more: Any) -> Figure:
    """`flags` takes whom the old model declines, and whom the new one does."""
    return _mean(name, lambda a: a.decided(flags(a.old.declined, a.new.declined)), **more)


def _agreement(name: str) -> Figure:
    """A study has these from each of its explainers, so its audit leaves them out."""
    return _mean(
        name,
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
        cure=cures.GAIN,
        needs_label=True,
        sentence=None,
        places=(*OVERALL, "tiles") if quality in ("auc", "r2", "deviance") else OVERALL,
    )


def _moved(name: str) -> Figure:
    return Figure(
        name,
        Metric(f"share that moves by over {MOVES[name]:.0%}", yes_or_no=True),
        overall=lambda audit: outcomes.moved(audit.evidence, MOVES[name]),
        better="lower",
        cure=cures.SCORES,
        sentence=None,  # one sentence has them all
        places=OVERALL,
    )


def _lowest_self_agreement(audit: Audit) -> Measure:
    found = [model["sa"] for model in audit.self_agreement.values()]
    return min(found, key=lambda each: each.value if each.rows else -np.inf, default=UNDEFINED)


def _native_changed(audit: Audit) -> Measure | None:
    if not (native := audit.evidence.native):
        return None
    old, new = zip(native, (audit.old.declined, audit.new.declined), strict=True)
    return share(reasons.changes(old, new, audit.most)["reasons_changed"])


def _native_agreement(audit: Audit) -> Measure | None:
    """The share of the old model's sets of reasons that its library would give too."""
    if not (native := audit.evidence.native):
        return None
    both = audit.old.declined & audit.new.declined
    return share(
        ~reasons.changes(audit.old.judged, (native[0], both), audit.most)["reasons_changed"]
    )


def _negative_flips(audit: Audit) -> Measure | None:
    evidence = audit.evidence
    if evidence.outcomes is None or evidence.outcome.is_number or not evidence.decides:
        return None
    return outcomes.negative_flips(audit.old.declined, audit.new.declined, evidence.outcomes)


def _within_noise(audit: Audit) -> Measure:
    if (beyond := beyond_noise(noise_floor(audit, figures_in("twins", False))[1])) is None:
        return UNDEFINED
    return Measure(float(not beyond), np.nan, np.nan, int(audit.comparable.sum()))


FIGURES: dict[str, Figure] = {}
for each in (
    _mean(
        "main_reason_changed",
        lambda audit: audit.changes["main_reason_changed"],
        better="lower",
        opposite="same_main_reason",
        sentence=None,  # the findings open with this and the next
        places=(*USUAL, "tiles"),
    ),
    _mean(
        "reasons_changed",
        lambda audit: audit.changes["reasons_changed"],
        better="lower",
        opposite="same_reasons",
        sentence=None,
    ),
    Figure(
        "native_agreement",
        Metric("share of sets that the library gives too", yes_or_no=True),
        overall=_native_agreement,
        cure=cures.EXPLAINER,
        sentence=None,  # one sentence has this and the next
        places=OVERALL,
    ),
    Figure(
        "native_reasons_changed",
        Metric("share of the library's own sets that change", yes_or_no=True),
        overall=_native_changed,
        better="lower",
        opposite="same_native_reasons",
        cure=cures.NATIVE_REASONS,
        sentence=None,
        places=OVERALL,
    ),
    _of_decisions(
        "decision_changed",
        lambda old, new: old != new,
        better="lower",
        opposite="same_decision",
        cure=cures.FLIPS,
        sentence="The decision changes for {shown} of all {rows:,} rows: {newly_declined:,} newly "
        "declined and {newly_approved:,} newly approved.",
        places=(*USUAL, "tiles"),
    ),
    Figure(
        "newly_declined",
        METRICS["newly_declined"],
        overall=lambda a: share(~a.old.declined & a.new.declined) if a.evidence.decides else None,
        better="lower",
        cure=cures.FLIPS,
        sentence=None,  # the one before has their number
        places=OVERALL,
    ),
    Figure(
        "negative_flip_rate",
        METRICS["negative_flip_rate"],
        overall=_negative_flips,
        cure=cures.FLIPS,
        better="lower",
        needs_label=True,
        sentence="For {shown} of the {rows:,} rows with a label, the old decision is right and the "
        "new one wrong ({name}).",
        places=OVERALL,
    ),
    *map(_agreement, AGREEMENT),
    _mean(
        "advice_holds",
        lambda audit: audit.advice,
        sentence=None,  # so large a move nearly always survives, which would only reassure
        places=(*OVERALL, "groups", "studies"),
    ),
    _mean(
        "plans_honoured",
        lambda audit: audit.new.honours,
        of_plans=True,
        cure=cures.PLANS,
        sentence=None,  # it has a paragraph, with those that are broken
        places=(*OVERALL, "tiles", "groups", "twins", "studies"),
    ),
    *(_gain(f"{name}_gain", name, 1) for name in ("auc", "ks", "macro_auc", "r2")),
    *(
        _gain(f"{n}_gain", n, -1)
        for n in ("log_loss", "multiclass_log_loss", "deviance", "rmse", "mae")
    ),
    _gain("calibration_gain", "calibration_error", -1),
    *map(_moved, MOVES),
    Figure(
        "psi",
        METRICS["psi"],
        overall=lambda audit: outcomes.score_stability(audit.evidence, audit.options.seed),
        better="lower",
        cure=cures.SCORES,
        sentence="The score's population stability index ({name}) is {alone}.",
        places=OVERALL,
    ),
    Figure(
        "approval_ratio",
        Metric("lowest ratio of approval rates"),
        overall=lambda audit: approvals.lowest_ratio(audit.approvals),
        needs_groups=True,
        cure=cures.APPROVALS,
        sentence=None,  # each group column has one
        places=OVERALL,
    ),
    Figure(
        "self_agreement",
        Metric("explainer's agreement with itself"),
        overall=_lowest_self_agreement,
        cure=cures.NOISE,
        places=("gates",),
    ),
    Figure(
        "within_noise",
        Metric("update within noise"),
        overall=_within_noise,
        lacks=lambda audit: too_little(audit, figures_in("twins")),
        places=("gates",),
    ),
    _of_decisions("base_declined", lambda old, _: old, places=("studies",)),
    _of_decisions("declined", lambda _, new: new, places=("studies",)),
    _of_decisions("declined_by_both", lambda old, new: old & new, places=("studies",)),
):
    register(each)
