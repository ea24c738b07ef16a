"""A process that imports each library once, and forks itself for every local job.

Each job still has a process of its own, so it starts from the same state as any other, and its
memory is freed when it ends. The server's input is a pipe from Snakemake. However Snakemake
ends, that pipe closes, and the server then stops its jobs and exits.
"""

import gc
import marshal
import os
import signal
import socket
import sys
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import get_context
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path

from xstab.config.bundle import PACKAGE
from xstab.running.execute import INTERRUPTED, Request, execute, load
from xstab.stages import receipts, record

DECLINED = b"-"  # the answer to a launcher, in place of the digit of an exit status
SECONDS_TO_CLEAN_UP = 2


@dataclass
class Running:
    request: Request
    process: BaseProcess

    def stop(self) -> None:
        """Let the job remove its partial files, and kill it if it takes long."""
        self.process.terminate()
        self.process.join(SECONDS_TO_CLEAN_UP)
        self.process.kill()
        self.process.join()


def serve(listener: socket.socket) -> int:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches a job through its launcher
    sources = _modification_times()
    launchers: dict[socket.socket, Running | None] = {}  # None runs its job itself
    while True:
        sentinels = [job.process.sentinel for job in launchers.values() if job]
        ready = wait([sys.stdin.fileno(), listener, *launchers, *sentinels])
        if sys.stdin.fileno() in ready:
            break
        for launcher, job in list(launchers.items()):
            if launcher in ready or (job and job.process.sentinel in ready):
                del launchers[launcher]
                with launcher, suppress(OSError):  # the launcher may have been killed
                    if job:
                        launcher.sendall(b"%d" % _finish(job, stop=launcher in ready))
        if listener in ready:
            launcher = listener.accept()[0]
            with suppress(EOFError, OSError):
                others = [listener, *launchers]
                launchers[launcher] = _start(launcher, others, sources == _modification_times())

    for job in filter(None, launchers.values()):
        job.stop()
    with suppress(OSError):
        address = Path(listener.getsockname())
        address.unlink()
        address.parent.rmdir()
    return 0


def _start(launcher: socket.socket, others: list[socket.socket], unedited: bool) -> Running | None:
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

    def run() -> None:
        for other in others:
            other.close()
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        os.environ.clear()
        os.environ.update(environment)
        sys.exit(execute(request))

    gc.freeze()  # or each job's collector would walk, and so copy, all that is imported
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


def _finish(job: Running, *, stop: bool) -> int:
    """The job's exit status. A job that a signal ended could not say why."""
    if stop:
        job.stop()
    job.process.join()
    if (status := job.process.exitcode or 0) < 0:
        cause = ", perhaps for want of memory" if -status == signal.SIGKILL else ""
        killed = f"{job.request.job().label} was ended by signal {-status}{cause}."
        message = INTERRUPTED if stop else f"{killed} Finished work is kept."
        record.leave_error(job.request.plan, message)
    return int(status != 0)


def _modification_times() -> dict[Path, int]:
    """After an edit to xstab, what the server has imported is no longer the code on disk."""
    return {path: path.stat().st_mtime_ns for path in PACKAGE.rglob("*.py")}
