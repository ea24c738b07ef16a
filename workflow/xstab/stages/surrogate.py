"""Fit every method to every trial's black box, and measure it before and after each shift."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from xstab.data.encoding import in_units, rescaled, standardised
from xstab.data.raw import codec_of
from xstab.errors import XstabError
from xstab.plan.job import Job
from xstab.rope.experiments.fidelity import (
    CorrelatedRows,
    Score,
    growing_shift,
    real_shift,
    structural_match,
)
from xstab.rope.experiments.known_boxes import as_problem, known_box
from xstab.rope.forms import Multi
from xstab.rope.problem import Problem
from xstab.seeds import stream
from xstab.store.scores import Key, Margins, write_surrogates
from xstab.store.versions import Version
from xstab.store.weights import StoredModels

SIMULATED_ROWS = 5000  # to measure fidelity on
CLASSES = ("negative", "positive")


class Boxes:
    """Each trial's black box, as a ROPE problem in the table's own units, which rules must have.

    The stored rows are put back in their units, and each query of the box is standardised again.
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
        load, model = self.job.function("load"), self.models.header["model"]
        scorer = load(self.models[pair], self.data.features, model=model).scorer()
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


def run(job: Job) -> None:
    boxes, trials = Boxes(job), job.settings["trials"]
    values: dict[Key, np.ndarray] = defaultdict(lambda: np.full((trials, 1), np.nan))
    by_row: dict[Key, list[np.ndarray]] = defaultdict(list)
    printed, left_out = [], []
    for trial in range(trials):
        try:
            problem, box = boxes.pose(trial)
        except XstabError as error:
            left_out.append({"trial": trial, "reason": str(error)})
            continue
        seed = int(stream(job.settings["seed"], "surrogate", trial).integers(2**31))
        fitted = {
            number: _method(job, number, seed).explain(problem)
            for number in range(len(job.settings["methods"]))
        }
        texts = [str(explanation) for explanation in fitted.values()]
        printed.append({"trial": trial, "methods": texts, "box": str(box) if box else None})
        for shift, score in _scores(boxes, trial, seed, problem, box, fitted):
            key = Key(score.method, shift, score.metric)
            values[key][trial] = score.value
            # Simulated rows are new in each trial, so the trials' variance counts theirs.
            if score.by_row is not None and not boxes.simulated:
                by_row[key].append(score.by_row)
    if not printed:
        raise XstabError(f"{job.label}: {left_out[0]['reason']}")
    scores = {
        key: Margins(each, np.mean(by_row[key], axis=0) if key in by_row else np.zeros(0))
        for key, each in values.items()
    }
    write_surrogates(scores, job.output, printed=printed, left_out=left_out)


def _method(job: Job, number: int, seed: int) -> Any:
    options = dict(job.settings["methods"][number])
    groups = options.pop("groups", 1)
    method = job.function(f"method{number}")(None, **options)
    if "seed" in method.get_params():
        method.set_params(seed=seed)
    return Multi(method, groups=groups) if groups > 1 else method


def _scores(
    boxes: Boxes, trial: int, seed: int, problem: Problem, box: Any, fitted: dict[int, Any]
) -> Iterator[tuple[int | None, Score]]:
    settings = boxes.job.settings
    if box:
        cuts = {at: options.get("cuts", 0) for at, options in enumerate(settings["methods"])}
        yield from ((None, score) for score in structural_match(fitted, problem, box, cuts=cuts))
    for number, shift in enumerate(settings["shifts"]):
        if boxes.simulated:
            source = CorrelatedRows(len(problem.features), settings["correlation"])
            kind, size = shift["kind"], shift["size"]
            scores = growing_shift(
                fitted, problem, source, kind, size, rows=SIMULATED_ROWS, seed=seed
            )
        else:
            held_out = boxes.in_units(boxes.data.held_out().values)
            scores = real_shift(fitted, problem, held_out, boxes.shifted(number, trial))
        yield from ((number, score) for score in scores)
