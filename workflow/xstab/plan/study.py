"""A study's jobs, and the manifest that maps its names to their outputs."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from xstab.config.explainers import Explainer, Sampler
from xstab.config.kinds import Choice
from xstab.config.models import Model
from xstab.config.shifts import Gaussian, Natural
from xstab.config.skipped import is_single_network
from xstab.config.study import Study
from xstab.config.updates import RETRAIN, Keep, Retrain, Training, Update
from xstab.plan import data, models, reasons
from xstab.plan.changes import Change, changes
from xstab.plan.job import Job
from xstab.plan.models import Trained
from xstab.plan.planner import Planner, in_results

ROUNDING = Gaussian(kind="gaussian", sigma=1e-6)


class StudyPlanner:
    """A cell of the manifest is one combination of names, with the files that hold its scores."""

    def __init__(self, planner: Planner, study: Study) -> None:
        self.planner, self.study = planner, study
        self.top_k = sorted(set(study.settings.top_k))
        self.jobs: list[Job] = []  # those whose outputs the summaries read

    def manifest(self) -> dict[str, Any]:
        """Plan every job of the study."""
        study = self.study
        forms = dict.fromkeys(model.settings.raw for model in study.models)
        by_form = {raw: changes(self.planner, study, raw) for raw in forms}
        planned = [change for each in by_form.values() for change in each]
        cells = [
            cell
            for model in study.models
            for change in by_form[model.settings.raw]
            for cell in self._cells(model, change)
        ]
        versions = [
            v.job for c in planned if c.shift for v in (c.versions.base, c.versions.held_out)
        ]
        versions += [change.rules for change in planned if change.rules]  # for their notes
        self.jobs += versions
        dataset = self.planner.config.datasets[study.settings.dataset]
        return {
            "study": study.name,
            "settings": study.resolved(),
            "seed": self.planner.config.seed,
            "credit": getattr(dataset, "credit", ""),
            "entity": getattr(dataset, "entity", None),
            "skipped": study.skipped,
            "data": list(dict.fromkeys(in_results(job.output) for job in versions)),
            "cells": cells,
            "files": self.planner.upstream(self.jobs),
        }

    def _cells(self, model: Choice[Model], change: Change) -> Iterator[dict[str, Any]]:
        planner, versions, asked = self.planner, change.versions, self.study.settings
        # To a tree, noise of any size is a shift: it parts equal values, which offers new splits.
        if change.control == "rounding" and "trees" not in model.settings.offers:
            versions = replace(
                versions, shifted=data.perturbed(planner, versions.base, ROUNDING, 1)
            )
            change = replace(change, versions=versions)
        trials = change.trained_on.deals or self.study.trials
        name = model.name + " on random deals" * bool(change.trained_on.deals)
        base = models.train(planner, change.trained_on, model.settings, trials, name)
        explainers = [e for e in self.study.explainers if not e.settings.obstacle(model.settings)]
        old = {
            e.name: models.explain(planner, base, e.settings, versions, "trial") for e in explainers
        }

        if change.control == "explainer":
            for e in explainers:
                if isinstance(e.settings, Sampler):
                    new = models.explain(planner, base, e.settings, versions, "fresh")
                    scores = [models.score(planner, old[e.name], new, self.top_k, base)]
                    yield self._cell(model, change, None, e, scores, old[e.name], new)
            return

        updates = [u for u in self.study.updates if not u.settings.obstacle(model.settings)]
        if change.control == "init":
            updates = [u for u in updates if isinstance(u.settings, Retrain)]
            updates = updates or [Choice("retrain", RETRAIN)]
        elif change.control:  # nothing can move a model that is left alone
            updates = [u for u in updates if not isinstance(u.settings, Keep)]
        for update in updates:
            updated, traced = self._updated(base, model, change, update)
            scores = [models.evaluate(planner, base, updated, versions)]
            if (
                asked.theory
                and change.shift
                and all(is_single_network(m.model) for m in (base, updated))
            ):
                scores.append(models.theory(planner, base, updated, versions, asked.theory))
            explained = base if isinstance(update.settings, Keep) else updated
            if asked.reasons and change.rules:
                scores.append(
                    reasons.audit(planner, base, explained, versions, change.rules, asked.reasons)
                )
            yield self._cell(model, change, update, None, scores, base.job, updated.job)

            for e in explainers:
                samples_of = (
                    "pair" if getattr(e.settings, "sampling", "") == "independent" else "trial"
                )
                new = models.explain(planner, explained, e.settings, versions, samples_of)
                scores = [models.score(planner, old[e.name], new, self.top_k, updated)]
                if traced:
                    scores.append(
                        models.trace(
                            planner,
                            old[e.name],
                            traced,
                            e.settings,
                            versions,
                            samples_of,
                            self.top_k,
                        )
                    )
                yield self._cell(model, change, update, e, scores, old[e.name], new)

    def _updated(
        self, base: Trained, model: Choice[Model], change: Change, update: Choice[Update]
    ) -> tuple[Trained, Trained | None]:
        """The updated models and, for a sensitivity analysis, those whose every epoch is kept."""
        size = f" {change.shift.magnitude:g}" if change.shift and change.shift.magnitude_key else ""

        def train(settings: Model, history: bool) -> Trained:
            return models.train(
                self.planner,
                change.versions.shifted,
                settings,
                base.trials,
                f"{model.name} after {change.name}{size} ({update.name})",
                update=update.settings,
                base=base,
                rules=change.rules,
                vary=change.control if change.control in ("order", "init") else None,
                history=history,
            )

        sensitivity = self.study.settings.sensitivity
        has_epochs = isinstance(update.settings, Training) and "sgd" in model.settings.offers
        if not (sensitivity and change.shift and has_epochs):
            return train(model.settings, False), None
        if model.varied != "epochs":
            return (train(model.settings, True),) * 2
        # Follow every base model for equally long, to see where each one's stability peaks.
        longest = model.settings.model_copy(update={"epochs": max(sensitivity.epochs)})
        return train(model.settings, longest == model.settings), train(longest, True)

    def _cell(
        self,
        model: Choice[Model],
        change: Change,
        update: Choice[Update] | None,
        explainer: Choice[Explainer] | None,
        scores: list[Job],
        base: Job,
        updated: Job,
    ) -> dict[str, Any]:
        self.jobs += scores
        null = "resample" if isinstance(change.shift, Natural) else "rounding"
        files = {"base": in_results(base.output), "updated": in_results(updated.output)}
        return {
            "model": model.name,
            "shift": change.name,
            "magnitude": change.shift.magnitude if change.shift else None,
            "update": update.name if update else None,
            "explainer": explainer.name if explainer else None,
            "target": explainer.settings.target if explainer else None,
            "context": change.context,
            "control": change.control,
            "null": null if change.shift else None,
            "varied": model.varied,
            "settings": {
                "model": model.settings.model_dump() | model.settings.options,
                "shift": change.shift.model_dump() if change.shift else None,
                "update": _in_effect(update.settings, model.settings) if update else None,
                "explainer": explainer.settings.model_dump() if explainer else None,
            },
            "scores": [in_results(job.output) for job in scores],
            "attributions" if explainer else "weights": files,
        }


def _in_effect(update: Update, model: Model) -> dict[str, Any]:
    """The update's settings, without those that this model ignores."""
    used = {"kind", *update.overrides, *update.options(model)} - set(update.ignored(model))
    return update.model_dump(include=used, exclude_none=True)
