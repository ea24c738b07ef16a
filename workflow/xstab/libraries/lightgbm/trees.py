"""LightGBM's trees as `Nodes`, and other trees in the shell of a LightGBM model."""

import copy
from typing import Any

import numpy as np

from xstab.libraries.library import set_by_any_name
from xstab.model.layout import Layout, gain_scale, in_rounds
from xstab.model.scorer import Untrusted
from xstab.model.trees import LEAF, Nodes, tree, weighted

BY_LEVELS, GAP_LEFT, ZERO_IS_GAP, NAN_IS_GAP = 1, 2, 4, 8  # the bits of a decision's type
LARGEST = 1e300  # LightGBM's stand-in for infinity
ROWS = 100_000  # that a tree is said to have had, if its covers are no counts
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
            leaf = node["leaf_value"], False, -1.0, node.get("leaf_count", 0)
            fields.append((LEAF, LEAF, 0, 0.0, *leaf))
            continue
        limit, gaps, gap_left = node["threshold"], node["missing_type"], node["default_left"]
        if node["decision_type"] == "==":
            levels[position] = [int(level) for level in str(limit).split("||")]
            limit, gap_left = 0.0, False
        elif gaps == "None":  # where training had no gaps, a gap is read as 0
            gap_left = limit >= 0
        children, within = (len(nodes), len(nodes) + 1), ZERO if gaps == "Zero" else -1.0
        fields.append((*children, node["split_feature"], limit, 0.0, gap_left, within, 0))
        nodes += [node["left_child"], node["right_child"]]
    *splits, gap_left, gap_within, cover = zip(*fields, strict=True)
    return tree(*splits, gap_left=gap_left, gap_within=gap_within, levels=levels, cover=cover)


def with_trees(model: Any, own: list[Nodes], nodes: Nodes, chosen: tuple[int, ...]) -> Any:
    """`Shell.write`, given the model's own trees of each class."""
    twin = copy.deepcopy(model)
    booster = getattr(twin, "booster_", twin)
    head, _, rest = booster.model_to_string().partition("\nTree=0\n")
    lines = [
        "objective=binary sigmoid:1" if line.startswith("objective=binary") else line
        for line in head.split("\n")
        if not line.startswith(OUTDATED)
    ]
    rounds = in_rounds(nodes, own, chosen)
    scale = gain_scale(rounds, booster.feature_importance("gain").sum())
    for number, layout in enumerate(layout for each in rounds for layout in each):
        fields = _written(layout, scale)
        lines += [f"Tree={number}", *(f"{n}={_listed(v)}" for n, v in fields.items()), "", ""]
    lines.append("end of trees" + rest.partition("\nend of trees")[2])

    has_stopped = getattr(model, "booster_", model).best_iteration > 0  # which a copy forgets
    best = len(rounds) if has_stopped else 0
    booster.model_from_string("\n".join(lines))
    booster.best_iteration = best
    if twin is not booster:
        twin._best_iteration = best  # `best_iteration_` reads it, and has no setter
        set_by_any_name(twin, n_estimators=len(rounds))
    return twin


def _written(layout: Layout, scale: float) -> dict[str, Any]:
    is_split = layout.is_split
    # Splits and leaves are numbered apart, and a child that is leaf n is written as ~n.
    number = np.where(is_split, is_split.cumsum() - 1, ~((~is_split).cumsum() - 1))
    left = layout.first_child[is_split]
    threshold = np.nan_to_num(layout.limit[is_split], nan=-LARGEST).clip(-LARGEST, LARGEST)
    decision = np.where(layout.gap_within[is_split] < 0, NAN_IS_GAP, ZERO_IS_GAP)
    decision += GAP_LEFT * layout.gap_left[is_split]

    listing, words = number[list(layout.levels)], [_bits(each) for each in layout.levels.values()]
    threshold[listing], decision[listing] = np.arange(len(listing)), BY_LEVELS + NAN_IS_GAP
    fields = {
        "num_leaves": len(left) + 1,
        "num_cat": len(listing),
        "split_feature": layout.column[is_split],
        "split_gain": scale * layout.gain[is_split],
        "threshold": threshold,
        "decision_type": decision,
        "left_child": number[left],
        "right_child": number[left + 1],
    }
    counts = layout.cover * (ROWS / layout.cover[0] if (layout.cover % 1).any() else 1)
    counts = counts.round().clip(min=1).astype(int)
    for node in np.flatnonzero(is_split)[::-1].tolist():  # its contributions need exact sums
        counts[node] = counts[layout.first_child[node] : layout.first_child[node] + 2].sum()
    for kind, which in (("leaf", ~is_split), ("internal", is_split)):
        fields[f"{kind}_value"] = layout.mean[which]
        fields[f"{kind}_weight"] = fields[f"{kind}_count"] = counts[which]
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
