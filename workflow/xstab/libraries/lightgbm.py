"""LightGBM's estimators and Boosters."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from xstab.data.levels import Levels
from xstab.errors import XstabError
from xstab.libraries.intake import (
    Columns,
    Intake,
    Known,
    classes_of,
    given_names,
    log_odds_if_two,
    not_fitted,
    numbers_in,
)
from xstab.libraries.lightgbm_trees import lightgbm_nodes
from xstab.model.trees import Trees

LOGISTIC = ("binary", "cross_entropy")


def take_in(model: Any) -> Intake:
    bare = not hasattr(model, "booster_")
    booster = model if bare else model.booster_
    if not booster.num_trees():
        raise not_fitted("Booster")
    head = booster.dump_model(1)
    objective, *settings = head.get("objective", "custom").split()
    # The raw score is the trees' sum, even in a forest, whose prediction is from their mean.
    slope = float(dict(s.split(":") for s in settings if ":" in s).get("sigmoid", 1))
    if head["average_output"]:
        slope /= (
            booster.best_iteration if booster.best_iteration > 0 else booster.current_iteration()
        )
    margins, is_classifier = head["num_class"], hasattr(model, "predict_proba")
    classes: Sequence[Any] = range(margins if margins > 1 else 2 * (objective in LOGISTIC))
    if not bare:
        classes = classes_of(type(model).__name__, model.classes_) if is_classifier else ()

    def trees(by_class: Any = (-1.0, 1.0) if margins > 1 else (1.0,)) -> Trees:
        nodes = lightgbm_nodes(booster, slope * np.array(by_class))
        return Trees.of(nodes, "log_odds", partial(numbers_in, dtype=np.float64))

    return Intake(
        title="lightgbm Booster" if bare else type(model).__name__,
        predict=model.predict_proba if is_classifier else model.predict,
        classes=classes,
        names=given_names(booster.feature_name()),
        count=booster.num_feature(),
        levels=partial(_levels, booster),
        margin=lambda rows: slope * log_odds_if_two(model.predict(rows, raw_score=True)),
        trees=trees,
        predicts_itself=not bare,
    )


def _levels(booster: Any, columns: Columns) -> dict[int, Known]:
    """LightGBM keeps the levels in the order of the columns, without saying which those were."""
    if not (stored := booster.pandas_categorical):
        return {}
    declared = booster.params.get("categorical_column") or booster.params.get("categorical_feature")
    known = [Levels(levels) for levels in stored]

    def evidence(position: int) -> tuple[bool, bool, float]:
        """Text or a categorical must be one of them. Other numbers may, if they look the part."""
        listed, column = position in (declared or ()), columns[position]
        if column is None:
            return False, listed, 0.0
        values = column.dropna().unique()[:50]
        found = max(sum(each.find(value) is not None for value in values) for each in known)
        share = found / max(len(values), 1)
        text = not pd.api.types.is_numeric_dtype(column) and column.dtype != bool
        return text, listed, share

    scores = [evidence(position) for position in range(len(columns))]
    ranked = sorted(range(len(columns)), key=scores.__getitem__, reverse=True)
    chosen, others = ranked[: len(stored)], ranked[len(stored) :]
    if len(chosen) == len(stored) and (not others or scores[others[0]] < scores[chosen[-1]]):
        return {p: Known(levels, True) for p, levels in zip(sorted(chosen), stored, strict=True)}
    if any(column is None for column in columns):
        return {}
    raise XstabError(
        f"It was fitted on {len(stored)} pandas categoricals, and it is unclear which columns "
        "those are. Give just those columns the type category."
    )
