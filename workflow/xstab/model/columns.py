"""What a model records of the columns that it takes, and where those lie in a matrix."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from xstab.data.codec import Codec
from xstab.data.rows import Rows, in_form

Cells = Sequence[pd.Series | None]  # in the model's order; None where a Pipeline makes the column


@dataclass(frozen=True)
class KnownLevels:
    """The levels of a column that a model takes as a category."""

    levels: list[Any] | None  # None if the model keeps no list, and takes any text or integer
    categorical: bool = False  # the model takes a pandas categorical of exactly these


@dataclass(frozen=True, kw_only=True)
class Interface:
    """How a user's model is called, as far as it says so before it has met any rows."""

    kind: Literal["estimator", "module", "function"] = "estimator"
    names: list[str] | None = None  # of the columns that it was fitted on
    count: int | None = None
    hint: list[str] | None = None  # names that may be only labels, and count if a table has them
    levels: Callable[[Cells], dict[int, KnownLevels]] = lambda columns: {}
    opaque: bool = False  # code that xstab cannot read may take some columns as text
    undeclared: bool = False  # it does not say what it predicts, so its outcome is a guess
    predicts_itself: bool = True  # False where xstab stands in for its predict_proba
    forgets_missing: bool = False  # an XGBoost Booster, whose code for a gap was not given
    missing: float | None = None  # that code, which XGBoost's files cannot hold
    # (model, rows, whether it is a regressor) -> the model, where only rows show how to read it
    probe: Callable[[Any, Rows, bool], Any] | None = None


@dataclass(frozen=True)
class Columns:
    """A matrix has a column for each feature of the table, and a model takes some of them."""

    names: list[str]  # the table's, in the model's order
    positions: np.ndarray
    codec: Codec  # of its own columns
    # Where its codec has other numbers for a category's levels than the matrix has.
    numbers: dict[int, np.ndarray] = field(default_factory=dict)
    known: dict[int, KnownLevels] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()  # about levels that it has not met, after "The model"
    # Levels that it knows and no row has. To try them, a matrix numbers them after the others.
    absent: dict[int, list[Any]] = field(default_factory=dict)

    def own(self, matrix: np.ndarray) -> np.ndarray:
        """(rows, all features) -> (rows, its features), as its codec takes them."""
        own = matrix[:, self.positions]
        for position, values in self.numbers.items():
            own[:, position] = values[own[:, position].astype(int)]
        return own

    def rows(self, matrix: np.ndarray) -> Rows:
        """The rows as the user's model takes them."""
        columns = self._able_to_read(matrix)
        return in_form(columns.codec.decode(columns.own(matrix)), self.codec.form)

    def levels_of(self, name: str) -> list[Any] | None:
        """Those that the model lists for a column, if it takes that and keeps a list."""
        known = self.known.get(self.names.index(name)) if name in self.names else None
        return known.levels if known else None

    def level_numbers(self, feature: int, *, gaps: bool = False) -> np.ndarray | None:
        """Those of a category's levels, the absent ones too. None if the feature is a number."""
        for own in np.flatnonzero(self.positions == feature).tolist():
            if (levels := self._levels(own)) is not None:
                is_gap = [pd.isna(level) for level in (*levels, *self.absent.get(own, ()))]
                return np.flatnonzero(gaps | ~np.array(is_gap, dtype=bool)).astype(np.float64)
        return None

    def _levels(self, own: int) -> Any:
        return self.numbers.get(own, self.codec.levels.get(own))

    def _able_to_read(self, matrix: np.ndarray) -> "Columns":
        """An absent level may change a column's type, so it is added only for rows that have it."""
        levels, numbers = dict(self.codec.levels), dict(self.numbers)
        for own, more in self.absent.items():
            if not (matrix[:, self.positions[own]] >= len(present := self._levels(own))).any():
                continue
            if own in numbers:
                numbers[own] = np.append(present, np.array(more, dtype=np.float64))
            else:
                kind = present.dtype if self.known[own].categorical else None
                levels[own] = pd.Series([*present, *more], dtype=kind)
        return replace(self, codec=replace(self.codec, levels=levels), numbers=numbers)

    def with_gaps(self, matrix: np.ndarray) -> list[str]:
        """The names of those that have a gap in these rows."""
        columns = self._able_to_read(matrix)
        own = columns.own(matrix)
        gaps = np.isnan(own).any(axis=0)
        for position, levels in columns.codec.levels.items():
            gaps[position] = levels.isna().to_numpy()[own[:, position].astype(int)].any()
        return sorted(name for name, gap in zip(self.names, gaps, strict=True) if gap)

    def categories(self, feature: int) -> list[Any] | None:
        """The levels that it has codes for, if it takes the feature as a pandas categorical."""
        for position in np.flatnonzero(self.positions == feature).tolist():
            values = self.codec.levels.get(position)
            if values is not None and isinstance(values.dtype, pd.CategoricalDtype):
                return values.cat.categories.tolist()
        return None


UNBOUND = Columns([], np.zeros(0, dtype=int), Codec((), {}, None))
