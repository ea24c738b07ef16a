"""A surrogate study's jobs, and the manifest that maps its names to their outputs."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from xstab.config.kinds import Choice
from xstab.config.shifts import Natural, Shift
from xstab.config.surrogate_methods import SurrogateMethod
from xstab.config.surrogates import KnownBox, SurrogateStudy
from xstab.plan import data, models
from xstab.plan.job import Job
from xstab.plan.planner import Planner, in_results, slug_of

SECONDS_PER_CELL = 4e-5  # for one method to fit one cell of the table, queries aside
QUERIES_PER_ROW, QUERIES_PER_FIT = 10, 100_000


@dataclass
class SourceRows:
    """Rows that black boxes are trained and imitated on, and the shifts that start from them."""

    base: data.Data
    shifts: list[Choice[Shift]] = field(default_factory=list)
    targets: dict[str, Job] = field(default_factory=dict)  # of natural shifts, by input role


def plan_surrogates(planner: Planner, study: SurrogateStudy) -> tuple[dict[str, Any], list[Job]]:
    """Plan the study. Returns its manifest, and the jobs whose outputs the summaries read."""
    sources = _sources(planner, study)
    fitted = [
        (_imitation(planner, study, source, model), source, model)
        for model in study.models
        for source in sources
    ]
    jobs = [job for job, _, _ in fitted] + [source.base.job for source in sources]
    dataset = planner.config.datasets.get(study.settings.dataset or "")
    manifest = {
        "study": study.name,
        "settings": study.resolved(),
        "seed": planner.config.seed,
        "credit": getattr(dataset, "credit", ""),
        "data": [in_results(source.base.job.output) for source in sources],
        "cells": [],  # no attributions
        "surrogates": [_entry(study, *each) for each in fitted],
        "files": planner.upstream(jobs),
    }
    return manifest, jobs


def _sources(planner: Planner, study: SurrogateStudy) -> list[SourceRows]:
    if simulation := study.settings.simulate:
        job = planner.stored(
            "shift",
            "shift:simulate",
            f"gaussian-r{simulation.correlation:g}",
            settings=simulation.model_dump() | {"draws": study.trials, "seed": planner.config.seed},
            functions={"simulate": "xstab.rope.experiments.fidelity:labelled_rows"},
            label=f"Simulating rows with a correlation of {simulation.correlation:g}",
        )
        rows = data.Data(job, simulation.rows, simulation.features, study.trials)
        return [SourceRows(rows, study.shifts)]
    sources: dict[str, SourceRows] = {}
    for shift in study.shifts:
        versions = data.versions(planner, study.settings.dataset or "", shift.settings, 1)
        source = sources.setdefault(versions.base.job.name, SourceRows(versions.base))
        if isinstance(shift.settings, Natural):
            source.targets[f"shift{len(source.shifts)}"] = versions.shifted.job
        source.shifts.append(shift)
    return list(sources.values())


def _imitation(
    planner: Planner, study: SurrogateStudy, source: SourceRows, model: Choice[Any]
) -> Job:
    """One job fits every method for every trial, since it must import the black box's library."""
    base, simulation = source.base, study.settings.simulate
    methods = [choice.settings for choice in study.methods_for(model.settings)]
    inputs = {"data": base.job, **source.targets}
    functions = {f"method{at}": method.estimator for at, method in enumerate(methods)}
    for at, shift in enumerate(source.shifts):
        if not simulation and f"shift{at}" not in inputs:
            functions[f"shift{at}"] = shift.settings.function
    seconds = study.trials * len(methods) * max(base.rows, 2000) * base.features * SECONDS_PER_CELL
    known = isinstance(model.settings, KnownBox)
    if not known:
        # A simulation has a draw for each trial, so one model for each draw is enough.
        trials = 1 if simulation else study.trials
        stack = models.train(planner, base, model.settings, trials, model.name)
        inputs["models"], functions["load"] = stack.job, model.settings.load
        seconds += len(methods) * stack.seconds(QUERIES_PER_FIT + QUERIES_PER_ROW * base.rows)
    return planner.stored(
        "surrogate",
        "surrogate",
        f"{slug_of(base.job)}-{model.settings.kind}",
        inputs=inputs,
        settings={
            "methods": [method.options for method in methods],
            "shifts": [{"kind": s.settings.kind, **s.settings.options} for s in source.shifts],
            "known": model.settings.kind if known else None,
            "correlation": simulation.correlation if simulation else None,
            "trials": study.trials,
            "seed": planner.config.seed,
        },
        functions=functions,
        label=f"Imitating {model.name} in {study.name}",
        seconds=seconds,
        megabytes=200 + base.rows * (0.01 + base.features * 4e-4),
    )


def _entry(
    study: SurrogateStudy, job: Job, source: SourceRows, model: Choice[Any]
) -> dict[str, Any]:
    """The names behind the numbers of methods and shifts in the job's output."""
    methods = study.methods_for(model.settings)
    return {
        "model": model.name,
        "file": in_results(job.output),
        "methods": [
            {"name": method.name, "plain": next(_plain(method.settings, methods), None)}
            for method in methods
        ],
        "shifts": [{"name": s.name, "magnitude": s.settings.magnitude} for s in source.shifts],
    }


def _plain(method: SurrogateMethod, others: list[Choice[SurrogateMethod]]) -> Iterator[str]:
    """The methods that differ from a robust one in nothing but its robustness."""
    for other in others:
        if other.settings.kind == method.plain and (
            other.settings.options.items() <= method.options.items()
        ):
            yield other.name
