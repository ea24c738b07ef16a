"""What numerical code needs to know about the columns of a matrix of rows.

A matrix has one column for each feature. A category is the number of its level.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from xstab.data.outcome import Outcome


@dataclass(frozen=True)
class Features:
    """Names, spreads and level frequencies, measured on a background."""

    names: tuple[str, ...]
    scale: np.ndarray  # (features,) standard deviation; 1 for a category or a constant
    reference: np.ndarray  # (features,) the mean, or the commonest level
    frequencies: dict[int, np.ndarray]  # for each categorical column, the share of each level
    encoding: list[dict] = field(default_factory=list)  # in a study, what the numbers stand for
    outcome: Outcome = field(default_factory=Outcome)  # and what is predicted from them

    @classmethod
    def measure(
        cls, names: tuple[str, ...], rows: np.ndarray, levels: dict[int, int]
    ) -> "Features":
        """Measure `rows`, ignoring gaps. `levels` gives each categorical column's level count."""
        known = np.ma.masked_invalid(rows.astype(np.float64))
        reference = known.mean(axis=0).filled(np.nan)
        varies = (known.max(axis=0) > known.min(axis=0)).filled(False)
        scale = np.where(varies, known.std(axis=0).filled(1.0), 1.0)
        frequencies = {}
        for column, count in levels.items():
            counts = np.bincount(rows[:, column].astype(int), minlength=count)
            frequencies[column] = counts / len(rows)
            reference[column], scale[column] = frequencies[column].argmax(), 1.0
        return cls(names, scale, reference, frequencies)

    @classmethod
    def standardised(cls, encoding: list[dict], outcome: Outcome | None = None) -> "Features":
        """The features that a study's encoding makes. Its commonest level is level 0."""
        frequencies = {
            position: np.array(column["frequencies"])
            for position, column in enumerate(encoding)
            if "levels" in column
        }
        names = tuple(column["name"] for column in encoding)
        in_units = [column if column.get("raw") else {} for column in encoding]
        scale = np.array([column.get("scale", 1.0) for column in in_units])
        reference = np.array([column.get("mean", 0.0) for column in in_units])
        return cls(names, scale, reference, frequencies, encoding, outcome or Outcome())

    @property
    def are_raw(self) -> bool:
        """True for the encoding of `xstab.data.raw`."""
        return any(column.get("raw") for column in self.encoding[:1])

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def numeric(self) -> np.ndarray:
        """(features,) True where the column is a number."""
        return np.array([column not in self.frequencies for column in range(len(self))])

    @cached_property
    def owner(self) -> np.ndarray:
        """(inputs,) the feature that each column of `one_hot` belongs to."""
        widths = [len(self.frequencies.get(column, [0])) for column in range(len(self))]
        return np.repeat(np.arange(len(self)), widths)

    @cached_property
    def level(self) -> np.ndarray:
        """(inputs,) the level that each column of `one_hot` indicates."""
        return np.arange(len(self.owner)) - np.searchsorted(self.owner, self.owner)

    def one_hot(self, rows: np.ndarray) -> np.ndarray:
        """(..., features) -> (..., inputs), with an indicator for each level of a category."""
        if not self.frequencies:
            return rows
        spread = rows[..., self.owner]
        return np.where(self.numeric[self.owner], spread, spread == self.level)
