"""The folder that an audit is saved in. Only what an earlier audit wrote there is replaced."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa

from xstab.errors import XstabError, listing
from xstab.store.tables import open_table

PAGE, SUMMARY, ROWS = "report.html", "summary.json", "rows.parquet"
TABLES = ("replacements", "reasons", "groups", "group_replacements")
OPTIONAL_TABLES = ("outcomes", "twins")
FILES = (PAGE, SUMMARY, ROWS, *(f"{name}.csv" for name in ("rows", *TABLES)))
EVERY_FILE = (*FILES, *(f"{name}.csv" for name in OPTIONAL_TABLES))
TITLE = b"<title>Whose reasons change?</title>"


def checksum(path: Path) -> str:
    """The file's SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_folder(folder: Path, names: list[str]) -> None:
    """Refuse to write these files where that would lose somebody's own."""
    if folder.exists() and not folder.is_dir():
        raise XstabError(f"{folder} is a file. Choose a folder for the results.")
    ours = earlier_files(folder)
    if foreign := [name for name in names if (folder / name).exists() and name not in ours]:
        raise XstabError(
            f"{folder} holds {listing(foreign)}, which no audit wrote, or which changed since. "
            "Move or delete what you see fit, or choose another folder for the results."
        )


def earlier_files(folder: Path) -> set[str]:
    """The files there that are as an audit left them. `ROWS` lists the others' checksums."""
    header: dict[str, Any] = {}
    summary = {}
    with suppress(OSError, ValueError, pa.ArrowException):
        file, header = open_table(folder / ROWS)
        file.close()
    if "checksums" in header:
        there = (
            name for name in EVERY_FILE if name in header["checksums"] and (folder / name).is_file()
        )
        return {ROWS, *(n for n in there if checksum(folder / n) == header["checksums"][n])}
    # The first release kept no checksums, and a user may have deleted the rows.
    with suppress(OSError, ValueError):
        summary = json.loads((folder / SUMMARY).read_bytes())
    if not isinstance(summary, dict) or not {"xstab", "format_version", "gates"} <= set(summary):
        return set()
    found = {*FILES, *(f"{name}.csv" for name in OPTIONAL_TABLES if summary.get(name))}
    if not (folder / PAGE).is_file() or TITLE not in (folder / PAGE).read_bytes():
        found.remove(PAGE)
    return found if "settings" in header else found - {ROWS}
