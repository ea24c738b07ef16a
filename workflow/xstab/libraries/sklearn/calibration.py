"""The trees or the line behind a `CalibratedClassifierCV`, and the way back to one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from xstab.libraries.library import with_parts
from xstab.model.checks import as_scores
from xstab.model.model import Model, Shell, Terms
from xstab.model.native import mean_of
from xstab.model.scorer import FLOAT32, sigmoid
from xstab.model.trees import together

Swaps = Callable[[Any], dict[int, Any]]


def uncalibrated(model: Any, members: Sequence[Model], rows: Any) -> Model | None:
    """The members' mean, if they are all trees or all lines, and each calibration only rises.

    That changes no row's rank, so the reasons for a score are those for the members' own margin.
    """
    members = [member.uncalibrated(rows) or member for member in members]
    readers = [member.trees for member in members if member.trees]
    lines = [member.terms for member in members if member.terms and not member.trees]
    if len(members) not in (len(readers), len(lines)):
        return None
    scores = [
        each.terms.scores if each.terms and lines else each.margin or each.predict
        for each in members
    ]
    for fold, score in zip(model.calibrated_classifiers_, scores, strict=True):
        before, after = (as_scores(f(rows), np.shape(rows)[0]) for f in (score, fold.predict_proba))
        if (np.diff(after[np.argsort(before)]) < -8 * FLOAT32).any():
            return None

    def mean(rows: Any) -> np.ndarray:
        each = [np.asarray(score(rows)) for score in scores]
        return np.mean([one.reshape(len(one), -1)[:, -1] for one in each], axis=0)

    if lines:
        line = _line(model, lines[0], mean(rows), rows)
        by_line = replace(members[0], terms=line, margin=line.scores)
        return replace(by_line, predict=lambda rows: sigmoid(line.scores(rows)))
    natives = [member.native for member in members if member.native]
    boosted = members[0].margin is not None
    note = (
        "is calibrated. Its score is the calibrated one, but what is explained is its trees' own "
        f"{'margin' if boosted else 'probability'}, averaged over any folds."
    )
    return replace(
        members[0],
        predict=(lambda rows: sigmoid(mean(rows))) if boosted else mean,
        margin=mean if boosted else None,
        terms=None,
        trees=lambda: together([read() for read in readers], 1 / len(readers)),
        native=members[0].native and (lambda: mean_of([read() for read in natives])),
        shell=members[0].shell and partial(_shell, model, members, rows),
        notes=(note,),
    )


def _shell(model: Any, members: Sequence[Model], rows: Any) -> Shell:
    first, *others = (member.shell() for member in members if member.shell)
    size = first.size + sum(each.size for each in others)
    return replace(first, size=size, swaps=_one_fold(model, first.core, first.swaps, rows))


def _line(model: Any, first: Terms, mean: np.ndarray, rows: Any) -> Terms:
    """The first fold's, moved to give the mean of them all. Each fold has its own encoders."""
    inputs = np.column_stack([first.inputs(rows).T, np.ones(len(mean))])
    *slopes, level = np.linalg.lstsq(inputs, mean - first.scores(rows))[0]
    swaps = _one_fold(model, first.estimator, first.swaps, rows)
    moved = {"coefficients": first.coefficients + slopes, "intercept": first.intercept + level}

    def write(weight: float, change: np.ndarray, bias: float) -> Any:
        return first.write(weight, change + weight * np.array(slopes), bias + weight * level)

    return replace(first, write=write, swaps=swaps, **moved)


def _one_fold(model: Any, core: Any, inner: Swaps, rows: Any) -> Swaps:
    """Several folds become one, whose calibration gives the `rows` the same spread of scores."""
    folds = model.calibrated_classifiers_

    def swaps(other: Any) -> dict[int, Any]:
        fold = with_parts(folds[0], {id(core): other} | inner(other))
        estimator, (calibrator,) = fold.estimator, fold.calibrators
        given = (getattr(estimator, "decision_function", None) or estimator.predict_proba)(rows)
        scores = as_scores(given, len(given))
        given = (given if fold.method == "temperature" else scores)[np.argsort(scores)]
        wanted = np.sort(model.predict_proba(rows)[:, 1])
        labels, weights = np.repeat([0, 1], len(wanted)), np.concatenate([1 - wanted, wanted])
        calibrator.fit(np.concatenate([given, given]), labels, weights)
        return {id(folds): [fold]}

    return swaps if len(folds) > 1 else inner
