"""The trees behind a calibrated classifier.

A calibration that only rises changes no row's rank, so the reasons for a score are those for the
trees' own margin, and that is a sum of leaves. With several folds it is their mean margin.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from xstab.libraries.intake import Intake
from xstab.model.scorer import FLOAT32, one_score_each, sigmoid
from xstab.model.trees import together


def trees_behind(folds: Sequence[Any], members: Sequence[Intake], rows: Any) -> Intake | None:
    """The members as one model, if each is made of trees and its fold keeps its order."""
    members = [member.uncalibrated(rows) or member for member in members]
    readers = [member.trees for member in members if member.trees]
    if len(readers) < len(members):
        return None
    scores = [member.margin or member.predict for member in members]
    for fold, score in zip(folds, scores, strict=True):
        before, after = (
            one_score_each(f(rows), np.shape(rows)[0]) for f in (score, fold.predict_proba)
        )
        if (np.diff(after[np.argsort(before)]) < -8 * FLOAT32).any():
            return None

    def mean(rows: Any) -> np.ndarray:
        each = [np.asarray(score(rows)) for score in scores]
        return np.mean([one.reshape(len(one), -1)[:, -1] for one in each], axis=0)

    boosted = members[0].margin is not None
    return replace(
        members[0],
        predict=(lambda rows: sigmoid(mean(rows))) if boosted else mean,
        margin=mean if boosted else None,
        trees=lambda: together([read() for read in readers], 1 / len(readers)),
    )
