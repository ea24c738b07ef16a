"""A trial's black box, as a ROPE problem in the user's own units."""

from functools import cached_property
from typing import Any

import numpy as np

from xstab.data.encoding import in_units, rescaled, standardised
from xstab.data.raw import codec_of
from xstab.errors import XstabError
from xstab.plan.job import Job
from xstab.rope.experiments.known_boxes import as_problem, known_box
from xstab.rope.problem import Problem
from xstab.seeds import stream
from xstab.store.versions import Version
from xstab.store.weights import StoredModels

CLASSES = ("negative", "positive")


class Boxes:
    """The stored rows are standardised, but rules must be in the table's own units.

    So the rows are put back in their units, and each query of the black box is standardised again.
    """

    def __init__(self, job: Job) -> None:
        self.job, self.data = job, Version(job.inputs["data"])
        self.simulated = job.settings["correlation"] is not None
        self.encoding = self.data.header["encoding"]

    @cached_property
    def models(self) -> StoredModels:
        return StoredModels(self.job.inputs["models"])

    def in_units(self, rows: np.ndarray) -> np.ndarray:
        return rescaled(rows, self.encoding, in_units)

    def pose(self, trial: int) -> tuple[Problem, Any]:
        """The problem, and the black box itself if its insides are known."""
        settings = self.job.settings
        pair = (0, trial) if self.simulated else (trial, 0)
        rows = self.in_units(self.data.training(pair[1]).values)
        if settings["known"]:
            box = known_box(settings["known"], rows, stream(settings["seed"], "box", trial))
            return as_problem(box, rows), box

        if pair in self.models.diverged:
            raise XstabError("The black box diverged in training. Lower its learning_rate.")
        scorer = self.job.function("load")(
            self.models[pair], self.data.features, model=self.models.header["model"]
        ).scorer()
        entries = enumerate(self.encoding)
        levels = {at: (*entry["levels"], "other") for at, entry in entries if "levels" in entry}
        problem = Problem(
            lambda x: scorer(rescaled(x, self.encoding, standardised).astype(np.float32)),
            rows,
            codec_of(self.encoding).features(rows),
            levels,
            CLASSES,
        )
        problem.check_two_classes()
        return problem, None

    def shifted(self, number: int, trial: int) -> np.ndarray:
        """A natural shift's new rows, which the box never met, or held-out rows, perturbed."""
        role = f"shift{number}"
        if role in self.job.inputs:
            version = Version(self.job.inputs[role])
            samples = version.held_out(), version.training()
            rows = np.concatenate([each.values[each.new & ~each.old] for each in samples])
            if not len(rows):
                raise XstabError("The shift brings no row that the old data lacks.")
            return self.in_units(rows)
        options = {k: v for k, v in self.job.settings["shifts"][number].items() if k != "kind"}
        rows, numeric = self.data.held_out().values.copy(), self.data.features.numeric
        rng = stream(self.job.settings["seed"], "shift held-out rows", trial)
        rows[:, numeric] = self.job.function(role)(rows[:, numeric], rng, **options)
        return self.in_units(rows)
