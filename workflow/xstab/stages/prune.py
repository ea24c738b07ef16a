"""Remove the stored files that no manifest names."""

from pathlib import Path

from xstab.plan.job import STORE
from xstab.stages import receipts
from xstab.store.atomic import PARTIAL
from xstab.store.manifest import finished_studies, read_manifest


def prune(store: Path = Path(STORE)) -> str:
    """Prune, and say how much went. To let a study's files go, delete its folder first."""
    results = store.parent
    manifests = (read_manifest(results, study) for study in finished_studies(results))
    kept = {results / name for manifest in manifests for name in manifest["files"]}
    stored = {path for path in store.glob("*/*") if path.is_file()}  # stamps lie one level deeper
    unused = (stored - kept) | set(results.rglob(f"{PARTIAL}*"))
    size = sum(path.stat().st_size for path in unused)
    for path in unused:
        path.unlink()
    for path in (results / receipts.RECEIPTS.name).glob("*.json"):
        if not (results.parent / receipts.read(path)["output"]).exists():
            path.unlink()
    return f"Removed {len(unused):,} files ({size / 1e6:,.1f} MB), and kept {len(stored & kept):,}."
