"""Fit a model for every trial on every draw of the data."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from xstab.models.task import Task
from xstab.plan.job import Job
from xstab.store.versions import Version
from xstab.store.weights import Arrays, Pair, StoredModels, write_models

DIVERGED_LOSS = 10 * np.log(2)  # ten times a coin's
CHECKED_ROWS = 2000


def run(job: Job) -> None:
    settings, data = job.settings, Version(job.inputs["data"])
    start = StoredModels(job.inputs["start"]) if "start" in job.inputs else None

    def rows(draw: int) -> tuple[np.ndarray, np.ndarray]:
        sample = data.training(draw)
        return sample.values, sample.labels

    task = Task(
        rows=rows,
        features=data.features,
        draws=range(data.draws),
        start=(lambda trial: start[trial, 0]) if start else None,
        device=job.device,
        **{key: settings[key] for key in ("trials", "seed", "vary", "history")},
    )
    fit = job.function("fit")

    def share(part: int) -> list[tuple[Pair, Arrays]]:
        return list(fit(replace(task, draws=task.draws[part::threads]), **settings["model"]))

    threads = min(job.threads, data.draws) if job.device == "cpu" else 1
    with ThreadPoolExecutor(threads) as pool:
        # One share runs on the main thread, which is the one that Ctrl-C interrupts.
        others = [pool.submit(share, part) for part in range(1, threads)]
        models = dict(share(0) + [model for other in others for model in other.result()])

    values, labels = rows(0)
    stride = max(1, len(values) // CHECKED_ROWS)
    checked = values[::stride], labels[::stride]
    diverged = [pair for pair in sorted(models) if _diverged(job, task, models[pair], *checked)]
    for trial, draw in diverged:
        print(f"Diverged: trial {trial}, draw {draw}")
    write_models(
        models,
        job.output,
        **{key: settings[key] for key in ("kind", "model", "trials")},
        draws=data.draws,
        diverged=diverged,
        device=job.device,
    )


def _diverged(job: Job, task: Task, arrays: Arrays, rows: np.ndarray, labels: np.ndarray) -> bool:
    if not all(np.isfinite(array).all() for array in arrays.values()):
        return True
    scorer = job.function("load")(
        arrays, task.features, model=job.settings["model"], target="log_odds"
    )
    with np.errstate(invalid="ignore"):
        loss = np.logaddexp(0, scorer.raw(rows) * (1 - 2 * labels)).mean()
    return not loss < DIVERGED_LOSS
