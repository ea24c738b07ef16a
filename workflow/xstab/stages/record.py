"""One run's frozen plan, its record, and its jobs' errors."""

import fcntl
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

PLANS = Path(".snakemake") / "xstab"  # not under results/, which a dry run must leave alone
RUNS = Path(RESULTS) / "_runs"
RECORD, MISSED = "run.json", "missed-a-gate"


def begin(plan: Plan) -> Path:
    """Freeze the plan for this run's jobs, so that an edit to the config cannot reach them."""
    frozen = PLANS / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}" / "plan.json"
    write_text(plan.to_json(), frozen)
    os.environ[PLAN_VARIABLE] = str(frozen)
    return frozen


def hold(frozen: Path) -> None:
    """Lock the frozen plan until this process ends, however it ends, to show that the run lasts."""
    with suppress(OSError):  # the file system has no locks, and `other_runs` then assumes the worst
        fcntl.flock(os.open(frozen, os.O_RDONLY), fcntl.LOCK_SH)


def other_runs(directory: Path) -> list[Path]:
    """The folders of the frozen plans that other runs in this directory hold."""
    own, held = Path(os.environ.get(PLAN_VARIABLE, "")).parent.name, []
    for frozen in sorted((directory / PLANS).glob("*/plan.json")):
        try:
            with frozen.open("rb+") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except FileNotFoundError:
            continue
        except OSError:
            if frozen.parent.name != own:
                held.append(frozen.parent)
    return held


def keep(plan: Plan) -> Path:
    """The run's record, which its first job writes."""
    frozen = Path(os.environ[PLAN_VARIABLE])
    if not (path := _folder(frozen) / RECORD).exists():
        from importlib import metadata

        import xstab

        packages = {package.name: package.version for package in metadata.distributions()}
        record = {
            "started": time.strftime("%Y-%m-%dT%H:%M:%S%z", time.localtime(frozen.stat().st_mtime)),
            "config": plan.config,
            "checksums": plan.checksums,
            "python": platform.python_version(),
            "platform": platform.platform(),
            "packages": dict(sorted((packages | {"xstab": xstab.__version__}).items())),
        }
        write_text(header.encode(record) + "\n", path)
    return path


def current_record() -> str:
    """The running workflow's record, as JSON."""
    return keep(Plan.read(os.environ[PLAN_VARIABLE])).read_text(encoding="utf-8")


def leave_error(frozen: str, message: str) -> None:
    """Leave a message for the process that holds the terminal, which may be on another host."""
    with suppress(OSError):  # on a full disk the log has to do
        write_text(json.dumps(message), _folder(frozen) / f"error-{digest.of_json(message)}.json")


def leave_missed() -> None:
    """Say that the run fails only for a gate."""
    write_text("", _folder(os.environ[PLAN_VARIABLE]) / MISSED)


def missed_a_gate(folder: Path | None = None) -> bool:
    return ((folder or _folder(os.environ[PLAN_VARIABLE])) / MISSED).exists()


def errors(folder: Path | None = None) -> list[str]:
    """The distinct messages of a run's failed jobs. By default it is the current run."""
    folder = folder or _folder(os.environ[PLAN_VARIABLE])
    return [json.loads(path.read_bytes()) for path in sorted(folder.glob("error-*.json"))]


def latest_run(directory: Path, pid: int) -> Path | None:
    """The folder of the run that the Snakemake with this process id made, if it ran a job."""
    return max((directory / RUNS).glob(f"*-{pid}"), default=None)


def closing_words(plan: Plan) -> str:
    """The main tables and the report's path, if the report is the one for this plan."""
    report = plan.jobs["report"]
    stamp, page = Path(report.inputs["stamp"]), Path(report.output)
    if not (stamp.exists() and page.exists() and page.stat().st_mtime >= stamp.stat().st_mtime):
        return ""
    summary = page.with_name("summary.txt").read_text(encoding="utf-8")
    return f"\n{summary}\nReport: {page.resolve()}"


def _folder(frozen: str | Path) -> Path:
    return RUNS / Path(frozen).parent.name
