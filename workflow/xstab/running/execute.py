"""Running a planned job, and passing its failure on to the terminal."""

import importlib
import os
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from xstab.errors import XstabError
from xstab.plan.digest import LIBRARIES
from xstab.plan.job import PLAN_VARIABLE, Job, Plan, code_digest, own_functions, references
from xstab.running.stopping import INTERRUPTED
from xstab.stages import receipts, record

_read_plan = cache(Plan.read)  # a frozen plan never changes, so a server reads it once


@dataclass(frozen=True)
class Request:
    """Which job to run, and with what."""

    plan: str
    name: str
    log: str
    threads: int
    device: str

    def job(self) -> Job:
        job = _read_plan(self.plan).jobs[self.name]
        return replace(job, threads=self.threads, device=self.device)


def load(job: Job) -> Callable[[Job], None]:
    """Import all that the job calls, and return its stage.

    The user's own code is left to the job's process, but the known libraries that it uses are not.
    """
    work = job.work()
    for reference in references(job.stage, job.functions):
        importlib.import_module(reference.partition(":")[0])
    for name in sorted(job.own_imports()):
        if name.partition(".")[0] in LIBRARIES:
            with suppress(ImportError):  # it may be a name in a module, or the code's own problem
                importlib.import_module(name)
    if code_digest(job.stage, job.functions, job.folder) != job.code:
        own = own_functions(job.functions)
        whose = f"The code of {own[0]} or xstab's code" if own else "xstab's code"
        raise XstabError(f"{whose} changed during the run. Start the run again.")
    return work


def execute(request: Request) -> int:
    """Run the job with its output going to its log, and return an exit status."""
    with Path(request.log).open("w") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
    os.environ[PLAN_VARIABLE] = request.plan
    job = request.job()
    print(job.label, flush=True)
    try:
        record.keep(_read_plan(request.plan))
        work = load(job)
        start = time.process_time()
        work(job)
        receipts.write(job, seconds=time.process_time() - start)
    except KeyboardInterrupt:
        message = INTERRUPTED
    except XstabError as error:
        message = str(error)
    except (OSError, MemoryError) as error:
        message = f"{job.label} failed: {error or 'out of memory'}. Finished work is kept."
    except Exception as error:
        traceback.print_exc()
        message = f"{job.label} failed with {type(error).__name__}: {error}. See {request.log}."
    else:
        return 0
    print(message)
    record.leave_error(request.plan, message)
    return 1
