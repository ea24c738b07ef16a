"""The folder that an audit is saved in. Only what an earlier audit wrote there is replaced."""

import json
import shutil
import tempfile
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from xstab.errors import XstabError, listing
from xstab.libraries.files import OWN_SUFFIXES
from xstab.plan.digest import checksum
from xstab.store.atomic import PARTIAL
from xstab.store.header import decode, naming
from xstab.store.tables import open_table, read_frame, write_frame

PAGE, SUMMARY, ROWS = "report.html", "summary.json", "rows.parquet"
TABLES = ("replacements", "reasons", "groups", "group_replacements")
OPTIONAL_TABLES = ("outcomes", "twins")
EXPLAINED = {"old": "old_explained.parquet", "new": "new_explained.parquet"}
DETAILS = "row_details.parquet"
FIRST_FILES = (PAGE, SUMMARY, ROWS, *(f"{name}.csv" for name in ("rows", *TABLES)))
LATER_FILES = (*EXPLAINED.values(), DETAILS)  # what earlier releases did not store
FILES = (*FIRST_FILES, *LATER_FILES)
EVERY_FILE = (*FILES, *(f"{name}.csv" for name in OPTIONAL_TABLES))
FRONTIER, MODEL = "frontier.csv", "model"
MODELS = tuple(MODEL + suffix for suffix in (*OWN_SUFFIXES.values(), ".joblib"))
STABILISED = (FRONTIER, *MODELS)
TITLE = b"<title>Whose reasons change?</title>"
ROW_DATA = b'<script type="application/json" id="row-data">'

Writers = dict[str, Callable[[Path], object]]  # by the name of the file that each writes


def write_folder(
    folder: Path, writers: Writers, rows: pd.DataFrame, settings: Any, outdated: Collection[str]
) -> Path:
    """Write all the files or none, and return the page's path. Earlier `outdated` ones go."""
    names = [*writers, ROWS]
    check_folder(folder, names)
    left, drafts = earlier_files(folder) - set(names), _drafts(folder)
    stale = left & set(outdated)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=folder) as temporary:
        draft = Path(temporary)
        for name, write in writers.items():
            write(draft / name)
        checksums = {name: checksum(draft / name) for name in writers}
        checksums |= {name: checksum(folder / name) for name in left - stale}
        write_frame(rows, draft / ROWS, settings=settings, checksums=checksums)
        for name in names:
            (draft / name).replace(folder / name)
    for name in stale:
        (folder / name).unlink(missing_ok=True)
    for draft in drafts:
        shutil.rmtree(draft, ignore_errors=True)
    return folder / PAGE


def read_folder(folder: Path) -> tuple[dict[str, Any], pd.DataFrame, set[str]]:
    """An audit's summary, its rows, and the names of the files that are as it left them."""
    if not (folder / SUMMARY).exists() and not (folder / ROWS).exists():
        raise XstabError(f"{folder} holds no audit. Give the folder that one was saved in.")
    with naming(folder / SUMMARY):
        text = (folder / SUMMARY).read_bytes()
        if not _is_summary(json.loads(text)):
            raise XstabError(f"{folder} holds no audit: its {SUMMARY} is of something else.")
    with naming(folder / SUMMARY, KeyError, TypeError):
        summary, (rows, header) = decode(text, folder / SUMMARY), read_frame(folder / ROWS)
        if (header.get("settings"), len(rows)) != (summary["settings"], summary["counts"]["rows"]):
            raise XstabError(f"In {folder}, {SUMMARY} and {ROWS} are not of the same audit.")
    intact = earlier_files(folder)
    needed = {SUMMARY, *LATER_FILES} & set(header.get("checksums", ()))
    if changed := sorted(needed - intact):
        raise XstabError(
            f"{folder} has lost {listing(changed)}, or that was changed after the audit was "
            "saved. Restore it, or run the audit again."
        )
    return summary, rows, intact


def page_data(folder: Path) -> dict[str, Any] | None:
    """What the page holds of each row. Earlier releases stored their contributions nowhere else."""
    script = (folder / PAGE).read_bytes().partition(ROW_DATA)[2].partition(b"</script>")[0]
    return json.loads(script) if script else None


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
    header, summary = _header(folder / ROWS), {}
    # A run that was killed while it moved its files in has left its own list among its drafts.
    headers = [header, *(_header(draft / ROWS) for draft in _drafts(folder))]
    if listed := [pair for each in headers for pair in each.get("checksums", {}).items()]:
        there = (name for name in (*EVERY_FILE, *STABILISED) if (folder / name).is_file())
        found = {name for name in there if (name, checksum(folder / name)) in listed}
        return found | {ROWS} if header else found
    # The first release kept no checksums, and a user may have deleted the rows.
    with suppress(OSError, ValueError):
        summary = json.loads((folder / SUMMARY).read_bytes())
    if not _is_summary(summary):
        return set()
    found = {*FIRST_FILES, *(f"{name}.csv" for name in OPTIONAL_TABLES if summary.get(name))}
    if not (folder / PAGE).is_file() or TITLE not in (folder / PAGE).read_bytes():
        found.remove(PAGE)
    if "settings" in header:
        return found
    return found - {ROWS} | {name for name in LATER_FILES if _header(folder / name)}


def _drafts(folder: Path) -> list[Path]:
    """The folders that killed runs have left."""
    return [path for path in folder.glob(f"{PARTIAL}*") if path.is_dir()]


def _header(path: Path) -> dict[str, Any]:
    """Empty unless xstab wrote the file."""
    with suppress(OSError, ValueError, pa.ArrowException):
        file, header = open_table(path)
        file.close()
        return header
    return {}


def _is_summary(content: Any) -> bool:
    return isinstance(content, dict) and {"xstab", "format_version", "gates"} <= set(content)
