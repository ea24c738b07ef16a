"""The result beside the challenger, on the rows that took no part in making it."""

from dataclasses import replace

from xstab.audit.gate import unchanged
from xstab.audit.result import Comparison
from xstab.metrics.intervals import Measure
from xstab.stabilising.judge import Judge
from xstab.stabilising.parts import Part
from xstab.stabilising.remedies import Candidate

SECOND_EXPLAINER = "lime"  # no fit looks at it
Review = dict[str, dict[str, Measure]]  # "challenger" and "result" -> their figures


def reviewed(part: Part, result: Candidate | None, audit: Comparison, by_closeness: bool) -> Review:
    """`audit` is of the result, or of the challenger if there is none."""
    setting = part.setting
    judge = Judge(setting, part.adverse, by_closeness=by_closeness)
    options = replace(setting.options, explainer=SECOND_EXPLAINER, samples=None, background=None)
    second = Judge(replace(setting, options=options), None, by_closeness=True)

    figures = audit.summary | unchanged(audit.summary)
    audited = {name: figures[name] for name in ("same_reasons", "same_main_reason", "advice_holds")}
    marks = judge.challenger()
    challenger = {
        "gain": marks.gain,
        setting.outcome.quality: marks.quality,
        "same_reasons": marks.kept,
        "same_main_reason": marks.kept_main,
        "advice_holds": judge.advice(),
        "same_reasons_by_lime": second.challenger().kept,
    }
    if result is None:
        return {"challenger": challenger | audited}
    risks = judge.beside_old(result).risks[1]
    own = {"gain": judge.gain(risks), setting.outcome.quality: judge.quality(risks)} | audited
    own["same_reasons_by_lime"] = second.candidate(result).kept
    return {"challenger": challenger, "result": own}
