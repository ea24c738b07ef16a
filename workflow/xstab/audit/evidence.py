"""What is known about each row, whether it came from models or from ready-made tables."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from xstab.config.audit import AuditOptions
from xstab.data.outcome import Outcome
from xstab.errors import XstabError, suggest
from xstab.model.decisions import Policy
from xstab.store.tables import read_frame, write_frame

Judged = tuple[np.ndarray, np.ndarray]  # one model's values, and whom it declines
PREFIX = "attribution:"  # of a stored column, since a reason may be called `id` or `score`


@dataclass(frozen=True, kw_only=True, eq=False)
class Explained:
    """What one model says of some rows. An audit is a function of two of these."""

    ids: pd.Series
    reasons: list[str]  # the features, or the reason codes that stand for them
    values: np.ndarray  # (rows, reasons), positive towards the adverse outcome; NaN if unexplained
    scores: np.ndarray  # on the scale of the policy's threshold
    declined: np.ndarray  # all True where no threshold applies
    policy: Policy | None  # None without scores
    plan_scores: np.ndarray | None = None  # (plans,) at their targets. They are stored apart

    @property
    def honours(self) -> Any:
        """(plans,) whether it approves each. Missing where the score is."""
        assert self.policy and self.plan_scores is not None
        approves = ~self.policy.declines(self.plan_scores)
        return pd.arrays.BooleanArray(approves, np.isnan(self.plan_scores))

    @property
    def judged(self) -> Judged:
        return self.values, self.declined

    @property
    def threshold(self) -> float | None:
        return self.policy.threshold if self.policy else None

    def save(self, path: str | Path, **header: Any) -> None:
        """Write one Parquet file."""
        keys = pd.DataFrame({"id": self.ids.array, "score": self.scores, "declined": self.declined})
        table = keys.join(pd.DataFrame(self.values, columns=self.reasons).add_prefix(PREFIX))
        policy = asdict(self.policy) if self.policy else None
        write_frame(table, path, holds="explained", policy=policy, **header)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        table, header = read_frame(path)
        if header.get("holds") != "explained":
            raise XstabError(f"{path} does not hold a model's explained rows.")
        values = table.drop(columns=["id", "score", "declined"])
        return cls(
            ids=table["id"],
            reasons=[name.removeprefix(PREFIX) for name in values.columns],
            values=np.ascontiguousarray(values),
            scores=table["score"].to_numpy(),
            declined=table["declined"].to_numpy(),
            policy=Policy(**header["policy"]) if header["policy"] else None,
        )


@dataclass(frozen=True)
class Recheck:
    """Some of the rows, explained again with fresh samples."""

    positions: np.ndarray
    values: list[np.ndarray]


@dataclass(frozen=True)
class PlanLines:
    """Whose each plan is, and what it asks. They need not be the audited rows'."""

    ids: pd.Series
    changes: pd.Series
    groups: pd.DataFrame  # those of the audit's group columns that are known


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """Two models' explanations of the same rows, and whatever else is known of those rows."""

    ids: pd.Series  # that the results give the rows
    old: Explained
    new: Explained
    twins: Sequence[Explained] = ()
    twins_are_unlike: bool = False  # the old model, so that they overstate chance
    groups: pd.DataFrame = field(default_factory=pd.DataFrame)
    table: pd.DataFrame = field(default_factory=pd.DataFrame)  # the rows' own values
    advice: Any = None  # (rows,) nullable booleans: whether the new model honours the old's advice
    outcomes: np.ndarray | None = None  # (rows,) 1 if adverse, or a regressor's risk; NaN if none
    outcome: Outcome = field(default_factory=Outcome)
    weights: np.ndarray | None = None  # (rows,) of the outcomes
    expected: Sequence[np.ndarray] = ()  # both models' risks with each row's offset, if it has one
    power: float | None = None  # of the deviance that suits the models
    by_class: list[np.ndarray] | None = None  # with more classes: both models' odds, and the labels
    recheck: Recheck | None = None
    plans: PlanLines | None = None
    native: Sequence[np.ndarray] = ()  # both models' values by their libraries, for some rows
    settings: dict[str, Any] = field(default_factory=dict)  # for JSON
    statements: dict[str, str] = field(default_factory=dict)  # the same, for people
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        for other in (self.new, *self.twins):
            if other.reasons != self.old.reasons or not other.ids.equals(self.old.ids):
                raise XstabError("The models were not explained on the same rows and reasons.")

    @property
    def sides(self) -> dict[str, Explained]:
        return {"old": self.old, "new": self.new}

    @property
    def has_plans(self) -> bool:
        return self.new.plan_scores is not None

    @property
    def decides(self) -> bool:
        """False where no threshold applies, so that every row has reasons."""
        return self.old.threshold is not None


def identify(table: pd.DataFrame, options: AuditOptions) -> tuple[pd.Series, pd.DataFrame]:
    """Each row's id, which is its index unless a column is named, and its groups."""
    if options.id is not None:
        ids = column_of(table, options.id, "the id")
    else:
        ids = pd.Series(table.index.to_flat_index())
    if ids.dtype == object:  # Parquet needs one type
        ids = ids.astype("str")
    groups = {name: column_of(table, name, "a group").array for name in options.group}
    return ids.reset_index(drop=True), pd.DataFrame(groups, index=range(len(table)))


def column_of(table: pd.DataFrame, name: str, purpose: str) -> pd.Series:
    """The column that an option names."""
    if name not in table.columns:
        raise XstabError(
            f"The rows have no column '{name}' to use as {purpose}. {suggest(name, table.columns)}"
        )
    return table[name]


def decision_rule(policies: list[Policy]) -> str:
    if policies[0].threshold is None:
        return (
            f"A {policies[0].adverse} prediction is adverse, and every row has reasons for its own."
        )
    rules = [str(policy) for policy in policies]
    if rules[0] == rules[1]:
        return f"A row is declined when {rules[0]}."
    return f"The old model declines when {rules[0]}, and the new one when {rules[1]}."
