"""A process that imports each library once, and forks itself for every local job.

Each job still has a process of its own, so it starts from the same state as any other, and its
memory is freed when it ends. The server's input is a pipe from Snakemake. However Snakemake
ends, that pipe closes, and the server then ends its jobs and all that they started.
"""

import gc
import marshal
import os
import shutil
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import get_context
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path

from xstab.config.bundle import PACKAGE
from xstab.running import stopping
from xstab.running.execute import Request, execute, load
from xstab.stages import receipts, record

DECLINED = b"-"  # the answer to a launcher, in place of the digit of an exit status
POLL_SECONDS = 1  # a job's sentinel stays open while a process that it forked lives


@dataclass
class Running:
    request: Request
    process: BaseProcess

    def status(self) -> int:
        """Once it has ended. A job that a signal ended could not say why."""
        if (code := self.process.exitcode or 0) < 0:
            cause = ", perhaps for want of memory" if -code == signal.SIGKILL else ""
            killed = f"{self.request.job().label} was ended by signal {-code}{cause}."
            record.leave_error(self.request.plan, f"{killed} Finished work is kept.")
        return int(self.process.exitcode != 0)


def serve(listener: socket.socket) -> int:
    sources, group = _modification_times(), os.getpgrp()
    os.setpgid(0, 0)  # to outlast a `kill -9` of the run's group, in which the jobs stay
    launchers: dict[socket.socket, Running | None] = {}  # None runs its job itself

    def leave_server(environment: dict[str, str]) -> None:
        os.setpgid(0, group)
        for each in (listener, *launchers):
            each.close()
        os.environ.clear()
        os.environ.update(environment)

    with stopping.supervising():
        while True:
            jobs = [job.process for job in launchers.values() if job]
            watched = [sys.stdin.fileno(), listener, *launchers, *(job.sentinel for job in jobs)]
            if sys.stdin.fileno() in (ready := wait(watched, POLL_SECONDS)):
                break
            for launcher, job in list(launchers.items()):
                if launcher in ready or (job and not job.process.is_alive()):
                    del launchers[launcher]
                    with launcher, suppress(OSError):  # the launcher may have been killed
                        status = job.status() if job else 0
                        others = [each.process.pid for each in launchers.values() if each]
                        stopping.end_descendants(spared=others)
                        launcher.sendall(b"%d" % status)
            if listener in ready:
                launchers[launcher := listener.accept()[0]] = None
                with suppress(EOFError, OSError):
                    unedited = sources == _modification_times()
                    launchers[launcher] = _start(launcher, leave_server, unedited)
    shutil.rmtree(Path(listener.getsockname()).parent, ignore_errors=True)
    return 0


def run_alone(fields: dict, server: list[socket.socket]) -> int:
    """Run a job that no server takes, until it ends or the server, if there is one, hangs up."""
    with stopping.supervising():
        job = _fork(Request(**fields), lambda: None)  # nothing heavy has been imported yet
        while job.process.is_alive():
            if set(server) & set(wait([job.process.sentinel, *server], POLL_SECONDS)):
                return 1
        return job.status()
    return 1


def _start(launcher: socket.socket, leave_server: Callable, unedited: bool) -> Running | None:
    """Fork for the launcher's job, or decline it."""
    with launcher.makefile("rb") as stream:
        fields, interpreter, environment = marshal.load(stream)
    request = Request(**fields)
    # A fork is unsafe with the system libraries of macOS. It would be after any use of CUDA too,
    # but the server only imports, and each job makes its own context.
    safe = sys.platform == "linux"
    if not (safe and unedited and interpreter == sys.executable and _loads(request)):
        launcher.sendall(DECLINED)
        return None
    gc.freeze()  # or each job's collector would walk, and so copy, all that is imported
    return _fork(request, lambda: leave_server(environment))


def _fork(request: Request, prepare: Callable[[], None]) -> Running:
    def run() -> None:
        prepare()
        stopping.adopt_orphans()  # or the end of another job would end them
        status = execute(request)
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)  # a usual exit would wait five minutes for joblib's idle workers

    process = get_context("fork").Process(target=run)
    process.start()
    return Running(request, process)


def _loads(request: Request) -> bool:
    """Import what the job needs. If that fails, its launcher meets the error and reports it."""
    try:
        load(job := request.job())
        receipts.libraries(job)
    except Exception:
        return False
    return True


def _modification_times() -> dict[Path, int]:
    """After an edit to xstab, what the server has imported is no longer the code on disk."""
    return {path: path.stat().st_mtime_ns for path in PACKAGE.rglob("*.py")}
