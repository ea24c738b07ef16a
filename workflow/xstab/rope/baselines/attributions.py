"""LIME and SHAP made global: a few representative rows answer for their neighbours."""

import hashlib
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from textwrap import indent
from typing import Any

import numpy as np

from xstab.data.features import Features
from xstab.explainers.lime import lime
from xstab.explainers.shapley.sampled import kernel_shap
from xstab.model.scorer import Scorer, logit
from xstab.rope.estimator import Surrogate, check_counts
from xstab.rope.linear.terms import LinearModel, Term, design, terms_of
from xstab.rope.problem import Problem
from xstab.rope.subgroups import InParts
from xstab.seeds import stream

CLIP = 1e-6  # a tree's probabilities of 0 and 1 have no log-odds
NEAR = 0.1  # standard deviations; closer to the reference than this, a slope is mostly noise


@dataclass(frozen=True)
class Nearest(InParts):
    """Each row is answered by the linear model of its nearest representative."""

    centres: np.ndarray  # (representatives, features)
    numbers: tuple[int, ...]  # their positions in the table
    parts: tuple[LinearModel, ...]
    features: Features

    def assign(self, rows: np.ndarray) -> np.ndarray:
        """(rows,) by distance in standard deviations. Another level is 1 away, and a gap is 0."""
        distances = []
        for centre in self.centres:
            apart = np.nan_to_num((rows - centre) / self.features.scale)
            distances.append((np.where(self.features.numeric, apart, apart != 0) ** 2).sum(axis=1))
        return np.argmin(distances, axis=0)

    def __str__(self) -> str:
        return "\n".join(
            f"nearest to row {number}:\n{indent(str(part), '  ')}"
            for number, part in zip(self.numbers, self.parts, strict=True)
        )


def submodular_pick(attributions: np.ndarray, count: int) -> list[int]:
    """Rows that together cover the important features (Ribeiro et al. 2016), picked greedily.

    A feature is covered as far as its largest attribution among the picked rows. All or
    nothing, as in the paper, one dense explanation would cover everything.
    """
    size = np.abs(attributions)
    importance, covered = np.sqrt(size.sum(axis=0)), np.zeros(size.shape[1])
    picked: list[int] = []
    for _ in range(min(count, len(size))):
        coverage = np.maximum(size, covered) @ importance
        coverage[picked] = -np.inf
        picked.append(int(coverage.argmax()))
        covered = np.maximum(covered, size[picked[-1]])
    return picked


@dataclass(eq=False, repr=False)
class _Representatives(Surrogate):
    black_box: Any
    _: KW_ONLY
    representatives: int = 10
    pool: int = 100
    samples: int = 1000
    seed: int = 0

    def _picks(self, scorer: Scorer, rows: np.ndarray, problem: Problem) -> dict[int, np.ndarray]:
        """By the position of each row that is picked, its (terms + 1,) linear model."""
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
            picked, parts = [], []
            for at, theta in self._picks(scorer, rows, problem).items():
                picked.append(int(numbers[at]))
                parts.append(LinearModel(terms, theta, str(problem.classes[1])))
                found.append(Nearest(problem.rows[picked], tuple(picked), tuple(parts), features))
        labels = problem.ask(problem.rows) > 0.5
        return max(found, key=lambda each: (each.decide(problem.rows) == labels).mean())


class GlobalLime(_Representatives):
    """LIME's linear models at up to `representatives` rows, picked from a `pool` of rows."""

    def _picks(self, scorer: Scorer, rows: np.ndarray, problem: Problem) -> dict[int, np.ndarray]:
        rng = stream(self.seed, "lime")
        values = lime(scorer, rows, problem.features, samples=self.samples, rng=rng)
        picked = submodular_pick(values, self.representatives)
        return {at: self._theta(scorer, rows[at], values[at], problem) for at in picked}

    def _theta(
        self, scorer: Scorer, row: np.ndarray, values: np.ndarray, problem: Problem
    ) -> np.ndarray:
        """The slopes, and the intercept that fits LIME's weighted neighbourhood of the row."""
        features, terms, rng = problem.features, terms_of(problem), stream(self.seed, "intercept")
        noise = rng.standard_normal((self.samples, len(row)))
        near = row + noise * features.scale
        for column, shares in features.frequencies.items():
            near[:, column] = rng.choice(len(shares), self.samples, p=shares)
            noise[:, column] = near[:, column] != row[column]
        kernel = np.exp(-(noise**2).sum(axis=1) / (2 * 0.75**2 * len(row)))
        slopes = _own(terms, row) * values[[term.column for term in terms]]
        residual = scorer(near) - design(terms, near)[:, :-1] @ slopes
        return np.append(slopes, np.average(residual, weights=kernel))


class GlobalShap(_Representatives):
    """KernelSHAP at up to `representatives` rows, picked from a `pool` of rows.

    A contribution becomes a slope: the line from the reference row to the representative.
    Where that says nothing (other levels, a number at its mean), the pool's slope stands in.
    """

    def _picks(self, scorer: Scorer, rows: np.ndarray, problem: Problem) -> dict[int, np.ndarray]:
        features, terms, rng = problem.features, terms_of(problem), stream(self.seed, "kernel_shap")
        background = features.reference[None]
        values = kernel_shap(
            scorer, rows, features, background=background, samples=self.samples, rng=rng
        )
        inputs = design(terms, rows)[:, :-1]
        gains = _own(terms, rows) * values[:, [term.column for term in terms]]
        pooled = (gains * inputs).sum(axis=0) / ((inputs**2).sum(axis=0) + NEAR**2)
        slopes = (gains * inputs + NEAR**2 * pooled) / (inputs**2 + NEAR**2)
        return {
            at: np.append(slopes[at], scorer(rows[[at]])[0] - inputs[at] @ slopes[at])
            for at in submodular_pick(values, self.representatives)
        }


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
