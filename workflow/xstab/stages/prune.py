"""Remove the stored files that neither a finished study nor the current config needs."""

import os
from pathlib import Path

from xstab.errors import XstabError
from xstab.plan.job import PLAN_VARIABLE, STORE, Plan
from xstab.stages import receipts, record
from xstab.store.atomic import PARTIAL
from xstab.store.manifest import finished_studies, read_manifest


def prune(store: Path = Path(STORE), plan: Plan | None = None) -> str:
    """Prune, and say how much went. `plan` is that of the current config."""
    results, plan = store.parent, plan or Plan()
    # Listed first, so that nothing is lost to a run that starts after the check.
    stored = {path for path in store.glob("*/*") if path.is_file()}  # stamps lie one level deeper
    partial = set(results.rglob(f"{PARTIAL}*"))
    if running := record.other_runs(results.parent):
        raise XstabError(
            f"A run is using this folder (see {running[0]}), so nothing was pruned. "
            "Prune when it has ended."
        )
    kept = _named_by_manifests(results, plan) | {results.parent / path for path in plan.stored}
    # This very run may have other targets than `prune`, whose jobs are writing now.
    frozen = Path(os.environ.get(PLAN_VARIABLE, ""))
    if frozen.is_file():
        kept |= {path for path in partial if _written(path) >= frozen.stat().st_mtime}
    unused = (stored | partial) - kept
    size = sum(path.stat().st_size for path in unused)
    for path in unused:
        path.unlink()
    for path in (results / receipts.RECEIPTS.name).glob("*.json"):
        if path not in partial and not (results.parent / receipts.read(path)["output"]).exists():
            path.unlink()
    return f"Removed {len(unused):,} files ({size / 1e6:,.1f} MB), and kept {len(stored & kept):,}."


def _named_by_manifests(results: Path, plan: Plan) -> set[Path]:
    """Snakemake deletes a manifest before it writes it again, so a study may be left with none."""
    finished = finished_studies(results)
    known = {*finished, *plan.config.get("studies", ()), *plan.config.get("surrogates", ())}
    known |= set(plan.config.get("histories", ()))
    for path in sorted(results.glob(f"*/{record.RECORD}")):
        if path.parent.name not in known:
            raise XstabError(
                f"The study '{path.parent.name}' has lost its manifest and is not in this config, "
                "so nothing was pruned. Run its config again, or to let its files go, delete "
                f"{path.parent}."
            )
    return {
        results / name for each in finished for name in read_manifest(results, each, None)["files"]
    }


def _written(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except FileNotFoundError:  # its job has just renamed it
        return float("inf")
