"""XGBoost and LightGBM, bare or at the end of a Pipeline, behind one classifier interface."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from xstab.audit.inputs.wrappers import split
from xstab.errors import XstabError
from xstab.models.scorer import sigmoid

# The objectives whose margin is the log-odds of two classes.
BINARY = ("binary:logistic", "binary:logitraw", "reg:logistic", "binary", "cross_entropy")


@dataclass(frozen=True)
class Boosted:
    """A classifier whose `decision_function` is the trees' margin."""

    predict_proba: Callable[[Any], np.ndarray]
    decision_function: Callable[[Any], np.ndarray]
    classes_: Any = (0, 1)


def library(model: Any) -> str | None:
    """The name of the boosting library that the model's class comes from, if any."""
    homes = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    return next(iter(homes & {"xgboost", "lightgbm"}), None)


def booster_of(model: Any) -> Any:
    return (
        model.get_booster() if hasattr(model, "get_booster") else getattr(model, "booster_", model)
    )


def as_classifier(model: Any) -> Any:
    """The model with access to its margin, if it is boosted by either library."""
    transform, last = split(model)
    if library(last) is None:
        return model
    bare = not hasattr(last, "predict_proba")
    slope = _log_odds_per_margin(last) if bare else 1.0

    def margin(rows: Any) -> np.ndarray:
        rows = transform(rows)
        if library(last) == "lightgbm":
            return slope * last.predict(rows, raw_score=True)
        if bare:
            return last.inplace_predict(
                rows, iteration_range=(0, rounds(last)), predict_type="margin"
            )
        return last.predict(rows, output_margin=True)

    if bare:
        return Boosted(lambda rows: sigmoid(margin(rows)), margin)
    return Boosted(model.predict_proba, margin, model.classes_)


def rounds(model: Any) -> int:
    """The rounds that an XGBoost classifier predicts with: after early stopping, not all."""
    booster = booster_of(model)
    best = booster.attr("best_iteration")
    return booster.num_boosted_rounds() if best is None else int(best) + 1


def booster_names(model: Any) -> tuple[list[str] | None, int]:
    """The features' names, unless the library made them up, and their count."""
    booster = booster_of(model)
    if library(model) == "xgboost":
        return booster.feature_names, booster.num_features()
    names = booster.feature_name()
    return (None if names == [f"Column_{i}" for i in range(len(names))] else names), len(names)


def _log_odds_per_margin(booster: Any) -> float:
    slope = 1.0
    if library(booster) == "xgboost":
        try:
            booster.num_features()
        except ValueError:
            raise XstabError("The Booster is not fitted. Train it first.") from None
        learner = json.loads(booster.save_config())["learner"]
        objective = learner["objective"]["name"]
    else:
        if not booster.num_trees():
            raise XstabError("The Booster is not fitted. Train it first.")
        objective, *settings = booster.dump_model(1).get("objective", "custom").split()
        slope = float(dict(s.split(":") for s in settings if ":" in s).get("sigmoid", 1))
    if objective.startswith("multi"):
        raise XstabError(
            f"The Booster is multi-class (objective '{objective}'). xstab handles two classes."
        )
    if objective not in BINARY:
        raise XstabError(
            f"The Booster is a regressor or gives no probability (objective '{objective}'), and "
            "xstab needs a binary classifier. To audit its score anyway, wrap it in a function."
        )
    return slope
