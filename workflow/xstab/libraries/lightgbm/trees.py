"""LightGBM's trees as `Nodes`, and other trees in the shell of a LightGBM model."""

import copy
from typing import Any

import numpy as np

from xstab.model.layout import Layout, laid_out
from xstab.model.scorer import Untrusted
from xstab.model.trees import LEAF, Nodes, tree, weighted

BY_LEVELS, GAP_LEFT, ZERO_IS_GAP, NAN_IS_GAP = 1, 2, 4, 8  # the bits of a decision's type
LARGEST = 1e300  # LightGBM's stand-in for infinity
OUTDATED = ("tree_sizes=", "average_output")
ZERO = float(np.float32(1e-35))  # what `zero_as_missing` takes for zero


def lightgbm_nodes(booster: Any, by_class: Any = (1.0,)) -> Nodes:
    """They test float64 inputs. `by_class` has a weight for each class with trees of its own."""
    saved = booster.dump_model()["tree_info"]
    parts = [_read(each["tree_structure"]) for each in saved]
    return weighted(parts, np.resize(by_class, len(saved)))  # the classes take turns


def _read(root: dict[str, Any]) -> Nodes:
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


def with_trees(model: Any, nodes: Nodes, covers: np.ndarray) -> Any:
    """A copy whose log-odds are the sum of these trees, which test its own columns."""
    twin = copy.deepcopy(model)
    booster = getattr(twin, "booster_", twin)
    head, _, rest = booster.model_to_string().partition("\nTree=0\n")
    lines = [
        "objective=binary sigmoid:1" if line.startswith("objective=binary") else line
        for line in head.split("\n")
        if not line.startswith(OUTDATED)
    ]
    for number, layout in enumerate(laid_out(nodes, covers, np.zeros(len(covers), dtype=bool))):
        fields = _written(nodes, layout)
        lines += [f"Tree={number}", *(f"{n}={_listed(v)}" for n, v in fields.items()), "", ""]
    lines.append("end of trees" + rest.partition("\nend of trees")[2])

    booster.model_from_string("\n".join(lines))
    booster.best_iteration = 0  # which means all of them
    if twin is not booster:
        twin.n_estimators = len(nodes.roots)
    return twin


def _written(nodes: Nodes, layout: Layout) -> dict[str, Any]:
    is_split = layout.first_child != LEAF
    # Splits and leaves are numbered apart, and a child that is leaf n is written as ~n.
    number = np.where(is_split, is_split.cumsum() - 1, ~((~is_split).cumsum() - 1))
    splits, left = layout.order[is_split], layout.first_child[is_split]
    threshold = np.nan_to_num(nodes.limit[splits], nan=-LARGEST).clip(-LARGEST, LARGEST)
    decision = np.where(nodes.gap_within[splits] < 0, NAN_IS_GAP, ZERO_IS_GAP)
    decision += GAP_LEFT * nodes.gap_left[splits]

    listing, words = number[list(layout.levels)], [_bits(each) for each in layout.levels.values()]
    threshold[listing], decision[listing] = np.arange(len(listing)), BY_LEVELS + NAN_IS_GAP
    fields = {
        "num_leaves": len(splits) + 1,
        "num_cat": len(listing),
        "split_feature": nodes.column[splits],
        "split_gain": layout.gain[is_split],
        "threshold": threshold,
        "decision_type": decision,
        "left_child": number[left],
        "right_child": number[left + 1],
    }
    for kind, which in (("leaf", ~is_split), ("internal", is_split)):
        fields[f"{kind}_value"], fields[f"{kind}_weight"] = layout.mean[which], layout.cover[which]
        fields[f"{kind}_count"] = layout.cover[which].astype(int)
    if words:
        fields["cat_boundaries"] = np.cumsum([0, *map(len, words)])
        fields["cat_threshold"] = np.concatenate(words)
    return fields | {"is_linear": 0, "shrinkage": 1}


def _bits(levels: list[int]) -> np.ndarray:
    """The levels as a set of bits, in words of 32."""
    flags = np.isin(np.arange(32 * (max(levels) // 32 + 1)), levels)
    return np.packbits(flags, bitorder="little").view("<u4")


def _listed(values: Any) -> str:
    return " ".join(map(repr, np.atleast_1d(values).tolist()))
