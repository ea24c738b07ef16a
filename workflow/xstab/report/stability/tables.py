"""The tables under `results/<study>/`."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from xstab.config.study import BY_REASONS
from xstab.metrics.intervals import Estimate, estimate
from xstab.metrics.table import metric
from xstab.report.stability.controls import effect
from xstab.report.stability.results import Cell, StudyResults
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
    if (splits := study.settings.get("splits", 1)) > 1:
        frame, trial = frame.assign(split=trial % splits), trial // splits
    return frame.assign(trial=trial, draw=draw, value=value).reset_index(drop=True)


def effects(study: StudyResults) -> pd.DataFrame:
    """Each shift's difference from its null.

    Without the control `resample`, a natural shift is compared with `order`, and gets no verdict.
    """
    nulls = {
        cell: study.null_of(cell) or (study.null_of(cell, "order") if cell.natural else None)
        for cell in study.where(control=None)
    }
    rows = []
    for cell, labels, quantity, _ in _quantities(study):
        null = nulls.get(cell)
        explains = quantity.feature is None if cell.explainer else quantity.metric in BY_REASONS
        if null and explains and quantity in null.scores:
            found = effect(cell, null, quantity)
            beyond = "yes" if found.sign and null.control == cell.null else "unclear"
            rows.append(labels | {"null": null.shift, "beyond_noise": beyond} | statistics(found))
    return _frame(rows, ["metric", "k", "null", *STATISTICS, "beyond_noise"])


def features(study: StudyResults) -> pd.DataFrame:
    """How far each feature's share of the attribution moves."""
    rows = (
        labels | statistics(bounded("movement", margins))
        for _, labels, quantity, margins in _quantities(study)
        if quantity.feature is not None
    )
    return _frame(rows, ["feature", *STATISTICS])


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
