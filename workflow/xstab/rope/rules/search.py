"""Local search over sets of rules (add, delete and swap), and the robust objective for it."""

from typing import Protocol

import numpy as np

from xstab.rope.conditions import Rule, RuleSet
from xstab.rope.problem import Problem
from xstab.rope.rules.candidates import Candidates, count, pack

Chosen = tuple[int, ...]  # candidates' numbers, in rising order
TINY = 1e-12  # a gain must beat rounding error, or the search could cycle
WORDS_AT_ONCE = 32_768  # of 8 bytes: a block of masks stays in the processor's cache
RESTART_WORDS, MOST_RESTARTS = 200_000, 40  # the smaller the masks, the more restarts


class Objective(Protocol):
    """What the search maximises."""

    def value(self, chosen: Chosen) -> float: ...

    def values_with(self, chosen: Chosen, among: np.ndarray) -> np.ndarray:
        """(among,) the value after adding each candidate; -inf where that is not allowed."""


def climb(objective: Objective, chosen: Chosen, among: np.ndarray, max_rules: int) -> Chosen:
    """Move until no addition, deletion or swap with a candidate in `among` helps."""
    best = objective.value(chosen)
    tried: set[Chosen] = set()
    while True:
        bases = [chosen] if len(chosen) < max_rules else []
        bases += [chosen[:at] + chosen[at + 1 :] for at in range(len(chosen))]
        for base in bases:
            if base in tried:
                continue
            tried.add(base)
            moved, value = _best_from(objective, base, among)
            if value > best + TINY:
                chosen, best = moved, value
                break
        else:
            return chosen


def _best_from(objective: Objective, base: Chosen, among: np.ndarray) -> tuple[Chosen, float]:
    """`base` itself, or `base` with its best addition."""
    alone = objective.value(base)
    values = np.where(np.isin(among, base), -np.inf, objective.values_with(base, among))
    if not len(among) or values.max() <= alone + TINY:
        return base, alone
    return tuple(sorted((*base, int(among[values.argmax()])))), float(values.max())


class RobustFidelity:
    """The share of rows where the rules are right under every shift, less a price for size."""

    def __init__(
        self, candidates: Candidates, labels: np.ndarray, default: bool, penalty: float
    ) -> None:
        """`labels` (shifts, rows) are the black box's, and `penalty` is for each condition."""
        self.candidates, self.labels = candidates, labels
        self._truth, self._fallback = pack(labels), pack(np.full(labels.shape, default))
        self._price = penalty * np.array([len(each) for each in candidates.conditions])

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
        for _ in range(restarts if len(candidates) else 0):
            chosen = _shake(objective, chosen, everything, max_rules, rng)
        found.append((objective.value(chosen), chosen, default))
    _, chosen, default = max(found)
    return chosen, default


def _shake(
    objective: Objective,
    chosen: Chosen,
    among: np.ndarray,
    max_rules: int,
    rng: np.random.Generator,
) -> Chosen:
    """Try to leave a local optimum: drop some rules, force a random one in, and climb again."""
    kept = [rule for rule in chosen if rng.random() < 0.5][: max_rules - 1]
    start = tuple(sorted({*kept, int(rng.choice(among))}))
    # The old rules are barred at first, or the climb would lead straight back.
    detour = climb(objective, start, np.setdiff1d(among, chosen), max_rules)
    found = climb(objective, detour, among, max_rules)
    return found if objective.value(found) > objective.value(chosen) + TINY else chosen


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
