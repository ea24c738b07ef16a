"""Plans in a study's updates: as more rows to train on, and as what a refit owes."""

from dataclasses import replace
from itertools import product

import numpy as np

from xstab.advice.promises import Promises
from xstab.audit.gathering.study import plans_in_a_study
from xstab.fitting.task import Fitted
from xstab.model.model import Model
from xstab.stabilising.budget import Budget
from xstab.stabilising.duty import Owed
from xstab.stabilising.rows import applicants_like
from xstab.store.weights import Pair
from xstab.updates.updating import Period, Updating


def augment(updating: Updating, *, margin: float) -> Fitted:
    """Each trial's base model gives other plans, so each is trained by itself."""
    task, base = updating.task, updating.models["base"]
    for draw, trial in product(task.draws, range(task.trials)):
        rows, labels = task.rows(draw)
        if not base.diverged(trial):
            followed = _issued(updating, updating.periods[0], (trial, draw), margin).near
            answers = _approved_as(updating, base.load(trial), followed).astype(labels.dtype)
            rows, labels = np.vstack([rows, followed]), np.concatenate([labels, answers])
        alone = replace(task, trials=1, first=trial, draws=range(draw, draw + 1))
        alone = replace(alone, rows={draw: (rows, labels)}.__getitem__)
        for _, arrays in updating.fit(alone, **updating.model):
            yield (trial, draw), arrays


def owed(
    updating: Updating,
    pair: Pair,
    model: Model,
    gauge: np.ndarray,
    *,
    periods: int,
    margin: float,
) -> Owed:
    """In the study's own encoding. `model` is the base model."""
    rules, rng = updating.reasons, updating.task.rng("owed", pair[0])
    assert rules
    rows, is_applicant = updating.periods[0].rows(pair[1])
    every = [Promises(rows[:0], rows[:0])]
    for period in updating.periods[:periods]:
        if not period.advisers.diverged(pair[0]):
            every.append(_issued(updating, period, pair, margin))
    issued = Promises(
        *(np.vstack([getattr(each, end) for each in every]) for end in ("near", "far"))
    )

    applicants = rows[is_applicant]
    declined = applicants[rules.decide(applicants, [model, model]).declined[0]]
    count = Budget.sampled_plans if model.module else Budget.plans
    like = applicants_like(declined, applicants, count, rng, themselves=not periods)
    return Owed(gauge, issued, _made(updating, model, like, margin, applicants).near)


def _issued(updating: Updating, period: Period, pair: Pair, margin: float) -> Promises:
    rows, is_applicant = period.rows(pair[1])
    model = period.advisers.load(pair[0], device=updating.task.device)
    return _made(updating, model, rows[is_applicant], margin)


def _made(
    updating: Updating,
    model: Model,
    rows: np.ndarray,
    margin: float,
    among: np.ndarray | None = None,
) -> Promises:
    assert updating.reasons
    encoding = updating.task.features.encoding
    return plans_in_a_study(model, rows, encoding, updating.reasons, margin, among)[1]


def _approved_as(updating: Updating, model: Model, rows: np.ndarray) -> np.ndarray:
    """(rows,) labels: the class that is not adverse, the likeliest such, or the model's number."""
    assert updating.reasons
    adverse = updating.reasons.adverse
    if not (len(rows) and (model.outcome.is_number or model.outcome.is_multiclass)):
        return np.full(len(rows), adverse == 0)
    predictions = model.predict(rows)
    if model.outcome.is_number:
        return predictions
    return np.where(np.isin(np.arange(predictions.shape[1]), adverse), -1, predictions).argmax(
        axis=1
    )
