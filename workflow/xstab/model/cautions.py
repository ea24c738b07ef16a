"""Signs that a model's scores for some rows may not be the ones that the user means."""

import re
from collections.abc import Iterator

import numpy as np

from xstab.errors import listing
from xstab.model.model import Model

MOST_CLASSES = 10


def cautions(model: Model, rows: np.ndarray, remedy: str) -> list[str]:
    """What its library warns of, and any code for a gap. `remedy` says how to declare one."""
    found = list(model.warnings)
    if model.interface.forgets_missing:
        found += (f"{each} If it is one, {remedy}." for each in _codes_for_gaps(model, rows))
    return model.said(found)


def only_labels(model: Model, scores: np.ndarray) -> list[str]:
    """A warning if what stands for a probability is a class. A tree's pure leaves are not."""
    if model.outcome.is_number or model.logistic or (model.trees and not model.margin):
        return []
    values, guessed = np.unique(scores), model.interface.undeclared
    most = MOST_CLASSES if model.interface.kind == "estimator" else 2  # a function may give points
    few = guessed and 1 < len(values) <= min(most, len(scores) / 2) and not (values % 1).any()
    if not (few or np.isin(values, (0, 1)).all()):
        return []
    labels = " or ".join(f"{value:g}" for value in (values if few else (0, 1)))
    return model.said(
        [
            f"gives classes, as if it had no predict_proba, so its scores are {labels}. A "
            "threshold then does nothing. Pass a model or a function that gives probabilities."
        ]
    )


def _codes_for_gaps(model: Model, rows: np.ndarray) -> Iterator[str]:
    """Values that look like a code for a gap, where the score depends on whether they are one."""
    columns, own = model.columns, model.columns.own(rows)
    suspects: dict[float, list[str]] = {}
    for at, name in enumerate(columns.names):
        if at not in columns.codec.levels and at not in columns.numbers:
            for value in _odd_ends(own[:, at]):
                suspects.setdefault(value, []).append(name)
    for value, names in suspects.items():
        with_gaps = rows.copy()
        with_gaps[:, columns.positions] = np.where(own == value, np.nan, rows[:, columns.positions])
        if moved := np.count_nonzero(model.predict(with_gaps) != model.predict(rows)):
            yield (
                "is an XGBoost Booster, which does not keep the code for missing values that it "
                f"was trained with. {value:.15g} looks like one in {listing(names)}, and as a gap "
                f"it would change {moved:,} of {len(rows):,} scores."
            )


def _odd_ends(column: np.ndarray) -> Iterator[float]:
    """The least or the greatest value, if it is all nines, or is repeated and stands apart."""
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    for end, rest in ((0, values[1:]), (-1, values[:-1])) if len(values) > 2 else ():
        value, apart = values[end], np.abs(rest - values[end]).min()
        nines = re.fullmatch(r"-9+|9{3,}", f"{value:.15g}") and apart > 1
        if nines or (counts[end] > 1 and (apart > np.ptp(rest) or value == -1 < 0 <= rest[0])):
            yield value
