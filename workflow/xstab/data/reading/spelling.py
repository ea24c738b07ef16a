"""When two pieces of text are the same label."""

import re
import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

# NUL padding, zero-width spaces, direction marks, stray BOMs and terminal colour codes.
_INVISIBLE = "[\x00\u200b\u200e\u200f\ufeff]|\x1b\\[[0-9;]*m"


def fold(text: object) -> str:
    """A key shared by spellings that differ only in case, spacing or Unicode form.

    >>> fold("  New   YORK ")
    'new york'
    """
    return tidy(unicodedata.normalize("NFKC", str(text))).casefold()


def tidy(text: str) -> str:
    """Text without padding or invisible characters, with single spaces and composed accents."""
    return " ".join(unicodedata.normalize("NFC", re.sub(_INVISIBLE, "", text)).split())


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
