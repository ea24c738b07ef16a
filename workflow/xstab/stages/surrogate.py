"""Fit every method to every trial's black box, and measure it before and after each shift."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from xstab.errors import XstabError
from xstab.plan.job import Job
from xstab.rope.experiments.fidelity import (
    CorrelatedRows,
    Score,
    growing_shift,
    real_shift,
    structural_match,
)
from xstab.rope.forms import Multi
from xstab.rope.problem import Problem
from xstab.seeds import stream
from xstab.stages.surrogate_boxes import Boxes
from xstab.store.scores import Key, Margins, write_surrogates

SIMULATED_ROWS = 5000  # to measure fidelity on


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
            scores = growing_shift(
                fitted,
                problem,
                source,
                shift["kind"],
                shift["size"],
                rows=SIMULATED_ROWS,
                seed=seed,
            )
        else:
            held_out = boxes.in_units(boxes.data.held_out().values)
            scores = real_shift(fitted, problem, held_out, boxes.shifted(number, trial))
        yield from ((number, score) for score in scores)
