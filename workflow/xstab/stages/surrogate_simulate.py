"""Write simulated rows as a version of the data, with a draw for each trial."""

import numpy as np

from xstab.plan.job import Job
from xstab.rope.synthetic import Gaussian, draw_labels
from xstab.seeds import stream
from xstab.store.versions import Sample, write_version


def run(job: Job) -> None:
    settings, count = job.settings, job.settings["rows"]
    source = Gaussian(settings["features"], settings["correlation"])

    def simulate(draw: int) -> Sample:
        rng = stream(settings["seed"], "simulate", draw)
        rows, old = source.sample(count, rng), np.ones(count, dtype=bool)
        labels = draw_labels(rows, source.correlation, rng)
        return Sample(rows.astype(np.float32), labels, np.arange(count), old, ~old)

    encoding = [
        {"name": f"x{column + 1}", "median": 0.0, "mean": 0.0, "scale": 1.0}
        for column in range(source.features)
    ]
    nothing = simulate(0)[np.arange(0)]  # fidelity needs no labels, so it uses fresh rows
    draws = map(simulate, range(settings["draws"]))
    write_version(nothing, draws, job.output, encoding=encoding, notes=[])
