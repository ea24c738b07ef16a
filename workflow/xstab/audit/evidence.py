"""What is known about each row, whether it came from models or from ready-made tables."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from xstab.audit.decisions import Policy
from xstab.audit.options import AuditOptions, column_of
from xstab.data.outcome import Outcome

Judged = tuple[np.ndarray, np.ndarray]  # one model's values, and whom it declines


@dataclass(frozen=True)
class Recheck:
    """Some of the rows, explained again with fresh samples."""

    positions: np.ndarray
    values: list[np.ndarray]


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """A list holds the old model's and the new model's."""

    ids: pd.Series
    groups: pd.DataFrame
    table: pd.DataFrame  # the rows' own values
    reasons: list[str]  # the features, or the reason codes that stand for them
    values: list[np.ndarray]  # (rows, reasons), positive towards the adverse outcome
    scores: list[np.ndarray]
    declined: list[np.ndarray]
    policies: list[Policy]  # empty without scores
    advice: Any  # (rows,) nullable booleans: whether the new model honours the old one's advice
    outcomes: np.ndarray | None  # (rows,) 1 if adverse, or a regressor's risk; NaN without a label
    outcome: Outcome = field(default_factory=Outcome)
    by_class: list[np.ndarray] | None = None  # with more classes: both models' odds, and the labels
    twins: Sequence[Judged] = ()
    recheck: Recheck | None = None
    settings: dict[str, Any]  # for JSON
    statements: dict[str, str]  # the same, for people
    warnings: list[str]
    notes: list[str]

    @property
    def decides(self) -> bool:
        """False where no threshold applies, so that every row has reasons."""
        return bool(self.policies) and self.policies[0].threshold is not None

    @property
    def judged(self) -> list[Judged]:
        return list(zip(self.values, self.declined, strict=True))


def identify(table: pd.DataFrame, options: AuditOptions) -> tuple[pd.Series, pd.DataFrame]:
    """Each row's id, which is its index unless a column is named, and its groups."""
    if options.id is not None:
        ids = column_of(table, options.id, "the id")
    else:
        ids = pd.Series(table.index.to_flat_index())
    if ids.dtype == object:  # Parquet needs one type
        ids = ids.astype("str")
    groups = {name: column_of(table, name, "a group").array for name in options.groups}
    return ids.reset_index(drop=True), pd.DataFrame(groups, index=range(len(table)))


def decision_rule(policies: list[Policy]) -> str:
    if policies[0].threshold is None:
        return (
            f"A {policies[0].adverse} prediction is adverse, and every row has reasons for its own."
        )
    rules = [str(policy) for policy in policies]
    if rules[0] == rules[1]:
        return f"A row is declined when {rules[0]}."
    return f"The old model declines when {rules[0]}, and the new one when {rules[1]}."
