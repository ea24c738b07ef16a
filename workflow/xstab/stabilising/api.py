"""`xstab.stabilise`: an update with the new model's accuracy and the old model's reasons."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from xstab.audit.api import from_registry, settled, with_origins
from xstab.audit.gathering.matchup import Matchup
from xstab.audit.gathering.offsets import DROPPED
from xstab.audit.gathering.plans import plans_of
from xstab.audit.gathering.reading import match_up
from xstab.audit.tracking import check_tracking, log_run
from xstab.config.audit import AuditOptions
from xstab.data.rows import Rows, form_of
from xstab.errors import XstabError
from xstab.explainers.ladder import shared_scale
from xstab.stabilising import overlap
from xstab.stabilising.budget import Budget
from xstab.stabilising.choice import Chooser, searched
from xstab.stabilising.cost import cost_of, trees_in
from xstab.stabilising.duty import FLIPS, NEGATIVE_FLIPS
from xstab.stabilising.ending import audit_of, ended
from xstab.stabilising.frontier import Aim, Point, as_table, ends
from xstab.stabilising.judge import (
    ISSUED,
    PLANS,
    Judge,
    beside_old,
    gains_beyond_noise,
    quality_for,
)
from xstab.stabilising.keeping import check_also
from xstab.stabilising.ledger import Ledger
from xstab.stabilising.methods import methods_for
from xstab.stabilising.owing import owed_by, unseen_plans, with_actions_of
from xstab.stabilising.parts import CHOOSE, FIT, REPORT, outcomes, split
from xstab.stabilising.price import price_of
from xstab.stabilising.result import Stabilised
from xstab.stabilising.review import qualities, reviewed
from xstab.stabilising.steering import Steering


def stabilise(
    old: Any,
    new: Any,
    rows: Rows,
    *,
    adverse: Any = None,
    threshold: float | None = None,
    label: Hashable | None = None,
    keep: float | None = None,
    gain: float = 0.9,
    strength: float | None = None,
    max_loss: float | None = None,
    max_trees: int | None = None,
    keep_also: str | None = None,
    fit_on: Rows | None = None,
    budget: Budget | None = None,
    mlflow: bool = False,
    **options: Any,
) -> Stabilised:
    """Make a third model, with the new one's accuracy and the old one's reasons for a decline.

    Args:
        old, new: The model in use and its challenger, of any kind that `compare` takes.
        rows: Recent rows that neither model was trained on. Half are fitted on, a quarter choose
            the result, and a quarter report on it.
        adverse, threshold, label: As for `compare`. Without a label, gain is closeness to the
            challenger.
        keep: Choose the most accurate model that keeps this share of the sets of reasons.
        gain: By default, choose the one that keeps most with this share of the challenger's gain.
        strength: Choose nothing, and refit with this weight on the reasons. 0 is the challenger.
        max_loss: Choose the one that keeps most within this much of the challenger's AUC, or R
            squared. It needs a label, and gives a model even if the challenger gains nothing.
        max_trees: The most trees that the result may have. By default twice the challenger's.
        keep_also: "native" or "tree_shap", whose reasons are fitted beside the explainer's own.
        fit_on: Other rows to fit on, such as the challenger's training rows. They need no label.
        budget: An `xstab.stabilising.budget.Budget`, to search with less work or with more.
        mlflow: Log the audit to MLflow, with any new model in its library's flavour.
        options: Any other keywords of `compare`, such as `reference`, `reasons` and `fail_under`.
            The result approves the plans in `advice`, and is fitted to those that `actions` would
            give other applicants. A limit on `newly_declined` or `negative_flip_rate` in
            `fail_over` is held by a penalty, if no candidate keeps it without.

    Example:
        result = xstab.stabilise(old, new, applicants, adverse="default", threshold=0.3)
        result.save("stabilised")
    """
    settings, limits = settled(
        options | {"adverse": adverse, "threshold": threshold, "label": label}
    )
    aim, budget = Aim(gain, keep, strength, max_loss, max_trees), budget or Budget()
    if mlflow:
        check_tracking()
    (old, new), settings, registered = from_registry(old, new, settings)
    whole, ledger = _matched(old, new, rows, settings, aim)
    issued, flips = ledger.plans if ledger else None, [name for name in FLIPS if name in limits]
    check_also(keep_also, whole)
    _check_flips(flips, whole)
    labels, warnings, notes = outcomes(whole), list[str](), list[str]()
    if fit_on is not None:
        fit_on, warnings = overlap.apart(fit_on, whole)
    warnings += [
        w for m in whole.models[:2] for w in m.said(m.warnings) if m.intercept or m.lacks_intercept
    ]
    notes += whole.new.said([DROPPED]) if whole.new.lacks_intercept else []
    parts = split(whole, labels, fit_on)
    warnings += overlap.trained_on(whole, labels)
    quality = quality_for(whole, labels)
    gains, quality_gain = gains_beyond_noise(whole, labels, quality)
    fitting, choosing, reporting = parts[FIT], parts[CHOOSE], parts[REPORT]
    # A share of a gain that these rows cannot tell from nothing would be noise.
    is_shown = (
        labels is not None and gains_beyond_noise(choosing.matchup, choosing.adverse, quality)[0]
    )
    judge, reviewer = (
        Judge(
            part.matchup,
            part.adverse,
            budget,
            by_closeness=not (gains and is_shown),
            plans={ISSUED: issued, PLANS: unseen_plans(part.matchup, issued)},
            flips=flips,
            quality=quality,
        )
        for part in (choosing, reporting)
    )

    kept, challenger = ends(judge)
    points: list[Point] = []
    chosen: Point | None = kept
    if gains or whole.dropped or strength is not None or max_loss is not None:
        steering = Steering(_for_audits(judge, ledger), limits)
        chooser = Chooser(judge, aim, challenger, _fits(whole, aim, notes), steering, issued)
        wider, owed = owed_by(fitting.matchup, choosing.matchup, issued, flips, budget)
        # Threads would change the order of its sums, and a fit carries that far.
        with threadpool_limits(1, None if whole.new.module else "blas"):
            methods = methods_for(
                wider, fitting.adverse, budget, max_trees=max_trees, keep_also=keep_also, owed=owed
            )
            points, chosen = searched(methods, chooser, notes, labelled=fitting.adverse is not None)

    ending = ended(whole, chosen.candidate if chosen else None, ledger)
    result, standing = ending.result, ending.standing
    reporting = replace(reporting, matchup=_for_audits(reviewer, ledger))
    # Where there is no new model, the audit is of the challenger.
    audit = audit_of(whole, reporting, result or challenger.candidate, limits)
    if chosen is kept and limits:
        audit = replace(audit, gates=audit_of(whole, reporting, kept.candidate, limits).gates)
    sides = {"challenger": reviewer.matchup}
    if result:
        sides["result"] = beside_old(reviewer.matchup, result)
    review, side = reviewed(reviewer, result, audit, notes), "old" if chosen is kept else "new"
    priced = next(iter(reviewer.plans.values()), None)
    found = Stabilised(
        model=ending.shipment.model,
        method=chosen.candidate.method if chosen else None,
        setting=chosen.candidate.parameter if chosen else np.nan,
        threshold=audit.settings[side]["threshold"] if chosen else None,
        frontier=as_table([kept, challenger, *points], chosen, whole, quality),
        audit=with_origins(
            replace(audit, warnings=[*dict.fromkeys(warnings + audit.warnings)]), registered
        ),
        review=review,
        aim=aim,
        quality=quality,
        quality_gain=quality_gain,
        gain_by="closeness" if judge.by_closeness else quality,
        parts={name: len(parts[name].matchup.rows) for name in (FIT, CHOOSE, REPORT)},
        notes=[*notes, *(ledger.notes() if ledger else ())],
        qualities=qualities(reviewer, sides.get("result")),
        costs={name: cost_of(matchup) for name, matchup in sides.items()} if result else None,
        files=tuple(ending.shipment.files),
        withheld=ending.shipment.withheld,
        has_own_threshold=bool(result and result.threshold is not None),
        plans=ledger.counts(standing) if ledger and standing else None,
        exceptions=ledger.exceptions(standing) if ledger and standing else None,
        set_aside=ledger.set_aside if ledger else None,
        price=price_of(priced, *sides.values()) if priced and result else None,
    )
    if mlflow:
        log_run(found, found.audit, found.model if found.is_new else None)
    return found


def _matched(
    old: Any, new: Any, rows: Rows, settings: AuditOptions, aim: Aim
) -> tuple[Matchup, Ledger | None]:
    """Any `advice` moves from the options to the ledger."""
    if rows is None or form_of(old) or form_of(new):
        raise XstabError("Give two models and a table of rows. Attributions cannot be stabilised.")
    if aim.max_loss is not None and settings.label is None:
        raise XstabError("`max_loss` needs the outcomes. Name their column as `label`.")
    whole = match_up((old, new), rows, settings)
    if not whole.new.can_be_refitted:
        raise XstabError(
            f"The challenger is an {whole.new.title}, which cannot be refitted. Give the model "
            "that it was converted from, and convert the result in the same way."
        )
    if settings.target == "margin" and shared_scale(whole.models[:2], "auto") != "margin":
        raise XstabError("The reasons that are kept are the score's own, so leave out `target`.")
    if len({(model.whole or model).outcome.task for model in whole.models}) > 1:
        raise XstabError("Both models must have two classes, or both more, or both be regressors.")
    if settings.advice is None:
        return whole, None
    issued = plans_of(whole)  # while all the rows are at hand, for any ids to be found in
    assert issued
    return with_actions_of(issued, whole).with_options(advice=None), Ledger.of(issued, whole)


def _fits(whole: Matchup, aim: Aim, notes: list[str]) -> bool:
    """Whether the challenger itself is within the budget."""
    if aim.max_trees is None:
        return True
    if (size := trees_in(whole)) is None:
        notes.append("`max_trees` does nothing here, as no trees of the challenger can be read.")
    elif size > aim.max_trees and aim.strength == 0:
        raise XstabError(
            f"Strength 0 is the challenger, whose {size:,} trees are over `max_trees`."
        )
    return size is None or size <= aim.max_trees


def _for_audits(judge: Judge, ledger: Ledger | None) -> Matchup:
    """Audits judge the issued plans that bind. Without `advice`, they judge those already made."""
    if ledger:
        return judge.matchup.with_options(advice=ledger.plans or None, actions=None)
    return judge.matchup.with_options(advice=judge.plans.get(PLANS))


def _check_flips(flips: list[str], whole: Matchup) -> None:
    if flips and whole.policies[0].threshold is None:
        raise XstabError(f"Without a `threshold` no row is declined, so {flips[0]} has no meaning.")
    if NEGATIVE_FLIPS in flips and whole.outcome.is_number:
        raise XstabError(
            f"A regressor's decision is not right or wrong, so it has no {NEGATIVE_FLIPS}."
        )
