"""Write the draws of a synthetic shift. The held-out rows stay as they are."""

from dataclasses import replace

from xstab.errors import XstabError
from xstab.plan.job import Job
from xstab.seeds import stream
from xstab.store.versions import Sample, Version, write_version


def run(job: Job) -> None:
    base = Version(job.inputs["base"])
    rows, numeric, shift = base.training(), base.features.numeric, job.function("shift")
    if not numeric.any():
        raise XstabError(
            "Synthetic shifts and the rounding control change only numbers, and every feature is "
            "a category. Use a temporal, group or file shift, with `controls: [order, init]`."
        )

    def shifted(draw: int) -> Sample:
        values = rows.values.copy()
        rng = stream(job.settings["seed"], "shift", draw)
        values[:, numeric] = shift(values[:, numeric], rng, **job.settings["shift"])
        return replace(rows, values=values)

    draws = map(shifted, range(job.settings["draws"]))
    write_version(base.held_out(), draws, job.output, encoding=base.header["encoding"], notes=[])
