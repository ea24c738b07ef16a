"""The recommendation in words: what to do, the evidence for it, and what it gives up."""

import math
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from xstab.metrics.intervals import FEWEST_TRIALS, difference, estimate
from xstab.metrics.performance import LOSS
from xstab.metrics.words import metric_name, with_interval
from xstab.report.stability.candidates import (
    Candidate,
    Choice,
    candidates,
    choose,
    quality_of,
    stability_of,
)
from xstab.report.stability.results import StudyResults, distinct
from xstab.store.scores import Margins


@dataclass(frozen=True)
class Recommendation:
    candidates: list[Candidate]
    remarks: dict[Candidate, str]  # why a candidate could not be chosen
    chosen: Candidate | None
    lowest_quality: float  # the best quality, less the tolerance
    text: str
    command: str | None = None  # the shell command that exports the chosen model


def recommend(study: StudyResults) -> Recommendation:
    tolerance, every = study.settings["recommend"]["tolerance"], candidates(study)
    ruled_out = [f"{c.name} is ruled out, as {c.flaw}." for c in every if c.flaw]
    remarks = {c: "left as it was" for c in every if c.unchanged}
    remarks |= {c: "ruled out" for c in every if c.flaw}
    if not (sound := [c for c in every if not c.flaw]):
        text = " ".join(["No model can be recommended.", *ruled_out])
        return Recommendation(every, remarks, None, math.nan, text)

    choice = choose(sound, tolerance)
    chosen = choice.chosen
    why = _why_keep if chosen.kept else _why_update
    sentences = [*why(study, choice, tolerance), *_trade(study, choice)]
    if names := ", ".join(c.name for c in sound if c.unchanged):
        sentences.append(f"These leave the model as it was, and so are no update: {names}.")
    text = " ".join([*sentences, *_cautions(study, chosen), *ruled_out])
    remarks |= dict.fromkeys(choice.not_gaining, "no gain shown")
    lowest_quality = quality_of(choice.best) - tolerance
    return Recommendation(every, remarks, chosen, lowest_quality, text, _command(study, chosen))


def _command(study: StudyResults, chosen: Candidate) -> str:
    words = ["xstab", "export", study.name]
    for flag, name in (("--model", chosen.model), ("--update", chosen.update)):
        words += [f"{flag}={name}"] if name.startswith("-") else [flag, name]
    return shlex.join([*words, "--out", "model.joblib"])


def _why_update(study: StudyResults, choice: Choice, tolerance: float) -> Iterator[str]:
    chosen, first = choice.chosen, choice.first
    yield f"Train {chosen.model}, and update it with {chosen.update}."
    if chosen is first and len(choice.eligible) > 1:
        yield "No other choice is shown to beat it, so stay with it."
    standing = _standing(study, choice)
    yield f"Its {study.ranking_in_words} is {stability_of(chosen):.2f}, and {standing}."
    if chosen.gain:
        yield f"Against the base model left alone, {_gains(study, chosen, choice)}."
    yield from _on_quality(study, choice, tolerance)
    rivals = [c for c in choice.accurate if c is not chosen and not c.kept]
    for other in distinct([first, max(rivals, key=stability_of, default=None)]):
        if other in rivals or stability_of(other) < stability_of(chosen):
            gain = difference(chosen.stability, other.stability)
            yield f"The gain in steadiness over {other.name} is {_judged(gain, choice)}."
    if choice.not_gaining:
        names = ", ".join(c.name for c in choice.not_gaining)
        yield f"Passed over, as no better than their base model beyond noise: {names}."


