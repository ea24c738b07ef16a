"""The robust objective of a decision set, and its search."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from xstab.rope.problem import Problem
from xstab.rope.rules.candidates import Candidates, count, pack
from xstab.rope.rules.rule_set import Rule, RuleSet
from xstab.rope.rules.search import Chosen, climb, shake

WORDS_AT_ONCE = 32_768  # of 8 bytes: a block of masks stays in the processor's cache
RESTART_WORDS, MOST_RESTARTS = 200_000, 40  # the smaller the masks, the more restarts


@dataclass(frozen=True)
class RobustFidelity:
    """The share of rows where the rules are right under every shift, less a price for size."""

    candidates: Candidates
    labels: np.ndarray  # (shifts, rows) the black box's
    default: bool
    penalty: float  # for each condition

    @cached_property
    def _truth(self) -> np.ndarray:
        return pack(self.labels)

    @cached_property
    def _fallback(self) -> np.ndarray:
        return pack(np.full(self.labels.shape, self.default))

    @cached_property
    def _price(self) -> np.ndarray:
        return self.penalty * np.array([len(each) for each in self.candidates.conditions])

    def value(self, chosen: Chosen) -> float:
        failed = count(np.bitwise_or.reduce(self._positives(chosen) ^ self._truth, axis=0))
        return float(1 - failed / self.labels.shape[1] - self._price[list(chosen)].sum())

    def values_with(self, chosen: Chosen, among: np.ndarray) -> np.ndarray:
        cover, positives = self.candidates.cover, self._positives(chosen)
        wrong = positives ^ self._truth
        # A new rule flips the points that have the other label and no more accurate rule.
        free = [~np.zeros_like(wrong)]
        for rule in chosen:
            free.append(free[-1] & ~cover[rule])
        flips = np.stack([mask & other for mask in free for other in (positives, ~positives)])
        kind = 2 * np.searchsorted(chosen, among) + self.candidates.positive[among]

        failed = np.empty(len(among))
        size = max(WORDS_AT_ONCE // wrong.size, 1)
        for start in range(0, len(among), size):
            block = slice(start, start + size)
            errors = cover[among[block]]
            errors &= flips[kind[block]]
            errors ^= wrong
            failed[block] = count(np.bitwise_or.reduce(errors, axis=1))
        price = self._price[list(chosen)].sum() + self._price[among]
        return 1 - failed / self.labels.shape[1] - price

    def _positives(self, chosen: Chosen) -> np.ndarray:
        """(shifts, words) the points that the set calls positive."""
        positives = self._fallback
        for rule in reversed(chosen):
            cover = self.candidates.cover[rule]
            positives = positives | cover if self.candidates.positive[rule] else positives & ~cover
        return positives


def choose_rules(
    candidates: Candidates,
    labels: np.ndarray,
    *,
    max_rules: int,
    penalty: float,
    rng: np.random.Generator,
) -> tuple[Chosen, bool]:
    """The best set that the search finds, and its default."""
    everything = np.arange(len(candidates))
    restarts = min(RESTART_WORDS // max(candidates.cover.size, 1), MOST_RESTARTS)
    found = []
    for default in (False, True):
        objective = RobustFidelity(candidates, labels, default, penalty)
        # Rules that all oppose the default never conflict, so such a set is tried first.
        chosen = climb(objective, (), everything[candidates.positive != default], max_rules)
        chosen = climb(objective, chosen, everything, max_rules)
        chosen = shake(objective, chosen, everything, max_rules, restarts=restarts, rng=rng)
        found.append((objective.value(chosen), chosen, default))
    _, chosen, default = max(found)
    return chosen, default


def as_rule_set(
    problem: Problem, candidates: Candidates, chosen: Chosen, default: bool, rows: int
) -> RuleSet:
    """`rows` is the number of unshifted rows in the candidates' masks."""
    rules = tuple(
        Rule(
            candidates.conditions[rule],
            problem.classes[int(candidates.positive[rule])],
            float(candidates.accuracy[rule]),
            float(count(candidates.cover[rule, 0]) / rows),
        )
        for rule in chosen
    )
    return RuleSet(rules, problem.classes[default], problem.classes)
