"""What a Snakefile needs from the time it is read until Snakemake exits.

Nothing here depends on Snakemake's hooks, which run neither for a module nor under `--no-hooks`.
"""

import atexit
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xstab.config.bundle import PACKAGE
from xstab.config.files import check_file
from xstab.plan.job import PLAN_VARIABLE, Plan
from xstab.plan.run import plan_file
from xstab.running import stopping
from xstab.stages import receipts, record

LAUNCHER = str(PACKAGE / "running" / "launch.py")
LONGEST_FOLDER = 80  # bytes, of the 104 that a socket's path may have


@dataclass(frozen=True)
class Session:
    plan: Plan
    frozen: str  # the file that jobs read the plan from
    server: str = ""  # the socket of the server, if there is one


_BEGUN: dict[str, Session] = {}  # Snakemake reads a module again for each `use rule` statement


def begin(config: Mapping[str, Any], files: list[Path], *, in_conda: bool) -> Session:
    """Plan the config, whose paths are relative to the last of `files`, and get ready for jobs."""
    for path in filter(Path.is_file, files):
        check_file(path)  # first, since `repr` writes out every alias
    if (key := repr(config)) not in _BEGUN:
        _BEGUN[key] = _begin(config, files or [Path("config")], in_conda)
    return _BEGUN[key]


def _begin(config: Mapping[str, Any], files: list[Path], in_conda: bool) -> Session:
    stopping.stop_run_on_signals()
    plan = plan_file(config, files[-1])
    installed = receipts.pinned_version if in_conda else receipts.installed_version
    for notice in filter(None, [receipts.upgrade_notice(plan, installed), receipts.damage(plan)]):
        print(f"Warning: {notice}", file=sys.stderr, flush=True)
    frozen = record.begin(plan)
    record.hold(frozen)
    atexit.register(shutil.rmtree, frozen.parent.absolute(), ignore_errors=True)
    return Session(plan, str(frozen), start_server())


def join() -> Session | None:
    """The session of the Snakemake that started this one, as on a node of a cluster."""
    frozen = os.environ.get(PLAN_VARIABLE)
    return Session(Plan.read(frozen), frozen) if frozen else None


def start_server() -> str:
    """Start a server, and return its socket. It imports nothing heavy until a job needs it."""
    short = None if len(os.fsencode(tempfile.gettempdir())) < LONGEST_FOLDER else "/tmp"
    folder = tempfile.mkdtemp(prefix="xstab-", dir=short)  # only its owner can reach the socket
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    address = str(Path(folder, "socket"))
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(address)
        except OSError:  # the file system holds no sockets
            return ""
        listener.listen(socket.SOMAXCONN)
        server = subprocess.Popen(
            [sys.executable, "-P", LAUNCHER, "--serve", str(listener.fileno())],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
        )
    atexit.register(server.communicate)  # closes the pipe, and waits
    return address
