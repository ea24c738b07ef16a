"""A study's jobs, and the manifest that maps its names to their outputs."""

from dataclasses import replace
from typing import Any

from xstab.config.kinds import Choice
from xstab.config.models import Model
from xstab.config.shifts import Gaussian
from xstab.config.study import Study
from xstab.config.updates import RETRAIN, Keep, Retrain, Training, Update
from xstab.plan import data, models
from xstab.plan.cells import CellPlanner, Cells
from xstab.plan.changes import Change, changes
from xstab.plan.job import Job
from xstab.plan.models import Trained
from xstab.plan.planner import Planner, in_results

ROUNDING = Gaussian(kind="gaussian", sigma=1e-6)


class StudyPlanner:
    def __init__(self, planner: Planner, study: Study) -> None:
        self.planner, self.study = planner, study
        self.jobs: list[Job] = []  # those whose outputs the summaries read

    def manifest(self) -> dict[str, Any]:
        """Plan every job of the study."""
        manifest, study = self._of_one_split(), self.study
        for split in range(1, study.settings.splits):  # each is the study under another seed
            other = StudyPlanner(self.planner.with_seed(self.planner.config.seed + split), study)
            for cell, same in zip(manifest["cells"], other._of_one_split()["cells"], strict=True):
                cell.setdefault("other_splits", []).append(same["scores"])
            self.jobs += other.jobs
        return manifest | {"files": self.planner.upstream(self.jobs)}

    def _of_one_split(self) -> dict[str, Any]:
        study = self.study
        forms = dict.fromkeys(model.settings.raw for model in study.models)
        by_form = {raw: changes(self.planner, study, raw) for raw in forms}
        cells = [
            cell
            for model in study.models
            for change in by_form[model.settings.raw]
            for cell in self._cells(model, change)
        ]
        table = data.prepared(self.planner, study.settings.dataset).job
        shifts = [change for each in by_form.values() for change in each if change.shift]
        noted = [table] if any(each.links for each in shifts) else []  # the files that hold notes
        noted += [v.job for c in shifts for v in (c.versions.base, c.versions.held_out)]
        noted += [change.rules for change in shifts if change.rules]
        self.jobs += noted
        dataset = self.planner.config.datasets[study.settings.dataset]
        return {
            "study": study.name,
            "settings": study.resolved(),
            "task": study.task,
            "seed": self.planner.config.seed,
            "credit": getattr(dataset, "credit", ""),
            "entity": getattr(dataset, "entity", None),
            "missing": getattr(dataset, "missing", None),
            "skipped": study.skipped,
            "notes": [*study.assumed, *(note for change in shifts for note in change.notes)],
            "table": in_results(table.output),
            "data": list(dict.fromkeys(in_results(job.output) for job in noted)),
            "cells": cells,
        }

    def _cells(self, model: Choice[Model], change: Change) -> Cells:
        cells = CellPlanner(self.planner, self.study, model, self.jobs)
        # To a tree, noise of any size is a shift: it parts equal values, which offers new splits.
        if change.control == "rounding" and "trees" not in model.settings.offers:
            noisy = data.perturbed(self.planner, change.trained_on, ROUNDING, 1)
            change = replace(change, versions=replace(change.versions, shifted=noisy))
        trials = change.trained_on.deals or self.study.trials
        name = f"{model.name} on random deals" if change.trained_on.deals else model.name
        base = models.train(self.planner, change.trained_on, model.settings, trials, name)
        if change.control == "explainer":
            yield from cells.with_itself(change, base)
            return

        updates = [u for u in self.study.updates if not u.settings.obstacle(model.settings)]
        if change.control == "init":
            updates = [u for u in updates if isinstance(u.settings, Retrain)]
            updates = updates or [Choice("retrain", RETRAIN)]
        elif change.control:  # nothing can move a model that is left alone
            updates = [u for u in updates if not isinstance(u.settings, Keep)]
        for update in updates:
            if change.links:
                yield from self._chain(cells, change, update, base)
            else:
                updated, traced = self._updated(base, model, change, update)
                yield from cells.pair(change, update, base, updated, traced)

    def _chain(
        self, cells: CellPlanner, shift: Change, update: Choice[Update], first: Trained
    ) -> Cells:
        """Each link updates the model before it, and is compared with that and with the first."""
        previous = updated = first
        for link in shift.links:
            change = replace(shift, versions=link.versions, link=link.names)
            if not isinstance(update.settings, Keep):
                updated = self._updated(previous, cells.model, change, update)[0]
            for against, base in (("previous", previous), ("first", first)):
                change = replace(change, link=link.names | {"against": against})
                yield from cells.pair(change, update, base, updated)
            previous = updated

    def _updated(
        self, base: Trained, model: Choice[Model], change: Change, update: Choice[Update]
    ) -> tuple[Trained, Trained | None]:
        """The updated models and, for a sensitivity analysis, those whose every epoch is kept."""
        size = f" {change.shift.magnitude:g}" if change.shift and change.shift.magnitude_key else ""
        size += f" {change.link['period']}" if change.link else ""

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
        if not (sensitivity and change.shift and not change.link and has_epochs):
            return train(model.settings, False), None
        if model.varied != "epochs":
            traced = train(model.settings, True)
            return traced, traced
        # Follow every base model for equally long, to see where each one's stability peaks.
        longest = model.settings.model_copy(update={"epochs": max(sensitivity.epochs)})
        return train(model.settings, longest == model.settings), train(longest, True)
