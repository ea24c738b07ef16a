"""Write the version of the data after a natural shift, in the base version's encoding."""

from xstab.plan.job import Job
from xstab.stages.encode import check_trainable, write
from xstab.store.datasets import read_dataset
from xstab.store.versions import Version


def run(job: Job) -> None:
    table = read_dataset(job.inputs["table"]).table
    extract = [read_dataset(job.inputs["extract"])] if "extract" in job.inputs else []
    sides = job.function("sides")(table, *extract, **job.settings["shift"])
    used = sides.new if job.settings["mode"] == "replace" else sides.old | sides.new
    check_trainable(sides, used, "new")
    write(sides, used, Version(job.inputs["base"]).header["encoding"], job.output, sides.notes)
