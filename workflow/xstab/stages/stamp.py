"""Mark which settings a file of fixed name is being built from."""

from pathlib import Path

from xstab.plan.job import Job
from xstab.store.atomic import write_text


def run(job: Job) -> None:
    for earlier in Path(job.output).parent.glob("*"):
        earlier.unlink()
    write_text("", job.output)
