"""A folder of results. Only what an earlier result of the same kind wrote there is replaced."""

import shutil
import tempfile
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from xstab.errors import XstabError, listing
from xstab.plan.digest import checksum
from xstab.store.atomic import PARTIAL
from xstab.store.tables import open_table, write_frame

PAGE, SUMMARY = "report.html", "summary.json"
Writers = dict[str, Callable[[Path], object]]  # by the name of the file that each writes


@dataclass(frozen=True)
class FolderKind:
    writer: str  # such as "audit"
    index: str  # the Parquet file whose header lists the others' checksums
    files: Collection[str]  # all that it may hold
    # (folder, the index's header) -> the files that are its own, where no checksums are listed
    unlisted: Callable[[Path, dict[str, Any]], set[str]] = lambda folder, header: set()
    # Files that earlier releases did not write, and that yield to a user's own of that name.
    yielding: Collection[str] = ()

    def write(
        self,
        folder: Path,
        writers: Writers,
        rows: pd.DataFrame,
        settings: Any,
        outdated: Collection[str],
    ) -> Path:
        """Write all the files or none, and return the page's path. Earlier `outdated` ones go."""
        listed = header_of(folder / self.index).get("checksums", {})
        theirs = {n for n in self.yielding if (folder / n).exists() and n not in listed}
        theirs -= self.earlier_files(folder) if theirs else set()
        writers = {name: write for name, write in writers.items() if name not in theirs}
        names = [*writers, self.index]
        self.check(folder, names)
        left, drafts = self.earlier_files(folder) - set(names), _drafts(folder)
        stale = left & set(outdated)
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=folder) as temporary:
            draft = Path(temporary)
            for name, write in writers.items():
                write(draft / name)
            checksums = {name: checksum(draft / name) for name in writers}
            checksums |= {name: checksum(folder / name) for name in left - stale}
            write_frame(rows, draft / self.index, settings=settings, checksums=checksums)
            for name in names:
                (draft / name).replace(folder / name)
        for name in stale:
            (folder / name).unlink(missing_ok=True)
        for draft in drafts:
            shutil.rmtree(draft, ignore_errors=True)
        return folder / PAGE

    def check(self, folder: Path, names: Collection[str]) -> None:
        """Refuse to write these files where that would lose somebody's own."""
        if folder.exists() and not folder.is_dir():
            raise XstabError(f"{folder} is a file. Choose a folder for the results.")
        ours = self.earlier_files(folder)
        if foreign := [name for name in names if (folder / name).exists() and name not in ours]:
            raise XstabError(
                f"{folder} holds {listing(foreign)}, which no {self.writer} wrote, or which "
                "changed since. Move or delete what you see fit, or choose another folder for the "
                "results."
            )

    def earlier_files(self, folder: Path) -> set[str]:
        """The files there that are as such a result left them."""
        header = header_of(folder / self.index)
        # A run that was killed while it moved its files in has left its own list among its drafts.
        headers = [header, *(header_of(draft / self.index) for draft in _drafts(folder))]
        listed = [pair for each in headers for pair in each.get("checksums", {}).items()]
        if not listed:
            return self.unlisted(folder, header)
        there = (name for name in self.files if (folder / name).is_file())
        found = {name for name in there if (name, checksum(folder / name)) in listed}
        return found | {self.index} if header else found


def _drafts(folder: Path) -> list[Path]:
    """The folders that killed runs have left."""
    return [path for path in folder.glob(f"{PARTIAL}*") if path.is_dir()]


def header_of(path: Path) -> dict[str, Any]:
    """Empty unless xstab wrote the file."""
    with suppress(OSError, ValueError, pa.ArrowException):
        file, header = open_table(path)
        file.close()
        return header
    return {}
