"""Reasons as a lender works them out: by each library's own call, and with nothing of xstab."""

import catboost
import numpy as np
import pandas as pd
import xgboost
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import Pipeline

from xstab.explainers.engines.shap import shap


def contributions(model, rows, of_class=None):
    """By column of `rows`. An encoder's outputs are summed by the names that it gives them."""
    if isinstance(model, CalibratedClassifierCV):
        folds = [contributions(fold.estimator, rows) for fold in model.calibrated_classifiers_]
        return sum(folds) / len(folds)
    if not isinstance(model, Pipeline):
        return pd.DataFrame(of_library(model, rows, of_class), rows.index, rows.columns)
    values = of_library(model[-1], model[:-1].transform(rows), of_class)
    made = [name.partition("__")[2] for name in model[:-1].get_feature_names_out()]
    made = [name.removeprefix("missingindicator_") for name in made]
    sums = {c: values[:, [name.startswith(c) for name in made]].sum(axis=1) for c in rows}
    return pd.DataFrame(sums, rows.index)


def of_library(model, rows, of_class):
    library, count = type(model).__module__.partition(".")[0], rows.shape[1]
    if library == "xgboost":
        missing = getattr(model, "missing", np.nan)
        matrix = xgboost.DMatrix(rows, missing=missing, enable_categorical=True)
        booster = model if isinstance(model, xgboost.Booster) else model.get_booster()
        rounds = (0, getattr(model, "best_iteration", -1) + 1)
        values = booster.predict(matrix, pred_contribs=True, iteration_range=rounds)
    elif library == "lightgbm":
        values = model.predict(rows, pred_contrib=True)
        values = values.toarray() if hasattr(values, "toarray") else values
    elif library == "catboost":
        pool = catboost.Pool(rows, cat_features=model.get_cat_feature_indices() or None)
        values = model.get_feature_importance(pool, type="ShapValues")
    else:
        values = shap.TreeExplainer(model).shap_values(rows)
        return values[..., 1 if of_class is None else of_class] if values.ndim == 3 else values
    return values.reshape(rows.shape[0], -1, count + 1)[:, of_class or 0, :-1]


def sets_of(values, most):
    """Each row's reasons, where a positive value is adverse."""
    return [frozenset(line[line > 0].nlargest(most).index) for _, line in values.iterrows()]


def share_alike(first, second, most):
    pairs = zip(sets_of(first, most), sets_of(second, most), strict=True)
    return np.mean([a == b for a, b in pairs])
