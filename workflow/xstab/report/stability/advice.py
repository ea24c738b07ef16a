"""The recommendation in words: what to do, the evidence for it, and what it gives up."""

import math
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from xstab.metrics.intervals import FEWEST_TRIALS, difference, estimate
from xstab.metrics.performance import LOSS
from xstab.metrics.words import metric_name, with_interval
from xstab.report.stability.candidates import Candidate, candidates
from xstab.report.stability.choosing import Decision, decide, quality_of, stability_of
from xstab.report.stability.results import StudyResults, distinct
from xstab.store.scores import Margins


@dataclass(frozen=True)
class Advice:
    candidates: list[Candidate]
    remarks: dict[Candidate, str]  # on those that could not be chosen
    chosen: Candidate | None
    lowest_quality: float  # that is still within the tolerance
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
        *_trade(study, decision),
        *([f"These leave the model as it was, and so are no update: {idle}."] if idle else []),
        *_cautions(study, decision.chosen),
        *ruled_out,
    ]
    remarks |= dict.fromkeys(decision.futile, "no gain shown")
    lowest_quality = quality_of(decision.best) - tolerance
    return Advice(
        every,
        remarks,
        decision.chosen,
        lowest_quality,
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
    standing = _standing(study, decision)
    yield f"Its {study.ranking_in_words} is {stability_of(chosen):.2f}, and {standing}."
    if chosen.gain:
        yield f"Against the base model left alone, {_gains(study, chosen, decision)}."
    yield from _on_quality(study, decision, tolerance)
    rivals = [c for c in decision.accurate if c is not chosen and not c.kept]
    for other in distinct([first, max(rivals, key=stability_of, default=None)]):
        if other in rivals or stability_of(other) < stability_of(chosen):
            gain = difference(chosen.stability, other.stability)
            yield f"The gain in steadiness over {other.name} is {_judged(gain, decision)}."
    if decision.futile:
        names = ", ".join(c.name for c in decision.futile)
        yield f"Passed over, as no better than their base model beyond noise: {names}."


def _to_keep(study: StudyResults, decision: Decision, tolerance: float) -> Iterator[str]:
    chosen = decision.chosen
    if chosen.model == decision.first.model:
        yield f"Keep the base model, {chosen.model}, as it is."
    else:
        yield f"Train {chosen.model}, and then keep it as it is."
    yield f"That changes no explanation, and {_standing(study, decision)}."
    yield from _on_quality(study, decision, tolerance)

    own = [c for c in decision.eligible + decision.futile if c.model == chosen.model and c.gain]
    gaining = [c for c in own if c in decision.gaining]
    if (top := max(gaining or own, key=quality_of, default=None)) is None or not top.gain:
        return
    if all(c in decision.futile for c in own):
        yield "No update of it gains beyond noise."
    yield (
        f"With {top.update}, {_gains(study, top, decision)}. Its {study.ranking_in_words} would be "
        f"{stability_of(top):.2f}."
    )
    if gaining and chosen in decision.accurate:
        or_else = ", or if the probabilities themselves matter" * (not study.outcome.is_number)
        yield (
            f"That is within the `tolerance` of {tolerance:g} of {study.quality_name}. Take the "
            f"update if you want that gain{or_else}."
        )
    elif top in decision.futile and estimate(top.gain).ci_high > tolerance:
        yield "So few rows cannot rule out a gain that matters: to be sure, hold out more new rows."


def _standing(study: StudyResults, decision: Decision) -> str:
    chosen, best = decision.chosen, decision.best
    beside = f", against {quality_of(best):.3f} for {best.name}" * (
        quality_of(best) > quality_of(chosen)
    )
    return f"its {study.quality_name} is {quality_of(chosen):.3f}{beside}"


def _gains(study: StudyResults, update: Candidate, decision: Decision) -> str:
    assert update.gain and update.loss_gain
    article = "a" if study.outcome.is_multiclass else "an"
    text = f"it gains {article} {study.quality_name} of {_judged(update.gain, decision)}"
    if estimate(update.loss_gain, among=decision.comparisons).sign > 0:
        fall = with_interval(
            estimate(update.loss_gain), ".3g" if study.outcome.is_number else ".3f"
        )
        text += f", and its {metric_name(LOSS[study.outcome.task])} falls by {fall}"
    return text


def _on_quality(study: StudyResults, decision: Decision, tolerance: float) -> Iterator[str]:
    """Where the first choice falls short of the best quality: why it was left, or why it stays."""
    chosen, first, best = decision.chosen, decision.first, decision.best
    if first not in decision.accurate:
        lead = _judged(difference(best.quality, first.quality), decision)
        yield f"The {study.quality_name} of {best.name} exceeds that of {first.name} by {lead}."
    elif chosen is not first and quality_of(chosen) < quality_of(first):
        cost = with_interval(estimate(difference(first.quality, chosen.quality)), ".3f")
        yield (
            f"It has {cost} less {study.quality_name} than {first.name}, within the `tolerance` of "
            f"{tolerance:g}."
        )


def _trade(study: StudyResults, decision: Decision) -> Iterator[str]:
    """The steadiest update that lost on quality, and what it would take to choose it."""
    chosen = decision.chosen
    lost = [c for c in decision.eligible if c not in decision.accurate and not c.kept]
    other = max(lost, key=stability_of, default=chosen)
    if stability_of(other) > stability_of(chosen):
        gain = _judged(difference(other.stability, chosen.stability), decision)
        change = with_interval(estimate(difference(other.quality, chosen.quality)), "+.3f")
        needed = math.ceil(1000 * (quality_of(decision.best) - quality_of(other))) / 1000
        yield (
            f"{other.name} is steadier by {gain}, but changes the {study.quality_name} by "
            f"{change}. To allow that trade, raise `tolerance` to {needed:g}."
        )


def _cautions(study: StudyResults, chosen: Candidate) -> Iterator[str]:
    if estimate(chosen.quality).ci_low <= (0 if study.outcome.is_number else 0.5):
        yield (
            f"Its {study.quality_name} cannot be told from chance, so its explanations may mean "
            "little."
        )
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
