"""The reader's settings, checked once."""

import codecs
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from xstab.data.levels import fold
from xstab.errors import XstabError, suggest

Code = str | float
Missing = Code | Iterable[Code] | Mapping[str, Code | Iterable[Code]] | None
TYPES = ("number", "category", "date", "text")


class NoSuchColumn(XstabError):
    """A setting names a column that the table lacks."""


@dataclass(frozen=True)
class ReadOptions:
    missing: Missing = ()
    decimal: str | None = None
    date_order: str | None = None
    delimiter: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    header_row: int | None = None
    types: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        _check_choice("decimal", self.decimal, (".", ","))
        _check_choice("date_order", self.date_order, ("dmy", "mdy", "ymd"))
        if not isinstance(self.types, Mapping):
            raise XstabError("types must map columns to types, as in types: {zip: category}.")
        for name, kind in self.types.items():
            _check_choice(f"the type of '{name}'", kind, TYPES)
        mark = self.delimiter
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n'):
            raise XstabError(f"delimiter must be one character, such as ';' or tab, not {mark!r}.")
        row = self.header_row
        if row is not None and (not isinstance(row, int) or row < 0):
            raise XstabError(f"header_row must be a row number, or 0 for no header, not {row!r}.")
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise XstabError(
                f"encoding '{self.encoding}' is unknown. Try utf-8, utf-16 or cp1252."
            ) from None

    def types_of(self, names: Sequence[str]) -> dict[str, str]:
        return {_column("types", key, names): kind for key, kind in self.types.items()}

    def codes_of(self, names: Sequence[str]) -> dict[str, list[Code]]:
        """Each column's missing-value codes. A code meant for all must not erase an identifier."""
        if isinstance(self.missing, Mapping):
            return {_column("missing", key, names): _listed(c) for key, c in self.missing.items()}
        codes, types = _listed(self.missing), self.types_of(names)
        return {name: codes for name in names if types.get(name) != "text"}


def _check_choice(setting: str, given: str | None, valid: Sequence[str]) -> None:
    if given is not None and given not in valid:
        raise XstabError(f"{setting} cannot be '{given}'. {suggest(given, valid)}")


def _listed(codes: Code | Iterable[Code] | None) -> list[Code]:
    if codes is None:
        return []
    return [codes] if isinstance(codes, str) or not isinstance(codes, Iterable) else list(codes)


def _column(setting: str, key: object, names: Sequence[str]) -> str:
    if str(key) in names:
        return str(key)
    alike = [name for name in names if fold(name) == fold(key)]
    if len(alike) != 1:
        raise NoSuchColumn(f"{setting} names '{key}', which is not a column. {suggest(key, names)}")
    return alike[0]
