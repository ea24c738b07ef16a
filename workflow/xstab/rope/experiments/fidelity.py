"""The three experiments of the ROPE slides, for one black box and one seed."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from xstab.rope.experiments.known_boxes import (
    coefficient_mismatch,
    feature_match,
    flat_rules,
    rule_match,
    spurious_features,
)
from xstab.rope.experiments.simulation import CorrelatedRows
from xstab.rope.problem import Explanation, Problem
from xstab.seeds import stream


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
    truth, scores = flat_rules(box), []
    for name, explanation in explanations.items():
        found = flat_rules(explanation)
        if truth is None and found is None:
            weights = explanation.weights_at(problem.rows) / problem.features.scale
            mismatch = coefficient_mismatch(box.weights_at(problem.rows), weights)
            scores.append(Score(name, "coefficient_mismatch", mismatch))
        elif truth is not None and found is not None:
            tests = problem.conditions(cuts[name])
            scores += [
                Score(name, "rule_match", rule_match(truth, found, tests)),
                Score(name, "feature_match", feature_match(truth, found)),
                Score(name, "spurious_features", spurious_features(truth, found)),
            ]
    return scores
