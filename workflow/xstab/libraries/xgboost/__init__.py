"""XGBoost's estimators and Boosters."""

import copy
import json
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from xstab.libraries.library import (
    POWERS,
    FileFormat,
    Library,
    check_fitted,
    classifies,
    from_package,
    is_a,
    log_odds_if_two,
    not_fitted,
    numbers_in,
    set_by_any_name,
)
from xstab.libraries.xgboost.levels import known_levels, notes_on_levels
from xstab.libraries.xgboost.trees import declared, with_trees, xgboost_nodes
from xstab.model.columns import Interface
from xstab.model.model import Model, Shell, outcome_for
from xstab.model.native import Native
from xstab.model.scorer import logit, sigmoid
from xstab.model.trees import Trees, joined

RAW = "binary:logitraw"  # `predict` gives the log-odds, and so does `predict_proba`
HARD = "multi:softmax"  # a Booster's `predict` gives the class
AS_CLASSIFIER = "xstab_as_classifier"  # an attribute that `_load` sets
CALL = "predict(xgboost.DMatrix(rows, enable_categorical=True{missing})"
NO_OFFSET = "base_margin=[0] * len(rows)"
BINARY = ("binary:logistic", "reg:logistic", "binary:hinge", RAW)


def is_booster(model: Any) -> bool:
    return is_a(model, "xgboost", "Booster")


def read(model: Any, missing: float | None = None) -> Model:
    """`missing` is the code for a gap that a Booster was trained with, which it does not keep."""
    from xgboost import Booster, DMatrix

    bare = is_booster(model)
    check_fitted(model)
    booster = model if bare else model.get_booster()
    try:
        count = booster.num_features()
    except ValueError:  # where XGBoost 3.4 counts none
        count = 0
    if not count:
        raise not_fitted("Booster")
    learner = json.loads(booster.save_config())["learner"]
    objective, linear = learner["objective"]["name"], _is_linear(booster)
    code = missing if bare else model.missing
    code = np.nan if code is None else code
    stops = not bare or booster.attr(AS_CLASSIFIER) is not None
    rounds = _best_rounds(booster) if stops else None

    count_of_classes = int(learner["learner_model_param"]["num_class"])
    outcome = outcome_for(())
    if hasattr(model, "predict_proba"):
        outcome = classifies(type(model).__name__, model.classes_)
    elif bare and (count_of_classes or objective in BINARY):
        outcome = outcome_for(range(count_of_classes or 2))

    def predict(rows: Any, margin: bool = False) -> np.ndarray:
        if not bare and margin:
            return model.predict(rows, output_margin=True)
        if not bare:
            return model.predict(rows) if outcome.is_number else model.predict_proba(rows)
        if objective == HARD and not margin:
            return softmax(predict(rows, margin=True), axis=1)
        if linear or (not margin and type(model).predict is not Booster.predict):
            with suppress(TypeError):  # a subclass's own `predict` may take a table
                return model.predict(rows)
            matrix = DMatrix(rows, missing=code, enable_categorical=True)
            return model.predict(matrix, output_margin=True) if margin else model.predict(matrix)
        kind = "margin" if margin else "value"
        used = {"iteration_range": (0, rounds or 0), "missing": code}
        return booster.inplace_predict(rows, predict_type=kind, **used)

    def inputs(rows: Any, wanted: np.ndarray) -> np.ndarray:
        values = numbers_in(rows, wanted, np.float32, absent=np.nan)
        values[values == np.float32(code)] = np.nan
        return values

    second = (-1.0, 1.0) if count_of_classes else (1.0,)

    nodes_of = cache(partial(xgboost_nodes, booster, rounds))

    def trees(by_class: Any = second) -> Trees:
        return Trees.of(nodes_of(tuple(by_class)), "log_odds", inputs)

    def contributions(rows: Any) -> np.ndarray:
        matrix = DMatrix(_plain(rows, booster), missing=code, enable_categorical=True)
        used = {"iteration_range": (0, rounds or 0), "validate_features": False}
        return Booster.predict(booster, matrix, pred_contribs=True, **used)

    def native(by_class: Any = second) -> Native:
        return Native.of(trees(by_class), contributions, by_class)

    def margin(rows: Any) -> np.ndarray:
        return log_odds_if_two(predict(rows if linear else _plain(rows, booster), margin=True))

    def shell() -> Shell:
        own = [nodes_of(tuple(each)) for each in np.eye(count_of_classes or 1)]
        return Shell(
            core=model,
            count=count,
            read=inputs,
            nodes=lambda: joined(own, [-1, 1]) if len(own) == 2 else own[0],
            raw=margin,
            write=partial(with_trees, model, own),
            size=sum(len(each.roots) for each in own),
            per_round=len(own),
            listing=[at for at, kind in enumerate(booster.feature_types or ()) if kind == "c"],
            **declared(booster),
        )

    found = Model(
        title="xgboost Booster" if bare else type(model).__name__,
        outcome=outcome,
        predict=predict,
        margin=margin,
        trees=None if linear else trees,
        native=None if linear else native,
        shell=None if linear else shell,
        power=_power(learner["objective"]),
        intercept=0.0 if count_of_classes else _intercept(learner),
        interface=Interface(
            names=booster.feature_names and list(booster.feature_names),
            count=count,
            levels=partial(known_levels, booster),
            predicts_itself=not bare and objective != RAW,
            forgets_missing=bare and missing is None,
            missing=None if np.isnan(code) else code,
        ),
    )
    notes = notes_on_levels(booster)
    if objective == RAW and not outcome.is_number:
        notes.append(f"gives log-odds ({RAW}), so its probability is their sigmoid.")
        found = replace(found, predict=lambda rows: sigmoid(predict(rows, True)))
    if not stops and (best := _best_rounds(booster)) and best < booster.num_boosted_rounds():
        notes.append(
            f"stopped early at round {best}, but a Booster predicts with all its "
            f"{booster.num_boosted_rounds()} rounds, and so does xstab. To leave the later ones "
            f"out, pass or save booster[:{best}]."
        )
    return replace(found, notes=tuple(notes))


