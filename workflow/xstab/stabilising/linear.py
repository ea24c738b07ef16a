"""Linear models: the same convex refit, with the challenger's coefficients as its terms."""

import copy
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from xstab.libraries.intake import numbers_in
from xstab.libraries.recognise import take_in
from xstab.model.checks import trace_owners
from xstab.model.scorer import Untrusted
from xstab.stabilising.convex import Terms, Whole, solutions
from xstab.stabilising.problem import Course, Problem
from xstab.stabilising.remedies import Candidate

MOST_INPUTS = 2000


def refits(problem: Problem, courses: Sequence[Course]) -> Iterator[Candidate]:
    """Raises `Untrusted` unless each input is made from one column."""
    setting, new = problem.setting, problem.setting.new
    linear, scorer = new.intake.linear, new.scorer(setting.probe, setting.target)
    assert linear is not None
    start, intercept = np.ravel(linear.estimator.coef_), float(np.sum(linear.estimator.intercept_))
    if len(start) > MOST_INPUTS:
        raise Untrusted(f"it has more than {MOST_INPUTS:,} coefficients")

    def inputs(rows: np.ndarray) -> np.ndarray:
        return numbers_in(linear.inputs(new.rows(rows)), np.arange(len(start)), np.float64)

    probe = setting.probe
    if not np.allclose(start @ inputs(probe) + intercept, scorer.raw(probe), 1e-4, 1e-4):
        raise Untrusted("its coefficients do not give its score")
    owners = trace_owners(inputs, np.vstack([problem.real, probe]), new.positions)
    on_rows = inputs(problem.rows)
    centre, spread = on_rows.mean(axis=1), on_rows.std(axis=1)
    spread[np.ptp(on_rows, axis=1) == 0] = np.inf  # the rows say nothing of that coefficient
    apart = inputs(problem.anchors) - inputs(problem.background).mean(axis=1, keepdims=True)
    groups = [np.flatnonzero(owners == feature) for feature in range(problem.rows.shape[1])]

    whole = Whole(start @ on_rows + intercept, np.array([start[g] @ apart[g] for g in groups]).T)
    terms = Terms(
        ((on_rows.T - centre) / spread).astype(np.float32),
        [(g, (apart[g] / spread[g, None]).astype(np.float32)) for g in groups],
        np.ones(len(start)),
        np.zeros(len(start)),
    )

    for method, strength, found in solutions(problem, [whole], terms, courses):
        change, (weight,) = found.terms / spread, found.weights
        line = weight * start + change, weight * intercept + found.bias - change @ centre
        yield Candidate(method, strength, partial(_with_line, setting.models[1], *line))


def _with_line(model: Any, coefficients: np.ndarray, intercept: float) -> Any:
    twin = copy.deepcopy(model)
    linear = take_in(twin).linear
    assert linear is not None
    fitted = linear.estimator
    fitted.coef_ = coefficients.reshape(fitted.coef_.shape)
    fitted.intercept_ = np.full(np.shape(fitted.intercept_), intercept)[()]
    return twin
