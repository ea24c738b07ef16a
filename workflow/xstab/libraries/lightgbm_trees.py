"""The trees of a LightGBM Booster, read without importing LightGBM."""

from typing import Any

import numpy as np

from xstab.model.scorer import Untrusted
from xstab.model.trees import LEAF, Nodes, tree, weighted

ZERO = float(np.float32(1e-35))  # what `zero_as_missing` takes for zero


def lightgbm_nodes(booster: Any, by_class: Any = (1.0,)) -> Nodes:
    """They test float64 inputs. `by_class` has a weight for each class with trees of its own."""
    saved = booster.dump_model()["tree_info"]
    parts = [_tree(each["tree_structure"]) for each in saved]
    return weighted(parts, np.resize(by_class, len(saved)))  # the classes take turns


def _tree(root: dict[str, Any]) -> Nodes:
    nodes, fields, levels = [root], [], {}
    for position, node in enumerate(nodes):  # the list grows by each split's children
        if node.get("leaf_features"):
            raise Untrusted("its leaves hold linear models")
        if "leaf_value" in node:
            fields.append((LEAF, LEAF, 0, 0.0, node["leaf_value"], False, -1.0))
            continue
        limit, gaps, gap_left = node["threshold"], node["missing_type"], node["default_left"]
        if node["decision_type"] == "==":
            levels[position] = [int(level) for level in str(limit).split("||")]
            limit, gap_left = 0.0, False
        elif gaps == "None":  # where training had no gaps, a gap is read as 0
            gap_left = limit >= 0
        children, within = (len(nodes), len(nodes) + 1), ZERO if gaps == "Zero" else -1.0
        fields.append((*children, node["split_feature"], limit, 0.0, gap_left, within))
        nodes += [node["left_child"], node["right_child"]]
    *splits, gap_left, gap_within = zip(*fields, strict=True)
    return tree(*splits, gap_left=gap_left, gap_within=gap_within, levels=levels)
