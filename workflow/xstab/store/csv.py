"""CSV files for people, who will open them in a spreadsheet."""

import re
from pathlib import Path

import pandas as pd

from xstab.store.atomic import atomic

# Some spreadsheets trim spaces before they look for a formula.
_FORMULA = re.compile(r"[\t\r]|\s*[-=+@]")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)


def write_csv(frame: pd.DataFrame, path: str | Path) -> None:
    """Write UTF-8 without the index. Text that would run as a formula gets a leading `'`."""
    safe = frame.copy(deep=False)
    for position, kind in enumerate(frame.dtypes):
        if kind.kind not in "biufcM":
            cells = [_as_text(cell) for cell in frame.iloc[:, position].tolist()]
            safe.isetitem(position, pd.Series(cells, index=frame.index, dtype=object).array)
    with atomic(path) as temporary:
        # With CRLF as the line end, a cell that holds either character is quoted.
        safe.to_csv(
            temporary,
            header=[_as_text(str(name)) for name in frame.columns],
            index=False,
            encoding="utf-8",
            lineterminator="\r\n",
            compression=None,
        )


def _as_text(cell: object) -> object:
    runs = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if runs else cell
