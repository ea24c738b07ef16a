"""LightGBM, stored in its own format."""

from functools import partial
from typing import Any

import lightgbm
import numpy as np

from xstab.data.features import Features
from xstab.fitting.members import Member, fit_members, mean_model, saved_members
from xstab.fitting.task import Fitted, Task
from xstab.libraries.lightgbm.trees import lightgbm_nodes
from xstab.model.model import Model
from xstab.model.scorer import FLOAT64
from xstab.store.weights import Arrays

QUIET = {"num_threads": 1, "verbosity": -1}
FIXED = QUIET | {
    "deterministic": True,
    "force_col_wise": True,  # or it would choose by timing both ways
    "subsample_freq": 1,  # or it would ignore `subsample`
}


def fit(
    task: Task, *, n_estimators: int, max_depth: int | None, members: int = 1, **parameters: Any
) -> Fitted:
    """Grow `n_estimators` trees, after any that the task starts from.

    `parameters` are LightGBM's own, such as `num_leaves` and `learning_rate`.
    """

    def boost(rows: np.ndarray, labels: np.ndarray, seed: int, start: bytes | None) -> bytes:
        given = FIXED | parameters | {"max_depth": max_depth or -1, "seed": seed}
        outcome = task.features.outcome
        given["objective"] = outcome.task  # LightGBM has the same three names
        given |= {"num_class": outcome.outputs} if outcome.is_multiclass else {}
        data, earlier = lightgbm.Dataset(rows, labels), _booster(start) if start else None
        return _save(lightgbm.train(given, data, n_estimators, init_model=earlier))

    return fit_members(task, boost, members)


def refresh(task: Task, *, decay_rate: float, members: int = 1, **_saved: Any) -> Fitted:
    """`Booster.refit` on the trees that the task starts from, which hold their own settings."""

    def boost(rows: np.ndarray, labels: np.ndarray, seed: int, start: bytes | None) -> bytes:
        assert start
        return _save(_booster(start).refit(rows, labels, decay_rate=decay_rate))

    return fit_members(task, boost, members)


def load(arrays: Arrays, features: Features, *, model: dict, device: str = "cpu") -> Model:
    members = [
        Member(partial(_margin, each), partial(lightgbm_nodes, each))
        for each in map(_booster, saved_members(arrays))
    ]
    return mean_model(members, arrays, features, FLOAT64)


def _margin(booster: lightgbm.Booster, rows: np.ndarray) -> np.ndarray:
    return np.asarray(booster.predict(rows, raw_score=True, num_threads=1))


def _booster(saved: bytes) -> lightgbm.Booster:
    return lightgbm.Booster(model_str=saved.decode())


def _save(booster: lightgbm.Booster) -> bytes:
    return booster.model_to_string().encode()
