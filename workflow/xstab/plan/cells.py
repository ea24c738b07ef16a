"""The cells of a manifest. Each is one combination of names, with the files of its scores."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from xstab.config.explainers import Explainer, Sampler
from xstab.config.kinds import Choice
from xstab.config.models import Model
from xstab.config.shifts import Natural, Rolling
from xstab.config.skipped import is_single_network
from xstab.config.study import Study
from xstab.config.updates import Keep, Update
from xstab.plan.changes import Change
from xstab.plan.job import Job
from xstab.plan.measures import Attributions, Pairs
from xstab.plan.models import Trained
from xstab.plan.planner import Planner, in_results

Cells = Iterator[dict[str, Any]]


@dataclass(frozen=True)
class CellPlanner:
    """Plans what is measured of one model's stacks."""

    planner: Planner
    study: Study
    model: Choice[Model]
    jobs: list[Job]  # gains those whose outputs the summaries read

    @property
    def explainers(self) -> list[Choice[Explainer]]:
        model, task = self.model.settings, self.study.task
        suited = [e for e in self.study.explainers if not e.settings.obstacle(model)]
        return [replace(e, settings=e.settings.suited_to(model, task)) for e in suited]

    @property
    def top_k(self) -> list[int]:
        return sorted(set(self.study.settings.top_k))

    def with_itself(self, change: Change, base: Trained) -> Cells:
        """Each sampling explainer against itself, with fresh samples."""
        pairs = Pairs(self.planner, base, base, change.versions)
        for e in (e for e in self.explainers if isinstance(e.settings, Sampler)):
            old = Attributions(self.planner, e.settings, change.versions).of(base)
            new = Attributions(self.planner, e.settings, change.versions, "fresh").of(base)
            yield self._cell(change, None, e, [pairs.agreement(old, new, self.top_k)], old, new)

    def pair(
        self,
        change: Change,
        update: Choice[Update],
        base: Trained,
        updated: Trained,
        traced: Trained | None = None,
    ) -> Cells:
        """A cell for the models' quality and reasons, and then one for each explainer."""
        planner, versions, asked = self.planner, change.versions, self.study.settings
        pairs, scores = Pairs(planner, base, updated, versions), []
        olds = [Attributions(planner, e.settings, versions).of(base) for e in self.explainers]
        is_shown = not (change.control and change.link and change.link["against"] == "first")
        if is_shown:
            scores.append(pairs.quality(in_chain=bool(change.link)))
        single = all(is_single_network(each.model) for each in (base, updated))
        if asked.theory and change.shift and not change.link and single:
            scores.append(pairs.bounds(asked.theory))
        explained = base if isinstance(update.settings, Keep) else updated
        if asked.reasons and change.rules:
            audited, margin = replace(pairs, updated=explained), update.settings.plans_margin
            scores.append(audited.audit(change.rules, asked.reasons, margin))
        loading = {"base": base.load, "updated": updated.load}
        loading["data"] = in_results(versions.held_out.job.output)
        yield self._cell(change, update, None, scores, base.job, updated.job) | {"loading": loading}

        for e, old in zip(self.explainers, olds, strict=True):
            samples = "pair" if getattr(e.settings, "sampling", "") == "independent" else "trial"
            picks = self.study.task == "multiclass" and e.settings.output is None
            chooser = base if picks and explained is not base else None
            attributions = Attributions(planner, e.settings, versions, samples, chooser)
            new = attributions.of(explained)
            scores = [pairs.agreement(old, new, self.top_k, shares=bool(change.link))]
            if traced:
                scores.append(attributions.traced(traced, old, self.top_k))
            yield self._cell(change, update, e, scores, old, new)

    def _cell(
        self,
        change: Change,
        update: Choice[Update] | None,
        explainer: Choice[Explainer] | None,
        scores: list[Job],
        base: Job,
        updated: Job,
    ) -> dict[str, Any]:
        model = self.model
        self.jobs.extend(scores)
        null = "resample" if isinstance(change.shift, Natural | Rolling) else "rounding"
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
            **({"link": change.link} if change.link else {}),
        }


def _in_effect(update: Update, model: Model) -> dict[str, Any]:
    """The update's settings, without those that this model ignores."""
    used = {"kind", *update.overrides, *update.options(model)} - set(update.ignored(model))
    used |= {"margin"} if update.plans_margin else set()
    return update.model_dump(include=used, exclude_none=True)
