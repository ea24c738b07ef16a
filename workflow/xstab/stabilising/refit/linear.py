"""Linear models: the same convex refit, with the challenger's coefficients as its terms."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.linear_model import LinearRegression

from xstab.libraries.library import with_parts
from xstab.model.checks import trace_owners
from xstab.model.model import Model
from xstab.model.scorer import Untrusted
from xstab.stabilising.budget import Sweep
from xstab.stabilising.candidates import Candidate, Mixer
from xstab.stabilising.duty import NUMBER
from xstab.stabilising.problem import Problem
from xstab.stabilising.refit.convex import Convex, Solution, Terms, WholeModel

MOST_INPUTS = 2000


class Line:
    """The challenger's inputs and coefficients. Raises `Untrusted` unless they give its score."""

    def __init__(self, problem: Problem) -> None:
        terms, probe = problem.new.terms, problem.matchup.probe
        assert terms is not None
        self.problem, self.terms = problem, terms
        if len(terms.coefficients) > MOST_INPUTS:
            raise Untrusted(f"it has more than {MOST_INPUTS:,} coefficients")
        if not np.allclose(terms.scores(probe), problem.new_scores(probe), 1e-4, 1e-4):
            raise Untrusted("its coefficients do not give its score")
        self.inputs = terms.inputs(problem.rows)
        self.centre, self.spread = self.inputs.mean(axis=1), self.inputs.std(axis=1)
        self.spread[np.ptp(self.inputs, axis=1) == 0] = np.inf  # the rows say nothing of these
        self.standard = (self.inputs.T - self.centre) / self.spread
        self.is_positive = getattr(terms.estimator, "positive", False) is True

    def refits(self, sweeps: Sequence[Sweep]) -> Iterator[Candidate]:
        """Raises `Untrusted` unless each input is made from one column."""
        problem, inputs, start = self.problem, self.terms.inputs, self.terms.coefficients
        rows, intercept = np.vstack([problem.real, problem.matchup.probe]), self.terms.intercept
        owners = trace_owners(inputs, rows, problem.new.columns.positions)
        parts = problem.kept.parts
        apart = np.hstack([inputs(own) - inputs(b).mean(axis=1, keepdims=True) for own, b in parts])
        groups = [np.flatnonzero(owners == feature) for feature in range(rows.shape[1])]
        values = np.array([start[g] @ apart[g] for g in groups]).T
        terms = Terms(
            lambda rows: ((inputs(rows).T - self.centre) / self.spread).astype(np.float32),
            self.standard.astype(np.float32),
            [(g, (apart[g] / self.spread[g, None]).astype(np.float32)) for g in groups],
            np.ones(len(start)),
            np.full(len(start), self.is_positive, dtype=int),
        )

        def line(found: Solution) -> tuple[np.ndarray, float]:
            change, (weight,) = found.terms / self.spread, found.weights
            return weight * start + change, weight * intercept + found.bias - change @ self.centre

        def scores(found: Solution) -> Model:
            coefficients, constant = line(found)
            own = replace(self.terms, coefficients=coefficients, intercept=constant)
            return Model(title="Refit", outcome=NUMBER, predict=own.scores)

        convex = Convex(problem, [WholeModel(self.terms.scores, values)], terms)
        yield from convex.candidates(sweeps, lambda found: self._model(*line(found)), scores)

    def mixer(self) -> tuple[Mixer, bool]:
        """With the line that is nearest to the old model, and whether that gives its scores."""
        problem, start = self.problem, self.terms.coefficients
        nearest = LinearRegression(positive=self.is_positive)
        scores = problem.old_scores(problem.rows)
        is_old = nearest.fit(self.standard, scores).score(self.standard, scores) > 1 - 1e-4
        line = nearest.coef_ / self.spread
        intercepts = nearest.intercept_ - line @ self.centre, self.terms.intercept

        def build(old: float, new: float, bias: float) -> Any:
            return self._model(old * line + new * start, np.dot((old, new), intercepts) + bias)

        own = nearest.predict(self.standard[: len(problem.real)])
        return Mixer(build, own, problem.scale), is_old

    def _model(self, coefficients: np.ndarray, intercept: float) -> Any:
        fitted = copy.deepcopy(self.terms.estimator)
        fitted.coef_ = coefficients.reshape(fitted.coef_.shape)
        fitted.intercept_ = np.full(np.shape(fitted.intercept_), intercept)[()]
        parts = {id(self.terms.estimator): fitted} | self.terms.swaps(fitted)
        return with_parts(self.problem.matchup.new.original, parts)
