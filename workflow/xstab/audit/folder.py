"""The folder that an audit is saved in: its files, and reading them."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from xstab.errors import XstabError, listing
from xstab.libraries.files import OWN_SUFFIXES
from xstab.store.folder import PAGE, SUMMARY, FolderKind, header_of
from xstab.store.header import decode, naming
from xstab.store.tables import read_frame

ROWS = "rows.parquet"
TABLES = ("replacements", "reasons", "groups", "group_replacements")
OPTIONAL_TABLES = ("outcomes", "twins", "approvals")
EXPLAINED = {"old": "old_explained.parquet", "new": "new_explained.parquet"}
MARKDOWN = "summary.md"
DETAILS = "row_details.parquet"
PLANS, BROKEN = "plan_details.parquet", "broken_plans.csv"
FIRST_FILES = (PAGE, SUMMARY, ROWS, *(f"{name}.csv" for name in ("rows", *TABLES)))
LATER_FILES = (*EXPLAINED.values(), DETAILS)  # what earlier releases did not store
FILES = (*FIRST_FILES, *LATER_FILES)
EVERY_FILE = (*FILES, MARKDOWN, PLANS, BROKEN, *(f"{name}.csv" for name in OPTIONAL_TABLES))
FRONTIER, MODEL = "frontier.csv", "model"
POINTS = "points.csv"
MODELS = (*(MODEL + suffix for suffix in (*OWN_SUFFIXES.values(), ".joblib")), POINTS)
OF_PLANS = ("exceptions.csv", "set_aside.csv")
STABILISED = (FRONTIER, *OF_PLANS, *MODELS)
TITLE = b"<title>Whose reasons change?</title>"
ROW_DATA = b'<script type="application/json" id="row-data">'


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
    intact = AUDIT.earlier_files(folder)
    needed = {SUMMARY, PLANS, *LATER_FILES} & set(header.get("checksums", ()))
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


def _without_checksums(folder: Path, header: dict[str, Any]) -> set[str]:
    """The first release kept none, and a user may have deleted the rows that list them."""
    summary = {}
    with suppress(OSError, ValueError):
        summary = json.loads((folder / SUMMARY).read_bytes())
    if not _is_summary(summary):
        return set()
    found = {*FIRST_FILES, *(f"{name}.csv" for name in OPTIONAL_TABLES if summary.get(name))}
    if not (folder / PAGE).is_file() or TITLE not in (folder / PAGE).read_bytes():
        found.remove(PAGE)
    if "settings" in header:
        return found
    return found - {ROWS} | {name for name in LATER_FILES if header_of(folder / name)}


def _is_summary(content: Any) -> bool:
    return isinstance(content, dict) and {"xstab", "format_version", "gates"} <= set(content)


AUDIT = FolderKind(
    "audit", ROWS, (*EVERY_FILE, *STABILISED), _without_checksums, (MARKDOWN, "approvals.csv")
)
