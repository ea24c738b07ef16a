"""XGBoost, stored in its own format."""

from functools import partial
from typing import Any

import numpy as np
import xgboost

from xstab.data.features import Features
from xstab.models.ranks import rank_levels, ranked, ranked_trees
from xstab.models.scorer import FLOAT32, Scorer
from xstab.models.task import Fitted, Task
from xstab.models.trees import Trees, xgboost_nodes
from xstab.store.weights import Arrays


def fit(task: Task, *, n_estimators: int, **parameters: Any) -> Fitted:
    """`parameters` are XGBoost's own: `max_depth`, `learning_rate` and `reg_lambda`."""

    def one(rows: np.ndarray, labels: np.ndarray, seed: int) -> Arrays:
        ranks = rank_levels(rows, labels, task.features)
        data = xgboost.DMatrix(ranked(rows, ranks, task.features), labels, nthread=1)
        fixed = {"objective": "binary:logistic", "nthread": 1, "seed": seed}
        booster = xgboost.train(fixed | parameters, data, n_estimators)
        return ranks | {"booster": np.frombuffer(booster.save_raw("ubj"), dtype=np.uint8)}

    return task.each(one)


def scorer(
    arrays: Arrays, features: Features, *, model: dict, target: str, device: str = "cpu"
) -> Scorer:
    """The booster's margin, which is the log-odds."""
    booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(arrays["booster"]))
    inputs = partial(ranked, arrays=arrays, features=features)

    def raw(rows: np.ndarray) -> np.ndarray:
        return booster.inplace_predict(inputs(rows), predict_type="margin").astype(np.float64)

    def trees() -> Trees:
        return ranked_trees(xgboost_nodes(booster), "log_odds", arrays, features)

    return Scorer(raw, target == "probability", FLOAT32, trees=trees)
