"""How much each row counts, and the exposure or offset with which its outcome came about."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from xstab.config.audit import AuditOptions
from xstab.errors import XstabError, suggest
from xstab.model.decisions import Policy
from xstab.model.scorer import PURE, logit, sigmoid


@dataclass(frozen=True)
class Counting:
    """Both are (rows,), or None where every row is alike."""

    weights: np.ndarray | None = None
    offsets: np.ndarray | None = None  # of an exposure, its logarithm
    is_exposure: bool = False

    @classmethod
    def of(cls, table: pd.DataFrame, options: AuditOptions) -> Self:
        """Only the rows that have a label need them."""
        if options.label not in table:
            return cls()
        known = table[options.label].notna().to_numpy()
        weights = offsets = None
        if options.weight is not None:
            weights = _numbers(
                table, options.weight, "weight", known, lambda v: v >= 0, "from 0 up"
            )
            if not weights[known].any():
                raise XstabError(f"Every weight in '{options.weight}' is 0.")
        if options.exposure is not None:
            own = _numbers(table, options.exposure, "exposure", known, lambda v: v > 0, "above 0")
            offsets = np.log(own)
        elif options.offset is not None:
            offsets = _numbers(
                table, options.offset, "offset", known, np.isfinite, "that is finite"
            )
        return cls(weights, offsets, options.exposure is not None)

    def __getitem__(self, which: Any) -> "Counting":
        own = (None if each is None else each[which] for each in (self.weights, self.offsets))
        weights, offsets = own
        return Counting(weights, offsets, self.is_exposure)

    def expected(self, risks: np.ndarray, policy: Policy, link: str | None) -> np.ndarray:
        """A model's risks for a unit of exposure, as they are with each row's own.

        An exposure multiplies the prediction, and an offset is added to what goes into the link.
        """
        if self.offsets is None:
            return risks
        if self.is_exposure or link == "log":
            return risks * np.exp(self.offsets)
        if policy.probability:
            return sigmoid(logit(risks, PURE) + policy.sign * self.offsets)
        return risks + policy.sign * self.offsets

    def in_words(self, options: AuditOptions) -> str:
        parts = [] if self.weights is None else [f"Rows are weighted by '{options.weight}'."]
        if self.offsets is not None:
            unit = f"one unit of '{options.exposure}'" if self.is_exposure else "an offset of 0"
            own = "exposure" if self.is_exposure else f"'{options.offset}'"
            parts.append(f"Scores are for {unit}, and are judged with each row's own {own}.")
        return " ".join(parts)


def _numbers(
    table: pd.DataFrame, name: str, role: str, needed: np.ndarray, allowed: Any, what: str
) -> np.ndarray:
    """1 where it is not needed."""
    if name not in table:
        hint = suggest(name, table.columns)
        raise XstabError(f"The rows have no column '{name}' to use as the {role}. {hint}")
    column = table[name]
    values = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(
        np.float64, na_value=np.nan
    )
    if (bad := needed & ~(np.isfinite(values) & allowed(values))).any():
        at = bad.argmax()
        held = "is empty" if pd.isna(column.iloc[at]) else f"is '{column.iloc[at]}'"
        raise XstabError(
            f"The {role} '{name}' {held} in row {table.index[at]}, and must be a number {what}. "
            f"Mend it, or leave out such rows: there are {bad.sum():,}."
        )
    return np.where(needed, values, 1.0)
