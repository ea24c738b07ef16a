"""Fail, once all the results are written, if a history's newest version misses a gate."""

from pathlib import Path

from xstab.errors import XstabError, listing
from xstab.history.result import newest_passes
from xstab.plan.job import RESULTS, Job
from xstab.stages import record
from xstab.store.atomic import write_text
from xstab.store.manifest import read_manifest


def run(job: Job) -> None:
    manifests = (
        read_manifest(RESULTS, name, is_history=True) for name in job.settings["histories"]
    )
    if missed := [each["study"] for each in manifests if not newest_passes(Path(RESULTS), each)]:
        record.leave_missed()
        raise XstabError(
            f"The newest version of {listing(missed)} misses a gate. The results are written."
        )
    write_text("", job.output)
