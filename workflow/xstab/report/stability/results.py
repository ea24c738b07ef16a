"""A finished study in memory: its cells, each with its scores."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from xstab.config.study import BY_REASONS
from xstab.data.outcome import Outcome
from xstab.metrics.intervals import estimate
from xstab.metrics.words import metric_name
from xstab.report.stability.cell import Cell, over_time
from xstab.store.scores import Margins, Quantity, read_scores
from xstab.store.tables import open_table

FILES = ("scores", "attributions", "weights", "loading")  # the keys of a cell that name them
UNCHANGED = 0.01  # a `score_change` below this leaves a model as it was
RESCALED = (("xgboost", "tree_shap"), ("lightgbm", "tree_shap"))


@dataclass(frozen=True)
class StudyResults:
    name: str
    settings: dict[str, Any]
    cells: list[Cell]
    credit: str
    notes: list[str]  # what was done to the data, and what was skipped
    units: str = "rows"  # or "entities": what the intervals take as independent
    links: tuple[Cell, ...] = ()  # of rolling chains, whose means over time are among `cells`
    outcome: Outcome = field(default_factory=Outcome)  # of which only the task is known here

    @property
    def quality(self) -> str:
        """The metric that its models are judged by."""
        return self.outcome.quality

    def name_of(self, metric: str) -> str:
        """A metric of the models in words."""
        return metric_name(
            "macro_auc" if metric == "auc" and self.outcome.is_multiclass else metric
        )

    @property
    def quality_name(self) -> str:
        return self.name_of(self.quality)

    @property
    def decides(self) -> bool:
        """False if its `reasons` decline no row, so that every row has them."""
        return any(
            self.settings["reasons"][key] is not None for key in ("threshold", "decline_rate")
        )

    @property
    def learnt_nothing(self) -> str:
        """What a model does for which `one_class` is set."""
        return "predicts much the same number" if self.outcome.is_number else "predicts one class"

    def where(self, **labels: Any) -> list[Cell]:
        """The cells with these labels, in the config's order."""
        return [c for c in self.cells if all(getattr(c, k) == v for k, v in labels.items())]

    def null_of(self, cell: Cell, control: str | None = None) -> Cell | None:
        """The same cell under a control: by default, the one that its shift is judged against."""
        same = {key: getattr(cell, key) for key in ("model", "explainer", "context")}
        found = self.where(**same, control=control or cell.null)
        # `init` always retrains, and `explainer` updates nothing: they serve any update.
        spare = found if control in ("init", "explainer") and not cell.kept else []
        return next(iter([c for c in found if c.update == cell.update] + spare), None)

    def models_of(self, cell: Cell) -> Cell:
        """The cell with the accuracy of the models that `cell` explains."""
        same = {key: getattr(cell, key) for key in ("model", "update", "shift", "magnitude")}
        return self.where(**same, explainer=None)[0]

    def predicts_one_class(self, cell: Cell) -> bool:
        """True if any base or updated model behind the cell does."""
        models = self.models_of(cell)
        return any((models[name].pairs > 0).any() for name in ("one_class", "base_one_class"))

    def leaves_as_it_was(self, cell: Cell) -> bool:
        """True if the cell's update hardly moves a score, under any of the study's shifts.

        That is what `keep` is for, and the best that retraining on noise can do.
        """
        models = self.where(model=cell.model, update=cell.update, explainer=None, control=None)
        retrained = cell.settings["update"]["kind"] == "retrain"
        if cell.kept or (retrained and not any(each.natural for each in models)):
            return False
        changes = [each.get("score_change") for each in models]
        return all(each and estimate(each).mean < UNCHANGED for each in changes)

    @property
    def by_reasons(self) -> bool:
        """True if the study leads with a figure of the audit, which is of no one explainer."""
        return self.settings["recommend"]["metric"] in BY_REASONS

    @property
    def ranked(self) -> list[Cell]:
        """The shifts' cells that hold the leading metric."""
        return self.where(control=None, explainer=None if self.by_reasons else self.ranking[2])

    def stability(self, cell: Cell) -> Margins:
        """The leading metric."""
        metric, k, _ = self.ranking
        return cell[metric] if self.by_reasons else cell[metric, k]

    @property
    def ranking_in_words(self) -> str:
        metric, k, explainer = self.ranking
        return f"{metric_name(metric, k)} ({metric})" + f" under {explainer}" * (
            not self.by_reasons
        )

    @cached_property
    def ranking(self) -> tuple[str, int, str]:
        """The metric, k and explainer that the study leads with."""
        asked = self.settings["recommend"]
        explained = [c for c in self.where(control=None) if c.explainer]
        # By default, the first explainer that serves the most models.
        explainer = max(
            distinct(c.explainer for c in explained),
            key=lambda name: len({c.model for c in explained if c.explainer == name}),
        )
        return (
            asked["metric"],
            asked["k"] or self.settings["top_k"][0],
            asked["explainer"] or explainer,
        )


def load_study(results: Path, manifest: dict[str, Any]) -> StudyResults:
    """Read all the scores that a manifest names."""
    cells, remarks, outcome = [], [], Outcome(manifest.get("task", "binary"))
    for entry in manifest["cells"]:
        scores: dict[Quantity, Margins] = {}
        diverged: dict[str, list] = {}
        for name in entry["scores"]:
            found, header = read_scores(results / name)
            scores |= found
            diverged |= header.get("diverged", {})
            remarks += [
                f"{entry['explainer'] or entry['update']} of {entry['model']}: {n}"
                for n in header.get("notes", [])
            ]
        labels = {k: v for k, v in entry.items() if k not in FILES}
        if labels["null"] == "order":  # as the first release judged a natural shift
            labels["null"] = "resample"
        cells.append(Cell(**labels, files=tuple(entry["scores"]), scores=scores, diverged=diverged))
    notes = [note for name in manifest["data"] for note in open_table(results / name)[1]["notes"]]
    notes += manifest.get("notes", [])
    notes += [f"Skipped {combination}" for combination in manifest["skipped"]]
    notes += [
        f"{cell.explainer} of {cell.model} is an estimate, since the probability of boosted trees "
        "is no sum of leaves. With `target: log_odds` it is exact."
        for cell in cells
        if (cell.target, outcome.task) == ("probability", "binary")
        and (cell.settings["model"]["kind"], cell.settings["explainer"]["kind"]) in RESCALED
    ]
    notes += remarks
    units = "entities" if manifest.get("entity") else "rows"
    links, cells = tuple(cell for cell in cells if cell.link), over_time(cells, units)
    name, settings, credit = (manifest[key] for key in ("study", "settings", "credit"))
    return StudyResults(name, settings, cells, credit, distinct(notes), units, links, outcome)


def distinct(values: Iterable[Any]) -> list[Any]:
    """The values that are not None, once each, in their order."""
    return [value for value in dict.fromkeys(values) if value is not None]
