"""Fetching a dataset's file, from a mirror folder or from its addresses."""

import os
import shutil
from pathlib import Path

import pooch

from xstab.errors import XstabError

MIRROR_VARIABLE = "XSTAB_DATA_MIRROR"
TIMEOUT_SECONDS = 30


def fetch(name: str, sha256: str, urls: list[str], into: Path, *, shown_as: Path) -> None:
    """Write the file `name` to `into`. Messages call that place `shown_as`."""
    mirror = os.environ.get(MIRROR_VARIABLE)
    if mirror and (mirrored := Path(mirror) / name).is_file():
        if problem := _mismatch(mirrored, sha256):
            raise XstabError(f"{mirrored} has {problem}. Replace it with the original file.")
        shutil.copyfile(mirrored, into)
        return

    failures = [f"{mirror}: it has no such file"] if mirror else []
    for url in urls:
        try:
            pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)(url, str(into), None)
        except OSError as error:  # the errors of `requests` are OSErrors
            status = getattr(getattr(error, "response", None), "status_code", None)
            failures.append(f"{url}: {f'HTTP {status}' if status else type(error).__name__}")
            continue
        if not (problem := _mismatch(into, sha256)):
            return
        failures.append(f"{url}: {problem}")
    raise XstabError(
        "\n  ".join([f"Could not download {name}.", *failures])
        + f"\nGet the file elsewhere and save it as {shown_as.resolve()}, "
        f"or put it in a folder and set {MIRROR_VARIABLE} to that folder."
    )


def _mismatch(path: Path, sha256: str) -> str | None:
    found = pooch.file_hash(str(path))
    return None if found == sha256 else f"the wrong checksum (SHA-256 {found}, not {sha256})"
