"""A Parquet file as a grid. Numbers and dates keep their type; all else becomes text."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from xstab.data.reading import limits
from xstab.data.reading.grid import Grid
from xstab.errors import XstabError


def read_parquet(data: bytes, notes: list[str]) -> Grid:
    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        limits.check_shape(file.metadata.num_rows, len(file.schema_arrow))
        table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise XstabError(f"the Parquet file is damaged or cut short ({error}).") from None
    header, columns = [], []
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name.startswith("__index_level_"):
            notes.append("Left out the unnamed index that pandas saved with the table.")
        else:
            header.append(name)
            columns.append(_plain(column))
    return Grid(header, columns, np.arange(1, len(table) + 1))


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Any column as text, with gaps as empty cells."""
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    try:
        text = column.cast(pa.large_string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # lists, structs and raw bytes
        cells = [None if value is None else str(value) for value in column.to_pylist()]
        text = pa.chunked_array([cells], pa.large_string())
    return text.fill_null("")


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    kind = column.type
    if pa.types.is_date(kind):
        return column.cast(pa.timestamp("us"))
    if pa.types.is_decimal(kind) and kind.scale > 0:
        return column.cast(pa.string()).cast(pa.float64())  # a direct cast rounds twice
    if pa.types.is_float16(kind):
        return column.cast(pa.float32())
    if pa.types.is_duration(kind):
        return pc.divide(column.cast(pa.duration("us"), safe=False).cast(pa.int64()), 1e6)
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_timestamp(kind):
        return column
    return as_text(column)
