"""CatBoost's models."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from xstab.libraries.catboost.shell import catboost_shell
from xstab.libraries.catboost.trees import catboost_trees, in_its_order
from xstab.libraries.library import (
    ALIASES,
    FileFormat,
    Library,
    classifies,
    from_package,
    is_a,
    log_odds_if_two,
    not_fitted,
    numbers_in,
    own_threshold,
)
from xstab.model.columns import Interface, KnownLevels
from xstab.model.model import Model, outcome_for
from xstab.model.native import Native, weighted_classes

LOGISTIC = ("Logloss", "CrossEntropy", "Focal")
LOG_LINKS = ("Poisson", "Tweedie")
AS_LOGARITHM = "is a sum of models with a log link, so what it predicts is the logarithm."


def read(model: Any) -> Model:
    name = type(model).__name__
    if not model.is_fitted():
        raise not_fitted(name)
    # What `sum_models` makes has at most a loss among its settings, and `get_all_params` fails.
    recorded = model.get_metadata()
    losses = [
        json.loads(recorded.get(key, "{}")).get("loss_function", {})
        for key in ("params", "model0:params")
    ]
    loss, of_parts = (each.get("type", "") for each in losses)
    power = float(losses[0].get("params", {}).get("variance_power", 1))
    classes = () if model.classes_ is None else model.classes_
    outcome = outcome_for(())
    if hasattr(model, "predict_proba") or len(classes) or loss.startswith(LOGISTIC):
        outcome = classifies(name, classes if len(classes) else (0, 1))
    names, threshold = list(model.feature_names_), None
    if outcome.task == "binary":  # a model from a file has no `get_probability_threshold`
        cut = float(recorded.get("binclass_probability_threshold", 0.5))
        threshold = own_threshold(cut, outcome.classes[1])

    def margin(rows: Any) -> np.ndarray:
        return log_odds_if_two(model.predict(rows, prediction_type="RawFormulaVal"))

    # CatBoostRegressor's own default, which a model from a file lacks.
    number = "Exponent" if loss in LOG_LINKS else "RawFormulaVal"
    predict = partial(model.predict, prediction_type=number if outcome.is_number else "Probability")
    if estimator := is_a(model, "catboost", "CatBoostClassifier", "CatBoostRegressor"):
        predict = getattr(model, "predict_proba", model.predict)
    categories = dict.fromkeys(model.get_cat_feature_indices(), KnownLevels(None))
    return Model(
        title=name,
        outcome=outcome,
        predict=predict,
        margin=margin,
        trees=partial(catboost_trees, model),
        native=partial(_native, model),
        shell=partial(catboost_shell, model, margin),
        threshold=threshold,
        power=power if loss in LOG_LINKS else None,
        warnings=(AS_LOGARITHM,) if of_parts in LOG_LINKS and not loss else (),
        interface=Interface(
            names=None if names == [str(i) for i in range(len(names))] else names,
            hint=names,
            count=len(names),
            levels=lambda columns: categories,
            predicts_itself=estimator,
        ),
    )


def _native(model: Any, by_class: Any = None) -> Native:
    """CatBoost shares out what a combination of categories earns, so this needs no trees."""
    from catboost import Pool

    kinds = {
        "cat_features": model.get_cat_feature_indices(),
        "text_features": model.get_text_feature_indices(),
    }

    def values(rows: Any) -> np.ndarray:
        pool = Pool(in_its_order(model, rows), **{n: at for n, at in kinds.items() if at})
        given = model.get_feature_importance(pool, type="ShapValues")
        second = (1.0,) if given.ndim == 2 else (-1.0, 1.0)
        return weighted_classes(given, second if by_class is None else by_class)

    def cells(rows: Any) -> np.ndarray:
        every = np.arange(len(model.feature_names_))
        if not any(kinds.values()):
            return numbers_in(in_its_order(model, rows), every, np.float64)
        table = pd.DataFrame(in_its_order(model, rows))
        hashes = [pd.util.hash_pandas_object(column, index=False) for _, column in table.items()]
        return np.array(hashes, dtype=np.float64)

    return Native(values, cells, np.arange(len(model.feature_names_)))


def _load(path: Path) -> Any:
    import catboost

    return catboost.CatBoost().load_model(blob=path.read_bytes())


def _call(kind: str, model: Any, rows: Any, missing: float | None) -> np.ndarray:
    return model.predict(rows, kind)


def _train_on(model: Any, rows: Any, labels: np.ndarray, rounds: int, rate: float | None) -> Any:
    """Left to itself, CatBoost would choose a much higher rate for so few rounds."""
    outdated = (*ALIASES["learning_rate"], *ALIASES["n_estimators"], "boost_from_average")
    kept = {name: value for name, value in model.get_params().items() if name not in outdated}
    asked = {"n_estimators": rounds, "learning_rate": rate or model.learning_rate_}
    fresh = type(model)(**kept | asked)  # a fitted one refuses `set_params`
    return fresh.fit(rows, labels, init_model=model)


LIBRARY = Library(
    recognises=from_package("catboost"),
    read=read,
    file=FileFormat(
        name="CatBoost",
        holds=lambda head, _: head.startswith(b"CBM1"),
        load=_load,
        suffix=".cbm",
        save=lambda model, path, columns: model.save_model(str(path)),
        opened=("catboost.CatBoost().load_model({file})", _load),
        after_pickle=True,
    ),
    calls={
        f"predict(rows, '{kind}')": partial(_call, kind) for kind in ("Probability", "Exponent")
    },
    offset="baseline",
    flavour="catboost",
    train_on=_train_on,
    seed="random_seed",
    in_a_job={"thread_count": 1, "allow_writing_files": False},
    can_be_cloned=False,  # it copies its lists, which `clone` takes for a fault
)
