"""The flags that settle how a table is read: one for each setting of `Reading`."""

import argparse
import re
from typing import Any

from xstab.config.datasets import Reading
from xstab.errors import XstabError

# Where a flag takes something other than one word.
_FORMS: dict[str, dict[str, Any]] = {
    "types": {"action": "append", "metavar": "COLUMN=TYPE"},
    "missing": {"action": "append", "metavar": "CODE"},
    "sheet": {"type": lambda text: int(text) if text.isdigit() else text},
    "header_row": {"type": int, "metavar": "N"},
}


def add_reading_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading tables").add_argument
    for name, setting in Reading.model_fields.items():
        add(_flag(name), dest=name, help=setting.description, **_FORMS.get(name, {}))


def reading_settings(args: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments of `read_table` that the flags give."""
    given = {name: getattr(args, name) for name in Reading.model_fields}
    given = {name: value for name, value in given.items() if value is not None}
    for text in given.pop("types", []):
        column, _, kind = text.rpartition("=")
        if not column:
            raise XstabError(f"--type takes a column and a type, as in zip=category, not '{text}'.")
        given.setdefault("types", {})[column.strip()] = kind.strip()
    return given


def with_reading_flags(message: str) -> str:
    """A message of the reader's, and the flags for the settings that it names."""
    flags = [
        _flag(name) + " COLUMN=TYPE" * (name == "types")
        for name in Reading.model_fields
        if re.search(rf"\b{name}: ", message)
    ]
    return f"{message} On the command line: {', '.join(flags)}." if flags else message


def _flag(setting: str) -> str:
    return "--type" if setting == "types" else f"--{setting.replace('_', '-')}"
