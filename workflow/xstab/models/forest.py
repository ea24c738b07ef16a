"""scikit-learn's decision tree and random forest, stored as arrays of nodes."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.tree._tree import NODE_DTYPE, Tree

from xstab.data.features import Features
from xstab.models.ranks import rank_levels, ranked
from xstab.models.scorer import Scorer, Trees, logit
from xstab.models.task import Fitted, Task
from xstab.store.weights import Arrays

PURE_LEAF = 1e-6  # how far a probability of 0 or 1 moves in, to have log-odds


def fit_tree(task: Task, *, max_depth: int) -> Fitted:
    return task.each(partial(_fit, partial(DecisionTreeClassifier, max_depth=max_depth), task))


def fit_forest(task: Task, *, max_depth: int, n_estimators: int) -> Fitted:
    forest = partial(RandomForestClassifier, n_estimators, max_depth=max_depth)
    return task.each(partial(_fit, forest, task))


def _fit(estimator: Any, task: Task, rows: np.ndarray, labels: np.ndarray, seed: int) -> Arrays:
    ranks = rank_levels(rows, labels, task.features)
    model = estimator(random_state=seed).fit(ranked(rows, ranks, task.features), labels)
    trees = [member.tree_ for member in getattr(model, "estimators_", [model])]
    nodes = {
        "left": [tree.children_left.astype(np.int32) for tree in trees],
        "right": [tree.children_right.astype(np.int32) for tree in trees],
        "feature": [tree.feature.astype(np.int32) for tree in trees],
        "threshold": [tree.threshold for tree in trees],
        "probability": [tree.value[:, 0, 1] for tree in trees],
    }
    sizes = np.array([tree.node_count for tree in trees])
    return {name: np.concatenate(parts) for name, parts in nodes.items()} | ranks | {"sizes": sizes}


def scorer(
    arrays: Arrays, features: Features, *, model: dict, target: str, device: str = "cpu"
) -> Scorer:
    """The mean over trees of the share of positives in the row's leaf."""
    trees = list(_nodes(arrays))
    walkers = [_walker(nodes, len(features), model["max_depth"]) for nodes in trees]
    inputs = partial(ranked, arrays=arrays, features=features)

    def raw(rows: np.ndarray) -> np.ndarray:
        rows = inputs(rows)
        leaves = (t["probability"][w.apply(rows)] for t, w in zip(trees, walkers, strict=True))
        probability = sum(leaves, np.zeros(len(rows))) / len(trees)
        return logit(probability, PURE_LEAF) if target == "log_odds" else probability

    for_shap = {
        "trees": [_for_shap(nodes, len(trees)) for nodes in trees],
        "input_dtype": np.float32,
    }
    return Scorer(raw, trees=Trees(for_shap, inputs, "raw") if target == "probability" else None)


def _nodes(arrays: Arrays) -> Iterator[Arrays]:
    ends = arrays["sizes"].cumsum()
    for start, end in zip(ends - arrays["sizes"], ends, strict=True):
        names = ("left", "right", "feature", "threshold", "probability")
        yield {name: arrays[name][start:end] for name in names}


def _walker(nodes: Arrays, features: int, depth: int) -> Tree:
    """scikit-learn's compiled tree, to find each row's leaf."""
    count = len(nodes["left"])
    table = np.zeros(count, dtype=NODE_DTYPE)
    table["left_child"], table["right_child"] = nodes["left"], nodes["right"]
    table["feature"], table["threshold"] = nodes["feature"], nodes["threshold"]
    tree = Tree(features, np.ones(1, dtype=np.intp), 1)
    state = {"max_depth": depth, "node_count": count, "nodes": table}
    tree.__setstate__({**state, "values": np.zeros((count, 1, 1))})
    return tree


def _for_shap(nodes: Arrays, trees: int) -> Arrays:
    # shap compares in float32. Rounding a threshold down keeps every float32 on its own side.
    threshold = nodes["threshold"].astype(np.float32)
    lower = np.nextafter(threshold, np.float32(-np.inf))
    return {
        "children_left": nodes["left"],
        "children_right": nodes["right"],
        "children_default": nodes["left"],
        "features": nodes["feature"],
        "thresholds": np.where(threshold > nodes["threshold"], lower, threshold).astype(float),
        "values": nodes["probability"][:, None] / trees,
        "node_sample_weight": np.ones(len(threshold)),
    }
