"""The folder of one run: its frozen plan, its record, and its jobs' errors."""

import json
import os
import platform
import time
from contextlib import suppress
from pathlib import Path

from xstab.plan import digest
from xstab.plan.job import PLAN_VARIABLE, RESULTS, Plan
from xstab.store import header
from xstab.store.atomic import write_text

RUNS = Path(RESULTS) / "_runs"
RECORD = "run.json"


def begin(plan: Plan) -> None:
    """Freeze the plan for this run's jobs, so that an edit to the config cannot reach them."""
    from importlib import metadata

    import xstab

    folder = RUNS / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"
    packages = {package.name: package.version for package in metadata.distributions()}
    record = {
        "started": time.strftime("%Y-%m-%dT%H:%M:%S%z"),
        "config": plan.config,
        "checksums": plan.checksums,
        "python": platform.python_version(),
        "platform": platform.platform(),
        "packages": dict(sorted((packages | {"xstab": xstab.__version__}).items())),
    }
    write_text(header.encode(record) + "\n", folder / RECORD)
    write_text(plan.to_json(), folder / "plan.json")
    os.environ[PLAN_VARIABLE] = str(folder / "plan.json")


def current_record() -> str:
    """The running workflow's record, as JSON."""
    return Path(os.environ[PLAN_VARIABLE]).with_name(RECORD).read_text(encoding="utf-8")


def leave_error(plan: Path, message: str) -> None:
    """Leave a message for the process that holds the terminal, which may be on another host."""
    with suppress(OSError):  # on a full disk the log has to do
        write_text(json.dumps(message), plan.with_name(f"error-{digest.of_json(message)}.json"))


def errors() -> list[str]:
    """The distinct messages of this run's failed jobs."""
    if PLAN_VARIABLE not in os.environ:
        return []
    files = sorted(Path(os.environ[PLAN_VARIABLE]).parent.glob("error-*.json"))
    return [json.loads(path.read_bytes()) for path in files]


def finish() -> None:
    """Remove the frozen plan, which is large and which no job needs now."""
    if PLAN_VARIABLE in os.environ:
        Path(os.environ[PLAN_VARIABLE]).unlink(missing_ok=True)


def closing_words(plan: Plan) -> str:
    """The main tables and the report's path, if the report is the one for this plan."""
    report = plan.jobs["report"]
    stamp, page = Path(report.inputs["stamp"]), Path(report.output)
    if not (stamp.exists() and page.exists() and page.stat().st_mtime >= stamp.stat().st_mtime):
        return ""
    summary = page.with_name("summary.txt").read_text(encoding="utf-8")
    return f"\n{summary}\nReport: {page.resolve()}"
