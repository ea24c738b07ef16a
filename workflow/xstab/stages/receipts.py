"""Each finished job's receipt: the libraries that computed its result, and the time it took.

Versions are not in a file's digest, or every upgrade would discard hours of training. A run
compares the receipts with what is installed, and leaves the choice to the user.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from xstab.config.bundle import ROOT
from xstab.errors import listing
from xstab.plan import digest, reach
from xstab.plan.job import RESULTS, STORE, Job, Plan, references
from xstab.store import header
from xstab.store.atomic import write_text

RECEIPTS = Path(RESULTS) / "_receipts"

Version = Callable[[str], str | None]  # of a package, or None if it is absent


@cache
def installed_version(package: str) -> str | None:
    from importlib import metadata

    try:
        return metadata.version(package).partition("+")[0]  # 2.13.0+cpu is 2.13.0
    except metadata.PackageNotFoundError:
        return None


@cache
def pinned_version(package: str) -> str | None:
    """The version that jobs have under `--sdm conda`."""
    pins = yaml.safe_load((ROOT / "envs" / "conda.yaml").read_bytes())["dependencies"][-1]["pip"]
    return dict(pin.partition(";")[0].split("==") for pin in pins).get(package)


def libraries(job: Job, version: Version = installed_version) -> dict[str, str | None]:
    """The version of each of `digest.LIBRARIES` that the job's code imports."""
    _, imported = reach.code_of(*references(job.stage, job.functions))
    imported |= {name.partition(".")[0] for name in job.own_imports()}
    return {
        packages[0]: next(filter(None, map(version, packages)), None)
        for module, packages in digest.LIBRARIES.items()
        if module in imported
    }


def write(job: Job, *, seconds: float) -> None:
    """`seconds` is the processor time of the job's own work, without its imports."""
    if job.stage != "stamp":
        files = {"output": job.output, "table": job.table, "bytes": _size(job)}
        receipt = files | {"seconds": seconds, "libraries": libraries(job)}
        write_text(header.encode(receipt), RECEIPTS / f"{job.name}.json")


def of(job: Job) -> dict[str, Any]:
    return read(RECEIPTS / f"{job.name}.json")


def read(path: Path) -> dict[str, Any]:
    """A receipt, or an empty one: results do not depend on it."""
    with suppress(OSError, ValueError):
        return json.loads(path.read_bytes())
    return {"output": "", "table": None, "seconds": 0, "libraries": {}}


def damage(plan: Plan) -> str:
    """What to tell the user if stored files are no longer of the size that their jobs wrote."""
    sizes = ((job.output, _size(job), of(job).get("bytes")) for job in plan.jobs.values())
    changed = [output for output, now, then in sizes if None not in (now, then) and now != then]
    if not changed:
        return ""
    return (
        f"Stored files were cut short or changed after they were written: {listing(changed)}. "
        "Delete them, and the next run makes them anew."
    )


def _size(job: Job) -> int | None:
    path = Path(job.output)
    if path.is_dir():  # Snakemake does not look into a folder of figures
        return sum(file.stat().st_size for file in path.glob("[!.]*"))
    return path.stat().st_size if job.output.startswith(STORE) and path.is_file() else None


def upgrade_notice(plan: Plan, version: Version = installed_version) -> str:
    """What to tell the user if other versions computed some of the plan's stored files."""
    changes: set[str] = set()
    rules: list[str] = []
    for job in plan.jobs.values():
        if job.output.startswith(STORE) and Path(job.output).exists():
            then, now = of(job)["libraries"], libraries(job, version)
            changed = [name for name in then if now.get(name) not in (None, then[name])]
            changes |= {f"{name} {then[name]} (now {now[name]})" for name in changed}
            if changed:
                rules.append(job.rule)
    if not rules:
        return ""
    return (
        f"{len(rules):,} of the stored results came from another version of a library: "
        f"{', '.join(sorted(changes))}. They are used as they are. To compute them anew, "
        f"run with --forcerun {' '.join(dict.fromkeys(rules))}"
    )
