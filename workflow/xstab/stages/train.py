"""Fit or update a model for every trial on every draw of the data."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from xstab.models.task import Task
from xstab.plan.job import Job
from xstab.store.versions import Version
from xstab.store.weights import Arrays, Pair, StoredModels, write_models
from xstab.updates.updating import Earlier, Updating

DIVERGED_LOSS = 10 * np.log(2)  # ten times a coin's
CHECKED_ROWS = 2000


def run(job: Job) -> None:
    """A base model is made as `retrain` makes any other."""
    settings, data = job.settings, Version(job.inputs["data"])

    def rows(draw: int) -> tuple[np.ndarray, np.ndarray]:
        sample = data.training(draw)
        return sample.values, sample.labels

    task = Task(
        rows=rows,
        features=data.features,
        draws=range(data.draws),
        device=job.device,
        **{key: settings[key] for key in ("trials", "seed", "vary", "history")},
    )
    earlier: dict[str, Earlier] = {
        role: Earlier(StoredModels(job.inputs[role]), job.function(f"load_{role}"), data.features)
        for role in ("base", "challenger")
        if role in job.inputs
    }
    rules = job.function("rules")(job.inputs["reasons"]) if "reasons" in job.inputs else None
    fit = job.function("fit")
    whole = Updating(task=task, model=settings["model"], fit=fit, models=earlier, reasons=rules)

    def share(part: int) -> list[tuple[Pair, Arrays]]:
        updating = replace(whole, task=replace(task, draws=task.draws[part::threads]))
        return list(job.function("update")(updating, **settings["update"]))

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
        **{key: settings[key] for key in ("kind", "model", "update", "trials")},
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
