"""From a study's model of more than two classes to the one score that is explained."""

from dataclasses import replace
from typing import Any

import numpy as np

from xstab.model.scorer import Scorer, class_log_odds, from_logits, logit

PURE = 1e-6  # how far a probability of 0 or 1 moves in, to have log-odds


def of_class(whole: Scorer, position: int, count: int, target: str) -> Scorer:
    """The probability, the log-odds or the margin of one of `count` classes."""
    if whole.held and (own := whole.held.of_class(position, target)):
        return own
    weights, module, trees = np.eye(count)[position], whole.module, whole.trees

    def raw(rows: np.ndarray) -> np.ndarray:
        every = whole.raw(rows)
        if not whole.logistic:
            return (
                every[:, position] if target == "probability" else logit(every[:, position], PURE)
            )
        if target == "logit_sum":
            return every.sum(axis=1)
        return every[:, position] if target == "margin" else class_log_odds(every, [position])

    def differentiable(rows: Any) -> Any:
        assert module
        return from_logits(module(rows), target, [position])

    sums_leaves = trees and target == ("margin" if whole.logistic else "probability")
    return replace(
        whole,
        raw=raw,
        logistic=whole.logistic and target == "probability",
        module=module and differentiable,
        trees=(lambda: trees(weights)) if trees and sums_leaves else None,
        held=None,
    )
