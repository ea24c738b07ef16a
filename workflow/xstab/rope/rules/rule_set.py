"""A decision set: unordered if-then rules and a default."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from xstab.rope.conditions import Condition, all_hold, conjunction


@dataclass(frozen=True)
class Rule:
    """If every condition holds, then `label`."""

    conditions: tuple[Condition, ...]
    label: Any
    accuracy: float = 1.0  # agreement with the black box on the queried points that it covers
    coverage: float | None = None  # the share of the unshifted rows that it covers
    subgroup: tuple[Condition, ...] = ()  # the outer level of a two-level set

    def covers(self, rows: np.ndarray) -> np.ndarray:
        return all_hold((*self.subgroup, *self.conditions), rows)

    def __str__(self) -> str:
        where = f"where {conjunction(self.subgroup)}: " if self.subgroup else ""
        return f"{where}if {conjunction(self.conditions)} then {self.label}"


@dataclass(frozen=True)
class RuleSet:
    """Where rules conflict the more accurate one wins. Where none applies, the default does."""

    rules: tuple[Rule, ...]  # the most accurate first
    default: Any
    classes: tuple[Any, Any]

    def decide(self, rows: np.ndarray) -> np.ndarray:
        positive = np.full(rows.shape[:-1], self.default == self.classes[1])
        for rule in reversed(self.rules):
            positive[rule.covers(rows)] = rule.label == self.classes[1]
        return positive

    def __str__(self) -> str:
        lines = [
            f"{rule}  (accuracy {rule.accuracy:.1%}, covers {rule.coverage:.0%})"
            if rule.coverage is not None
            else str(rule)
            for rule in self.rules
        ]
        lines.append(f"{'otherwise' if self.rules else 'always'} {self.default}")
        if len({rule.label for rule in self.rules}) > 1:
            lines.append("(where rules conflict, the more accurate one wins)")
        return "\n".join(lines)
