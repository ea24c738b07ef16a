"""A column of text as its distinct values, so that each is examined once."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xstab.config.datasets import Reading
from xstab.data.levels import tidy
from xstab.errors import XstabError


@dataclass(frozen=True)
class Context:
    """What the columns of one file share. Clear columns show how to read ambiguous ones."""

    options: Reading
    delimiter: str | None = None
    notes: list[str] = field(default_factory=list)
    decimals: set[str] = field(default_factory=set)
    date_orders: set[str] = field(default_factory=set)
    complete: bool = True  # whether every clear column has been read


@dataclass(frozen=True)
class Cells:
    name: str
    raw: pa.Array  # (values,) as written, in order of first appearance
    values: pa.Array  # (values,) tidied
    counts: np.ndarray  # (values,)
    index: np.ndarray  # (rows,) each row's value
    rows: np.ndarray  # (rows,) each row's number in the file
    stored: np.ndarray  # (values,) whether the file stores the value as a number
    context: Context

    def note(self, text: str) -> None:
        self.context.notes.append(f"Column '{self.name}': {text}")

    def count(self, mask: np.ndarray) -> int:
        """How many rows hold the values in `mask`."""
        return int(self.counts[mask].sum())

    def first(self, mask: np.ndarray) -> str:
        """The first of the values in `mask`, quoted."""
        return quote(self.values[int(mask.argmax())].as_py())

    def place(self, mask: np.ndarray) -> str:
        """The start of a message about the first of the values in `mask`."""
        row = self.rows[mask[self.index].argmax()]
        return f"column '{self.name}', row {row:,}: {self.first(mask)}"

    def retype(self, kind: str) -> str:
        return f"types: {{{quote(self.name, most=200)}: {kind}}}"


class Postponed(Exception):
    """The column is ambiguous alone, and the other columns have not all been read."""


def distinct(
    name: str, column: pa.ChunkedArray, rows: np.ndarray, stored: pa.Array | None, context: Context
) -> Cells:
    encoded = column.combine_chunks().dictionary_encode()
    raw, index = encoded.dictionary, encoded.indices.to_numpy()
    known = np.zeros(len(raw), bool) if stored is None else flags(pc.is_in(raw, stored))
    return Cells(name, raw, _tidied(raw), np.bincount(index), index, rows, known, context)


def flags(mask: pa.Array) -> np.ndarray:
    return mask.fill_null(False).to_numpy(zero_copy_only=False)


def matches(values: pa.Array, pattern: str) -> np.ndarray:
    """Which values match the whole RE2 pattern."""
    return flags(pc.match_substring_regex(values, f"^(?:{pattern})$"))


def extract(values: pa.Array, pattern: str) -> pa.Array:
    """The named groups of each value, null where it does not match the whole pattern."""
    # Capturing is ten times slower than matching, even where it fails.
    return pc.extract_regex(pc.if_else(matches(values, pattern), values, None), f"^(?:{pattern})$")


def joined(groups: pa.StructArray, *names: str) -> pa.Array:
    """Some of the groups that `extract` found, end to end."""
    parts = [pc.struct_field(groups, name) for name in names]
    return pc.binary_join_element_wise(*parts, pa.scalar("", parts[0].type))


def among(values: pa.Array, texts: frozenset[str] | set[str]) -> np.ndarray:
    return flags(pc.is_in(values, pa.array(list(texts), values.type)))


def stray(cells: Cells, mask: np.ndarray, expected: str) -> XstabError:
    others = cells.count(mask) - 1
    more = {0: "", 1: ", nor is one more"}.get(others, f", nor are {others:,} more cells")
    return XstabError(
        f"{cells.place(mask)} is not {expected}{more}. Correct it, or set "
        f"missing: [{cells.first(mask)}], or {cells.retype('category')}."
    )


def _tidied(values: pa.Array) -> pa.Array:
    """`tidy` for an array. Only the values that can change go through Python."""
    values = pc.ascii_trim_whitespace(values)
    odd = pc.match_substring_regex(values, "[^ -~€£¥]|  ")
    if pc.any(odd).as_py():  # amounts are the bulk of such values, and have no-break spaces
        for space in "\u00a0\u202f":
            values = pc.replace_substring(values, space, " ")
        odd = pc.match_substring_regex(values, "[^ -~€£¥]|  |^ | $")
    if not pc.any(odd).as_py():
        return values
    tidied = [tidy(text) for text in values.filter(odd).to_pylist()]
    return pc.replace_with_mask(values, odd, pa.array(tidied, values.type))


def quote(text: str, most: int = 40) -> str:
    """A cell for a message: on one line, and short."""
    text = tidy(text)
    return f"'{text if len(text) <= most else text[:most] + '...'}'"
