"""Approximate local search over sets of rules: add, delete and swap."""

from typing import Protocol

import numpy as np

Chosen = tuple[int, ...]  # candidates' numbers, in rising order
TINY = 1e-12  # a gain must beat rounding error, or the search could cycle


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


def shake(
    objective: Objective,
    chosen: Chosen,
    among: np.ndarray,
    max_rules: int,
    *,
    restarts: int,
    rng: np.random.Generator,
) -> Chosen:
    """Leave a local optimum: drop some rules, force a random one in, and climb again."""
    for _ in range(restarts if len(among) else 0):
        kept = [rule for rule in chosen if rng.random() < 0.5][: max_rules - 1]
        start = tuple(sorted({*kept, int(rng.choice(among))}))
        # The old rules are barred at first, or the climb would lead straight back.
        detour = climb(objective, start, np.setdiff1d(among, chosen), max_rules)
        found = climb(objective, detour, among, max_rules)
        if objective.value(found) > objective.value(chosen) + TINY:
            chosen = found
    return chosen


def _best_from(objective: Objective, base: Chosen, among: np.ndarray) -> tuple[Chosen, float]:
    """`base` itself, or `base` with its best addition."""
    alone = objective.value(base)
    values = np.where(np.isin(among, base), -np.inf, objective.values_with(base, among))
    if not len(among) or values.max() <= alone + TINY:
        return base, alone
    return tuple(sorted((*base, int(among[values.argmax()])))), float(values.max())
