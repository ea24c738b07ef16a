"""The result beside the challenger, on rows that took no part in making it."""

from collections.abc import Iterator

from xstab.audit.gate import unchanged
from xstab.audit.gathering.matchup import Matchup
from xstab.audit.result import Comparison
from xstab.errors import XstabError
from xstab.explainers.ladder import SHAPLEY
from xstab.explainers.native import NATIVE, has_trees
from xstab.metrics.intervals import UNDEFINED, Measure, share
from xstab.stabilising.candidates import Candidate
from xstab.stabilising.judge import ISSUED, PLANS, Judge, beside_old
from xstab.stabilising.price import followed_loosely

UNSEEN = "lime"  # no fit looks at it
HONOURED, OTHERS, LOOSELY = "plans_honoured", "other_plans_honoured", "loose_plans_honoured"
BY = "same_reasons_by_"
AUDITED = ("same_reasons", "same_main_reason", "advice_holds")

Review = dict[str, dict[str, Measure]]  # "challenger" and "result" -> their figures


def reviewed(judge: Judge, result: Candidate | None, audit: Comparison, notes: list[str]) -> Review:
    """`audit` is of the result, or of the challenger if there is none. `notes` is added to."""
    figures, quality = audit.summary | unchanged(audit.summary), judge.quality_name
    audited, marks = {name: figures[name] for name in AUDITED}, judge.challenger()
    review = {"challenger": {"gain": marks.gain, quality: marks.quality}}
    if result is None:
        review["challenger"] |= audited
    else:
        review["challenger"] |= zip(
            AUDITED, (marks.kept, marks.kept_main, judge.advice()), strict=True
        )
        risks = beside_old(judge.matchup, result).expected(1)
        review["result"] = {"gain": judge.gain(risks), quality: judge.quality(risks)} | audited
    sides = [judge.matchup, *([beside_old(judge.matchup, result)] if result else [])]
    for side, matchup in zip(review.values(), sides, strict=True):
        side |= _of_decisions(judge, matchup)
    for explainer in _others(judge):
        name, kept = _by_another(explainer, judge, result, notes)
        for side, own in zip(review.values(), kept, strict=False):
            side[BY + name] = own
    return review


def _of_decisions(judge: Judge, matchup: Matchup) -> dict[str, Measure]:
    """`plans_honoured` is of the issued plans if there are any, as it is in an audit."""
    found = judge.others(matchup)
    if not (judge.plans or judge.flips):
        return found
    if judge.plans:
        first = ISSUED if ISSUED in found else PLANS
        plans = {HONOURED: found.pop(first)} | (
            {OTHERS: found.pop(PLANS)} if PLANS in found else {}
        )
        found = plans | {LOOSELY: followed_loosely(judge.plans[first], matchup)} | found
    return found | {"declined": share(matchup.declined[1])}


def qualities(judge: Judge, result: Matchup | None) -> dict[str, Measure]:
    """The models' AUC or R squared, and the result's less the challenger's."""
    found = dict(
        zip(
            ("old", "challenger"),
            (judge.quality(judge.matchup.expected(side)) for side in (0, 1)),
            strict=True,
        )
    )
    if result:
        found |= {
            "result": judge.quality(result.expected(1)),
            "difference": judge.difference(result.expected(1)),
        }
    return found


def _others(judge: Judge) -> Iterator[str]:
    """The explainers that are shown beside the one that judged."""
    matchup = judge.matchup
    if judge.explainer not in SHAPLEY:
        yield "auto"
    if judge.explainer != NATIVE and all(has_trees(m, matchup.probe) for m in matchup.models[:2]):
        yield NATIVE
    yield UNSEEN


def _by_another(
    explainer: str, judge: Judge, result: Candidate | None, notes: list[str]
) -> tuple[str, list[Measure]]:
    """Its name, and the sets that the challenger and any result keep by it."""
    afresh = {"samples": None, "background": None}
    target = judge.matchup.options.target if explainer == UNSEEN else "auto"
    matchup = judge.matchup.with_options(explainer=explainer, target=target, **afresh)
    name, kept = SHAPLEY[0] if explainer == "auto" else explainer, [UNDEFINED, UNDEFINED]
    try:
        other = Judge(matchup, None, judge.budget, by_closeness=True)
        name, kept[0] = other.explainer, other.challenger().kept
        kept[1] = other.marks(beside_old(matchup, result)).kept if result else UNDEFINED
    except XstabError as error:
        where = " On the rows that it makes up:" if explainer == UNSEEN else ""
        notes.append(f"The figure by {name} is unknown.{where} {error}")
    return name, kept
