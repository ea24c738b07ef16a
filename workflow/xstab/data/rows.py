"""A caller's rows, in any of the containers that hold tables, to a DataFrame and back."""

from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from xstab.errors import XstabError, listing

Rows: TypeAlias = Any  # a container that `form_of` knows
NAMED_FORMS = ("pandas", "polars", "arrow", "explanation")
MOST_SPARSE_CELLS = 100_000_000  # 0.8 GB once they are dense


def library_of(value: Any) -> set[str]:
    """The packages that the value's class and its bases come from."""
    return {kind.__module__.partition(".")[0] for kind in type(value).__mro__}


def form_of(rows: Any) -> str | None:
    """One of `NAMED_FORMS`, "array" or "sparse"; or None for anything else."""
    homes = library_of(rows)
    if isinstance(rows, pd.DataFrame):
        return "pandas"
    if "polars" in homes or "pyarrow" in homes:
        return "polars" if "polars" in homes else "arrow"
    if "shap" in homes and hasattr(rows, "base_values"):
        return "array" if rows.feature_names is None else "explanation"
    if "scipy" in homes and hasattr(rows, "tocoo"):
        return "sparse"
    return "array" if isinstance(rows, np.ndarray) else None


def has_names(rows: Rows) -> bool:
    return form_of(rows) in NAMED_FORMS


def as_frame(rows: Rows) -> pd.DataFrame:
    """`rows` as a DataFrame with unique column names and at least one cell."""
    form = form_of(rows)
    if form in ("polars", "arrow"):
        rows = (rows.collect() if hasattr(rows, "collect") else rows).to_pandas()
    elif form == "sparse":
        rows = _dense(rows)
    elif "shap" in library_of(rows):
        rows = _attributions(rows)
    elif "torch" in library_of(rows):
        rows = rows.detach().cpu().numpy()
    if not isinstance(rows, pd.DataFrame):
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


def as_table(rows: Rows) -> Rows:
    """A table as it is, and a single row as a table of one."""
    if isinstance(rows, pd.Series):
        return rows.to_frame().T.infer_objects()
    if form_of(rows) in (None, "array") and np.ndim(rows) == 1:
        return rows[None] if hasattr(rows, "shape") else [rows]
    return rows


def named(rows: Rows) -> pd.DataFrame:
    """The rows with text for column names. An array's are x0, x1, ..."""
    frame, prefix = as_frame(rows), "" if has_names(rows) else "x"
    return as_frame(frame.set_axis([f"{prefix}{name}" for name in frame.columns], axis="columns"))


def select(rows: Rows, columns: Sequence[Hashable]) -> pd.DataFrame:
    """These columns of the rows: by name, unless one side has only positions."""
    frame = as_frame(rows)
    missing = [name for name in columns if name not in frame.columns]
    if has_names(rows) and not missing:
        return frame[list(columns)]
    if has_names(rows) and list(columns) != list(range(len(columns))):
        raise XstabError(f"The table lacks the columns {listing(missing)}.")
    if frame.shape[1] != len(columns):
        raise XstabError(f"Expected {len(columns)} columns, but the table has {frame.shape[1]}.")
    return frame.set_axis(list(columns), axis="columns")


def in_order_of(first: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """An equally long table's rows: by index label, or by position if the two share no label."""
    shared = first.index.isin(table.index)
    if first.index.equals(table.index) or not shared.any():
        return table
    if not shared.all():
        problem = f"The tables share only {shared.sum():,} of {len(first):,} index labels"
    elif first.index.has_duplicates:
        problem = "The tables repeat index labels, and hold them in different orders"
    else:
        return table.loc[first.index]
    raise XstabError(
        f"{problem}. Select the same rows, or to match them by position, use "
        "reset_index(drop=True) on both."
    )


def in_form(rows: pd.DataFrame | np.ndarray, form: str) -> Rows:
    """Rows that came by `as_frame`, back in their container."""
    if form == "sparse":
        from scipy.sparse import csr_matrix

        values = np.asarray(rows)
        stored = (values != 0) | np.signbit(values)
        return csr_matrix((values[stored], stored.nonzero()), values.shape)
    if form == "polars":
        import polars

        return polars.from_pandas(pd.DataFrame(rows))
    if form == "arrow":
        import pyarrow

        return pyarrow.Table.from_pandas(rows, preserve_index=False)
    return rows


def _dense(rows: Any) -> np.ndarray:
    """A stored zero becomes -0.0: to XGBoost it is a zero, and an absent cell is a gap."""
    if (cells := np.prod(rows.shape, dtype=float)) > MOST_SPARSE_CELLS:
        raise XstabError(
            f"The sparse matrix spans {cells:,.0f} cells, and the limit is {MOST_SPARSE_CELLS:,}. "
            "Take a sample of the rows."
        )
    stored = rows.tocoo(copy=True)
    stored.sum_duplicates()
    dense = np.zeros(rows.shape, rows.dtype if rows.dtype.kind == "f" else np.float64)
    dense[stored.coords] = np.where(stored.data == 0, -0.0, stored.data)
    return dense


def _attributions(explanation: Any) -> pd.DataFrame:
    """The values of a `shap.Explanation`, for the second class where it has two."""
    values, base = np.asarray(explanation.values), np.asarray(explanation.base_values)
    one_row_by_class = values.ndim == 2 and base.shape == values.shape[1:] != values.shape[:1]
    values = values[None] if values.ndim == 1 or one_row_by_class else values
    if values.ndim > 3 or (values.ndim == 3 and values.shape[2] > 2):
        raise XstabError(
            f"The shap.Explanation has the shape {values.shape}, so it is of several classes or "
            "of interactions. Pass one class, as in explanation[..., 1]."
        )
    values = values[..., -1] if values.ndim == 3 else values
    return pd.DataFrame(values, columns=explanation.feature_names)


def taken(rows: Rows, positions: np.ndarray) -> Rows:
    """Some of the rows, in their own container."""
    frame = as_frame(rows).iloc[positions]
    return in_form(frame if has_names(rows) else frame.to_numpy(), form_of(rows) or "array")
