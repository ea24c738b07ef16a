"""From a table to a matrix of numbers and back. This is the one place where levels get numbers.

A study adds its stored description of the columns, and any scaling: see `encoding` and `raw`.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from xstab.data.features import Features
from xstab.data.rows import Rows, as_frame, form_of, has_names, select
from xstab.errors import XstabError, listing


@dataclass(frozen=True)
class Codec:
    """Numbers keep their units and gaps. In any other column, each value, or a gap, is a level.

    Pickles of the estimators of `xstab.rope` hold a Codec, and so name this class and its fields.
    """

    columns: tuple[Hashable, ...]
    levels: dict[int, pd.Series]  # for each categorical column, its values in the caller's dtype
    array_dtype: np.dtype | None  # None when the rows have named columns
    form: str = "pandas"  # the caller's container, as `form_of` names it
    types: dict[int, Any] = field(default_factory=dict)  # of the numbers that are not float64

    @classmethod
    def fit(cls, rows: Rows, *others: Rows) -> "Codec":
        """Take the columns and container from `rows`, and the levels from all the tables."""
        first = as_frame(rows)
        columns = tuple(first.columns)
        frames = [first, *(select(other, columns) for other in others)]
        kinds = zip(*(frame.dtypes for frame in frames), strict=True)
        text = [position for position, each in enumerate(kinds) if any(map(_is_categorical, each))]
        text = [position for position in text if not _holds_decimals(first.iloc[:, position])]
        return cls(columns, {}, None).with_levels(text, frames).in_container_of(rows)

    def in_container_of(self, rows: Rows) -> "Codec":
        """The same codec, for a caller who holds tables as `rows` are held."""
        dtype = None
        if not has_names(rows):
            given = as_frame(rows[:1] if isinstance(rows, np.ndarray) else rows).to_numpy().dtype
            dtype = given if given.kind == "f" else np.dtype(object if self.levels else np.float64)
        return replace(self, array_dtype=dtype, form=form_of(rows) or "array")

    def with_levels(self, positions: Iterable[int], frames: list[pd.DataFrame]) -> "Codec":
        """These columns as categories too, with the values that the frames hold as levels."""
        levels = dict(self.levels)
        for position in set(positions) - set(levels):
            values = pd.concat([frame.iloc[:, position] for frame in frames]).drop_duplicates()
            by_text = _is_categorical(values.dtype)
            order = [str(v) for v in values] if by_text else values.to_numpy(float, na_value=np.nan)
            levels[position] = values.iloc[np.argsort(order, kind="stable")].reset_index(drop=True)
        return replace(self, levels=dict(sorted(levels.items())))

    def with_new_levels(self, rows: Rows) -> "Codec":
        """The same codec, with any levels that only `rows` has numbered after its own."""
        levels = dict(self.levels)
        for position, (name, column) in enumerate(select(rows, self.columns).items()):
            if position in levels:
                known = levels[position]
                if len(new := column[level_numbers(column, known) == len(known)]):
                    levels[position] = pd.concat([known, new.drop_duplicates()], ignore_index=True)
            elif _holds_text(column):
                raise XstabError(f"Column '{name}' held numbers when fitted, but now holds text.")
        return replace(self, levels=levels)

    def encode(self, rows: Rows) -> np.ndarray:
        """(rows, features) in float64. Named columns are matched by name."""
        frame = select(rows, self.columns)
        matrix = np.empty(frame.shape)
        numbers = [position for position in range(len(self.columns)) if position not in self.levels]
        matrix[:, numbers] = frame.iloc[:, numbers].to_numpy(dtype=np.float64, na_value=np.nan)
        for position, levels in self.levels.items():
            column = frame.iloc[:, position]
            matrix[:, position] = level_numbers(column, levels)
            if (unknown := matrix[:, position] == len(levels)).any():
                raise XstabError(
                    f"Column '{column.name}' has levels not seen before: "
                    f"{listing(column[unknown].unique())}."
                )
        if np.isinf(matrix).any():
            row, column = np.argwhere(np.isinf(matrix))[0]
            raise XstabError(
                f"Column '{self.columns[column]}' is infinite in row {frame.index[row]}. "
                "Replace it with a number or a missing value."
            )
        return matrix

    def decode(self, matrix: np.ndarray) -> pd.DataFrame | np.ndarray:
        """The rows again. Numbers get their `types` back, so the code 3 does not become 3.0."""
        if not self.levels and self.array_dtype is not None:
            return matrix.astype(self.array_dtype)
        frame = pd.DataFrame(matrix, columns=list(self.columns), dtype=np.float64, copy=True)
        for position, values in self.levels.items():
            taken = values.take(matrix[:, position].astype(int))
            frame.isetitem(position, taken.reset_index(drop=True))
        for position, kind in self.types.items():
            if _fits(matrix[:, position], kind):
                frame.isetitem(position, pd.Series(matrix[:, position]).astype(kind))
        return frame if self.array_dtype is None else frame.to_numpy(dtype=self.array_dtype)

    def features(self, background: np.ndarray) -> Features:
        """The spreads and level frequencies of an encoded background."""
        counts = {position: len(values) for position, values in self.levels.items()}
        return Features.measure(tuple(map(str, self.columns)), background, counts)


def level_numbers(column: pd.Series, levels: pd.Series | list[Any]) -> np.ndarray:
    """(rows,) each cell's place among the levels. Any other value gets `len(levels)`."""
    cells, values = pd.factorize(column)  # every kind of gap is -1, and so takes the None below
    both = np.concatenate([np.asarray(levels, dtype=object), values.to_numpy(object), [None]])
    codes = pd.factorize(both)[0].tolist()
    place = {code: number for number, code in enumerate(codes[: len(levels)])}
    return np.array([place.get(code, len(levels)) for code in codes[len(levels) :]])[cells]


def _holds_decimals(column: pd.Series) -> bool:
    return pd.api.types.infer_dtype(column) == "decimal"


def _holds_text(column: pd.Series) -> bool:
    numbers = pd.api.types.is_numeric_dtype(column) or _holds_decimals(column)
    return not numbers and bool(column.notna().any())


def _is_categorical(kind: Any) -> bool:
    return pd.api.types.is_bool_dtype(kind) or not pd.api.types.is_numeric_dtype(kind)


def _fits(values: np.ndarray, kind: Any) -> bool:
    """False where an explainer or a shift has taken whole numbers out of their type."""
    if kind.kind == "f":
        return True
    if hasattr(kind, "numpy_dtype"):  # pandas' own integers, which hold gaps
        values, kind = values[~np.isnan(values)], kind.numpy_dtype
    with np.errstate(invalid="ignore"):
        return isinstance(kind, np.dtype) and bool((values.astype(kind) == values).all())
