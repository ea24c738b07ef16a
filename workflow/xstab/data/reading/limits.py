"""The largest table that is read. Each limit is checked before the work that it bounds."""

from xstab.errors import XstabError

MAX_ROWS = 10_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 300_000_000
MAX_BYTES = 4_000_000_000
MAX_LINE_BYTES = 16_000_000
# A packed file may grow to SMALL_BYTES, or to MAX_GROWTH times its size. Tables grow 3 to 30 times.
SMALL_BYTES = 250_000_000
MAX_GROWTH = 200
# A sheet is held as a full rectangle. Above SMALL_SHEET cells, one in MAX_SPARSITY must be filled.
SMALL_SHEET = 10_000_000
MAX_SPARSITY = 100


def check_shape(rows: int, columns: int) -> None:
    for count, most, what, remedy in (
        (rows, MAX_ROWS, "rows", "Take a sample of the rows"),
        (columns, MAX_COLUMNS, "columns", "Keep only the columns that the model uses"),
        (rows * columns, MAX_CELLS, "cells", "Take a sample of the rows"),
    ):
        if count > most:
            raise XstabError(f"the table has {count:,} {what}; the limit is {most:,}. {remedy}.")


def check_bytes(size: int, packed: int) -> None:
    """Check `size` bytes that come out of a file of `packed` bytes."""
    if size > MAX_BYTES:
        raise XstabError(
            f"the file holds more than the limit of {MAX_BYTES / 1e9:g} GB. "
            "Take a sample of the rows."
        )
    if size > max(SMALL_BYTES, MAX_GROWTH * packed):
        raise XstabError(
            f"the file unpacks to more than {SMALL_BYTES / 1e6:g} MB, and to more than the limit "
            f"of {MAX_GROWTH} times its size. If it really is a table, save it as plain CSV."
        )


def check_lines(text: bytes) -> None:
    """Each whole block of `MAX_LINE_BYTES` must hold a line end."""
    for start in range(0, len(text) - MAX_LINE_BYTES, MAX_LINE_BYTES):
        if all(text.find(end, start, start + MAX_LINE_BYTES) < 0 for end in (b"\n", b"\r")):
            raise XstabError(
                f"a line is longer than the limit of {MAX_LINE_BYTES / 1e6:g} MB. "
                "Save the table with a line for each row."
            )
