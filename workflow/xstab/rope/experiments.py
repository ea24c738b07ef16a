"""The three experiments of the ROPE slides, for one black box and one seed."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from xstab.rope import structure
from xstab.rope.problem import Explanation, Problem
from xstab.rope.synthetic import Gaussian
from xstab.seeds import stream


class Score(NamedTuple):
    method: str
    metric: str
    value: float
    moment: str = ""  # what a Gaussian shift changed,
    size: float = np.nan  # and by how much


def fidelities(
    explanations: Mapping[str, Explanation], problem: Problem, rows: np.ndarray
) -> dict[str, float]:
    """For each explanation, the share of `rows` on which it gives the black box's label."""
    labels = problem.ask(rows) > 0.5
    return {
        name: float((each.decide(rows) == labels).mean()) for name, each in explanations.items()
    }


def drop(source: float, shifted: float) -> float:
    """The fidelity lost, in percent of the source's."""
    return 100 * (source - shifted) / source if source else np.nan


def real_shift(
    explanations: Mapping[str, Explanation],
    problem: Problem,
    held_out: np.ndarray,
    target: np.ndarray,
) -> list[Score]:
    """Fidelity on held-out rows of the source and on the target group, and the drop."""
    source, shifted = (fidelities(explanations, problem, rows) for rows in (held_out, target))
    return [
        Score(name, metric, value)
        for name in explanations
        for metric, value in (
            ("source_fidelity", source[name]),
            ("shifted_fidelity", shifted[name]),
            ("drop", drop(source[name], shifted[name])),
        )
    ]


def growing_shift(
    explanations: Mapping[str, Explanation],
    problem: Problem,
    source: Gaussian,
    sizes: Mapping[str, Sequence[float]],
    *,
    rows: int,
    seed: int,
) -> list[Score]:
    """`real_shift` for each size of each moment's shift, on fresh rows.

    All sizes transform the same noise, so that a curve shows the shift and not the sample.
    """

    def draw(gaussian: Gaussian) -> np.ndarray:
        return gaussian.sample(rows, stream(seed, "shifted rows"))

    return [
        score._replace(moment=moment, size=size)
        for moment, each in sizes.items()
        for size in each
        for score in real_shift(
            explanations, problem, draw(source), draw(source.shifted(moment, size))
        )
    ]


def structural_match(
    explanations: Mapping[str, Any], problem: Problem, box: Any, *, cuts: Mapping[str, int]
) -> list[Score]:
    """Compare weights with a linear box's, and rules with a rule box's. Other pairs get nothing.

    `cuts` gives the number of quantile cuts that each rule-based explanation chose from.
    """
    truth, scores = structure.flat_rules(box), []
    for name, explanation in explanations.items():
        found = structure.flat_rules(explanation)
        if truth is None and found is None:
            weights = explanation.weights_at(problem.rows) / problem.features.scale
            mismatch = structure.coefficient_mismatch(box.weights_at(problem.rows), weights)
            scores.append(Score(name, "coefficient_mismatch", mismatch))
        elif truth is not None and found is not None:
            tests = problem.conditions(cuts[name])
            scores += [
                Score(name, "rule_match", structure.rule_match(truth, found, tests)),
                Score(name, "feature_match", structure.feature_match(truth, found)),
                Score(name, "spurious_features", structure.spurious_features(truth, found)),
            ]
    return scores
