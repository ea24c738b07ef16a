"""From any model to its `Intake`, through the Pipelines, searches and wrappers around it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from os import PathLike
from typing import Any

from xstab.data.rows import library_of
from xstab.errors import XstabError
from xstab.libraries import catboost, lightgbm, sklearn, statsmodels, xgboost
from xstab.libraries.calibration import trees_behind
from xstab.libraries.encoders import is_opaque, levels_behind
from xstab.libraries.intake import Intake, all_levels, not_fitted, recorded_names


def take_in(model: Any, missing: float | None = None) -> Intake:
    """Refuse an unfitted model, and what is no model at all.

    `missing` is the code for a gap that an XGBoost Booster was trained with.
    """
    if isinstance(model, Intake):  # a study's own model
        return model
    name, homes = type(model).__name__, library_of(model)
    if "xstab" in homes and hasattr(model, "intake"):  # one that `stabilise` made
        return model.intake()
    if isinstance(model, type):
        raise XstabError(f"{model.__name__} is a class. Pass a fitted instance of it.")
    if missing is not None and not ("xgboost" in homes and name == "Booster"):
        raise XstabError(
            f"A code for missing values is only for an XGBoost Booster or file. A {name} keeps "
            "its own, so leave the code out."
        )
    if homes & {"torch", "skorch"}:
        from xstab.libraries import torch

        return torch.take_in(model)
    if "statsmodels" in homes:
        return statsmodels.take_in(model)
    if not any(hasattr(model, method) for method in ("predict", "predict_proba", "fit")):
        if callable(model):
            title = f"function {getattr(model, '__name__', name)}"
            return Intake(title=title, predict=model, kind="function", undeclared=True, opaque=True)
        raise XstabError(
            f"A {name} is not a model. Pass an estimator, a torch module, or a function from rows "
            "to one score each."
            + " For a file, use the command `xstab compare`."
            * isinstance(model, str | PathLike)
        )
    if name == "FrozenEstimator" or hasattr(model, "best_estimator_"):
        inner = model.estimator if name == "FrozenEstimator" else model.best_estimator_
        return _judged_by(model, take_in(inner))
    if name in ("FixedThresholdClassifier", "TunedThresholdClassifierCV"):
        return _thresholded(model)
    if hasattr(model, "steps"):
        return _judged_by(model, _pipeline(model))
    if "catboost" in homes:
        return catboost.take_in(model)
    sklearn.check_fitted(model)
    if "xgboost" in homes:
        return xgboost.take_in(model, missing)
    if "lightgbm" in homes:
        return lightgbm.take_in(model)
    return _with_members(sklearn.take_in(model), model)


def _judged_by(wrapper: Any, inner: Intake) -> Intake:
    """The wrapper's own prediction stands, and what was found inside it is only a short cut."""
    own = getattr(wrapper, "predict_proba" if len(inner.classes) else "predict", None)
    return replace(inner, predict=own) if own and inner.predicts_itself else inner


def _thresholded(model: Any) -> Intake:
    """Its probability is the inner model's. A fixed threshold needs no fit of its own."""
    tuned = type(model).__name__.startswith("Tuned")
    if tuned and not hasattr(model, "estimator_"):
        raise not_fitted(type(model).__name__)
    inner = take_in(getattr(model, "estimator_", model.estimator))
    threshold = model.best_threshold_ if tuned else model.threshold
    inner = replace(inner, threshold=None if threshold in ("auto", 0.5) else float(threshold))
    if inner.warnings and not hasattr(model, "predict_proba"):  # then its decision is its score
        inner = replace(inner, predict=lambda rows: model.predict(rows) == inner.classes[1])
    return replace(inner, title=f"{type(model).__name__} around {inner.title}")


def _pipeline(model: Any) -> Intake:
    *early, final = (step for _, step in model.steps)
    steps = [step for step in early if hasattr(step, "transform")]  # samplers act only in `fit`
    last = take_in(final)
    if not steps:
        return last
    first = steps[0]
    while hasattr(first, "steps"):
        first = first.steps[0][1]

    def transform(rows: Any) -> Any:
        return reduce(lambda passed, step: step.transform(passed), steps, rows)

    return replace(
        behind(transform, last),
        title="Pipeline ending in " + last.title.removeprefix("Pipeline ending in "),
        names=recorded_names(first),
        count=getattr(first, "n_features_in_", None),
        levels=partial(levels_behind, steps, last),
        opaque=last.opaque or any(map(is_opaque, steps)),
    )


def behind(transform: Callable[[Any], Any], last: Intake) -> Intake:
    """The same model, for rows that go through `transform` first."""
    margin, trees, linear = last.margin, last.trees, last.linear

    def uncalibrated(rows: Any) -> Intake | None:
        inner = last.uncalibrated(transform(rows))
        return inner and behind(transform, inner)

    return replace(
        last,
        kind="estimator",
        transforms=True,
        predict=lambda rows: last.predict(transform(rows)),
        margin=margin and (lambda rows: margin(transform(rows))),
        module=None,
        trees=trees and (lambda *by_class: trees(*by_class).behind(transform)),
        linear=linear and replace(linear, inputs=lambda rows: linear.inputs(transform(rows))),
        uncalibrated=uncalibrated,
        ready=last.ready and behind(transform, last.ready),
    )


def _with_members(intake: Intake, model: Any) -> Intake:
    """A calibrator, a vote or a stack hands its rows on, so it needs what its members know."""
    folds = getattr(model, "calibrated_classifiers_", [])
    inner = [fold.estimator for fold in folds]
    if hasattr(model, "named_estimators_") or type(model).__name__ == "OneVsRestClassifier":
        inner = model.estimators_
    if hasattr(model, "regressor_"):  # a TransformedTargetRegressor
        inner = [model.regressor_]
    try:
        members = [take_in(each) for each in inner]
    except XstabError:  # the wrapper's own prediction still stands
        return replace(intake, opaque=True)
    if not members:
        return intake
    # LightGBM turns spaces into underscores, and another member may insist on the spaces.
    spellings = [each.names for each in (intake, *members) if each.names]
    if folds and len(intake.classes) == 2:
        intake = replace(intake, uncalibrated=partial(trees_behind, folds, members))
    return replace(
        intake,
        names=max(spellings, key=lambda names: "".join(names).count(" "), default=None),
        count=intake.count or next((each.count for each in members if each.count), None),
        levels=lambda columns: all_levels(member.levels(columns) for member in members),
        opaque=any(member.opaque for member in members),
    )
