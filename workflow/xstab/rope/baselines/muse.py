"""MUSE: two-level decision sets (Lakkaraju, Kamar, Caruana and Leskovec, AIES 2019)."""

from dataclasses import KW_ONLY, dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from xstab.rope.conditions import Condition, RuleSet
from xstab.rope.estimator import Surrogate, check_counts
from xstab.rope.problem import Problem
from xstab.rope.robust import RobustDecisionSet, candidate_rules
from xstab.rope.rules.candidates import Candidates, count, pack
from xstab.rope.rules.search import Chosen, as_rule_set, climb


@dataclass(frozen=True)
class Weights:
    """Prices against the share of rows covered, which has the weight 1."""

    disagreement: float  # for each rule, the share of rows where it contradicts the black box
    rule_overlap: float  # for each pair of rules, the share of rows that both cover
    predicates: float  # for each condition
    feature_overlap: float  # for each feature in both a subgroup and an inner condition


# The dearer sizes come first, so that the smaller of two equally faithful sets is kept.
GRID = [
    Weights(disagreement, overlap, size, size)
    for size, disagreement, overlap in product((0.002, 0.0002), (1.5, 2, 3, 4, 8), (0.01, 0.2))
]


class MuseObjective:
    """MUSE's weighted sum, over every way to read a conjunction as subgroup and inner rule."""

    def __init__(
        self, mined: Candidates, labels: np.ndarray, weights: Weights, max_subgroups: int
    ) -> None:
        self.mined, self.labels, self.weights = mined, labels, weights
        self.max_subgroups = max_subgroups
        numbers: dict[tuple[Condition, ...], int] = {}
        self.readings = [
            (rule, each[at : at + 1], each[:at] + each[at + 1 :]) if each[1:] else (rule, (), each)
            for rule, each in enumerate(mined.conditions)
            for at in range(len(each))
        ]
        self.rule = np.array([rule for rule, _, _ in self.readings], dtype=int)
        self.subgroup = np.array([numbers.setdefault(q, len(numbers)) for _, q, _ in self.readings])
        columns = 1 + max((test.column for each in mined.conditions for test in each), default=0)
        self.outer, self.inner = np.zeros((2, len(self.readings), columns))  # features used
        for index, (_, subgroup, inner) in enumerate(self.readings):
            for used, tests in ((self.outer, subgroup), (self.inner, inner)):
                for test in tests:
                    used[index, test.column] = 1
        self.cover = mined.cover[:, 0]
        self.errors = count(self.cover) * (1 - mined.accuracy) / len(labels)
        self.width = np.array([len(each) for each in mined.conditions])

    def value(self, chosen: Chosen) -> float:
        rules, price = self.rule[list(chosen)], self.weights
        cover = self.cover[rules]
        pairs = np.triu(count(cover[:, None] & cover), 1).sum()
        outer, inner = self._features_used(chosen)
        return float(
            (count(np.bitwise_or.reduce(cover)) - price.rule_overlap * pairs) / len(self.labels)
            - price.disagreement * self.errors[rules].sum()
            - price.predicates * self.width[rules].sum()
            - price.feature_overlap * outer @ inner
        )

    def values_with(self, chosen: Chosen, among: np.ndarray) -> np.ndarray:
        cover, price = self.cover[self.rule[list(chosen)]], self.weights
        # Rows by how many chosen rules cover them: few layers, however many rules.
        depth = np.unpackbits(cover.view(np.uint8), axis=1).sum(axis=0)
        gain = count(self.cover & pack(depth == 0)).astype(np.float64)
        for bit in range(int(depth.max()).bit_length()):
            gain -= price.rule_overlap * 2**bit * count(self.cover & pack(depth >> bit & 1 > 0))
        gain = gain / len(self.labels) - price.disagreement * self.errors
        gain -= price.predicates * self.width

        outer, inner = self._features_used(chosen)
        groups = np.unique(self.subgroup[list(chosen)])
        new = ~np.isin(self.subgroup, groups)
        shared = self.inner @ outer + new * (self.outer @ inner + (self.outer * self.inner).sum(1))
        values = self.value(chosen) + gain[self.rule] - price.feature_overlap * shared
        return np.where(new & (len(groups) >= self.max_subgroups), -np.inf, values)[among]

    def _features_used(self, chosen: Chosen) -> tuple[np.ndarray, np.ndarray]:
        """(columns,) counts over the distinct subgroups, and over the inner conditions."""
        one_of_each = {self.subgroup[index]: index for index in chosen}
        return self.outer[list(one_of_each.values())].sum(0), self.inner[list(chosen)].sum(0)

    def solve(self, problem: Problem, max_rules: int) -> RuleSet:
        """Search, and give the uncovered rows the black box's commoner label among them."""
        chosen = climb(self, (), np.arange(len(self.readings)), max_rules)
        rules = tuple(self.rule[list(chosen)])
        covered = np.bitwise_or.reduce(self.cover[list(rules)])
        default = bool(count(pack(self.labels) & ~covered) > count(pack(~self.labels) & ~covered))
        flat = as_rule_set(problem, self.mined, rules, default, len(self.labels))
        nested = tuple(
            replace(rule, subgroup=self.readings[index][1], conditions=self.readings[index][2])
            for rule, index in zip(flat.rules, chosen, strict=True)
        )
        return replace(flat, rules=nested)


@dataclass(eq=False, repr=False)
class Muse(Surrogate):
    """A two-level decision set (Lakkaraju et al., AIES 2019).

    A rule is one of up to `max_subgroups` subgroup conditions, then up to `max_width` inner
    conditions. The other settings are those of `RobustDecisionSet`.
    """

    black_box: Any
    _: KW_ONLY
    max_rules: int = 10
    max_width: int = 2
    max_subgroups: int = 5
    cuts: int = 7
    min_support: float = 0.01
    candidates: int = 5000

    rules_ = RobustDecisionSet.rules_

    def explain(self, problem: Problem) -> RuleSet:
        """Search under each of the grid's weights, and keep the most faithful set."""
        check_counts(max_subgroups=self.max_subgroups)
        mined, (labels,) = candidate_rules(self, problem, problem.rows[None], extra_width=1)
        objective, found = MuseObjective(mined, labels, GRID[0], self.max_subgroups), []
        for weights in GRID:
            objective.weights = weights
            found.append(objective.solve(problem, self.max_rules))
        return max(found, key=lambda rules: (rules.decide(problem.rows) == labels).mean())
