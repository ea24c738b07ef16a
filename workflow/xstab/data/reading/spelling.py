"""Tidying cells, and quoting them in messages."""

import pyarrow as pa
import pyarrow.compute as pc

from xstab.data.levels import tidy


def tidy_all(values: pa.Array) -> pa.Array:
    """`tidy` for an array. Only the values that can change go through Python."""
    values = pc.ascii_trim_whitespace(values)
    odd = pc.match_substring_regex(values, r"[^ -~]|  ")
    if not pc.any(odd).as_py():
        return values
    tidied = [tidy(text) for text in values.filter(odd).to_pylist()]
    return pc.replace_with_mask(values, odd, pa.array(tidied, values.type))


def quote(text: str, most: int = 40) -> str:
    """A cell for a message: on one line, and short."""
    text = tidy(text)
    return f"'{text if len(text) <= most else text[:most] + '...'}'"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
