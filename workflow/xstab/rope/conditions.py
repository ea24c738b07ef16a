"""Tests on one feature, and the rules and decision sets that are built from them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

OPPOSITES = {">": "<=", "<=": ">", "=": "!=", "!=": "=", "is": "is not", "is not": "is"}


@dataclass(frozen=True)
class Condition:
    """`feature operator value`, in the user's names and units. A gap is neither > nor <=."""

    feature: str
    operator: str  # a key of OPPOSITES; "is" and "is not" test a number for a gap
    value: Any
    column: int
    code: float  # the value as the matrix holds it: the threshold, or the level's number
    or_missing: bool = False  # a gap passes `<=`, so that the two sides of a cut hold every row

    def holds(self, rows: np.ndarray) -> np.ndarray:
        """(..., features) -> (...) booleans."""
        values = rows[..., self.column]
        if self.operator in ("is", "is not"):
            return np.isnan(values) == (self.operator == "is")
        if self.operator in ("=", "!="):
            return (values == self.code) == (self.operator == "=")
        if self.or_missing:
            return ~(values > self.code)
        return values > self.code if self.operator == ">" else values <= self.code

    def opposite(self) -> "Condition":
        return replace(self, operator=OPPOSITES[self.operator])

    def __str__(self) -> str:
        shown = f"{self.value:.15g}" if self.operator in (">", "<=") else self.value
        text = f"{self.feature} {self.operator} {shown}"
        return f"({text} or missing)" if self.or_missing else text


def all_hold(conditions: Iterable[Condition], rows: np.ndarray) -> np.ndarray:
    """(..., features) -> (...) True where every condition holds."""
    holds = np.ones(rows.shape[:-1], dtype=bool)
    for condition in conditions:
        holds &= condition.holds(rows)
    return holds


def conjunction(conditions: Iterable[Condition]) -> str:
    return " and ".join(map(str, conditions))


def quantile_cuts(values: np.ndarray, count: int) -> list[float]:
    """Up to `count` thresholds near evenly spaced quantiles, each between two observed values."""
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    if len(distinct) < 2:
        return []
    below = np.cumsum(counts)[:-1] / counts.sum()
    wanted = np.arange(1, count + 1) / (count + 1)
    gaps = np.unique(np.abs(below - wanted[:, None]).argmin(axis=1))
    return [_round_between(float(distinct[gap]), float(distinct[gap + 1])) for gap in gaps]


def _round_between(low: float, high: float) -> float:
    """The midpoint in as few digits as keep it central, so that a rule prints exactly."""
    middle = (low + high) / 2
    if abs(middle) <= (high - low) / 4:
        return 0.0
    for digits in range(1, 16):
        rounded = float(f"{middle:.{digits}g}")
        if abs(rounded - middle) <= (high - low) / 4:
            return rounded
    return low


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
