"""All that an audit found. `Comparison` adds the ways to show and to save it."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from xstab.audit.gate import Check
from xstab.audit.noise import Floor, beyond_noise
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
    twins: pd.DataFrame  # what changes under the update, and under each twin of the old model
    noise: dict[str, Floor]  # by figure; empty without twins
    outcomes: pd.DataFrame  # both models' AUC, KS, log loss and calibration; empty without a label
    outcome_rates: dict[str, Measure]  # the share of adverse outcomes, by the keys of `counts`
    advice: pd.Series  # by id; missing where the old model's advice would not have worked
    group_tests: pd.DataFrame
    values: pd.DataFrame  # by id, for the page
    provenance: dict[str, Any]  # the date, versions and checksums

    @property
    def decides(self) -> bool:
        """False where no threshold applies, so that every row has reasons."""
        return self.settings["old"]["threshold"] is not None

    @property
    def beyond_noise(self) -> bool | None:
        """Whether reasons change more than under the twins. None if there are too few to tell."""
        return beyond_noise(self.noise)

    @property
    def passed(self) -> bool:
        """Whether every limit in `fail_under` and `fail_over` was kept."""
        return all(check.passed for check in self.gates)
