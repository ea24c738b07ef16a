"""The choices that a study offers, and which of them the evidence supports."""

from dataclasses import dataclass

import numpy as np

from xstab.metrics.intervals import FEWEST_TRIALS, average, combine, difference, estimate
from xstab.metrics.performance import LOSS
from xstab.report.stability.results import Cell, StudyResults, distinct
from xstab.store.scores import Margins


@dataclass(frozen=True, eq=False)
class Candidate:
    """A model and an update, averaged over the study's shifts."""

    model: str
    update: str
    stability: Margins
    quality: Margins
    flaw: str | None  # why it can never be recommended
    one_sided: bool  # all rows fall on one side of 0.5, as they can when a class is rare
    kept: bool = False  # it is the base model, left alone
    unchanged: bool = False  # it is meant as an update, and leaves the model as it was
    # Gains over the base model. Only natural shifts count, since noise has nothing to teach.
    gain: Margins | None = None
    loss_gain: Margins | None = None

    @property
    def name(self) -> str:
        return f"{self.model} with {self.update}"


def candidates(study: StudyResults) -> list[Candidate]:
    """In the config's order. Under a natural shift, each model can also be left alone."""
    found = []
    for model in distinct(cell.model for cell in study.ranked):
        cells = [cell for cell in study.ranked if cell.model == model]
        for update in distinct(cell.update for cell in cells):
            found.append(_updated(study, [cell for cell in cells if cell.update == update]))
        if any(cell.natural for cell in cells) and not any(cell.kept for cell in cells):
            found.append(_left_alone(study, [study.models_of(cell) for cell in cells]))
    return found


def gain(models: list[Cell], metric: str, sign: int = 1) -> Margins | None:
    """The updated models' figure less the base models', over the natural shifts among them.

    `sign` is -1 where lower is better.
    """
    gains = [combine([m[metric], m[f"base_{metric}"]], [sign, -sign]) for m in models if m.natural]
    return average(gains) if gains else None


def base_quality(study: StudyResults, models: list[Cell]) -> Margins:
    """The base models' quality, averaged over the shifts.

    A diverged update leaves gaps in its cell, so for each shift the cell with fewest gaps is used.
    """
    name = f"base_{study.quality}"
    by_shift = {
        m.change: m[name] for m in sorted(models, key=lambda m: np.isfinite(m[name].pairs).mean())
    }
    return average(list(by_shift.values()))


def name_for_keeping(study: StudyResults) -> str:
    """`keep`, unless the user has given that name to another kind of update."""
    return "(no update)" if any(not c.kept for c in study.where(update="keep")) else "keep"


def _updated(study: StudyResults, cells: list[Cell]) -> Candidate:
    first, models = cells[0], [study.models_of(cell) for cell in cells]
    stability = average([study.stability(cell) for cell in cells])
    quality = average([each[study.quality] for each in models])
    diverged = any(each["diverged"].pairs.any() for each in models)
    return Candidate(
        first.model,
        str(first.update),
        stability,
        quality,
        _flaw(study, diverged, any(map(study.predicts_one_class, cells)), stability, quality),
        _one_sided(models, "predicted_positive"),
        kept=first.kept,
        unchanged=study.leaves_as_it_was(first),
        gain=None if first.kept else gain(models, study.quality),
        loss_gain=None if first.kept else gain(models, LOSS[study.outcome.task], -1),
    )


def _left_alone(study: StudyResults, models: list[Cell]) -> Candidate:
    """The base model with no update. Its stability is 1, and any cell has its other figures."""
    quality = base_quality(study, models)
    stability = Margins(np.ones((len(quality.pairs), 1)), np.zeros(0))
    diverged = any(each.diverged.get("base") for each in models)
    one_class = any((each["base_one_class"].pairs > 0).any() for each in models)
    flaw = _flaw(study, diverged, one_class, stability, quality)
    one_sided = _one_sided(models, "base_predicted_positive")
    return Candidate(
        models[0].model, name_for_keeping(study), stability, quality, flaw, one_sided, True
    )


def _flaw(
    study: StudyResults, diverged: bool, one_class: bool, stability: Margins, quality: Margins
) -> str | None:
    no_quality = not estimate(quality).pairs
    flaws = {
        "some of its models diverged": diverged,
        f"it {study.learnt_nothing}": one_class,
        "its agreement is undefined": not estimate(stability).pairs,
        f"the held-out rows all have one label, and so no {study.quality_name}": no_quality,
    }
    return next((why for why, found in flaws.items() if found), None)


def _one_sided(models: list[Cell], metric: str) -> bool:
    shares = filter(None, (each.get(metric) for each in models))
    return any(np.isin(share.pairs, (0, 1)).any() for share in shares)


@dataclass(frozen=True)
class Choice:
    chosen: Candidate
    first: Candidate  # what the user does now, or its base model if that update is of no use
    best: Candidate  # by quality
    eligible: list[Candidate]
    accurate: list[Candidate]  # those whose quality is within the tolerance of the best
    gaining: list[Candidate]  # updates that are shown to predict better than their base model
    not_gaining: list[Candidate]  # updates with enough trials that show no such gain
    comparisons: int  # how many tests the intervals are corrected for


def choose(sound: list[Candidate], tolerance: float) -> Choice:
    """The first candidate stands until another is shown to beat it.

    `sound` are the candidates without a flaw, in the config's order.
    """
    updates = [c for c in sound if not (c.kept or c.unchanged)]
    # One candidate is compared with the rest, among which all kept models count as one.
    comparisons = max(1, len(updates) if any(c.kept for c in sound) else len(updates) - 1)

    def shown(gain: Margins) -> bool:
        return estimate(gain, among=comparisons).sign > 0

    def steadier(a: Candidate, b: Candidate) -> bool:
        return shown(difference(a.stability, b.stability))

    # The log loss counts too, since it often shows a real gain that few rows hide in the AUC.
    gaining = [c for c in updates if any(map(shown, filter(None, (c.gain, c.loss_gain))))]
    judged = [c for c in updates if c.gain and estimate(c.gain).trials >= FEWEST_TRIALS]
    not_gaining = [c for c in judged if c not in gaining]
    eligible = [c for c in sound if not c.unchanged and c not in not_gaining] or sound
    instead = [c for c in eligible if c.kept and c.model == sound[0].model]
    first = sound[0] if sound[0] in eligible else [*instead, *eligible][0]

    best = max(eligible, key=quality_of)
    accurate = [c for c in eligible if quality_of(c) >= quality_of(best) - tolerance]
    overtaken = first.kept and any(c.model == first.model and c in gaining for c in accurate)
    outclassed = first not in accurate and (
        overtaken or shown(difference(best.quality, first.quality))
    )
    better = accurate if outclassed else [c for c in accurate if steadier(c, first)]
    # Among those too, an earlier choice stands unless the steadiest is shown to beat it.
    steadiest = max(better, key=stability_of, default=first)
    chosen = next((c for c in better if not steadier(steadiest, c)), first)
    return Choice(chosen, first, best, eligible, accurate, gaining, not_gaining, comparisons)


def quality_of(candidate: Candidate) -> float:
    return estimate(candidate.quality).mean


def stability_of(candidate: Candidate) -> float:
    return estimate(candidate.stability).mean
