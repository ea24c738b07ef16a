"""Formats that store types. Numbers and dates keep theirs; all else becomes text."""

import io
import json
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from xstab.data.reading import limits
from xstab.data.reading.charset import to_utf8
from xstab.data.reading.grid import Grid, as_text, mixed_column
from xstab.errors import XstabError, gist

# What pandas makes of a zero, and of a number's worth of padding, in a SAS transport file.
_TRANSPORT_ZERO, _TRANSPORT_PADDING = 16.0**-65, (3.6e-40, 3.7e-40)
_BETWEEN = "\n\t\r"  # a separator that no cell holds, as a plain line end might be


def read_stored(data: bytes, form: str, encoding: str | None, notes: list[str]) -> Grid:
    """A file in one of the `STORED` formats."""
    try:
        table = STORED[form](data, encoding, notes)
    except (XstabError, MemoryError):
        raise
    except Exception as error:  # these readers fail on damage with whatever error it leads to
        raise XstabError(
            f"the {form} file is damaged, cut short or of a kind that cannot be read "
            f"({gist(error)}). Save it as CSV, Excel or Parquet."
        ) from None
    limits.check_shape(*table.shape)
    columns: list[pa.ChunkedArray] = []
    header, stored = [], {}
    is_frame = isinstance(table, pd.DataFrame)
    for name, column in table.items() if is_frame else zip(table.schema.names, table, strict=True):
        if str(name).startswith("__index_level_"):
            notes.append("Left out the unnamed index that pandas saved with the table.")
            continue
        if is_frame and column.dtype in (object, "category"):
            cells = column.astype(object).where(column.notna(), "").tolist()
            column, stored[len(columns)] = mixed_column(cells)
        header.append(str(name))
        columns.append(_plain(column if isinstance(column, pa.ChunkedArray) else _arrow(column)))
    return Grid(header, columns, np.arange(1, len(table) + 1), stored=stored)


def _parquet(data: bytes, encoding: str | None, notes: list[str]) -> pa.Table:
    file = pq.ParquetFile(pa.BufferReader(data))
    limits.check_shape(file.metadata.num_rows, len(file.schema_arrow))
    return file.read()


def _feather(data: bytes, encoding: str | None, notes: list[str]) -> pa.Table:
    if data.startswith(b"ARROW1"):  # this version is compressed, and gives its shape unread
        file = ds.IpcFileFormat().make_fragment(pa.py_buffer(data))
        limits.check_shape(file.count_rows(), len(file.physical_schema))
    return pa.Table.from_pandas(pd.read_feather(io.BytesIO(data), dtype_backend="pyarrow"))


def _stata(data: bytes, encoding: str | None, notes: list[str]) -> pd.DataFrame:
    frame = pd.read_stata(io.BytesIO(data))
    is_unicode = re.match(rb"<stata_dta><header><release>(?!117)", data)  # from Stata 14 on
    return frame if is_unicode else _recoded(frame, encoding, notes)


def _sas(data: bytes, encoding: str | None, notes: list[str]) -> pd.DataFrame:
    return pd.read_sas(io.BytesIO(data), format="sas7bdat", encoding=encoding or "infer")


def _sas_transport(data: bytes, encoding: str | None, notes: list[str]) -> pd.DataFrame:
    if len(data) % 80 or data.count(b"HEADER RECORD*******MEMBER ") != 1:
        raise ValueError("it must hold one table, in whole records of 80 bytes")
    # pandas takes empty cells in the last record for padding, and so loses rows. Given a blank
    # record more, it reads all the rows and the real padding, which is then plain to see.
    frame = pd.read_sas(io.BytesIO(data + b" " * 80), format="xport", encoding="latin-1")
    numbers, words = frame.select_dtypes("number"), frame.select_dtypes(exclude="number")
    blank = numbers.gt(_TRANSPORT_PADDING[0]) & numbers.lt(_TRANSPORT_PADDING[1])
    frame = frame[~(blank.all(axis=1) & words.eq("").all(axis=1))].replace(_TRANSPORT_ZERO, 0.0)
    return _recoded(frame, encoding, notes)


def _recoded(frame: pd.DataFrame, encoding: str | None, notes: list[str]) -> pd.DataFrame:
    """For a format that names no encoding. pandas took it for Latin-1, which keeps the bytes."""
    words = frame.select_dtypes(exclude=["number", "datetime"]).astype(object)
    cells = {*frame.columns, *(cell for name in words for cell in words[name].unique())}
    if written := sorted(cell for cell in cells if isinstance(cell, str) and not cell.isascii()):
        text = to_utf8(_BETWEEN.join(written).encode("latin-1"), encoding, notes).decode()
        meant = dict(zip(written, text.split(_BETWEEN), strict=True))
        words = words.map(lambda cell: meant.get(cell, cell))
        frame = pd.DataFrame({**frame, **words}).rename(columns=meant)
    return frame


def _json_lines(data: bytes, encoding: str | None, notes: list[str]) -> pd.DataFrame:
    limits.check_shape(data.count(b"\n"), 1)
    try:
        # As a series of records, since a frame would guess dates and round long identifiers.
        rows = pd.read_json(io.BytesIO(data), lines=True, typ="series", precise_float=True).tolist()
        limits.check_shape(len(rows), len(set().union(*map(dict.keys, rows))))
    except XstabError:
        raise
    except (ValueError, TypeError):
        for number, line in enumerate(data.split(b"\n"), 1):
            if line.strip() and not _is_record(line):
                raise XstabError(f"line {number:,} is not one JSON object. Mend it.") from None
        raise
    return pd.DataFrame(rows, dtype=object)


def _is_record(line: bytes) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


STORED: dict[str, Callable[[bytes, str | None, list[str]], Any]] = {
    "Parquet": _parquet,
    "Feather": _feather,
    "Stata": _stata,
    "SAS": _sas,
    "SAS transport": _sas_transport,
    "JSON Lines": _json_lines,
}


def _arrow(column: pd.Series) -> pa.ChunkedArray:
    values = pa.array(column)
    return values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])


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