def _power(objective: dict[str, Any]) -> float | None:
    if tweedie := objective.get("tweedie_regression_param"):
        return round(float(tweedie["tweedie_variance_power"]), 6)  # it was a float32
    return POWERS.get(objective["name"].partition(":")[2])


def _intercept(learner: dict[str, Any]) -> float:
    """`base_score` as a margin. It is one number, or since XGBoost 3.1 a list of them."""
    score = float(np.ravel(json.loads(learner["learner_model_param"]["base_score"]))[0])
    objective = learner["objective"]
    if objective["name"] in BINARY[:2]:
        return float(logit(np.array(score)))
    return float(np.log(score)) if _power(objective) else score


def _plain(rows: Any, booster: Any) -> Any:
    """A frame of floats as an array, which XGBoost takes several times as fast."""
    framed = isinstance(rows, pd.DataFrame) and list(rows.columns) == booster.feature_names
    return rows.to_numpy() if framed and (rows.dtypes == np.float64).all() else rows


def _is_linear(booster: Any) -> bool:
    return json.loads(booster.save_config())["learner"]["gradient_booster"]["name"] == "gblinear"


def _best_rounds(booster: Any) -> int | None:
    """After early stopping, the rounds that XGBoost's scikit-learn classifier predicts with."""
    best = booster.attr("best_iteration")
    return None if best is None or _is_linear(booster) else int(best) + 1


def _load(path: Path) -> Any:
    """A file that XGBClassifier saved stands for that classifier, which stops at its best round."""
    from xgboost import Booster

    booster = Booster(model_file=bytearray(path.read_bytes()))
    booster.set_attr(**{AS_CLASSIFIER: booster.attr("scikit_learn")})
    return booster


def _save(model: Any, path: Path, columns: int) -> None:
    """Without the rounds after its best, which a Booster would predict with."""
    booster = model if is_booster(model) else model.get_booster()
    stops = booster is not model or booster.attr(AS_CLASSIFIER) is not None
    if stops and (best := _best_rounds(booster)) and best < booster.num_boosted_rounds():
        model = booster[:best]
    model.save_model(path)


def _opened(path: Path) -> Any:
    from xgboost import Booster

    return Booster(model_file=path)


def _call(
    booster: Any, rows: Any, missing: float | None, with_offset: bool = False, **how: bool
) -> np.ndarray:
    from xgboost import DMatrix

    code = np.nan if missing is None else missing
    offsets = np.zeros(np.shape(rows)[0]) if with_offset else None
    return booster.predict(
        DMatrix(rows, missing=code, enable_categorical=True, base_margin=offsets), **how
    )


def _train_on(model: Any, rows: Any, labels: np.ndarray, rounds: int, rate: float | None) -> Any:
    """It goes on from the round that it predicts with, for all the `rounds`."""
    booster, fresh = model.get_booster(), copy.deepcopy(model)
    start = booster[:best] if (best := _best_rounds(booster)) else booster
    start.set_attr(best_iteration=None, best_score=None)
    set_by_any_name(fresh, learning_rate=rate)
    fresh.set_params(n_estimators=rounds, early_stopping_rounds=None)
    return fresh.fit(rows, labels, xgb_model=start)


LIBRARY = Library(
    recognises=from_package("xgboost"),
    read=read,
    file=FileFormat(
        name="XGBoost",
        holds=lambda head, _: (
            head.lstrip()[:1] == b"{" and (b"learner" in head or b"Config" in head)
        ),
        load=_load,
        suffix=".json",
        save=_save,
        opened=("xgboost.Booster(model_file={file})", _opened),
    ),
    calls={
        f"{CALL})": _call,
        f"{CALL}, output_margin=True)": partial(_call, output_margin=True),
        f"{CALL[:-1]}, {NO_OFFSET}))": partial(_call, with_offset=True),
    },
    offset="base_margin",
    flavour="xgboost",
    train_on=_train_on,
    in_a_job={"n_jobs": 1},
)
