"""Shapley values in closed form, for a score that is a sum of one term a feature."""

import numpy as np

from xstab.explainers.contract import adding_up
from xstab.model.checks import varied
from xstab.model.scorer import Scorer, Untrusted


def additive(scorer: Scorer, rows: np.ndarray, background: np.ndarray) -> np.ndarray:
    """(rows, features) each feature's term less its mean over the background."""
    both = np.vstack([rows, background])
    terms = np.empty(both.shape)
    for column in range(both.shape[1]):
        distinct, value_of = np.unique(both[:, column], return_inverse=True)
        terms[:, column] = term(scorer, background[0], column, distinct)[value_of]
    terms -= terms[len(rows)]
    values = terms[: len(rows)] - terms[len(rows) :].mean(axis=0)
    return adding_up(values, scorer(rows), scorer(background), scorer.precision)


def term(scorer: Scorer, row: np.ndarray, column: int, values: np.ndarray) -> np.ndarray:
    """(values,) a feature's term but for a constant: the row's score with each value in turn."""
    return scorer(varied(row, column, values))


def is_additive(scorer: Scorer, probe: np.ndarray) -> bool:
    """Whether the score is such a sum on these rows."""
    try:
        additive(scorer, probe[1:], probe[:1])
    except Untrusted:
        return False
    return True
