"""Linear models: the same convex refit, with the challenger's coefficients as its terms."""

import copy
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from xstab.libraries.recognise import read_model
from xstab.model.checks import trace_owners
from xstab.model.scorer import Untrusted
from xstab.stabilising.candidates import Candidate
from xstab.stabilising.problem import Problem, Sweep
from xstab.stabilising.refit.convex import Terms, WholeModel, solutions

MOST_INPUTS = 2000


def refits(problem: Problem, sweeps: Sequence[Sweep]) -> Iterator[Candidate]:
    """Raises `Untrusted` unless each input is made from one column."""
    matchup, new = problem.matchup, problem.matchup.new
    assert new.terms is not None
    inputs, start, intercept = new.terms.inputs, new.terms.coefficients, new.terms.intercept
    if len(start) > MOST_INPUTS:
        raise Untrusted(f"it has more than {MOST_INPUTS:,} coefficients")

    probe, scorer = matchup.probe, new.scorer(new.fitted_scale)
    if not np.allclose(start @ inputs(probe) + intercept, scorer.raw(probe), 1e-4, 1e-4):
        raise Untrusted("its coefficients do not give its score")
    owners = trace_owners(inputs, np.vstack([problem.real, probe]), new.columns.positions)
    on_rows = inputs(problem.rows)
    centre, spread = on_rows.mean(axis=1), on_rows.std(axis=1)
    spread[np.ptp(on_rows, axis=1) == 0] = np.inf  # the rows say nothing of that coefficient
    apart = inputs(problem.anchors) - inputs(problem.background).mean(axis=1, keepdims=True)
    groups = [np.flatnonzero(owners == feature) for feature in range(problem.rows.shape[1])]

    whole = WholeModel(
        start @ on_rows + intercept, np.array([start[g] @ apart[g] for g in groups]).T
    )
    terms = Terms(
        ((on_rows.T - centre) / spread).astype(np.float32),
        [(g, (apart[g] / spread[g, None]).astype(np.float32)) for g in groups],
        np.ones(len(start)),
        np.zeros(len(start)),
    )

    for method, strength, found in solutions(problem, [whole], terms, sweeps):
        change, (weight,) = found.terms / spread, found.weights
        line = weight * start + change, weight * intercept + found.bias - change @ centre
        yield Candidate(method, strength, partial(_with_line, new.original, *line))


def _with_line(model: Any, coefficients: np.ndarray, intercept: float) -> Any:
    twin = copy.deepcopy(model)
    terms = read_model(twin).terms
    assert terms is not None
    fitted = terms.estimator
    fitted.coef_ = coefficients.reshape(fitted.coef_.shape)
    fitted.intercept_ = np.full(np.shape(fitted.intercept_), intercept)[()]
    return twin
