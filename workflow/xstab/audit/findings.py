"""All that an audit found. `Comparison` adds the ways to show and to save it."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from xstab.audit.gate import Check
from xstab.metrics.intervals import Measure


@dataclass(frozen=True, repr=False, eq=False)
class Findings:
    rows: pd.DataFrame  # a line for each row: id, scores, decisions, reasons and agreement
    counts: dict[str, int]
    summary: dict[str, Measure]  # the shares that changed, and each metric's mean
    replacements: pd.DataFrame
    reasons: pd.DataFrame  # how often each feature is a reason
    groups: pd.DataFrame
    group_replacements: pd.DataFrame
    self_agreement: dict[str, dict[str, Measure]]  # by model; empty for attribution tables
    old_attributions: pd.DataFrame  # by id; positive is towards the adverse outcome
    new_attributions: pd.DataFrame
    gates: list[Check]
    settings: dict[str, Any]
    statements: dict[str, str]
    warnings: list[str]
    notes: list[str]

    @property
    def passed(self) -> bool:
        """Whether every limit in `fail_under` was reached."""
        return all(check.passed for check in self.gates)
