"""A finished study in memory: its cells, each with its scores."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from xstab.config.study import BY_REASONS
from xstab.data.outcome import Outcome
from xstab.metrics.intervals import across_splits, estimate
from xstab.metrics.words import capital, metric_name
from xstab.report.stability.cell import Cell, over_time
from xstab.store.results import data_notes
from xstab.store.scores import Margins, Quantity, read_scores

# A cell's keys that name stored files.
FILES = ("scores", "other_splits", "attributions", "weights", "loading")
UNCHANGED = 0.01  # a `score_change` below this leaves a model as it was
# `init` always retrains, and `explainer` updates nothing, so one run of each serves every update.
FOR_ANY_UPDATE = ("init", "explainer")
RESCALED = (("xgboost", "tree_shap"), ("lightgbm", "tree_shap"))


@dataclass(frozen=True)
class StudyResults:
    name: str
    settings: dict[str, Any]
    cells: list[Cell]
    credit: str
    notes: list[str]  # what was done to the data, and what was skipped
    units: str = "rows"  # or "entities": what the intervals take as independent
    links: tuple[Cell, ...] = ()  # each period of a rolling chain; `cells` has their means
    outcome: Outcome = field(default_factory=Outcome)  # of which only the task is known here

    @property
    def quality(self) -> str:
        """The metric that its models are judged by."""
        return self.outcome.quality

    def name_of(self, metric: str) -> str:
        """A metric of the models in words."""
        is_macro = metric == "auc" and self.outcome.is_multiclass
        return metric_name("macro_auc" if is_macro else metric)

    @property
    def quality_name(self) -> str:
        return self.name_of(self.quality)

    @property
    def decides(self) -> bool:
        """True if `reasons` says which rows are declined. Otherwise every row gets reasons."""
        reasons = self.settings["reasons"]
        return reasons["threshold"] is not None or reasons["decline_rate"] is not None

    @property
    def learnt_nothing(self) -> str:
        """In words, what is wrong with a model whose `one_class` score is set."""
        return "predicts much the same number" if self.outcome.is_number else "predicts one class"

    def where(self, **labels: Any) -> list[Cell]:
        """The cells with these labels, in the config's order."""
        return [c for c in self.cells if all(getattr(c, k) == v for k, v in labels.items())]

    def null_of(self, cell: Cell, control: str | None = None) -> Cell | None:
        """The same cell under a control: by default, the one that its shift is judged against."""
        same = {key: getattr(cell, key) for key in ("model", "explainer", "context")}
        found = self.where(**same, control=control or cell.null)
        spare = found if control in FOR_ANY_UPDATE and not cell.kept else []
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

        It is False for `keep`, and for retraining on synthetic shifts, where no change is the aim.
        """
        models = self.where(model=cell.model, update=cell.update, explainer=None, control=None)
        retrained = cell.settings["update"]["kind"] == "retrain"
        if cell.kept or (retrained and not any(each.natural for each in models)):
            return False
        changes = [each.get("score_change") for each in models]
        return all(each and estimate(each).mean < UNCHANGED for each in changes)

    @property
    def by_reasons(self) -> bool:
        """True if the study ranks by a figure of the reason codes, and not of one explainer."""
        return self.settings["recommend"]["metric"] in BY_REASONS

    @property
    def leading(self) -> tuple[str | None, Quantity]:
        """The explainer, if any, and the quantity that the study ranks by."""
        metric, k, explainer = self.ranking
        return (None, Quantity(metric)) if self.by_reasons else (explainer, Quantity(metric, k))

    @property
    def ranked(self) -> list[Cell]:
        """The shifts' cells that hold the leading quantity."""
        return self.where(control=None, explainer=self.leading[0])

    def stability(self, cell: Cell) -> Margins:
        """The cell's score by the metric that the study ranks by."""
        return cell.scores[self.leading[1]]

    @property
    def ranking_in_words(self) -> str:
        metric, k, explainer = self.ranking
        words = f"{metric_name(metric, k)} ({metric})"
        return words if self.by_reasons else f"{words} under {explainer}"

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
        k = asked["k"] or self.settings["top_k"][0]
        return asked["metric"], k, asked["explainer"] or explainer


def load_study(results: Path, manifest: dict[str, Any]) -> StudyResults:
    """Read all the scores that a manifest names."""
    cells, remarks, outcome = [], [], Outcome(manifest.get("task", "binary"))
    for entry in manifest["cells"]:
        scores, diverged, notes = _scores(
            results, [entry["scores"], *entry.get("other_splits", ())]
        )
        remarks += [
            f"{entry['explainer'] or entry['update']} of {entry['model']}: {n}" for n in notes
        ]
        labels = {k: v for k, v in entry.items() if k not in FILES}
        if labels["null"] == "order":  # as the first release judged a natural shift
            labels["null"] = "resample"
        cells.append(Cell(**labels, files=tuple(entry["scores"]), scores=scores, diverged=diverged))
    notes = [*data_notes(results, manifest), *manifest.get("notes", [])]
    notes += [f"Skipped {combination}" for combination in manifest["skipped"]]
    notes += [
        f"{cell.explainer} of {cell.model} is an estimate, since the probability of boosted trees "
        "is no sum of leaves. With `target: log_odds` it is exact."
        for cell in cells
        if (cell.target, outcome.task) == ("probability", "binary")
        and (cell.settings["model"]["kind"], cell.settings["explainer"]["kind"]) in RESCALED
    ]
    notes += remarks
    if (splits := manifest["settings"].get("splits", 1)) > 1:
        notes.append(
            f"The figures are means over {splits} splits of the held-out rows, and the intervals "
            "are over those. Attributions and exported models are of the first."
        )
    units = "entities" if manifest.get("entity") else "rows"
    links, cells = tuple(cell for cell in cells if cell.link), over_time(cells, units)
    name, settings, credit = (manifest[key] for key in ("study", "settings", "credit"))
    return StudyResults(name, settings, cells, credit, distinct(notes), units, links, outcome)


def _scores(
    results: Path, by_split: list[list[str]]
) -> tuple[dict[Quantity, Margins], dict[str, list], list[str]]:
    """A cell's, with the models that diverged, and notes."""
    each: list[dict[Quantity, Margins]] = [{} for _ in by_split]
    diverged: dict[str, list] = {}
    notes = []
    for split, names in enumerate(by_split):
        for found, header in (read_scores(results / name) for name in names):
            each[split] |= found
            notes += header.get("notes", [])
            for side, pairs in header.get("diverged", {}).items():
                known = diverged.setdefault(side, [])
                known += [pair for pair in pairs if pair not in known]
    if len(each) == 1:
        return each[0], diverged, notes
    quantities = distinct(quantity for own in each for quantity in own)
    return {q: across_splits([own.get(q) for own in each]) for q in quantities}, diverged, notes


def distinct(values: Iterable[Any]) -> list[Any]:
    """The values that are not None, once each, in their order."""
    return [value for value in dict.fromkeys(values) if value is not None]


def metric_title(metric: str, k: int | None = None, explainer: str | None = None) -> str:
    """`Top-3 sign agreement, lime`, for an axis or a table."""
    title = capital(metric_name(metric, k))
    return f"{title}, {explainer}" if explainer else title
