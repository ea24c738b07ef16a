"""`results/<study>/manifest.json`: the user's names, and the stored files behind them."""

from pathlib import Path
from typing import Any

from xstab.errors import XstabError, suggest
from xstab.store import header as headers
from xstab.store.atomic import write_text

NAME = "manifest.json"


def write_manifest(manifest: dict[str, Any], folder: str | Path) -> None:
    """Write a study's manifest. Its `files`, relative to results, are what `prune` keeps."""
    write_text(headers.encode(manifest) + "\n", Path(folder) / NAME)


def read_manifest(
    results: str | Path, study: str, is_history: bool | None = False
) -> dict[str, Any]:
    """The manifest of a finished study, or of a history. With None, it may be of either."""
    path = Path(results) / study / NAME
    if not path.is_file():
        found = finished_studies(results)
        hint = suggest(study, found) if found else "Run the pipeline first."
        raise XstabError(f"{results} holds no finished study '{study}'. {hint}")
    manifest = headers.decode(path.read_bytes(), path)
    if is_history is not None and is_history != ("history" in manifest):
        kind = "a study, and no history" if is_history else "a history, and no study"
        raise XstabError(f"'{study}' is {kind}.")
    return manifest


def finished_studies(results: str | Path) -> list[str]:
    """The studies under `results` that have a manifest."""
    return sorted(path.parent.name for path in Path(results).glob(f"*/{NAME}"))
