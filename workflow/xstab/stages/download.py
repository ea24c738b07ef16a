"""Fetch one file of a built-in dataset."""

from pathlib import Path

from xstab.data.download import fetch
from xstab.plan.job import Job
from xstab.store.atomic import atomic


def run(job: Job) -> None:
    output = Path(job.output)
    with atomic(output) as temporary:
        fetch(output.name, **job.settings, into=temporary, shown_as=output)
