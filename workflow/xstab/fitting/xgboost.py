"""XGBoost, stored in its own format."""

import warnings
from functools import partial
from typing import Any

import numpy as np
import xgboost

from xstab.data.features import Features
from xstab.fitting.members import Member, fit_members, mean_model, saved_members
from xstab.fitting.task import Fitted, Task
from xstab.libraries.xgboost.trees import OBJECTIVES, xgboost_nodes
from xstab.model.model import Model
from xstab.model.scorer import FLOAT32
from xstab.store.weights import Arrays

REFRESH: dict[str, Any] = {"process_type": "update", "updater": "refresh", "refresh_leaf": True}


def fit(task: Task, *, n_estimators: int, members: int = 1, **parameters: Any) -> Fitted:
    """Grow `n_estimators` trees, after any that the task starts from.

    `parameters` are XGBoost's own, such as `max_depth` and `learning_rate`.
    """

    def boost(rows: np.ndarray, labels: np.ndarray, seed: int, start: bytes | None) -> bytes:
        data = xgboost.DMatrix(rows, labels, nthread=1)
        outcome = task.features.outcome
        fixed = {"objective": OBJECTIVES[outcome.task], "nthread": 1, "seed": seed}
        fixed |= {"num_class": outcome.outputs} if outcome.is_multiclass else {}
        earlier = _booster(start) if start else None
        with warnings.catch_warnings():  # XGBoost warns of any `updater`, though it documents this
            warnings.filterwarnings("ignore", "(?s).*manually specified the `updater`")
            booster = xgboost.train(fixed | parameters, data, n_estimators, xgb_model=earlier)
        return bytes(booster.save_raw("ubj"))

    return fit_members(task, boost, members)


def refresh(task: Task, **settings: Any) -> Fitted:
    """Fit anew, round by round, the leaves of the trees that the task starts from."""
    return fit(task, **settings | REFRESH)


def load(arrays: Arrays, features: Features, *, model: dict, device: str = "cpu") -> Model:
    members = [
        Member(partial(each.inplace_predict, predict_type="margin"), partial(xgboost_nodes, each))
        for each in map(_booster, saved_members(arrays))
    ]
    return mean_model(members, arrays, features, FLOAT32)


def _booster(saved: bytes) -> xgboost.Booster:
    return xgboost.Booster({"nthread": 1}, model_file=bytearray(saved))
