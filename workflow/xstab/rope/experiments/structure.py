"""How far an explanation matches a black box whose insides are known."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from xstab.rope.conditions import Condition
from xstab.rope.rules.rule_set import RuleSet
from xstab.rope.subgroups import Piecewise

FlatRule = tuple[tuple[Condition, ...], Any]  # all conditions, the subgroup's too; the label


def coefficient_mismatch(truth: np.ndarray, found: np.ndarray) -> float:
    """The mean distance between (rows, features) weight vectors, each scaled to length 1.

    0 is the same direction and 2 the opposite. Raw weights would only measure scale.
    """
    return float(np.linalg.norm(_unit(truth) - _unit(found), axis=-1).mean())


def rule_match(truth: list[FlatRule], found: list[FlatRule], cuts: list[Condition]) -> float:
    """The share of the true rules that were found, with each threshold at its nearest cut."""
    recovered = {_key(rule, cuts) for rule in found}
    return float(np.mean([_key(rule, cuts) in recovered for rule in truth]))


def feature_match(truth: list[FlatRule], found: list[FlatRule]) -> float:
    """The share of the black box's features that the explanation uses."""
    return len(_columns(truth) & _columns(found)) / len(_columns(truth))


def spurious_features(truth: list[FlatRule], found: list[FlatRule]) -> int:
    """The number of features that the explanation uses and the black box does not."""
    return len(_columns(found) - _columns(truth))


def flat_rules(model: Any) -> list[FlatRule] | None:
    """The rules of a set, or of a set for each subgroup. None for a linear model."""
    if isinstance(model, RuleSet):
        return [((*rule.subgroup, *rule.conditions), rule.label) for rule in model.rules]
    if not (isinstance(model, Piecewise) and isinstance(model.parts[0], RuleSet)):
        return None
    return [
        ((*region, *conditions), label)
        for region, part in zip(model.regions, model.parts, strict=True)
        for conditions, label in flat_rules(part) or []
    ]


def _unit(weights: np.ndarray) -> np.ndarray:
    length = np.linalg.norm(weights, axis=-1, keepdims=True)
    return weights / np.where(length > 0, length, 1)


def _columns(rules: list[FlatRule]) -> set[int]:
    return {test.column for conditions, _ in rules for test in conditions}


def _key(rule: FlatRule, cuts: list[Condition]) -> Hashable:
    def nearest(test: Condition) -> float:
        codes = [cut.code for cut in cuts if cut.column == test.column]
        return min(codes, key=lambda code: abs(code - test.code), default=test.code)

    conditions, label = rule
    return frozenset((test.column, test.operator, nearest(test)) for test in conditions), label
