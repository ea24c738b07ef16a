"""When two values are the same level of a category.

Files and configs lose types and vary in spelling, so the level 1 may arrive as "1" or 1.0, and
"New York" as " new york". Labels, shifts, decisions and models' categories all follow this rule.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from xstab.errors import XstabError, listing

# NUL padding, zero-width spaces, direction marks, stray BOMs and terminal colour codes.
_INVISIBLE = "[\x00\u200b\u200e\u200f\ufeff]|\x1b\\[[0-9;]*m"


def tidy(text: str) -> str:
    """Text without padding or invisible characters, with single spaces and composed accents."""
    return " ".join(unicodedata.normalize("NFC", re.sub(_INVISIBLE, "", text)).split())


def fold(text: object) -> str:
    """What spellings share if they differ only in case, padding or Unicode form."""
    return tidy(unicodedata.normalize("NFKC", str(text))).casefold()


def key(value: Any) -> str:
    """What values share if they are the same level: their `fold`, whatever its spaces and type."""
    text = fold(value).replace(" ", "")
    text = text.removesuffix(".0") if re.fullmatch(r"-?\d+\.0", text) else text
    return {"true": "1", "false": "0"}.get(text, text)


class Levels:
    """Some known levels, and which of them a value stands for."""

    def __init__(self, levels: Iterable[Any]) -> None:
        self._by_key: dict[str, list[Any]] = defaultdict(list)
        self._by_number: dict[float | None, list[Any]] = defaultdict(list)
        for level in levels:
            self._by_key[key(level)].append(level)
            self._by_number[_number(level)].append(level)

    def alike(self, value: Any) -> list[Any]:
        """The levels with the value's `key`, or else those that it equals as a number.

        So the number 7 is the level "007". The text "7" is not, since codes keep their zeros.
        """
        if found := self._by_key.get(key(value)):
            return found
        equal = self._by_number.get(number, []) if (number := _number(value)) is not None else []
        return [
            level for level in equal if not isinstance(level, str) or not isinstance(value, str)
        ]

    def find(self, value: Any) -> Any:
        """The level that is the value itself, or else the only one like it. None if neither."""
        alike = self.alike(value)
        same = [level for level in alike if level == value]
        same = same or [level for level in alike if str(level) == str(value)]
        return same[0] if same else alike[0] if len(alike) == 1 else None


def _number(value: Any) -> float | None:
    try:
        return float(key(value))
    except ValueError:
        return None


def positions_among(classes: Sequence[Any], wanted: Any) -> tuple[int, ...]:
    """Where one class or several stand. Text that is no class may list some, between commas."""
    known, classes = Levels(classes), list(classes)
    names = list(wanted) if isinstance(wanted, list | tuple | set | frozenset) else [wanted]
    names = [
        part
        for name in names
        for part in (name.split(",") if isinstance(name, str) and not known.alike(name) else [name])
    ]
    if unknown := [name for name in names if known.find(name) is None]:
        raise XstabError(f"There is no class '{unknown[0]}': the classes are {listing(classes)}.")
    found = tuple(sorted({classes.index(known.find(name)) for name in names}))
    if not 0 < len(found) < len(classes):
        raise XstabError(f"Name some of the classes, and not all: they are {listing(classes)}.")
    return found
