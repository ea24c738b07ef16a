"""XGBoost's trees, in the one form of `Nodes`."""

import json
from typing import Any

import numpy as np

from xstab.model.scorer import Untrusted
from xstab.model.trees import Nodes, tree, weighted

OBJECTIVES = {
    "binary": "binary:logistic",
    "multiclass": "multi:softprob",
    "regression": "reg:squarederror",
}


def xgboost_nodes(booster: Any, rounds: int | None = None, by_class: Any = (1.0,)) -> Nodes:
    """The trees of an XGBoost Booster's first `rounds`, or of all. They test float32 inputs.

    `by_class` has a weight for each class that has trees of its own.
    """
    saved = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
    model = saved.get("gbtree", saved)["model"]
    trees = model["trees"][: model["iteration_indptr"][-1 if rounds is None else rounds]]
    # Dart weighs each tree. From XGBoost 3.4 it is saved as an ordinary booster with weights.
    weights = saved.get("weight_drop") or model.get("weight_drop") or [1.0] * len(trees)
    if any(int(each["tree_param"]["size_leaf_vector"]) > 1 for each in trees):
        raise Untrusted("its leaves hold vectors")
    weights = np.array(by_class)[model["tree_info"][: len(trees)]] * weights[: len(trees)]
    return weighted([_xgboost_tree(each) for each in trees], weights)


def _xgboost_tree(saved: dict[str, Any]) -> Nodes:
    value = np.array(saved["split_conditions"], dtype=np.float32).astype(np.float64)
    left, right = np.array(saved["left_children"]), np.array(saved["right_children"])
    gap_left = np.array(saved["default_left"], dtype=bool)
    listed = (saved[f"categories_{part}"] for part in ("nodes", "segments", "sizes"))
    levels = {
        node: saved["categories"][start : start + size]
        for node, start, size in zip(*listed, strict=True)
    }
    at = list(levels)  # XGBoost lists the levels that go right
    left[at], right[at], gap_left[at] = right[at], left[at], ~gap_left[at]
    below = np.nextafter(value, -np.inf)  # it tests x < value
    return tree(left, right, saved["split_indices"], below, value, gap_left=gap_left, levels=levels)
