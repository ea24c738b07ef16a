"""Estimators in scikit-learn's style, and the trees of its own."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from xstab.data.rows import library_of
from xstab.libraries.encoders import levels_behind
from xstab.libraries.intake import (
    HINT_ATTRIBUTES,
    Columns,
    Intake,
    Known,
    Linear,
    classes_of,
    not_fitted,
    numbers_in,
    recorded_names,
)
from xstab.model.trees import LEAF, Nodes, Trees, joined, tree, weighted

TASKS = ("Classifier", "Regressor")
FORESTS = {
    n + t for n in ("DecisionTree", "ExtraTree", "RandomForest", "ExtraTrees") for t in TASKS
}
BOOSTED = {f"GradientBoosting{task}" for task in TASKS}
HISTOGRAM = {f"Hist{name}" for name in BOOSTED}
LINEAR = {"LogisticRegression", "SGDClassifier", "LinearModel", "SGDRegressor"}
ONE = (1.0,)


def check_fitted(model: Any) -> None:
    """Refuse an unfitted model, where scikit-learn can tell."""
    if hasattr(model, "__sklearn_tags__"):
        from sklearn.exceptions import NotFittedError
        from sklearn.utils.validation import check_is_fitted

        try:
            check_is_fitted(model)
        except NotFittedError:
            raise not_fitted(type(model).__name__) from None


def is_regressor(model: Any) -> bool:
    tags = getattr(model, "__sklearn_tags__", None)
    return tags is not None and tags().estimator_type == "regressor"


def take_in(model: Any) -> Intake:
    """Anything with `predict_proba`, or at least `predict`."""
    name, kinds = type(model).__name__, {kind.__name__ for kind in type(model).__mro__}
    number = is_regressor(model)
    classes = [] if number else classes_of(name, getattr(model, "classes_", (0, 1)))
    fields: dict[str, Any] = {"predict": getattr(model, "predict", None)}
    if hasattr(model, "predict_proba") and not number:
        fields["predict"] = model.predict_proba
        fields["margin"] = getattr(model, "decision_function", None)
    elif hasattr(model, "classes_") and not number:
        fields["predict"] = lambda rows: np.asarray(model.predict(rows)).reshape(-1, 1) == classes
        fields["warnings"] = ("has no predict_proba, so its scores are 0 or 1.",)

    if kinds & FORESTS:
        fields["trees"] = partial(_forest, model)
    elif kinds & BOOSTED:
        slope = 2 if model.loss == "exponential" else 1  # that loss fits half the log-odds
        fields["margin"] = None if number else lambda rows: slope * model.decision_function(rows)
        fields["trees"] = partial(_boosted, model, slope)
    elif kinds & HISTOGRAM:
        fields |= _histogram(model)
        if number and model.loss in ("poisson", "gamma"):
            fields["margin"] = lambda rows: np.log(model.predict(rows))
    elif kinds & LINEAR and isinstance(getattr(model, "coef_", None), np.ndarray):
        fields["linear"] = Linear(model, lambda rows: rows)
    return Intake(
        title=name,
        classes=classes,
        names=recorded_names(model),
        hint=recorded_names(model, HINT_ATTRIBUTES),
        count=getattr(model, "n_features_in_", None),
        undeclared=not (number or hasattr(model, "classes_")),
        predicts_itself=number or hasattr(model, "predict_proba"),
        opaque=library_of(model) - {"builtins", "abc"} != {"sklearn"},
        **fields,
    )


def _forest(model: Any, by_class: Any = None) -> Trees:
    trees = [member.tree_ for member in getattr(model, "estimators_", [model])]
    values = [each.value[:, 0] for each in trees]
    values = [each[:, -1] if by_class is None else each @ by_class for each in values]
    nodes = joined(list(map(_tree, trees, values)), 1 / len(trees))
    return Trees.of(nodes, "probability", partial(numbers_in, dtype=np.float32))


def _boosted(model: Any, slope: float, by_class: Any = ONE) -> Trees:
    trees = [member.tree_ for member in model.estimators_.ravel()]
    parts = [_tree(each, each.value[:, 0, 0]) for each in trees]
    nodes = weighted(parts, slope * model.learning_rate * np.resize(by_class, len(trees)))
    return Trees.of(nodes, "log_odds", partial(numbers_in, dtype=np.float32))


def _tree(fitted: Any, value: np.ndarray) -> Nodes:
    splits = (fitted.children_left, fitted.children_right, fitted.feature, fitted.threshold)
    return tree(*splits, value, gap_left=fitted.missing_go_to_left)


def _histogram(model: Any) -> dict[str, Any]:
    """Its trees and levels, which scikit-learn offers only through private attributes."""
    if not all(hasattr(model, name) for name in ("_predictors", "_preprocessor", "_preprocess_X")):
        return {}

    def trees(by_class: Any = ONE) -> Trees:
        parts = [_histogram_tree(each) for predictors in model._predictors for each in predictors]
        nodes = weighted(parts, np.resize(by_class, len(parts)))
        plain = Trees.of(nodes, "log_odds", partial(numbers_in, dtype=np.float64))
        encoded = model._preprocessor is not None  # which also puts the categories first
        return plain.behind(partial(model._preprocess_X, reset=False)) if encoded else plain

    def levels(columns: Columns) -> dict[int, Known]:
        """As pandas categoricals, which is how a refit would know them."""
        found = levels_behind([model._preprocessor], None, columns).items()
        return {at: Known(pd.Series(k.levels).dropna().tolist(), True) for at, k in found}

    return {"trees": trees, "levels": levels}


def _histogram_tree(predictor: Any) -> Nodes:
    nodes = predictor.nodes
    bits = np.unpackbits(predictor.raw_left_cat_bitsets.view(np.uint8), 1, bitorder="little")
    listing = np.flatnonzero(nodes["is_categorical"].astype(bool) & (nodes["is_leaf"] == 0))
    return tree(
        np.where(nodes["is_leaf"], LEAF, nodes["left"].astype(int)),
        *(nodes[field] for field in ("right", "feature_idx", "num_threshold", "value")),
        gap_left=nodes["missing_go_to_left"],
        levels={node: np.flatnonzero(bits[nodes["bitset_idx"][node]]) for node in listing.tolist()},
    )
