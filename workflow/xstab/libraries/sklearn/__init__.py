"""Estimators in scikit-learn's style, whoever wrote them. Its own have trees or terms as well."""

import copy
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from xstab.data.rows import library_of
from xstab.libraries.library import (
    HINT_ATTRIBUTES,
    POWERS,
    Library,
    check_fitted,
    classifies,
    is_a,
    numbers_in,
    recorded_names,
)
from xstab.libraries.sklearn import shells, trees
from xstab.model.columns import Interface
from xstab.model.model import Model, Terms, outcome_for


def read(model: Any) -> Model:
    """Anything with `predict_proba`, or at least `predict`."""
    check_fitted(model)
    name, number = type(model).__name__, is_regressor(model)
    outcome = outcome_for(()) if number else classifies(name, getattr(model, "classes_", (0, 1)))
    fields: dict[str, Any] = {"predict": getattr(model, "predict", None)}
    if number and _has_log_link(model):
        fields["margin"] = lambda rows: np.log(model.predict(rows))
    elif hasattr(model, "predict_proba") and not number:
        fields["predict"] = model.predict_proba
        fields["margin"] = getattr(model, "decision_function", None)
    elif hasattr(model, "classes_") and not number:
        classes = list(outcome.classes)
        fields["predict"] = lambda rows: np.asarray(model.predict(rows)).reshape(-1, 1) == classes
    interface = Interface(
        names=recorded_names(model),
        hint=recorded_names(model, HINT_ATTRIBUTES),
        count=getattr(model, "n_features_in_", None),
        undeclared=not (number or hasattr(model, "classes_")),
        predicts_itself=number or hasattr(model, "predict_proba"),
        opaque=library_of(model) - {"builtins", "abc"} != {"sklearn"},
    )

    if is_a(model, "sklearn.tree", "BaseDecisionTree") or _is(model, "RandomForest", "ExtraTrees"):
        fields["trees"] = partial(trees.forest_trees, model)
        if hasattr(model, "estimators_"):
            fields["shell"] = partial(shells.forest, model, fields["predict"])
    elif _is(model, "GradientBoosting"):
        slope = 2 if model.loss == "exponential" else 1  # that loss fits half the log-odds
        fields["margin"] = None if number else lambda rows: slope * model.decision_function(rows)
        fields["trees"] = partial(trees.boosted_trees, model, slope)
        fields["shell"] = partial(shells.boosted, model, slope, fields["margin"] or model.predict)
    elif _is(model, "HistGradientBoosting") and set(trees.PRIVATE_PARTS) <= set(dir(model)):
        fields["trees"] = partial(trees.histogram_trees, model)
        fields["shell"] = partial(shells.histogram, model, fields.get("margin") or model.predict)
        interface = replace(interface, levels=partial(trees.histogram_levels, model))
    elif _is_linear(model):
        line = np.ravel(model.coef_)
        inputs = partial(numbers_in, wanted=np.arange(len(line)), dtype=np.float64)
        intercept, signs = float(np.sum(model.intercept_)), getattr(model, "positive", 0) is True
        fields["terms"] = Terms(
            inputs, line, intercept, model, partial(_with_line, model), signs=signs
        )
    return Model(
        title=name,
        outcome=outcome,
        interface=interface,
        power=_power(model) if number else None,
        **fields,
    )


def is_regressor(model: Any) -> bool:
    with suppress(AttributeError):  # also that of a mixin without BaseEstimator
        if kind := model.__sklearn_tags__().estimator_type:
            return kind == "regressor"
    declared = getattr(model, "_estimator_type", None)  # as before scikit-learn 1.6
    return declared == "regressor" or is_a(model, "sklearn.base", "RegressorMixin")


def _is(model: Any, *ensembles: str) -> bool:
    names = [name + task for name in ensembles for task in ("Classifier", "Regressor")]
    return is_a(model, "sklearn.ensemble", *names)


def _is_linear(model: Any) -> bool:
    homes = (each.__module__ for each in type(model).__mro__)
    own = any(home.startswith("sklearn.linear_model") for home in homes)
    return own and isinstance(getattr(model, "coef_", None), np.ndarray)


def _with_line(model: Any, weight: float, change: np.ndarray, bias: float) -> Any:
    fitted = copy.deepcopy(model)
    fitted.coef_ = weight * model.coef_ + change.reshape(model.coef_.shape)
    fitted.intercept_ = weight * model.intercept_ + bias
    return fitted


def _power(model: Any) -> float | None:
    if is_a(model, "sklearn.linear_model", "TweedieRegressor"):
        return float(model.power) or None
    for name, power in POWERS.items():
        by_class = is_a(model, "sklearn.linear_model", f"{name.capitalize()}Regressor")
        if by_class or name in (str(getattr(model, key, None)) for key in ("loss", "criterion")):
            return power
    return None


def _has_log_link(model: Any) -> bool:
    if is_a(model, "sklearn.linear_model", "TweedieRegressor"):
        return model.link == "log" or (model.link == "auto" and model.power > 0)
    if is_a(model, "sklearn.compose", "TransformedTargetRegressor"):
        tried = np.array([[0.5], [1.0], [2.0]])
        with suppress(ValueError):  # several targets
            return np.allclose(model.transformer_.inverse_transform(tried), np.exp(tried))
    if _is(model, "HistGradientBoosting") or is_a(model, "sklearn.neural_network", "MLPRegressor"):
        return model.loss in ("poisson", "gamma")
    return is_a(model, "sklearn.linear_model", "PoissonRegressor", "GammaRegressor")


def _train_on(model: Any, rows: Any, labels: np.ndarray, steps: int, rate: float | None) -> Any:
    if not _is(model, "GradientBoosting"):
        if getattr(model, "early_stopping", None) is True:  # which `partial_fit` refuses
            model.early_stopping = False
            if hasattr(model, "loss_curve_"):  # a network that stopped early has no best loss
                model.best_loss_ = min(model.loss_curve_)
        for _ in range(steps):
            model.partial_fit(rows, labels)
        return model
    # It would apply a new rate to the old trees too, so their leaves are scaled to stay.
    rate = rate or model.learning_rate
    for tree in model.estimators_.ravel():
        tree.tree_.value[:] *= model.learning_rate / rate
    model.n_estimators, model.learning_rate = len(model.estimators_) + steps, rate
    own = {"warm_start": model.warm_start, "n_iter_no_change": model.n_iter_no_change}
    vars(model).update(warm_start=True, n_iter_no_change=None)
    model.fit(rows, labels)
    vars(model).update(own)
    return model


LIBRARY = Library(
    recognises=lambda model: any(hasattr(model, n) for n in ("predict", "predict_proba", "fit")),
    read=read,
    train_on=_train_on,
)
