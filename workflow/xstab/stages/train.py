"""Fit or update a model for every trial on every draw of the data."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np

from xstab.fitting.task import Fitted, Task
from xstab.model.scorer import PURE
from xstab.plan.job import Job
from xstab.seeds import stream
from xstab.store.versions import Sample, Version
from xstab.store.weights import Arrays, Pair, StoredModels, write_models
from xstab.updates.updating import Earlier, Period, Updating

DIVERGED = 10  # times the loss of a model that knows nothing
CHECKED_ROWS = 2000
FEWEST_APPLICANTS = 100  # that a shift must add. Otherwise all its rows count as applicants


def run(job: Job) -> None:
    """A base model is made as `retrain` makes any other."""
    settings, data = job.settings, Version(job.inputs["data"])
    dealt = data.header.get("dealt", False)  # then each of the file's draws is for one trial
    threads = min(job.threads, data.draws) if job.device == "cpu" else 1

    notes: list[str] = []

    def share(part: int) -> list[tuple[Pair, Arrays]]:
        draws = range(data.draws)[part::threads]
        if not dealt:
            return list(_update(job, data, _task(job, data, draws), notes))
        return [
            ((deal, 0), arrays)
            for deal in draws
            for _, arrays in _update(job, data, _task_of_deal(job, data, deal), notes, first=deal)
        ]

    with ThreadPoolExecutor(threads) as pool:
        # One share runs on the main thread, which is the one that Ctrl-C interrupts.
        others = [pool.submit(share, part) for part in range(1, threads)]
        models = dict(share(0) + [model for other in others for model in other.result()])

    rows = data.training()
    checked = rows[np.arange(0, len(rows), max(1, len(rows) // CHECKED_ROWS))]
    diverged = [pair for pair in sorted(models) if _diverged(job, data, models[pair], checked)]
    for trial, draw in diverged:
        print(f"Diverged: trial {trial}, draw {draw}")
    write_models(
        models,
        job.output,
        **{key: settings[key] for key in ("kind", "model", "update", "trials")},
        draws=1 if dealt else data.draws,
        diverged=diverged,
        device=job.device,
        notes=sorted(set(notes)),
    )


def _task(job: Job, data: Version, draws: range) -> Task:
    def rows(draw: int) -> tuple[np.ndarray, np.ndarray]:
        sample = data.training(draw)
        return sample.values, sample.labels

    given = {key: job.settings[key] for key in ("trials", "seed", "vary", "history")}
    return Task(rows=rows, features=data.features, draws=draws, device=job.device, **given)


def _task_of_deal(job: Job, data: Version, deal: int) -> Task:
    """A deal is a study of one trial, with its own rows and its own random numbers."""
    whole = _task(job, data, range(1))
    seed = int(stream(whole.seed, "seed of a deal", deal).integers(2**63))
    return replace(whole, rows=lambda draw: whole.rows(deal), trials=1, seed=seed)


def _update(job: Job, data: Version, task: Task, notes: list[str], first: int = 0) -> Fitted:
    """`first` is the earlier models' trial that is the task's trial 0."""

    def earlier(role: str) -> Earlier:
        stored, load = StoredModels(job.inputs[role]), job.function(f"load_{role}")
        return Earlier(stored, load, data.features, first)

    def training(version: Version, draw: int) -> Sample:
        return version.training(
            first if version.header.get("dealt") else min(draw, version.draws - 1)
        )

    def applicants(after: Version, before: Version, draw: int) -> tuple[np.ndarray, np.ndarray]:
        rows = training(after, draw)
        is_new = ~np.isin(rows.ids, training(before, draw).ids)
        return rows.values, is_new if is_new.sum() >= FEWEST_APPLICANTS else np.ones_like(is_new)

    periods, after = list[Period](), data
    while (role := f"adviser{len(periods)}") in job.inputs:
        before = Version(job.inputs[f"{role}_data"])
        periods.append(Period(earlier(role), partial(applicants, after, before)))
        after = before
    updating = Updating(
        task=task,
        model=job.settings["model"],
        fit=job.function("fit"),
        models={role: earlier(role) for role in ("base", "challenger") if role in job.inputs},
        periods=periods,
        notes=notes,
        reasons=job.function("rules")(job.inputs["reasons"]) if "reasons" in job.inputs else None,
    )
    return job.function("update")(updating, **job.settings["update"])


def _diverged(job: Job, data: Version, arrays: Arrays, rows: Sample) -> bool:
    if not all(np.isfinite(array).all() for array in arrays.values()):
        return True
    model = job.function("load")(arrays, data.features, model=job.settings["model"])
    scorer = model.scorer(model.fitted_scale)
    with np.errstate(invalid="ignore", over="ignore"):
        raw = scorer.raw(rows.values)
        if data.outcome.is_multiclass and not scorer.logistic:
            raw = np.log(raw.clip(min=PURE))
        loss = data.outcome.loss(raw, rows.labels).mean()
    return not loss < DIVERGED * data.outcome.blind_loss(rows.labels)
