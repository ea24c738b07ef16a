"""A lossless round trip between a caller's rows and a matrix, for models that we did not fit."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from xstab.data.features import Features
from xstab.errors import XstabError, listing

Rows: TypeAlias = pd.DataFrame | np.ndarray


@dataclass(frozen=True)
class Codec:
    """Numbers keep their units and gaps. Anything else becomes a level, and so does its gap."""

    columns: tuple[Hashable, ...]
    levels: dict[int, pd.Series]  # for each categorical column, its values in the caller's dtype
    array_dtype: np.dtype | None  # None when the model takes a DataFrame

    @classmethod
    def fit(cls, rows: Rows, *others: Rows) -> "Codec":
        """Take the columns and container from `rows`, and the levels from all the tables."""
        first = as_frame(rows)
        columns = tuple(first.columns)
        frames = [first, *(_select(other, columns) for other in others)]
        levels = {}
        for position, name in enumerate(columns):
            if any(_is_categorical(frame[name]) for frame in frames):
                values = pd.concat([frame[name] for frame in frames]).drop_duplicates()
                order = np.argsort([str(value) for value in values], kind="stable")
                levels[position] = values.iloc[order].reset_index(drop=True)
        if isinstance(rows, pd.DataFrame):
            return cls(columns, levels, None)
        dtype: np.dtype = np.asarray(rows).dtype
        if dtype.kind != "f":
            dtype = np.dtype(object if levels else np.float64)
        return cls(columns, levels, dtype)

    def encode(self, rows: Rows) -> np.ndarray:
        """(rows, features) in float64. The columns of a DataFrame are matched by name."""
        frame = _select(rows, self.columns)
        matrix = np.empty(frame.shape)
        for position, name in enumerate(self.columns):
            if position in self.levels:
                matrix[:, position] = _level_numbers(frame[name], self.levels[position])
            else:
                matrix[:, position] = frame[name].to_numpy(dtype=np.float64, na_value=np.nan)
        if np.isinf(matrix).any():
            row, column = np.argwhere(np.isinf(matrix))[0]
            raise XstabError(
                f"Column '{self.columns[column]}' is infinite in row {frame.index[row]}. "
                "Replace it with a number or a missing value."
            )
        return matrix

    def decode(self, matrix: np.ndarray) -> Rows:
        """The rows as the model takes them. Numbers come back as floats."""
        if not self.levels and self.array_dtype is not None:
            return matrix.astype(self.array_dtype)
        frame = pd.DataFrame(matrix, columns=list(self.columns), dtype=np.float64)
        for position, values in self.levels.items():
            taken = values.take(matrix[:, position].astype(int))
            frame[self.columns[position]] = taken.reset_index(drop=True)
        return frame if self.array_dtype is None else frame.to_numpy(dtype=self.array_dtype)

    def features(self, background: np.ndarray) -> Features:
        """The spreads and level frequencies of an encoded background."""
        counts = {position: len(values) for position, values in self.levels.items()}
        return Features.measure(tuple(map(str, self.columns)), background, counts)


def as_frame(rows: Any) -> pd.DataFrame:
    """`rows` as a DataFrame with unique column names and at least one cell."""
    if not isinstance(rows, pd.DataFrame):
        if hasattr(rows, "toarray"):
            raise XstabError("The rows are a sparse matrix. Pass rows.toarray().")
        if np.ndim(rows) != 2:
            raise XstabError(
                f"Expected a table of rows by features, but got the shape {np.shape(rows)}. "
                "For one row, pass rows.iloc[[i]] or rows[[i]]."
            )
        rows = pd.DataFrame(rows).infer_objects()
    if rows.empty:
        raise XstabError(f"The table is empty: its shape is {rows.shape}.")
    if rows.columns.has_duplicates:
        repeated = rows.columns[rows.columns.duplicated()].unique()
        raise XstabError(f"Column names must differ, but these repeat: {listing(repeated)}.")
    return rows


def _select(rows: Rows, columns: tuple[Hashable, ...]) -> pd.DataFrame:
    frame = as_frame(rows)
    named = isinstance(rows, pd.DataFrame) and columns != tuple(range(len(columns)))
    if named:
        if missing := [name for name in columns if name not in frame.columns]:
            raise XstabError(f"The table lacks the columns {listing(missing)}.")
        return frame[list(columns)]
    if frame.shape[1] != len(columns):
        raise XstabError(f"Expected {len(columns)} columns, but the table has {frame.shape[1]}.")
    return frame.set_axis(list(columns), axis="columns")


def _is_categorical(column: pd.Series) -> bool:
    return pd.api.types.is_bool_dtype(column) or not pd.api.types.is_numeric_dtype(column)


def _level_numbers(column: pd.Series, levels: pd.Series) -> np.ndarray:
    both = pd.concat([levels.astype(object), column.astype(object)])
    codes, _ = pd.factorize(both)  # every kind of gap is -1
    number = {code: level for level, code in enumerate(codes[: len(levels)])}
    found = pd.Series(codes[len(levels) :]).map(number).to_numpy(dtype=np.float64)
    if np.isnan(found).any():
        unknown = column[np.isnan(found)].unique()
        raise XstabError(f"Column '{column.name}' has levels not seen before: {listing(unknown)}.")
    return found
