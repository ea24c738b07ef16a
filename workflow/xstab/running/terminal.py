"""What a run says on the terminal, from the events that Snakemake gives to a logger plugin."""

import io
import logging
import os
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, ClassVar

from snakemake_interface_logger_plugins.common import LogEvent
from tqdm import tqdm

from xstab.plan.job import Job, Plan
from xstab.running import session
from xstab.running.command import FULL_LOG
from xstab.running.progress import Display, Progress, plan_line
from xstab.stages import record

# Whoever gives one of these options wants to read Snakemake's own log.
OPTIONS_OF_THE_LOG = ("dryrun", "printshellcmds", "verbose", "debug_dag", "show_failed_logs")
HARMLESS_QUIET = {"host", "reason"}
LONG_PREAMBLE_SECONDS = 20  # after which Snakemake may say what it does, such as build for conda


def announce(plan: Plan, *, success: bool) -> None:
    """The end of a run, for Snakemake's hooks. A `Terminal` that replaces the log says it."""
    if Terminal.speaking:
        return
    if success or record.missed_a_gate():
        _say_result(plan)
    if not success:
        _say_errors(record.errors())


class Terminal:
    """Where it leaves Snakemake's log in place, it speaks only in a run with nothing to do."""

    speaking: ClassVar[bool] = False

    def __init__(self, settings: Any, as_text: Callable[[logging.LogRecord], str]) -> None:
        asked = [getattr(settings, option, False) for option in OPTIONS_OF_THE_LOG]
        quiet = set(map(str, settings.quiet or ())) - HARMLESS_QUIET
        wants_log = any(asked) or quiet or os.environ.get(FULL_LOG)
        self.replaces_log = Terminal.speaking = not wants_log
        tqdm.set_lock(threading.RLock())  # its own lock would start a process to clean up after it
        self.as_text, self.dry = as_text, settings.dryrun
        self.plan: Plan | None = None  # once Snakemake sets out to run jobs
        self.unfinished: int | None = None  # once it has found some
        self.display: Display | None = None
        self.began = time.monotonic()
        self.by_output: dict[str, Job] = {}
        self.jobs: dict[int, Job] = {}  # by Snakemake's number
        self.failures: list[str] = []  # in Snakemake's words
        self.preamble: list[str] = []  # what Snakemake has said before the first job
        self.said: list[str] = []
        self.lock, self.closed = threading.RLock(), threading.Event()

    def handle(self, entry: logging.LogRecord) -> None:
        event, fields = getattr(entry, "event", None), vars(entry)
        with self.lock:
            if event == LogEvent.WORKFLOW_STARTED and (current := session.join()):
                self.plan = current.plan
                threading.Thread(target=self._refresh, daemon=True).start()
            elif self.plan and entry.levelno >= logging.ERROR:
                self.failures.append(self.as_text(entry))
            elif self.plan and event == LogEvent.RUN_INFO and "stats" in fields:
                self._begin(self.plan, fields["stats"])
            elif self.display and event == LogEvent.JOB_INFO:
                if job := self.by_output.get(next(iter(fields["output"]), "")):
                    self.jobs[fields["jobid"]] = job
                    self.display.progress.start(job, self._now())
            elif self.unfinished and event == LogEvent.JOB_FINISHED:
                self._finish(fields["job_id"])
            elif self.replaces_log and entry.levelno >= logging.WARNING:
                tqdm.write(self.as_text(entry), file=sys.stderr)
            elif self.replaces_log and self.unfinished is None:
                self.preamble.append(self.as_text(entry))

    def close(self) -> None:
        with self.lock:
            if self.closed.is_set() or self.dry:
                return
            self.closed.set()
            if self.display:
                self.display.close(self._now())
            if not self.plan:  # as for --unlock, which runs no job and has only this to say
                sys.stderr.writelines(f"{line}\n" for line in self.preamble)
            elif self.unfinished is None and not (self.failures or record.errors()):
                if self.replaces_log:
                    print("Nothing to be done: every result is up to date.", file=sys.stderr)
                _say_result(self.plan)
            elif self.replaces_log and self.unfinished == 0 and not self.failures:
                _say_result(self.plan)
            elif self.replaces_log and record.missed_a_gate():
                _say_result(self.plan)
                self._say_new_errors()
            elif self.replaces_log:
                self._say_new_errors()
                if not self.said:  # no job of xstab's could say what went wrong
                    print(*self.failures, sep="\n", file=sys.stderr)
                print("Snakemake's full log is in .snakemake/log/.", file=sys.stderr, flush=True)

    def _begin(self, plan: Plan, counts: dict[str, int]) -> None:
        self.unfinished = counts["total"]
        self.preamble.clear()
        if self.replaces_log and (progress := Progress(plan, counts)).total:
            print(plan_line(plan, progress.total), file=sys.stderr, flush=True)
            self.by_output = {job.output: job for job in plan.jobs.values()}
            self.display, self.began = Display(progress), time.monotonic()

    def _finish(self, number: int) -> None:
        self.unfinished = (self.unfinished or 1) - 1
        if not self.unfinished:
            self.failures.clear()  # retries have made up for them
        if self.display and (job := self.jobs.get(number)):
            self.display.progress.finish(job, self._now())

    def _refresh(self) -> None:
        while not self.closed.wait(0.5):
            with self.lock:
                if self.display and not self.closed.is_set():
                    self.display.show(self._now())
                    if self.failures and not record.missed_a_gate():
                        self._say_new_errors()
                elif self.preamble and self._now() > LONG_PREAMBLE_SECONDS:
                    print(self.preamble[-1], file=sys.stderr)
                    self.preamble.clear()

    def _say_new_errors(self) -> None:
        _say_errors(new := [message for message in record.errors() if message not in self.said])
        self.said += new

    def _now(self) -> float:
        return time.monotonic() - self.began


def _say_result(plan: Plan) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a log's encoding may lack the letters of a name
        sys.stdout.reconfigure(errors="backslashreplace")
    print(record.closing_words(plan), flush=True)


def _say_errors(messages: list[str]) -> None:
    for message in messages:
        tqdm.write(f"\nError: {message}", file=sys.stderr)
