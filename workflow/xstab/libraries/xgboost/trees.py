"""XGBoost's trees as `Nodes`, and other trees in the shell of an XGBoost model."""

import copy
import json
from typing import Any

import numpy as np

from xstab.model.layout import Layout, laid_out
from xstab.model.scorer import Untrusted
from xstab.model.trees import LEAF, Nodes, tree, weighted

NO_PARENT = 2**31 - 1
LARGEST = float(np.finfo(np.float32).max)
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
    return weighted([_read(each) for each in trees], weights)


def _read(saved: dict[str, Any]) -> Nodes:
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


def with_trees(model: Any, nodes: Nodes, covers: np.ndarray) -> Any:
    """A copy whose log-odds are its base score plus these trees, which test its own columns."""
    twin = copy.deepcopy(model)
    booster = twin.get_booster() if hasattr(twin, "get_booster") else twin
    saved = json.loads(booster.save_raw("json"))
    learner, features = saved["learner"], booster.num_features()
    shell = learner["gradient_booster"]
    shell = shell.get("gbtree", shell)["model"]
    shell.pop("weight_drop", None)  # dart's weights are in the leaves already

    listing = nodes.first_level < nodes.end_level  # XGBoost lists the levels that go right
    trees = [
        _written(nodes, layout, features) | {"id": number}
        for number, layout in enumerate(laid_out(nodes, covers, listing))
    ]
    shell["gbtree_model_param"] |= {"num_trees": str(len(trees)), "num_parallel_tree": "1"}
    shell |= {"trees": trees, "tree_info": [0] * len(trees)}
    shell["iteration_indptr"] = list(range(len(trees) + 1))
    learner["gradient_booster"] = {"name": "gbtree", "model": shell}
    for name in ("best_iteration", "best_score"):
        learner["attributes"].pop(name, None)

    booster.load_model(bytearray(json.dumps(saved, ensure_ascii=False).encode()))
    if twin is not booster:
        twin.n_estimators = len(trees)
    return twin


def _written(nodes: Nodes, layout: Layout, features: int) -> dict[str, Any]:
    order, left, levels = layout.order, layout.first_child, layout.levels
    splits, listing = left != LEAF, np.isin(np.arange(len(order)), list(levels))
    parents = np.full(len(order), NO_PARENT)
    parents[left[splits]] = parents[left[splits] + 1] = np.flatnonzero(splits)
    # XGBoost tests x < threshold in float32. A limit of NaN sends every known value right.
    limit = np.nan_to_num(nodes.limit[order], nan=-LARGEST).clip(-LARGEST, LARGEST / 2)
    near = limit.astype(np.float32)
    threshold = np.where(near > limit, near, np.nextafter(near, LARGEST))
    sizes = [len(each) for each in levels.values()]
    fields = {
        "left_children": left,
        "right_children": np.where(splits, left + 1, LEAF),
        "parents": parents,
        "split_indices": np.where(splits, nodes.column[order], 0),
        "split_conditions": np.where(splits, threshold * ~listing, layout.mean),
        "split_type": listing.astype(int),
        "default_left": ((nodes.gap_left[order] ^ listing) & splits).astype(int),
        "base_weights": layout.mean,
        "loss_changes": layout.gain,
        "sum_hessian": layout.cover,
        "categories": [level for each in levels.values() for level in each],
        "categories_nodes": list(levels),
        "categories_segments": np.cumsum([0, *sizes])[:-1],
        "categories_sizes": sizes,
    }
    counts = {
        "num_deleted": 0,
        "num_feature": features,
        "num_nodes": len(order),
        "size_leaf_vector": 1,
    }
    arrays = {name: np.asarray(values).tolist() for name, values in fields.items()}
    return arrays | {"tree_param": {name: str(count) for name, count in counts.items()}}
