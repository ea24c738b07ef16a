"""The three experiments of the ROPE slides, and the Gaussian rows that they can be run on."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from xstab.errors import XstabError, suggest
from xstab.model.scorer import sigmoid
from xstab.rope.experiments import known_boxes
from xstab.rope.problem import Explanation, Problem
from xstab.seeds import stream

MOMENTS = ("correlation", "mean", "variance")


@dataclass(frozen=True)
class CorrelatedRows:
    """Every feature has the same mean and variance, and every pair the same correlation."""

    features: int
    correlation: float
    mean: float = 0.0
    variance: float = 1.0

    def __post_init__(self) -> None:
        lowest = -1 / max(self.features - 1, 1)
        if not lowest <= self.correlation <= 1:
            raise XstabError(
                f"{self.features} features cannot share a correlation of {self.correlation:g}. "
                f"It must lie between {lowest:.3g} and 1."
            )

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """(count, features). Noise is scaled apart along the all-ones direction and across it."""
        noise = rng.standard_normal((count, self.features))
        common = noise.mean(axis=1, keepdims=True)
        along = max(1 + (self.features - 1) * self.correlation, 0)
        unit = np.sqrt(1 - self.correlation) * (noise - common) + np.sqrt(along) * common
        return self.mean + np.sqrt(self.variance) * unit

    def shifted(self, moment: str, size: float) -> "CorrelatedRows":
        """The correlation falls by `size`; the mean and the variance rise by it."""
        if moment not in MOMENTS:
            raise XstabError(f"Cannot shift the '{moment}'. {suggest(moment, MOMENTS)}")
        change = -size if moment == "correlation" else size
        return replace(self, **{moment: round(getattr(self, moment) + change, 12)})


def draw_labels(rows: np.ndarray, correlation: float, rng: np.random.Generator) -> np.ndarray:
    """(rows,) booleans with log-odds 2 (w1 x1 + w2 x2 - w3 x3 + (x1 x4 - r) / 2), w in 1 to 2."""
    weights = rng.uniform(1, 2, 3) * [1, 1, -1]
    log_odds = 2 * (rows[:, :3] @ weights + (rows[:, 0] * rows[:, 3] - correlation) / 2)
    return rng.random(len(rows)) < sigmoid(log_odds)


def labelled_rows(
    rng: np.random.Generator, *, rows: int, features: int, correlation: float
) -> tuple[np.ndarray, np.ndarray]:
    """(rows, features) from the unshifted source, and a label for each."""
    drawn = CorrelatedRows(features, correlation).sample(rows, rng)
    return drawn, draw_labels(drawn, correlation, rng)


class Score(NamedTuple):
    method: Any  # its key in `explanations`
    metric: str
    value: float
    by_row: np.ndarray | None = None  # (rows,) what a fidelity is the mean of


def drop(source: float, shifted: float) -> float:
    """The fidelity lost, in percent of the source's."""
    return 100 * (source - shifted) / source if source else np.nan


def real_shift(
    explanations: Mapping[Any, Explanation],
    problem: Problem,
    held_out: np.ndarray,
    target: np.ndarray,
) -> list[Score]:
    """Fidelity (label agreement) on held-out source rows and on the target group, and the drop."""
    sides = [(rows, problem.ask(rows) > 0.5) for rows in (held_out, target)]
    scores = []
    for name, explanation in explanations.items():
        source, shifted = (explanation.decide(rows) == labels for rows, labels in sides)
        scores += [
            Score(name, "source_fidelity", source.mean(), source),
            Score(name, "shifted_fidelity", shifted.mean(), shifted),
            Score(name, "drop", drop(source.mean(), shifted.mean())),
        ]
    return scores


def growing_shift(
    explanations: Mapping[Any, Explanation],
    problem: Problem,
    source: CorrelatedRows,
    moment: str,
    size: float,
    *,
    rows: int,
    seed: int,
) -> list[Score]:
    """`real_shift` on fresh rows, for one size of shift in the correlation, mean or variance.

    All sizes transform the same noise, so that a curve shows the shift and not the sample.
    """
    before, after = (
        gaussian.sample(rows, stream(seed, "shifted rows"))
        for gaussian in (source, source.shifted(moment, size))
    )
    return real_shift(explanations, problem, before, after)


def structural_match(
    explanations: Mapping[Any, Any], problem: Problem, box: Any, *, cuts: Mapping[Any, int]
) -> list[Score]:
    """Compare weights with a linear box's, and rules with a rule box's. Other pairs get nothing.

    `cuts` gives the number of quantile cuts that each rule-based explanation chose from.
    """
    truth, scores = known_boxes.flat_rules(box), []
    for name, explanation in explanations.items():
        found = known_boxes.flat_rules(explanation)
        if truth is None and found is None:
            weights = explanation.weights_at(problem.rows) / problem.features.scale
            mismatch = known_boxes.coefficient_mismatch(box.weights_at(problem.rows), weights)
            scores.append(Score(name, "coefficient_mismatch", mismatch))
        elif truth is not None and found is not None:
            tests = problem.conditions(cuts[name])
            scores += [
                Score(name, "rule_match", known_boxes.rule_match(truth, found, tests)),
                Score(name, "feature_match", known_boxes.feature_match(truth, found)),
                Score(name, "spurious_features", known_boxes.spurious_features(truth, found)),
            ]
    return scores
