"""Explain the held-out rows under every model of a stack."""

import inspect
from collections.abc import Iterable

import numpy as np

from xstab.data.levels import positions_among
from xstab.errors import about
from xstab.explainers.contract import attribute
from xstab.metrics.table import row_scores
from xstab.metrics.tally import Tally
from xstab.model.model import Model
from xstab.plan.job import Job
from xstab.seeds import stream
from xstab.store.attributions import StoredAttributions, write_attributions
from xstab.store.scores import Quantity, write_scores
from xstab.store.versions import Sample, Version
from xstab.store.weights import Arrays, Pair, StoredModels, by_epoch

TRACED = ("sa", "cdc", "ssa", "l2")


class Explaining:
    """The rows, background and samples of one job.

    The setting `samples_of` says who shares random samples. With "trial", an updated model gets
    its base model's. With "pair" it gets its own, and "fresh" is a second set for the base model.
    """

    def __init__(self, job: Job) -> None:
        self.job, settings = job, job.settings
        self.models = StoredModels(job.inputs["models"])
        data, judged = Version(job.inputs["data"]), Version(job.inputs["held_out"])
        self.features, self.notes = judged.features, list[str]()
        self.rows = some_rows(judged.held_out(settings["side"]), settings["rows"], settings["seed"])
        self.background = self.features.reference[None]
        if settings["background"]:
            self.background = some_rows(
                data.training(), settings["background"], settings["seed"], "background"
            ).values

    def __call__(self, pair: Pair, arrays: Arrays) -> np.ndarray:
        """(rows, features) attributions; NaN for a model that diverged."""
        values, outcome = np.full(self.rows.values.shape, np.nan), self.features.outcome
        if pair in self.models.diverged:
            return values
        target = self.job.settings["target"]
        if outcome.is_number and target != "margin":
            target = "probability"  # which stands for the prediction
        model = self._loaded("load", self.models, arrays)
        self.notes += model.said(model.warnings)
        if not outcome.is_multiclass:
            return self._explained(model, self.rows.values, pair, target)
        classes = self._classes(pair[0])
        for position in np.unique(classes).tolist():
            which = classes == position
            values[which] = self._explained(
                model.view(position), self.rows.values[which], pair, target
            )
        return values

    def _classes(self, trial: int) -> np.ndarray:
        """(rows,) the class that is named, or else the one that the trial's base model predicts."""
        if (named := self.job.settings["output"]) is not None:
            with about("the explainer's `output`"):
                position, *_ = positions_among(self.features.outcome.classes, named)
            return np.full(len(self.rows), position)
        base, load = self.models, "load"
        if "base" in self.job.inputs:
            base, load = StoredModels(self.job.inputs["base"]), "load_base"
        return self._loaded(load, base, base[trial, 0]).scorer()(self.rows.values).argmax(1)

    def _loaded(self, function: str, stack: StoredModels, arrays: Arrays) -> Model:
        given = {"model": stack.header["model"], "device": self.job.device}
        return self.job.function(function)(arrays, self.features, **given)

    def _explained(self, model: Model, rows: np.ndarray, pair: Pair, target: str) -> np.ndarray:
        settings, (trial, draw) = self.job.settings, pair
        own = draw if settings["samples_of"] == "pair" else 0
        return attribute(
            self.job.function("explain"),
            model.scorer(target),
            rows,
            self.features,
            background=self.background,
            rng=stream(settings["seed"], f"samples of {settings['samples_of']}", trial, own),
            options=settings["options"],
            model=model,
            target=target,
            notes=self.notes,
        )


def some_rows(sample: Sample, count: int | str, seed: int, purpose: str = "rows") -> Sample:
    """A seeded subset. A smaller one is part of every larger one."""
    order = stream(seed, purpose).permutation(len(sample))
    return sample[np.sort(order[: count if isinstance(count, int) else None])]


def run(job: Job) -> None:
    explain = Explaining(job)
    models = explain.models
    values: Iterable = ((pair, explain(pair, models[pair])) for pair in models)
    if explain.features.are_raw or "notes" in inspect.signature(job.function("explain")).parameters:
        values = list(values)  # any notes go in the header, which is written first
    write_attributions(
        values,
        job.output,
        ids=explain.rows.ids,
        entities=explain.rows.entities,
        features=explain.features.names,
        notes=list(dict.fromkeys(explain.notes)),
        **{key: models.header[key] for key in ("trials", "draws", "diverged")},
    )


def trace(job: Job) -> None:
    """Score the agreement with the base model after every epoch of an update.

    The attributions are not kept: they would be tens of times the size of a study's others.
    """
    explain, base = Explaining(job), StoredAttributions(job.inputs["attributions"])
    models = explain.models
    tally = Tally(models.trials, models.draws, explain.rows.entities)
    for pair in models:
        old = base[pair[0], 0]
        for epoch, arrays in enumerate(by_epoch(models[pair]), start=1):
            scores = row_scores(old, explain(pair, arrays), job.settings["top_k"], only=TRACED)
            for (metric, k), values in scores.items():
                tally.add(pair, Quantity(metric, k, epoch), values)
    write_scores(tally.margins(), job.output)