def _why_keep(study: StudyResults, choice: Choice, tolerance: float) -> Iterator[str]:
    chosen = choice.chosen
    if chosen.model == choice.first.model:
        yield f"Keep the base model, {chosen.model}, as it is."
    else:
        yield f"Train {chosen.model}, and then keep it as it is."
    yield f"That changes no explanation, and {_standing(study, choice)}."
    yield from _on_quality(study, choice, tolerance)

    own = [c for c in choice.eligible + choice.not_gaining if c.model == chosen.model and c.gain]
    gaining = [c for c in own if c in choice.gaining]
    if (top := max(gaining or own, key=quality_of, default=None)) is None or not top.gain:
        return
    if all(c in choice.not_gaining for c in own):
        yield "No update of it gains beyond noise."
    yield (
        f"With {top.update}, {_gains(study, top, choice)}. Its {study.ranking_in_words} would be "
        f"{stability_of(top):.2f}."
    )
    if gaining and chosen in choice.accurate:
        or_else = "" if study.outcome.is_number else ", or if the probabilities themselves matter"
        yield (
            f"That is within the `tolerance` of {tolerance:g} of {study.quality_name}. Take the "
            f"update if you want that gain{or_else}."
        )
    elif top in choice.not_gaining and estimate(top.gain).ci_high > tolerance:
        yield "So few rows cannot rule out a gain that matters: to be sure, hold out more new rows."


def _standing(study: StudyResults, choice: Choice) -> str:
    chosen, best = choice.chosen, choice.best
    text = f"its {study.quality_name} is {quality_of(chosen):.3f}"
    if quality_of(best) > quality_of(chosen):
        text += f", against {quality_of(best):.3f} for {best.name}"
    return text


def _gains(study: StudyResults, update: Candidate, choice: Choice) -> str:
    assert update.gain and update.loss_gain
    article = "a" if study.outcome.is_multiclass else "an"
    text = f"it gains {article} {study.quality_name} of {_judged(update.gain, choice)}"
    if estimate(update.loss_gain, among=choice.comparisons).sign > 0:
        digits = ".3g" if study.outcome.is_number else ".3f"
        fall = with_interval(estimate(update.loss_gain), digits)
        text += f", and its {metric_name(LOSS[study.outcome.task])} falls by {fall}"
    return text


def _on_quality(study: StudyResults, choice: Choice, tolerance: float) -> Iterator[str]:
    """How much quality the first choice lacks, or else how much the chosen one gives up."""
    chosen, first, best = choice.chosen, choice.first, choice.best
    if first not in choice.accurate:
        lead = _judged(difference(best.quality, first.quality), choice)
        yield f"The {study.quality_name} of {best.name} exceeds that of {first.name} by {lead}."
    elif chosen is not first and quality_of(chosen) < quality_of(first):
        cost = with_interval(estimate(difference(first.quality, chosen.quality)), ".3f")
        yield (
            f"It has {cost} less {study.quality_name} than {first.name}, within the `tolerance` of "
            f"{tolerance:g}."
        )


def _trade(study: StudyResults, choice: Choice) -> Iterator[str]:
    """The steadiest update that lost on quality, and what it would take to choose it."""
    chosen = choice.chosen
    lost = [c for c in choice.eligible if c not in choice.accurate and not c.kept]
    other = max(lost, key=stability_of, default=chosen)
    if stability_of(other) > stability_of(chosen):
        gain = _judged(difference(other.stability, chosen.stability), choice)
        change = with_interval(estimate(difference(other.quality, chosen.quality)), "+.3f")
        needed = math.ceil(1000 * (quality_of(choice.best) - quality_of(other))) / 1000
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


def _judged(gain: Margins, choice: Choice) -> str:
    """A difference with its interval, and a clause where it is not shown to be more than noise."""
    plain = estimate(gain)
    text = with_interval(plain, "+z.3f")
    if plain.trials < FEWEST_TRIALS:
        return f"{text}, which may be within noise: a verdict needs {FEWEST_TRIALS} trials"
    if not plain.sign:
        return f"{text}, which is within noise"
    if not estimate(gain, among=choice.comparisons).sign:
        return f"{text}, which is within noise for the best of {choice.comparisons} comparisons"
    return text
