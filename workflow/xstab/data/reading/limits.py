"""The largest table that is read. Each limit is checked before the work that it bounds."""

from xstab.errors import XstabError

MAX_ROWS = 10_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 300_000_000
MAX_BYTES = 4_000_000_000


def check_shape(rows: int, columns: int) -> None:
    for count, most, what, remedy in (
        (rows, MAX_ROWS, "rows", "Take a sample of the rows"),
        (columns, MAX_COLUMNS, "columns", "Keep only the columns that the model uses"),
        (rows * columns, MAX_CELLS, "cells", "Take a sample of the rows"),
    ):
        if count > most:
            raise XstabError(f"the table has {count:,} {what}; the limit is {most:,}. {remedy}.")


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise XstabError(
            f"the file holds more than the limit of {MAX_BYTES / 1e9:g} GB. "
            "Take a sample of the rows."
        )
