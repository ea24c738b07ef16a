"""The recommendation in words: what to do, the evidence for it, and what it gives up."""

import math
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from xstab.metrics.intervals import FEWEST_TRIALS, difference, estimate
from xstab.metrics.words import with_interval
from xstab.report.stability.candidates import Candidate, candidates
from xstab.report.stability.choosing import Decision, auc_of, decide, stability_of
from xstab.report.stability.results import StudyResults, distinct
from xstab.store.scores import Margins


@dataclass(frozen=True)
class Advice:
    candidates: list[Candidate]
    remarks: dict[Candidate, str]  # on those that could not be chosen
    chosen: Candidate | None
    lowest_auc: float  # that is still within the tolerance
    text: str
    command: str | None = None  # that exports the chosen model


def advise(study: StudyResults) -> Advice:
    tolerance, every = study.settings["recommend"]["tolerance"], candidates(study)
    ruled_out = [f"{c.name} is ruled out, as {c.flaw}." for c in every if c.flaw]
    remarks = {c: "ruled out" if c.flaw else "left as it was" for c in every if c.flaw or c.idle}
    if not (sound := [c for c in every if not c.flaw]):
        text = " ".join(["No model can be recommended.", *ruled_out])
        return Advice(every, remarks, None, math.nan, text)

    decision = decide(sound, tolerance)
    idle = ", ".join(c.name for c in sound if c.idle)
    why = _to_keep if decision.chosen.kept else _to_update
    sentences = [
        *why(study, decision, tolerance),
        *_trade(decision),
        *([f"These leave the model as it was, and so are no update: {idle}."] if idle else []),
        *_cautions(study, decision.chosen),
        *ruled_out,
    ]
    remarks |= dict.fromkeys(decision.futile, "no gain shown")
    lowest_auc = auc_of(decision.best) - tolerance
    return Advice(
        every,
        remarks,
        decision.chosen,
        lowest_auc,
        " ".join(sentences),
        _command(study, decision.chosen),
    )


def _command(study: StudyResults, chosen: Candidate) -> str:
    words = ["xstab", "export", study.name]
    for flag, name in (("--model", chosen.model), ("--update", chosen.update)):
        words += [f"{flag}={name}"] if name.startswith("-") else [flag, name]
    return shlex.join([*words, "--out", "model.joblib"])


def _to_update(study: StudyResults, decision: Decision, tolerance: float) -> Iterator[str]:
    chosen, first = decision.chosen, decision.first
    yield f"Train {chosen.model}, and update it with {chosen.update}."
    if chosen is first and len(decision.eligible) > 1:
        yield "No other choice is shown to beat it, so stay with it."
    yield f"Its {study.ranking_in_words} is {stability_of(chosen):.2f}, and {_standing(decision)}."
    if chosen.auc_gain:
        yield f"Against the base model left alone, {_gains(chosen, decision)}."
    yield from _on_auc(decision, tolerance)
    rivals = [c for c in decision.accurate if c is not chosen and not c.kept]
    for other in distinct([first, max(rivals, key=stability_of, default=None)]):
        if other in rivals or stability_of(other) < stability_of(chosen):
            gain = difference(chosen.stability, other.stability)
            yield f"The gain over {other.name} is {_judged(gain, decision)}."
    if decision.futile:
        names = ", ".join(c.name for c in decision.futile)
        yield f"Passed over, as no better than their base model beyond noise: {names}."


