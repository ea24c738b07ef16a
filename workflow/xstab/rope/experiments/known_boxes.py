"""Black boxes whose weights or rules are known, and how far an explanation recovers those."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from xstab.data.features import Features
from xstab.errors import XstabError, suggest
from xstab.rope.conditions import Condition, Rule, RuleSet
from xstab.rope.linear.terms import LinearModel, Term
from xstab.rope.problem import Problem
from xstab.rope.subgroups import Piecewise

KINDS = ("linear", "multi_linear", "decision_set", "multi_decision_set")
USED = 4  # features in each linear model, and in each set's two rules of two conditions
ATTEMPTS = 1000
FlatRule = tuple[tuple[Condition, ...], Any]  # all conditions, the subgroup's too; the label


def known_box(kind: str, rows: np.ndarray, rng: np.random.Generator) -> Any:
    """A random box under which each class has a fifth of `rows` or more.

    A multiple box has two parts, on either side of zero in the last feature.
    """
    if kind not in KINDS:
        raise XstabError(f"Unknown black box '{kind}'. {suggest(kind, KINDS)}")
    count = rows.shape[1]
    if count <= USED:
        raise XstabError(f"A known black box needs over {USED} features, not {count}.")
    draw = _linear if kind.endswith("linear") else _decision_set
    gate = _above(count - 1, 0.0)
    for _ in range(ATTEMPTS):
        box: Any = draw(count, rng)
        if kind.startswith("multi"):
            box = Piecewise(((gate.opposite(),), (gate,)), (box, draw(count, rng)))
        if 0.2 <= box.decide(rows).mean() <= 0.8:
            return box
    raise XstabError(f"No '{kind}' black box splits these {len(rows):,} rows. Use more rows.")


def as_problem(box: Any, rows: np.ndarray) -> Problem:
    """The box gives only labels, since from probabilities any method could read its weights."""
    names = tuple(f"x{column + 1}" for column in range(rows.shape[1]))
    features = Features.measure(names, rows, {})
    return Problem(lambda x: box.decide(x).astype(np.float64), rows, features, {})


def _linear(count: int, rng: np.random.Generator) -> LinearModel:
    theta = np.zeros(count + 1)
    used = rng.choice(count - 1, USED, replace=False)
    theta[used] = rng.uniform(1, 2, USED) * rng.choice([-1, 1], USED)
    return LinearModel(tuple(Term(f"x{each + 1}", each) for each in range(count)), theta, "1")


def _decision_set(count: int, rng: np.random.Generator) -> RuleSet:
    tests = [
        _above(int(column), round(rng.uniform(-1, 1), 2))
        for column in rng.choice(count - 1, USED, replace=False)
    ]
    tests = [test if rng.random() < 0.5 else test.opposite() for test in tests]
    pairs = (sorted(tests[at : at + 2], key=lambda test: test.column) for at in range(0, USED, 2))
    return RuleSet(tuple(Rule(tuple(pair), 1) for pair in pairs), 0, (0, 1))


def _above(column: int, threshold: float) -> Condition:
    return Condition(f"x{column + 1}", ">", threshold, column, threshold)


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
