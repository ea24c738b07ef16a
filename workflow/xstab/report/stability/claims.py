"""Which claims of Meyer et al. hold, wherever a run has the comparison that a claim needs."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from xstab.metrics.intervals import FEWEST_TRIALS, Estimate, average, difference, estimate
from xstab.metrics.performance import FIT
from xstab.report.stability.results import Cell, StudyResults
from xstab.report.stability.tables import STATISTICS, statistics
from xstab.store.scores import Margins

HOLDS, FAILS, UNCLEAR = "holds", "does not hold", "unclear"
BY_SIGN = {1: HOLDS, -1: FAILS, 0: UNCLEAR}
SAME_ACCURACY = 0.01
NO_LIMIT = 1000  # stands for the depth of trees that have no `max_depth`
PAPERS_UPDATES = ("retrain", "finetune")
COLUMNS = ["claim", "dataset", "verdict", "part", "part_verdict", "metric", "comparisons"]

Contrast = tuple[str, Cell, Cell]  # a part of the claim; the cell said to be steadier; the other


@dataclass(frozen=True)
class Factor:
    """Settings of the model, shift or update that, by the paper, make explanations steadier."""

    axis: str
    keys: tuple[str, ...] | None  # None for all the axis's settings
    steadiness: Callable[[dict[str, Any]], float]  # orders the cells that differ only in `keys`
    part: Callable[[Cell], str] = lambda cell: cell.settings["update"]["kind"]

    def contrasts(self, cells: list[Cell]) -> Iterator[Contrast]:
        """Among cells that differ only in `keys`, the one said to be steadiest and the least."""
        for group in _groups(cells, self.axis, self.keys):
            ordered = sorted(group, key=self._place)
            if self._place(ordered[0]) < self._place(ordered[-1]):
                yield self.part(ordered[-1]), ordered[-1], ordered[0]

    def _place(self, cell: Cell) -> float:
        return self.steadiness(cell.settings[self.axis])


def _more(key: str, sign: int = 1) -> Factor:
    return Factor("model", (key,), lambda model: sign * (model.get(key) or 0))


def _smoothgrad(cells: list[Cell]) -> Iterator[Contrast]:
    for group in _groups(cells, "explainer", None):
        smooth = [c for c in group if c.settings["explainer"]["kind"] == "smoothgrad"]
        for cell in smooth:
            yield from (
                (f"{cell.explainer} against {c.explainer}", cell, c)
                for c in group
                if c not in smooth
            )


WEIGHT_DECAY = _more("weight_decay")
CURVATURE = Factor("model", ("activation", "beta"), lambda model: -(model.get("beta") or math.inf))
SHIFT_SIZE = Factor("shift", ("sigma", "rate"), lambda s: -s.get("sigma", s.get("rate", 0)))
FINE_TUNING = Factor(
    "update", None, lambda update: update["kind"] == "finetune", lambda cell: "all"
)
SIMPLER_TREES = Factor(
    "model",
    ("max_depth", "reg_lambda"),
    lambda model: math.log1p(model.get("reg_lambda", 0)) - (model.get("max_depth") or NO_LIMIT),
    lambda cell: f"{cell.settings['model']['kind']}, {cell.explainer}",
)
STABILITY_CLAIMS: dict[str, Callable[[list[Cell]], Iterator[Contrast]]] = {
    "More weight decay is more stable": WEIGHT_DECAY.contrasts,
    "Lower curvature is more stable": CURVATURE.contrasts,
    "Larger shifts are less stable": SHIFT_SIZE.contrasts,
    "Fine-tuning beats retraining": FINE_TUNING.contrasts,
    "SmoothGrad beats the other explainers": _smoothgrad,
    "A more robust base model is more stable": _more("input_noise").contrasts,
    "A lower learning rate is more stable": _more("learning_rate", -1).contrasts,
    "Faster learning-rate decay is more stable": _more("lr_decay", -1).contrasts,
    "Larger batches are more stable": _more("batch_size").contrasts,
    "Fewer base epochs are more stable": _more("epochs", -1).contrasts,
    "Simpler trees are more stable": SIMPLER_TREES.contrasts,
}
ACCURACY_CLAIM = "Accuracy is unaffected"


def claims(studies: list[StudyResults]) -> pd.DataFrame:
    """A row for each part of each claim on each dataset, with the paired difference behind it.

    A claim holds if all its parts do, and does not hold if any part does not.
    """
    gains: dict[tuple[str, ...], dict[tuple, Margins]] = defaultdict(dict)
    for study in studies:
        for key, steadier, other, gain in _gains(study):
            if estimate(gain).pairs:  # by file, because studies can share a comparison
                gains[key][steadier.files[0], other.files[0]] = gain

    rows = []
    for (claim, dataset, part, metric), found in gains.items():
        # An average has only as many trials as its smallest part, so small studies are left out.
        usable = [gain for gain in found.values() if len(gain.pairs) >= FEWEST_TRIALS]
        usable = usable or list(found.values())
        splits = max(gain.splits for gain in usable)  # trials pair up only under the same splits
        usable = [gain for gain in usable if gain.splits == splits]
        result = estimate(average(usable))
        verdict = _unaffected(result) if claim == ACCURACY_CLAIM else BY_SIGN[result.sign]
        names = {"claim": claim, "dataset": dataset, "part": part, "metric": metric}
        rows.append(
            names | {"part_verdict": verdict, "comparisons": len(usable)} | statistics(result)
        )
    frame = pd.DataFrame(rows, columns=[*COLUMNS, *STATISTICS])
    frame["verdict"] = frame.groupby(["claim", "dataset"])["part_verdict"].transform(_overall)
    order = {claim: place for place, claim in enumerate([*STABILITY_CLAIMS, ACCURACY_CLAIM])}
    return frame.sort_values("claim", key=lambda c: c.map(order), kind="stable", ignore_index=True)


def _gains(study: StudyResults) -> Iterator[tuple[tuple[str, ...], Cell, Cell, Margins]]:
    dataset, k = study.settings["dataset"], max(study.settings["top_k"])
    cells = [c for c in study.where(control=None) if c.settings["update"]["kind"] in PAPERS_UPDATES]
    # The sum of both logits affects no prediction, so it says nothing about explanations.
    explained = [c for c in cells if c.explainer and c.target != "logit_sum"]
    # Nor does a model that has learnt nothing, however steady it is.
    explained = [cell for cell in explained if not study.predicts_one_class(cell)]
    for claim, contrasts in STABILITY_CLAIMS.items():
        for part, steadier, other in contrasts(explained):
            if steadier.update != other.update and study.leaves_as_it_was(steadier):
                continue  # an update that does nothing beats no other
            gain = difference(steadier["sa", k], other["sa", k])
            yield (claim, dataset, part, f"top-{k} sa"), steadier, other, gain
    for name, factor in (("weight decay", WEIGHT_DECAY), ("curvature", CURVATURE)):
        for _, steadier, other in factor.contrasts([c for c in cells if not c.explainer]):
            fit = FIT[study.outcome.task]
            gain = difference(steadier[fit], other[fit])
            yield (ACCURACY_CLAIM, dataset, name, fit), steadier, other, gain


def _groups(cells: list[Cell], axis: str, keys: tuple[str, ...] | None) -> list[list[Cell]]:
    """Cells that agree on every setting but `keys` of `axis`."""
    groups = defaultdict(list)
    for cell in cells:
        fixed = {k: v for k, v in cell.settings[axis].items() if keys and k not in keys}
        groups[repr(cell.settings | {axis: fixed})].append(cell)
    return list(groups.values())


def _unaffected(change: Estimate) -> str:
    if change.trials < FEWEST_TRIALS:
        return UNCLEAR
    if max(-change.ci_low, change.ci_high) <= SAME_ACCURACY:
        return HOLDS
    return FAILS if max(change.ci_low, -change.ci_high) > SAME_ACCURACY else UNCLEAR


def _overall(parts: pd.Series) -> str:
    return FAILS if (parts == FAILS).any() else HOLDS if (parts == HOLDS).all() else UNCLEAR


def verdict_grid(claims: pd.DataFrame) -> pd.DataFrame:
    """A row for each claim, and a column for each dataset."""
    grid = claims.pivot_table("verdict", "claim", "dataset", aggfunc="first", sort=False)
    return grid.reset_index(names="Claim", allow_duplicates=True).rename_axis(columns=None)
