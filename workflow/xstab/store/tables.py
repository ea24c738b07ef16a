"""Parquet files with a header."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from xstab.store import header as headers
from xstab.store.atomic import atomic

if TYPE_CHECKING:
    import pandas as pd


def write_groups(groups: Iterable[pa.Table], path: str | Path, **header: Any) -> None:
    """Stream tables into one file, a row group each, so that each can be read alone."""
    groups = iter(groups)
    first = next(groups)
    metadata = {**(first.schema.metadata or {}), headers.KEY: headers.encode(header)}
    schema = first.schema.with_metadata(metadata)
    repetitive = [field.name for field in schema if not pa.types.is_floating(field.type)]
    with (
        atomic(path) as temporary,
        pq.ParquetWriter(
            temporary, schema, use_dictionary=repetitive, write_page_checksum=True
        ) as writer,
    ):
        for group in chain([first], groups):
            writer.write_table(group, row_group_size=max(len(group), 1))


def write_frame(frame: "pd.DataFrame", path: str | Path, **header: Any) -> None:
    """Write a DataFrame without its index."""
    write_groups([pa.Table.from_pandas(frame, preserve_index=False)], path, **header)


def storable(column: "pd.Series") -> Any:
    """As text if Parquet has no type for it, as for a mix of types or categories of intervals."""
    import pandas as pd

    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    column = column.infer_objects()
    cells = column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else column
    is_plain = cells.dtype.kind in "biufmM" or isinstance(cells.dtype, pd.StringDtype)
    return (column if is_plain else column.astype("str")).array


def open_table(path: str | Path) -> tuple[pq.ParquetFile, dict[str, Any]]:
    """The file, not yet read, and its header."""
    with headers.naming(path):
        file = pq.ParquetFile(path, page_checksum_verification=True)
    metadata = file.schema_arrow.metadata or {}
    return file, headers.decode(metadata.get(headers.KEY.encode()), path)


def read_frame(path: str | Path) -> tuple["pd.DataFrame", dict[str, Any]]:
    """The whole file and its header."""
    file, header = open_table(path)
    with file, headers.naming(path):
        return file.read().to_pandas(), header


# pyarrow's own conversions import pandas, which takes longer than a small job's work.


def to_arrow(values: np.ndarray) -> pa.Array:
    """A vector of numbers as an Arrow array."""
    values = np.ascontiguousarray(values)
    buffers = [None, pa.py_buffer(values)]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def to_numpy(column: pa.ChunkedArray) -> np.ndarray:
    """A column of numbers without nulls as a vector."""
    return np.concatenate([np.from_dlpack(chunk) for chunk in column.chunks])


def to_matrix(table: pa.Table, names: Iterable[str]) -> np.ndarray:
    """(rows, names) from columns of numbers."""
    return np.stack([to_numpy(table[name]) for name in names], axis=1)


def from_matrix(keys: dict[str, np.ndarray], names: Iterable[str], matrix: np.ndarray) -> pa.Table:
    """A table of the key columns, then one named column for each of the matrix's."""
    columns = {**keys, **dict(zip(names, matrix.T, strict=True))}
    return pa.Table.from_arrays([to_arrow(v) for v in columns.values()], names=list(columns))
