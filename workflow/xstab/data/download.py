"""Fetching a dataset's file, from a mirror folder or from its addresses."""

import os
import shutil
import time
from pathlib import Path

import pooch

from xstab.errors import XstabError

MIRROR_VARIABLE = "XSTAB_DATA_MIRROR"
TIMEOUT_SECONDS = 30
PAUSES = (0, 2, 8)  # seconds before each round of attempts
PASSING = {408, 429, 500, 502, 503, 504}  # HTTP statuses that may be gone on the next attempt


def fetch(name: str, sha256: str, urls: list[str], into: Path, *, shown_as: Path) -> None:
    """Write the file `name` to `into`. Messages call that place `shown_as`."""
    mirror = os.environ.get(MIRROR_VARIABLE)
    if mirror and (mirrored := Path(mirror) / name).is_file():
        if problem := _mismatch(mirrored, sha256):
            raise XstabError(f"{mirrored} has {problem}. Replace it with the original file.")
        shutil.copyfile(mirrored, into)
        return

    download = pooch.HTTPDownloader(progressbar=True, timeout=TIMEOUT_SECONDS)
    failures = {mirror: "it has no such file"} if mirror else {}
    for pause in PAUSES:
        time.sleep(pause)
        worth_retrying = []
        for url in urls:
            try:
                download(url, str(into), None)
            except OSError as error:  # the errors of `requests` are OSErrors
                status = getattr(getattr(error, "response", None), "status_code", None)
                failures[url] = f"HTTP {status}" if status else type(error).__name__
                if status is None or status in PASSING:
                    worth_retrying.append(url)
            else:
                if not (problem := _mismatch(into, sha256)):
                    return
                failures[url] = problem
            print(f"{url}: {failures[url]}", flush=True)
        if not (urls := worth_retrying):
            break
    raise XstabError(
        "\n  ".join([f"Could not download {name}.", *map(": ".join, failures.items())])
        + f"\nGet the file elsewhere and save it as {shown_as.resolve()}, "
        f"or put it in a folder and set {MIRROR_VARIABLE} to that folder."
    )


def _mismatch(path: Path, sha256: str) -> str | None:
    found = pooch.file_hash(str(path))
    return None if found == sha256 else f"the wrong checksum (SHA-256 {found}, not {sha256})"
