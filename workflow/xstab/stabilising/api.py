"""`xstab.stabilise`: an update with the new model's accuracy and the old model's reasons."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from xstab.audit.api import settled
from xstab.audit.conclusions import conclude
from xstab.audit.evidence import identify
from xstab.audit.gate import unchanged
from xstab.audit.gathering.matchup import Matchup
from xstab.audit.gathering.models import from_models, match_up
from xstab.audit.result import Comparison
from xstab.config.audit import AuditOptions
from xstab.data.rows import Rows, form_of, named
from xstab.errors import XstabError
from xstab.stabilising.candidates import Candidate
from xstab.stabilising.frontier import Aim, Point, as_table, choose, ends, measured
from xstab.stabilising.judge import Judge, gains_beyond_noise, in_place_of_challenger
from xstab.stabilising.methods import candidates
from xstab.stabilising.parts import CHOOSE, FIT, REPORT, Part, outcomes, split
from xstab.stabilising.problem import Budget
from xstab.stabilising.result import Stabilised
from xstab.stabilising.search import Review

SECOND_EXPLAINER = "lime"  # no fit looks at it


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
    fit_on: Rows | None = None,
    budget: Budget | None = None,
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
        gain: Without `keep`, choose the one that keeps most with this share of the challenger's
            gain.
        strength: Choose nothing, and refit with this weight on the reasons. 0 is the challenger.
        fit_on: Other rows to fit on, such as the challenger's training rows. They need no label.
        budget: An `xstab.stabilising.problem.Budget`, to search with less work or with more.
        options: Any other keywords of `compare`, such as `reference`, `reasons` and `fail_under`.

    Example:
        result = xstab.stabilise(old, new, applicants, adverse="default", threshold=0.3)
        result.save("stabilised")
    """
    settings, limits = settled(
        options | {"adverse": adverse, "threshold": threshold, "label": label}
    )
    budget = budget or Budget()
    aim = Aim(gain, keep, strength)
    if rows is None or form_of(old) or form_of(new):
        raise XstabError("Give two models and a table of rows. Attributions cannot be stabilised.")

    if settings.target == "margin":
        raise XstabError("The reasons that are kept are the score's own, so leave out `target`.")
    whole = match_up((old, new), rows, settings)
    if len({(model.whole or model).outcome.task for model in whole.models}) > 1:
        raise XstabError("Both models must have two classes, or both more, or both be regressors.")
    labels = outcomes(whole)
    parts = split(whole, labels, fit_on)
    gains, quality_gain = gains_beyond_noise(whole, labels)
    # A share of a gain that these rows cannot tell from nothing would be noise.
    is_shown = (
        labels is not None and gains_beyond_noise(parts[CHOOSE].matchup, parts[CHOOSE].adverse)[0]
    )
    judge = Judge(
        parts[CHOOSE].matchup, parts[CHOOSE].adverse, budget, by_closeness=not (gains and is_shown)
    )

    notes: list[str] = []
    kept, challenger = ends(judge)
    points: list[Point] = []
    chosen: Point | None = kept
    if gains or whole.dropped or strength is not None:
        fit = parts[FIT]
        points = measured(candidates(fit.matchup, fit.adverse, strength, budget, notes), judge)
        chosen = choose(challenger, points, aim)

    # Where there is no new model, the audit is of the challenger.
    audited = (challenger if chosen is None or chosen is kept else chosen).candidate
    model = audited.build()
    own = in_place_of_challenger(whole, model, audited.threshold)
    audit = _audit(whole, parts[REPORT], model, own, limits)
    is_new = audited is not challenger.candidate
    return Stabilised(
        model=None if chosen is None else old if chosen is kept else model,
        method=chosen.candidate.method if chosen else None,
        setting=chosen.candidate.parameter if chosen else np.nan,
        threshold=audit.settings["old" if chosen is kept else "new"]["threshold"]
        if chosen
        else None,
        frontier=as_table([kept, challenger, *points], chosen, whole),
        audit=audit,
        review=_reviewed(parts[REPORT], audited if is_new else None, audit, judge),
        aim=aim,
        quality=whole.outcome.quality,
        quality_gain=quality_gain,
        gain_by="closeness" if judge.by_closeness else whole.outcome.quality,
        parts={name: len(parts[name].matchup.rows) for name in (FIT, CHOOSE, REPORT)},
        notes=notes,
    )


def _audit(
    whole: Matchup, part: Part, model: Any, options: AuditOptions, limits: dict[str, float]
) -> Comparison:
    """Rows keep the ids that they have in the whole table, whatever its container."""
    evidence = from_models(whole.old.original, model, part.matchup.given, options)
    ids = identify(named(whole.given), options)[0].iloc[part.positions].reset_index(drop=True)
    return conclude(replace(evidence, ids=ids), options, limits)


def _reviewed(part: Part, result: Candidate | None, audit: Comparison, like: Judge) -> Review:
    """The result beside the challenger, on rows that took no part in making it.

    `audit` is of the result, or of the challenger if there is none.
    """
    matchup = part.matchup
    judge = Judge(matchup, part.adverse, like.budget, by_closeness=like.by_closeness)
    unseen = matchup.with_options(explainer=SECOND_EXPLAINER, samples=None, background=None)
    second = Judge(unseen, None, like.budget, by_closeness=True)

    figures = audit.summary | unchanged(audit.summary)
    audited = {name: figures[name] for name in ("same_reasons", "same_main_reason", "advice_holds")}
    marks = judge.challenger()
    challenger = {
        "gain": marks.gain,
        matchup.outcome.quality: marks.quality,
        "same_reasons": marks.kept,
        "same_main_reason": marks.kept_main,
        "advice_holds": judge.advice(),
        "same_reasons_by_lime": second.challenger().kept,
    }
    if result is None:
        return {"challenger": challenger | audited}
    risks = judge.beside_old(result).risks[1]
    own = {"gain": judge.gain(risks), matchup.outcome.quality: judge.quality(risks)} | audited
    own["same_reasons_by_lime"] = second.candidate(result).kept
    return {"challenger": challenger, "result": own}
