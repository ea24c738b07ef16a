"""Additive models: the same convex refit, with a change to each coefficient as its terms."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import lsq_linear

from xstab.errors import XstabError
from xstab.libraries.library import with_parts
from xstab.libraries.recognise import read_model
from xstab.model.checks import trace_owners
from xstab.model.model import Model
from xstab.model.scorer import Untrusted
from xstab.stabilising.budget import Sweep
from xstab.stabilising.candidates import Candidate, Mixer
from xstab.stabilising.duty import NUMBER
from xstab.stabilising.problem import Problem
from xstab.stabilising.refit.convex import Convex, Solution, Terms, WholeModel
from xstab.stabilising.refit.shares import PackedShares

MOST_INPUTS = 2000
RIDGE = 1e-6  # for each row, which keeps inputs that repeat each other from growing apart


class Line:
    """The challenger's inputs and coefficients. Raises `Untrusted` unless they give its score."""

    def __init__(self, problem: Problem) -> None:
        terms, probe = problem.new.terms, problem.matchup.probe
        assert terms is not None
        self.problem, self.terms = problem, terms
        if len(terms.coefficients) > MOST_INPUTS:
            raise Untrusted(f"it has more than {MOST_INPUTS:,} coefficients")
        self._try_out(probe)
        inputs = terms.inputs(problem.rows)
        self.centre, self.spread = inputs.mean(axis=1), inputs.std(axis=1)
        self.spread[np.ptp(inputs, axis=1) == 0] = np.inf  # the rows say nothing of these
        self.standard = (inputs.T - self.centre) / self.spread
        self.signs = np.broadcast_to(terms.signs, len(inputs)).astype(int)

    def refits(self, sweeps: Sequence[Sweep]) -> Iterator[Candidate]:
        """Raises `Untrusted` unless each input is made from one column."""
        problem, inputs, start = self.problem, self.terms.inputs, self.terms.coefficients
        rows = np.vstack([problem.real, problem.matchup.probe])
        owners = trace_owners(inputs, rows, problem.new.columns.positions)
        parts = problem.kept.parts
        apart = np.hstack([inputs(own) - inputs(b).mean(axis=1, keepdims=True) for own, b in parts])
        groups = [np.flatnonzero(owners == feature) for feature in range(rows.shape[1])]
        if self.terms.is_partial:
            values = problem.attributions(problem.new)
        else:
            values = np.array([start[g] @ apart[g] for g in groups]).T
        terms = Terms(
            lambda rows: ((inputs(rows).T - self.centre) / self.spread).astype(np.float32),
            self.standard.astype(np.float32),
            PackedShares([(g, apart[g] / self.spread[g, None]) for g in groups]),
            np.ones(len(start)),
            self.signs,
        )

        def build(found: Solution) -> Any:
            change = found.terms / self.spread
            return self._model(found.weights[0], change, found.bias - change @ self.centre)

        def scores(found: Solution) -> Model:
            if self.terms.is_partial:
                return self._scores(build(found))
            change, (weight,) = found.terms / self.spread, found.weights
            bias = weight * self.terms.intercept + found.bias - change @ self.centre
            own = replace(self.terms, coefficients=weight * start + change, intercept=bias)
            return Model(title="Refit", outcome=NUMBER, predict=own.scores)

        convex = Convex(problem, [WholeModel(problem.new_scores, values)], terms)
        yield from convex.candidates(sweeps, build, scores)

    def mixer(self) -> tuple[Mixer, bool]:
        """With the line that is nearest to the old model, and whether that gives its scores."""
        problem, scores = self.problem, self.problem.old_scores(self.problem.rows)
        gram = self.standard.T @ self.standard / len(scores) + RIDGE * np.eye(len(self.signs))
        root = cholesky(gram)
        wanted = solve_triangular(root, self.standard.T @ scores / len(scores), trans="T")
        bounds = np.where(self.signs > 0, 0, -np.inf), np.where(self.signs < 0, 0, np.inf)
        nearest = lsq_linear(root, wanted, bounds).x
        own, line = self.standard @ nearest + scores.mean(), nearest / self.spread
        intercept = scores.mean() - line @ self.centre

        def build(old: float, new: float, bias: float) -> Any:
            return self._model(new, old * line, old * intercept + bias)

        is_old = np.var(own - scores) <= 1e-4 * scores.var()
        return Mixer(build, own[: len(problem.real)], problem.scale), bool(is_old)

    def _model(self, weight: float, change: np.ndarray, bias: float) -> Any:
        fitted = self.terms.write(float(weight), change, float(bias))
        parts = {id(self.terms.estimator): fitted} | self.terms.swaps(fitted)
        return with_parts(self.problem.matchup.new.original, parts)

    def _scores(self, original: Any) -> Model:
        """A model like the challenger as a regressor of its margin, with any trees that it has."""
        columns = self.problem.new.columns
        own = read_model(original).wrapped(
            lambda f: lambda rows: f(columns.rows(rows)), columns.positions
        )
        assert own.margin
        return Model(
            title="Refit", outcome=NUMBER, predict=own.margin, trees=own.trees, columns=columns
        )

    def _try_out(self, probe: np.ndarray) -> None:
        """Terms that are only a part of the score must add to it as they say."""
        terms, wanted = self.terms, self.problem.new_scores(probe)
        try:
            given = terms.scores(probe)
        except XstabError:
            raise Untrusted("its inputs cannot be read") from None
        if terms.is_partial:
            change = np.sin(np.arange(len(terms.coefficients)))
            given = self._scores(self._model(1, change, 0)).predict(probe) - change @ terms.inputs(
                probe
            )
        if not np.allclose(given, wanted, 1e-4, 1e-4):
            raise Untrusted("its coefficients do not give its score")