def _to_keep(study: StudyResults, decision: Decision, tolerance: float) -> Iterator[str]:
    chosen = decision.chosen
    if chosen.model == decision.first.model:
        yield f"Keep the base model, {chosen.model}, as it is."
    else:
        yield f"Train {chosen.model}, and then keep it as it is."
    yield f"That changes no explanation, and {_standing(decision)}."
    yield from _on_auc(decision, tolerance)

    own = [c for c in decision.eligible + decision.futile if c.model == chosen.model and c.auc_gain]
    gaining = [c for c in own if c in decision.gaining]
    if (top := max(gaining or own, key=auc_of, default=None)) is None or not top.auc_gain:
        return
    if all(c in decision.futile for c in own):
        yield "No update of it gains beyond noise."
    yield (
        f"With {top.update}, {_gains(top, decision)}. Its {study.ranking_in_words} would be "
        f"{stability_of(top):.2f}."
    )
    if gaining and chosen in decision.accurate:
        yield (
            f"That is within the `tolerance` of {tolerance:g} of AUC. Take the update if you want "
            "that gain, or if the probabilities themselves matter."
        )
    elif top in decision.futile and estimate(top.auc_gain).ci_high > tolerance:
        yield "So few rows cannot rule out a gain that matters: to be sure, hold out more new rows."


def _standing(decision: Decision) -> str:
    chosen, best = decision.chosen, decision.best
    beside = f", against {auc_of(best):.3f} for {best.name}" * (auc_of(best) > auc_of(chosen))
    return f"its AUC is {auc_of(chosen):.3f}{beside}"


def _gains(update: Candidate, decision: Decision) -> str:
    assert update.auc_gain and update.loss_gain
    text = f"it gains an AUC of {_judged(update.auc_gain, decision)}"
    if estimate(update.loss_gain, among=decision.comparisons).sign > 0:
        text += f", and its log loss falls by {with_interval(estimate(update.loss_gain), '.3f')}"
    return text


def _on_auc(decision: Decision, tolerance: float) -> Iterator[str]:
    """Where the first choice falls short of the best AUC: why it was left, or why it stays."""
    chosen, first, best = decision.chosen, decision.first, decision.best
    if first not in decision.accurate:
        lead = _judged(difference(best.auc, first.auc), decision)
        yield f"The AUC of {best.name} exceeds that of {first.name} by {lead}."
    elif chosen is not first and auc_of(chosen) < auc_of(first):
        cost = with_interval(estimate(difference(first.auc, chosen.auc)), ".3f")
        yield f"It has {cost} less AUC than {first.name}, within the `tolerance` of {tolerance:g}."


def _trade(decision: Decision) -> Iterator[str]:
    """The steadiest update that lost on AUC, and what it would take to choose it."""
    chosen = decision.chosen
    lost = [c for c in decision.eligible if c not in decision.accurate and not c.kept]
    other = max(lost, key=stability_of, default=chosen)
    if stability_of(other) > stability_of(chosen):
        gain = _judged(difference(other.stability, chosen.stability), decision)
        change = with_interval(estimate(difference(other.auc, chosen.auc)), "+.3f")
        needed = math.ceil(1000 * (auc_of(decision.best) - auc_of(other))) / 1000
        yield (
            f"{other.name} is steadier by {gain}, but changes the AUC by {change}. To allow that "
            f"trade, raise `tolerance` to {needed:g}."
        )


def _cautions(study: StudyResults, chosen: Candidate) -> Iterator[str]:
    if estimate(chosen.auc).ci_low <= 0.5:
        yield "Its AUC cannot be told from chance, so its explanations may mean little."
    if chosen.one_sided:
        yield (
            "With so rare a class, it can put every row on one side of 0.5, so decide at a "
            "threshold nearer to that class's share. At twice the share, it predicts both classes."
        )
    ranked = {cell.model for cell in study.ranked}
    if unranked := [m for m in distinct(c.model for c in study.cells) if m not in ranked]:
        yield (
            f"Not ranked, since {study.ranking[2]} cannot explain them: {', '.join(unranked)}. "
            "kernel_shap and lime can explain any model."
        )


def _judged(gain: Margins, decision: Decision) -> str:
    """A difference with its interval, and a clause where it is not shown to be more than noise."""
    plain = estimate(gain)
    text = with_interval(plain, "+z.3f")
    if plain.trials < FEWEST_TRIALS:
        return f"{text}, which may be within noise: a verdict needs {FEWEST_TRIALS} trials"
    if not plain.sign:
        return f"{text}, which is within noise"
    if not estimate(gain, among=decision.comparisons).sign:
        return f"{text}, which is within noise for the best of {decision.comparisons} comparisons"
    return text
