"""The choices that a study offers: each model with each update, and left alone."""

from dataclasses import dataclass

import numpy as np

from xstab.metrics.intervals import average, combine, estimate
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
    one_sided: bool  # at a threshold of 0.5, as a sound model of a rare class can be
    kept: bool = False  # it is the base model, left alone
    idle: bool = False  # it is meant as an update, and leaves the model as it was
    # Over the base model, under the natural shifts. Noise holds nothing to learn.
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
    """Over the shifts. A diverged update has no figures, so each shift's fullest cell is used."""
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
        idle=study.leaves_as_it_was(first),
        gain=None if first.kept else gain(models, study.quality),
        loss_gain=None if first.kept else gain(models, LOSS[study.outcome.task], -1),
    )


def _left_alone(study: StudyResults, models: list[Cell]) -> Candidate:
    """Every update's cell has its base model's figures, and a model agrees with itself."""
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
    flaws = {
        "some of its models diverged": diverged,
        f"it {study.learnt_nothing}": one_class,
        "its agreement is undefined": not estimate(stability).pairs,
        f"the held-out rows all have one label, and so no {study.quality_name}": not estimate(
            quality
        ).pairs,
    }
    return next((why for why, found in flaws.items() if found), None)


def _one_sided(models: list[Cell], metric: str) -> bool:
    shares = filter(None, (each.get(metric) for each in models))
    return any(np.isin(share.pairs, (0, 1)).any() for share in shares)
