"""The result beside the challenger, on rows that took no part in making it."""

from xstab.audit.gate import unchanged
from xstab.audit.gathering.matchup import Matchup
from xstab.audit.result import Comparison
from xstab.errors import XstabError
from xstab.metrics.intervals import UNDEFINED, Measure
from xstab.stabilising.candidates import Candidate
from xstab.stabilising.judge import Judge, beside_old

SECOND_EXPLAINER = "lime"  # no fit looks at it
AUDITED = ("same_reasons", "same_main_reason", "advice_holds")

Review = dict[str, dict[str, Measure]]  # "challenger" and "result" -> their figures


def reviewed(judge: Judge, result: Candidate | None, audit: Comparison, notes: list[str]) -> Review:
    """`audit` is of the result, or of the challenger if there is none. `notes` is added to."""
    figures, quality = audit.summary | unchanged(audit.summary), judge.matchup.outcome.quality
    audited, marks = {name: figures[name] for name in AUDITED}, judge.challenger()
    review = {"challenger": {"gain": marks.gain, quality: marks.quality}}
    if result is None:
        review["challenger"] |= audited
    else:
        review["challenger"] |= zip(
            AUDITED, (marks.kept, marks.kept_main, judge.advice()), strict=True
        )
        risks = beside_old(judge.matchup, result).risks[1]
        review["result"] = {"gain": judge.gain(risks), quality: judge.quality(risks)} | audited
    for side, kept in zip(review.values(), _by_second(judge, result, notes), strict=False):
        side[f"same_reasons_by_{SECOND_EXPLAINER}"] = kept
    return review


def qualities(judge: Judge, result: Matchup | None) -> dict[str, Measure]:
    """The models' AUC or R squared, and the result's less the challenger's."""
    found = dict(zip(("old", "challenger"), map(judge.quality, judge.matchup.risks), strict=False))
    if result:
        found |= {
            "result": judge.quality(result.risks[1]),
            "difference": judge.difference(result.risks[1]),
        }
    return found


def _by_second(judge: Judge, result: Candidate | None, notes: list[str]) -> list[Measure]:
    unseen = judge.matchup.with_options(explainer=SECOND_EXPLAINER, samples=None, background=None)
    try:
        second = Judge(unseen, None, judge.budget, by_closeness=True)
        own = [second.marks(beside_old(unseen, result)).kept] if result else []
        return [second.challenger().kept, *own]
    except XstabError as error:
        notes.append(
            f"The figure by {SECOND_EXPLAINER} is unknown. On the rows that it makes up: {error}"
        )
        return [UNDEFINED, UNDEFINED]
