"""The most stable way to train and update, among those that predict about as well as the best."""

import math
from dataclasses import dataclass

import numpy as np

from xstab.metrics.intervals import FEWEST_TRIALS, average, difference, estimate
from xstab.metrics.words import metric_name, with_interval
from xstab.report.stability.results import StudyResults, distinct
from xstab.store.scores import Margins


@dataclass(frozen=True, eq=False)
class Candidate:
    """A model and an update, averaged over the study's shifts."""

    model: str
    update: str
    stability: Margins
    auc: Margins
    flaw: str | None  # why it can never be recommended
    one_sided: bool  # at a threshold of 0.5, as a sound model of a rare class can be

    @property
    def name(self) -> str:
        return f"{self.model} with {self.update}"


@dataclass(frozen=True)
class Advice:
    candidates: list[Candidate]  # the first is the one that gains are measured from
    chosen: Candidate | None
    lowest_auc: float  # that is still within the tolerance
    text: str


def advise(study: StudyResults) -> Advice:
    metric, k, explainer = study.ranking
    tolerance = study.settings["recommend"]["tolerance"]
    candidates = _candidates(study)
    sound = [c for c in candidates if not c.flaw]
    ruled_out = "".join(f" {c.name} is ruled out, as {c.flaw}." for c in candidates if c.flaw)
    if not sound:
        return Advice(candidates, None, math.nan, f"No model can be recommended.{ruled_out}")

    best = max(estimate(c.auc).mean for c in sound)
    accurate = [c for c in sound if estimate(c.auc).mean >= best - tolerance]
    chosen, *rivals = sorted(accurate, key=lambda c: -estimate(c.stability).mean)
    text = (
        f"Train {chosen.model}, and update it with {chosen.update}. Its {metric_name(metric, k)} "
        f"({metric}) under {explainer} is {estimate(chosen.stability).mean:.2f}, the highest among "
        f"the choices whose AUC is within {tolerance:g} of the best "
        f"({estimate(chosen.auc).mean:.3f} against {best:.3f})."
    )
    # The gain is over the study's first choice, which stands for what the user does now.
    for other in distinct([sound[0], *rivals[:1]]):
        if other is not chosen:
            text += " " + _gain(chosen, other)
    if estimate(chosen.auc).ci_low <= 0.5:
        text += " Its AUC cannot be told from chance, so its explanations may mean little."
    if chosen.one_sided:
        text += (
            " With so rare a class, it can put every row on one side of 0.5, so decide at a "
            "threshold nearer to that class's share. At twice the share, it predicts both classes."
        )
    explained = {c.model for c in candidates}
    if unranked := [m for m in distinct(c.model for c in study.cells) if m not in explained]:
        text += (
            f" Not ranked, since {explainer} cannot explain them: {', '.join(unranked)}. "
            "kernel_shap and lime can explain any model."
        )
    return Advice(candidates, chosen, best - tolerance, text + ruled_out)


def _gain(chosen: Candidate, other: Candidate) -> str:
    gain = estimate(difference(chosen.stability, other.stability))
    text = f"The gain over {other.name} is {with_interval(gain, '+.3f')}"
    if gain.trials < FEWEST_TRIALS:
        return f"{text}, which may be within noise: a verdict needs {FEWEST_TRIALS} trials."
    if gain.sign == 0:
        return f"{text}, which is within noise."
    return f"{text}." if gain.sign > 0 else f"{text}: that one is steadier, but predicts less well."


def _candidates(study: StudyResults) -> list[Candidate]:
    metric, k, explainer = study.ranking
    explained = study.where(control=None, explainer=explainer)
    candidates = []
    for model, update in distinct((c.model, c.update) for c in explained):
        cells = [c for c in explained if (c.model, c.update) == (model, update)]
        models = [study.models_of(cell) for cell in cells]
        stability = average([cell[metric, k] for cell in cells])
        auc = average([cell["auc"] for cell in models])
        flaws = {
            "some of its models diverged": any(m["diverged"].pairs.any() for m in models),
            "it predicts one class": any(map(study.predicts_one_class, cells)),
            "its agreement is undefined": not estimate(stability).pairs,
            "the held-out rows have one class, and so no AUC": not estimate(auc).pairs,
        }
        flaw = next((why for why, found in flaws.items() if found), None)
        shares = filter(None, (m.get("predicted_positive") for m in models))
        one_sided = any(np.isin(share.pairs, (0, 1)).any() for share in shares)
        candidates.append(Candidate(model, update, stability, auc, flaw, one_sided))
    return candidates
