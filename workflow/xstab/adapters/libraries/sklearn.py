"""Classifiers in scikit-learn's style, and the trees of its own."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from xstab.adapters.encoders import levels_behind
from xstab.adapters.intake import (
    HINT_ATTRIBUTES,
    Columns,
    Intake,
    Known,
    Linear,
    not_fitted,
    numbers_in,
    recorded_names,
    two_classes,
)
from xstab.data.rows import library_of
from xstab.errors import XstabError
from xstab.models.trees import LEAF, Nodes, Trees, joined, tree

FORESTS = {f"{n}Classifier" for n in ("DecisionTree", "ExtraTree", "RandomForest", "ExtraTrees")}
LINEAR = {"LogisticRegression", "SGDClassifier"}


def check_classifier(model: Any) -> None:
    """Refuse a regressor or an unfitted model, where scikit-learn can tell."""
    if hasattr(model, "__sklearn_tags__"):
        from sklearn.base import is_regressor
        from sklearn.exceptions import NotFittedError
        from sklearn.utils.validation import check_is_fitted

        name = type(model).__name__
        if is_regressor(model):
            raise XstabError(f"The {name} is a regressor, and xstab needs a binary classifier.")
        try:
            check_is_fitted(model)
        except NotFittedError:
            raise not_fitted(name) from None


def take_in(model: Any) -> Intake:
    """Anything with `predict_proba`, or at least `predict`."""
    name, kinds = type(model).__name__, {kind.__name__ for kind in type(model).__mro__}
    classes = two_classes(name, getattr(model, "classes_", (0, 1)))
    fields: dict[str, Any] = {}
    if hasattr(model, "predict_proba"):
        fields = {
            "predict": model.predict_proba,
            "margin": getattr(model, "decision_function", None),
        }
    elif hasattr(model, "classes_"):
        fields["predict"] = lambda rows: np.asarray(model.predict(rows)) == classes[1]
        fields["warnings"] = ("has no predict_proba, so its scores are 0 or 1.",)
    else:
        fields["predict"] = model.predict

    if kinds & FORESTS:
        fields["trees"] = partial(_forest, model)
    elif "GradientBoostingClassifier" in kinds:
        slope = 2 if model.loss == "exponential" else 1  # that loss fits half the log-odds
        fields["margin"] = lambda rows: slope * model.decision_function(rows)
        fields["trees"] = partial(_boosted, model, slope)
    elif "HistGradientBoostingClassifier" in kinds:
        fields |= _histogram(model)
    elif kinds & LINEAR and isinstance(model.coef_, np.ndarray):
        fields["linear"] = Linear(model, lambda rows: rows)
    return Intake(
        title=name,
        classes=classes,
        names=recorded_names(model),
        hint=recorded_names(model, HINT_ATTRIBUTES),
        count=getattr(model, "n_features_in_", None),
        predicts_itself=hasattr(model, "predict_proba"),
        opaque=library_of(model) - {"builtins", "abc"} != {"sklearn"},
        **fields,
    )


def _forest(model: Any) -> Trees:
    trees = [member.tree_ for member in getattr(model, "estimators_", [model])]
    nodes = joined([_tree(each, each.value[:, 0, 1]) for each in trees], 1 / len(trees))
    return Trees.of(nodes, "probability", partial(numbers_in, dtype=np.float32))


def _boosted(model: Any, slope: float) -> Trees:
    trees = [member.tree_ for member in model.estimators_[:, 0]]
    nodes = joined(
        [_tree(each, each.value[:, 0, 0]) for each in trees], slope * model.learning_rate
    )
    return Trees.of(nodes, "log_odds", partial(numbers_in, dtype=np.float32))


def _tree(fitted: Any, value: np.ndarray) -> Nodes:
    splits = (fitted.children_left, fitted.children_right, fitted.feature, fitted.threshold)
    return tree(*splits, value, gap_left=fitted.missing_go_to_left)


def _histogram(model: Any) -> dict[str, Any]:
    """Its trees and levels, which scikit-learn offers only through private attributes."""
    if not all(hasattr(model, name) for name in ("_predictors", "_preprocessor", "_preprocess_X")):
        return {}

    def trees() -> Trees:
        nodes = joined([_histogram_tree(predictor) for (predictor,) in model._predictors])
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
