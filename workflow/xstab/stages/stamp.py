"""Write an empty file named by a digest, so that an output of fixed name is rebuilt with it."""

from pathlib import Path

from xstab.plan.job import Job
from xstab.store.atomic import write_text


def run(job: Job) -> None:
    for earlier in Path(job.output).parent.glob("*"):
        earlier.unlink()
    write_text("", job.output)
