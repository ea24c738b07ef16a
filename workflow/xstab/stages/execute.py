"""Running a planned job, and passing its failure on to the terminal."""

import traceback
from dataclasses import replace
from pathlib import Path

from xstab.errors import XstabError
from xstab.plan.job import Plan, code_digest
from xstab.stages.record import leave_error


def execute(plan: Path, name: str, *, log: str, threads: int, device: str) -> int:
    """Run the job, and return an exit status."""
    job = replace(Plan.read(plan).jobs[name], threads=threads, device=device)
    print(job.label, flush=True)
    try:
        work = job.work()
        if code_digest(job.stage, job.functions) != job.code:
            raise XstabError("xstab's code changed during the run. Start the run again.")
        work(job)
    except XstabError as error:
        message = str(error)
    except (OSError, MemoryError) as error:
        message = f"{job.label} failed: {error or 'out of memory'}. Finished work is kept."
    except Exception as error:
        traceback.print_exc()
        message = f"{job.label} failed with {type(error).__name__}: {error}. See {log}."
    else:
        return 0
    print(message)
    leave_error(plan, message)
    return 1
