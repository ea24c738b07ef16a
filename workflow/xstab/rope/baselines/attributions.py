"""LIME and SHAP as global explanations."""

import hashlib
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from xstab.explainers.lime import lime
from xstab.explainers.shapley.sampled import kernel_shap
from xstab.model.scorer import Scorer, logit
from xstab.rope.baselines.representatives import Nearest, submodular_pick
from xstab.rope.estimator import Surrogate, check_counts
from xstab.rope.linear.terms import LinearModel, Term, design, terms_of
from xstab.rope.problem import Problem
from xstab.seeds import stream

CLIP = 1e-6  # a tree's probabilities of 0 and 1 have no log-odds
NEAR = 0.1  # standard deviations; closer to the reference than this, a slope is mostly noise


@dataclass(eq=False, repr=False)
class _Representatives(Surrogate):
    black_box: Any
    _: KW_ONLY
    representatives: int = 10
    pool: int = 100
    samples: int = 1000
    seed: int = 0

    def _attribute(self, scorer: Scorer, rows: np.ndarray, problem: Problem) -> np.ndarray:
        raise NotImplementedError

    def _theta(
        self, scorer: Scorer, rows: np.ndarray, values: np.ndarray, at: int, problem: Problem
    ) -> np.ndarray:
        """(terms + 1,) the linear model of row `at`, from the attributions of all `rows`."""
        raise NotImplementedError

    def explain(self, problem: Problem) -> Nearest:
        """Try probabilities and log-odds, with each number of picks, and keep the most faithful."""
        check_counts(representatives=self.representatives, pool=self.pool, samples=self.samples)
        check_counts(0, seed=self.seed)
        features, terms = problem.features, terms_of(problem)
        numbers = stream(self.seed, "pool").permutation(len(problem.rows))[: self.pool]
        rows = problem.rows[numbers]
        ask = _remembering(problem.ask)
        found = []
        for scorer in (Scorer(lambda x: ask(x) - 0.5), Scorer(lambda x: logit(ask(x), CLIP))):
            values = self._attribute(scorer, rows, problem)
            picked = submodular_pick(values, self.representatives)
            thetas = (self._theta(scorer, rows, values, at, problem) for at in picked)
            parts = tuple(LinearModel(terms, theta, str(problem.classes[1])) for theta in thetas)
            whole = Nearest(rows[picked], tuple(numbers[picked].tolist()), parts, features)
            found += [whole.first(count + 1) for count in range(len(picked))]
        labels = problem.ask(problem.rows) > 0.5
        return max(found, key=lambda each: (each.decide(problem.rows) == labels).mean())


class GlobalLime(_Representatives):
    """LIME's linear models at up to `representatives` rows, picked from a `pool` of rows."""

    def _attribute(self, scorer: Scorer, rows: np.ndarray, problem: Problem) -> np.ndarray:
        rng = stream(self.seed, "lime")
        return lime(scorer, rows, problem.features, samples=self.samples, rng=rng)

    def _theta(
        self, scorer: Scorer, rows: np.ndarray, values: np.ndarray, at: int, problem: Problem
    ) -> np.ndarray:
        """The slopes, and the intercept that fits LIME's weighted neighbourhood of the row."""
        features, terms, rng = problem.features, terms_of(problem), stream(self.seed, "intercept")
        row = rows[at]
        noise = rng.standard_normal((self.samples, len(row)))
        near = row + noise * features.scale
        for column, shares in features.frequencies.items():
            near[:, column] = rng.choice(len(shares), self.samples, p=shares)
            noise[:, column] = near[:, column] != row[column]
        kernel = np.exp(-(noise**2).sum(axis=1) / (2 * 0.75**2 * len(row)))
        slopes = _own(terms, row) * values[at, [term.column for term in terms]]
        residual = scorer(near) - design(terms, near)[:, :-1] @ slopes
        return np.append(slopes, np.average(residual, weights=kernel))


class GlobalShap(_Representatives):
    """KernelSHAP at up to `representatives` rows, picked from a `pool` of rows.

    A contribution becomes a slope: the line from the reference row to the representative.
    Where that says nothing (other levels, a number at its mean), the pool's slope stands in.
    """

    def _attribute(self, scorer: Scorer, rows: np.ndarray, problem: Problem) -> np.ndarray:
        features, rng = problem.features, stream(self.seed, "kernel_shap")
        background = features.reference[None]
        return kernel_shap(
            scorer, rows, features, background=background, samples=self.samples, rng=rng
        )

    def _theta(
        self, scorer: Scorer, rows: np.ndarray, values: np.ndarray, at: int, problem: Problem
    ) -> np.ndarray:
        terms = terms_of(problem)
        inputs = design(terms, rows)[:, :-1]
        gains = _own(terms, rows) * values[:, [term.column for term in terms]]
        pooled = (gains * inputs).sum(axis=0) / ((inputs**2).sum(axis=0) + NEAR**2)
        slopes = (gains[at] * inputs[at] + NEAR**2 * pooled) / (inputs[at] ** 2 + NEAR**2)
        return np.append(slopes, scorer(rows[[at]])[0] - inputs[at] @ slopes)


def _own(terms: tuple[Term, ...], rows: np.ndarray) -> np.ndarray:
    """(..., terms) where a feature's attribution belongs: to its number, or else its indicator."""
    own = [t.test.holds(rows) if t.test else np.isfinite(rows[..., t.column]) for t in terms]
    return np.stack(own, axis=-1)


def _remembering(ask: Callable[[np.ndarray], np.ndarray]) -> Callable[[np.ndarray], np.ndarray]:
    """Probabilities and log-odds are explained on the same samples, so ask the black box once."""
    answers: dict[bytes, np.ndarray] = {}

    def remembered(rows: np.ndarray) -> np.ndarray:
        key = hashlib.sha1(rows.tobytes(), usedforsecurity=False).digest()
        if key not in answers:
            answers[key] = ask(rows)
        return answers[key]

    return remembered
