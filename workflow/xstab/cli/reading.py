"""The flags that settle how a table is read. Each stands for an argument of `read_table`."""

import argparse
import re
from typing import Any

from xstab.errors import XstabError

SETTINGS = ("missing", "decimal", "date_order", "delimiter", "encoding", "sheet", "header_row")


def add_reading_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading tables").add_argument
    add(
        "--type",
        action="append",
        metavar="COLUMN=TYPE",
        help="number, category, date or text; may be repeated",
    )
    add(
        "--missing",
        action="append",
        metavar="CODE",
        help="another code for a missing value; may be repeated",
    )
    add("--decimal", metavar="MARK", help="the decimal mark: a point or a comma")
    add("--date-order", metavar="ORDER", help="dmy, mdy or ymd")
    add("--delimiter", metavar="MARK", help="one character, or tab")
    add("--encoding", metavar="CODEC", help="such as cp1250")
    add("--sheet", type=_name_or_number, help="a name, or a number from 1")
    add("--header-row", type=int, metavar="N", help="the row of column names, from 1; 0 for none")


def reading_settings(args: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments of `read_table` that the flags give."""
    given = {name: value for name in SETTINGS if (value := getattr(args, name)) is not None}
    for text in args.type or []:
        column, _, kind = text.rpartition("=")
        if not column:
            raise XstabError(f"--type takes a column and a type, as in zip=category, not '{text}'.")
        given.setdefault("types", {})[column.strip()] = kind.strip()
    return given


def with_reading_flags(message: str) -> str:
    """A message of the reader's, and the flags for the settings that it names."""
    flags = [
        "--type COLUMN=TYPE" if name == "types" else f"--{name.replace('_', '-')}"
        for name in (*SETTINGS, "types")
        if re.search(rf"\b{name}: ", message)
    ]
    return f"{message} On the command line: {', '.join(flags)}." if flags else message


def _name_or_number(text: str) -> str | int:
    return int(text) if text.isdigit() else text
