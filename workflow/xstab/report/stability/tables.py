"""The tables under `results/<study>/`."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from xstab.metrics.intervals import Estimate, difference, estimate
from xstab.metrics.table import metric
from xstab.report.stability.results import Cell, StudyResults, distinct
from xstab.store.scores import Margins, Quantity

NAMES = ["study", "dataset", "model", "shift", "update", "explainer", "magnitude", "target"]
STATISTICS = ["mean", "q25", "q75", "ci_low", "ci_high", "pairs"]
DTYPES = dict.fromkeys(NAMES, "str") | {"magnitude": "float64", "epoch": "Int64", "k": "Int64"}


def summary(study: StudyResults) -> pd.DataFrame:
    """A row for each measured quantity."""
    rows = (
        labels
        | {"settings": json.dumps(cell.settings)}
        | statistics(bounded(quantity.metric, margins))
        for cell, labels, quantity, margins in _quantities(study)
        if quantity.feature is None
    )
    return _frame(rows, ["epoch", "settings", "metric", "k", *STATISTICS])


def pairs(study: StudyResults) -> pd.DataFrame:
    """A row for each quantity and each pair of models."""
    found = [(labels, m.pairs) for _, labels, q, m in _quantities(study) if q.feature is None]
    frame = _frame((labels for labels, _ in found), ["epoch", "metric", "k"])
    frame = frame.loc[frame.index.repeat([values.size for _, values in found])]
    trial, draw = np.hstack([np.indices(values.shape).reshape(2, -1) for _, values in found])
    value = np.concatenate([values.ravel() for _, values in found])
    return frame.assign(trial=trial, draw=draw, value=value).reset_index(drop=True)


def effects(study: StudyResults) -> pd.DataFrame:
    """Each shift's paired difference from its null."""
    nulls = {cell: study.null_of(cell) for cell in study.where(control=None) if cell.explainer}
    rows = []
    for cell, labels, quantity, margins in _quantities(study):
        null = nulls.get(cell)
        if null and quantity in null.scores and quantity.feature is None:
            effect = estimate(difference(margins, null.scores[quantity]))
            beyond = "yes" if effect.sign else "unclear"
            rows.append(labels | {"null": null.shift, "beyond_noise": beyond} | statistics(effect))
    return _frame(rows, ["metric", "k", "null", *STATISTICS, "beyond_noise"])


def features(study: StudyResults) -> pd.DataFrame:
    """How far each feature's share of the attribution moves."""
    rows = (
        labels | statistics(bounded("movement", margins))
        for _, labels, quantity, margins in _quantities(study)
        if quantity.feature is not None
    )
    return _frame(rows, ["feature", *STATISTICS])


def main_table(study: StudyResults) -> pd.DataFrame:
    """The leading metric: a row for each model, update and explainer, and a column a change.

    Shifts that have controls of their own get rows of their own instead.
    """
    leading, k, _ = study.ranking
    shifted = [cell for cell in study.where(control=None) if cell.explainer]
    apart = len(distinct(cell.context for cell in shifted)) > 1
    names = ["model", "update", "explainer", *["change"] * apart]
    scores: dict[tuple, dict[str, Cell]] = {}
    for cell in shifted:
        column = "shifted" if apart else cell.change + " shift" * (cell.change in names)
        scores.setdefault(tuple(getattr(cell, name) for name in names), {})[column] = cell
    columns = distinct(column for row in scores.values() for column in row)
    controls = {name: f"control:{name}" for name in study.settings["controls"]}
    for row in scores.values():
        cell = next(iter(row.values()))
        row |= {label: c for name, label in controls.items() if (c := study.null_of(cell, name))}
    means = [
        {column: estimate(cell[leading, k]).mean for column, cell in row.items()}
        for row in scores.values()
    ]
    table = pd.DataFrame(means, pd.MultiIndex.from_tuples(scores, names=names))
    return table[[name for name in [*columns, *controls.values()] if name in table]].reset_index()


def bounded(name: str, margins: Margins) -> Estimate:
    """The estimate, with its interval cut to the values that the metric can take."""
    result = estimate(margins)
    ends = np.clip([result.ci_low, result.ci_high], metric(name).low, metric(name).high)
    return replace(result, ci_low=float(ends[0]), ci_high=float(ends[1]))


def statistics(result: Estimate) -> dict[str, float]:
    return {name: getattr(result, name) for name in STATISTICS}


def _quantities(study: StudyResults) -> Iterator[tuple[Cell, dict[str, Any], Quantity, Margins]]:
    for cell in study.cells:
        names = {"study": study.name, "dataset": study.settings["dataset"]}
        names |= {name: getattr(cell, name) for name in NAMES[2:]}
        for quantity, margins in cell.scores.items():
            yield cell, names | quantity._asdict(), quantity, margins


def _frame(rows: Any, columns: list[str]) -> pd.DataFrame:
    frame = pd.DataFrame(list(rows), columns=[*NAMES, *columns])
    return frame.astype({name: dtype for name, dtype in DTYPES.items() if name in frame})
