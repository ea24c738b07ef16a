"""Other trees in the shell of an XGBoost model."""

import copy
import json
from typing import Any

import numpy as np

from xstab.model.layout import Layout, laid_out
from xstab.model.trees import LEAF, Nodes

NO_PARENT = 2**31 - 1
LARGEST = float(np.finfo(np.float32).max)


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
        _tree(nodes, layout, features) | {"id": number}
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


def _tree(nodes: Nodes, layout: Layout, features: int) -> dict[str, Any]:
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
