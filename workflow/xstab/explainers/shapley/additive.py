"""Shapley values in closed form, for a score that is a sum of one term a feature."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from xstab.explainers.contract import adding_up
from xstab.model.checks import varied
from xstab.model.scorer import Scorer, Untrusted

CELLS_AT_ONCE = 2_000_000


def additive(scorer: Scorer, rows: np.ndarray, background: np.ndarray) -> np.ndarray:
    """(rows, features) each feature's term less its mean over the background."""
    both = np.vstack([rows, background])
    distinct, places = zip(*(np.unique(each, return_inverse=True) for each in both.T), strict=True)
    found = _terms(scorer, background[0], distinct)
    terms = np.column_stack([own[place] for own, place in zip(found, places, strict=True)])
    terms -= terms[len(rows)]
    values = terms[: len(rows)] - terms[len(rows) :].mean(axis=0)
    return adding_up(values, scorer(rows), scorer(background), scorer.precision)


def term(scorer: Scorer, row: np.ndarray, column: int, values: np.ndarray) -> np.ndarray:
    """(values,) a feature's term but for a constant: the row's score with each value in turn."""
    return scorer(varied(row, column, values))


def _terms(scorer: Scorer, row: np.ndarray, values: Sequence[np.ndarray]) -> list[np.ndarray]:
    """`term` of every column, in few calls, since each call of a Pipeline costs much."""
    ends = np.cumsum([len(each) for each in values])
    scores = []
    for _, columns in groupby(range(len(row)), lambda at: ends[at] * len(row) // CELLS_AT_ONCE):
        scores.append(scorer(np.vstack([varied(row, at, values[at]) for at in columns])))
    return np.split(np.concatenate(scores), ends[:-1])


def is_additive(scorer: Scorer, probe: np.ndarray) -> bool:
    """Whether the score is such a sum on these rows."""
    try:
        additive(scorer, probe[1:], probe[:1])
    except Untrusted:
        return False
    return True
