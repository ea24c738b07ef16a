"""Looking inside scikit-learn's Pipelines, searches and other wrappers."""

from collections.abc import Callable
from typing import Any


def unwrapped(model: Any) -> Any:
    """The model that a search or a `FrozenEstimator` hands every call to."""
    if type(model).__name__ == "FrozenEstimator":
        return unwrapped(model.estimator)
    return unwrapped(model.best_estimator_) if hasattr(model, "best_estimator_") else model


def steps_of(model: Any) -> list[Any]:
    """A Pipeline's steps that act on a prediction, with nested ones laid out. Or the model."""
    model = unwrapped(model)
    if not hasattr(model, "steps"):
        return [model]
    *early, last = (step for _, step in model.steps)
    acting = [step for step in early if hasattr(step, "transform")]
    return [part for step in (*acting, last) for part in steps_of(step)]


def split(model: Any) -> tuple[Callable[[Any], Any], Any]:
    """What a Pipeline does to the rows first, and its last step."""
    *early, last = steps_of(model)

    def transform(rows: Any) -> Any:
        for step in early:
            rows = step.transform(rows)
        return rows

    return transform, last


def members_of(model: Any) -> list[Any]:
    """The fitted models that a calibrator, a threshold, a vote or a stack hands its rows to."""
    if hasattr(model, "calibrated_classifiers_"):
        return [fold.estimator for fold in model.calibrated_classifiers_]
    if hasattr(model, "named_estimators_"):
        return model.estimators_
    return [model.estimator_] if "Threshold" in type(model).__name__ else []
