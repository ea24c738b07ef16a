"""Stopping a run on a signal, and leaving none of its processes behind."""

import ctypes
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import psutil

from xstab.plan.job import PLAN_VARIABLE
from xstab.running import internals
from xstab.stages import record

INTERRUPTED = "The run was interrupted. Finished work is kept, and the same command goes on."
CALLER = "XSTAB_CALLER"  # the id of the process in which `xstab.run` waits for this run
SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
SECONDS_TO_CLEAN_UP = 2  # between SIGTERM and SIGKILL
PR_SET_CHILD_SUBREAPER = 36  # from <linux/prctl.h>


def stop_run_on_signals() -> None:
    """In Snakemake's process, make each of `SIGNALS` and the end of `CALLER` act as Ctrl-C."""

    def stop(number: int, frame: Any) -> None:
        _ignore_signals()
        with suppress(OSError):  # the terminal may have gone
            os.write(2, f"\nStopping on {signal.Signals(number).name}.\n".encode())
        if frozen := os.environ.get(PLAN_VARIABLE):
            record.leave_error(frozen, INTERRUPTED)
        _send(signal.SIGTERM, psutil.Process().children(recursive=True))
        sys.excepthook = lambda *error: None  # outside its scheduler, Snakemake shows a traceback
        raise KeyboardInterrupt

    def watch(caller: int) -> None:
        while caller in (each.pid for each in psutil.Process().parents()):
            time.sleep(0.5)
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)

    _handle(stop)
    internals.handle_sigterm(stop)
    if caller := os.environ.pop(CALLER, None):
        threading.Thread(target=watch, args=[int(caller)], daemon=True).start()


@contextmanager
def exit_on_signals() -> Iterator[None]:
    """Turn a signal that would end this process on the spot into `SystemExit`."""
    with ExitStack() as undo:
        for number in _handle(lambda number, frame: sys.exit(128 + number), [signal.SIG_DFL]):
            undo.callback(signal.signal, number, signal.SIG_DFL)
        yield


@contextmanager
def supervising() -> Iterator[None]:
    """A signal ends the block, and the end of the block ends all that this process has started."""

    def interrupt(number: int, frame: Any) -> None:
        _ignore_signals()  # a second one must not cut the cleaning up short
        raise KeyboardInterrupt

    adopt_orphans()
    try:
        with suppress(KeyboardInterrupt):
            _handle(interrupt)
            yield
    finally:
        _ignore_signals()
        end_descendants()


def adopt_orphans() -> None:
    """On Linux, a descendant whose parent ends then stays a descendant of this process."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def end_descendants(spared: Collection[int | None] = ()) -> None:
    """Give them time to remove their partial files. `spared` children keep their descendants."""
    number = signal.SIGTERM
    while family := [each for each in psutil.Process().children() if each.pid not in spared]:
        for child in list(family):
            with suppress(psutil.Error):
                family += child.children(recursive=True)
        _send(number, family)
        _, alive = psutil.wait_procs(family, SECONDS_TO_CLEAN_UP)
        if number == signal.SIGKILL and alive == family:
            return  # they are another user's, or stuck in the kernel
        number = signal.SIGKILL


def _send(number: int, processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)


def _handle(
    handler: Callable[[int, Any], Any],
    replaced: Collection[Any] = (signal.SIG_DFL, signal.default_int_handler),
) -> list[int]:
    """The signals that got the handler. One that is ignored, as under `nohup`, stays so."""
    if threading.current_thread() is not threading.main_thread():
        return []
    numbers = [int(number) for number in SIGNALS if signal.getsignal(number) in replaced]
    for number in numbers:
        signal.signal(number, handler)
    return numbers


def _ignore_signals() -> None:
    for number in SIGNALS:
        signal.signal(number, signal.SIG_IGN)
