"""XGBoost's trees as `Nodes`, and other trees in the shell of an XGBoost model."""

import copy
import json
import re
from typing import Any

import numpy as np

from xstab.model.layout import Layout, gain_scale, in_rounds
from xstab.model.scorer import Untrusted
from xstab.model.trees import LEAF, Nodes, tree, weighted

NO_PARENT = 2**31 - 1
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
    splits = left, right, saved["split_indices"], below
    value[left != LEAF] = 0  # from XGBoost 3.5, a split that sets the gaps apart is at infinity
    return tree(*splits, value, gap_left=gap_left, levels=levels, cover=saved["sum_hessian"])


def declared(booster: Any) -> dict[str, Any]:
    """Its constraints, as fields of a `Shell`. A model from a file has lost them."""
    config = json.loads(booster.save_config())["learner"]["gradient_booster"]
    settings = config.get("gbtree", config).get("tree_train_param", {})
    return {
        "monotone": [int(n) for n in re.findall(r"-?\d", settings.get("monotone_constraints", ""))],
        "groups": json.loads(settings.get("interaction_constraints") or "[]"),
    }


def with_trees(model: Any, own: list[Nodes], nodes: Nodes, chosen: tuple[int, ...]) -> Any:
    """`Shell.write`, given the model's own trees of each class."""
    twin = copy.deepcopy(model)
    booster = twin.get_booster() if hasattr(twin, "get_booster") else twin
    saved = json.loads(booster.save_raw("json"))
    learner, features = saved["learner"], booster.num_features()
    held = learner["gradient_booster"]
    held = held.get("gbtree", held)["model"]
    held.pop("weight_drop", None)  # dart's weights are in the leaves already

    rounds = in_rounds(nodes, own, chosen, lists_right=True)
    scale = gain_scale(rounds, sum(booster.get_score(importance_type="total_gain").values()))
    layouts = (layout for each in rounds for layout in each)
    trees = [_written(each, features, scale) | {"id": at} for at, each in enumerate(layouts)]
    held["gbtree_model_param"] |= {"num_trees": str(len(trees)), "num_parallel_tree": "1"}
    held |= {"trees": trees, "tree_info": [*range(len(own))] * len(rounds)}
    held["iteration_indptr"] = list(range(0, len(trees) + 1, len(own)))
    learner["gradient_booster"] = {"name": "gbtree", "model": held}
    if "best_iteration" in learner["attributes"]:
        learner["attributes"]["best_iteration"] = str(len(rounds) - 1)

    booster.load_model(bytearray(json.dumps(saved, ensure_ascii=False).encode()))
    if twin is not booster:  # `set_params` hands all the settings to the Booster again
        twin.n_estimators, twin.booster = len(rounds), twin.booster and "gbtree"
    return twin


def _written(layout: Layout, features: int, scale: float) -> dict[str, Any]:
    left, splits, levels = layout.first_child, layout.is_split, layout.levels
    listing = np.isin(np.arange(len(left)), list(levels))
    parents = np.full(len(left), NO_PARENT)
    parents[left[splits]] = parents[left[splits] + 1] = np.flatnonzero(splits)
    threshold = np.nextafter(layout.limit_in_float32(), np.inf)  # it tests x < threshold
    sizes = [len(each) for each in levels.values()]
    fields = {
        "left_children": left,
        "right_children": np.where(splits, left + 1, LEAF),
        "parents": parents,
        "split_indices": np.where(splits, layout.column, 0),
        "split_conditions": np.where(splits, threshold * ~listing, layout.mean),
        "split_type": listing.astype(int),
        "default_left": (layout.gap_left & splits).astype(int),
        "base_weights": layout.mean,
        "loss_changes": scale * layout.gain,
        "sum_hessian": layout.cover,
        "categories": [level for each in levels.values() for level in each],
        "categories_nodes": list(levels),
        "categories_segments": np.cumsum([0, *sizes])[:-1],
        "categories_sizes": sizes,
    }
    counts = {
        "num_deleted": 0,
        "num_feature": features,
        "num_nodes": len(left),
        "size_leaf_vector": 1,
    }
    arrays = {name: np.asarray(values).tolist() for name, values in fields.items()}
    return arrays | {"tree_param": {name: str(count) for name, count in counts.items()}}
