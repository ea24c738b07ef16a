"""scikit-learn's decision tree and random forest, stored as arrays of nodes."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from xstab.data.features import Features
from xstab.models.ranks import rank_levels, ranked, ranked_trees
from xstab.models.scorer import Scorer, logit
from xstab.models.task import Fitted, Task
from xstab.models.trees import Trees, joined, tree
from xstab.models.walking import leaf_sums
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
        "left": [each.children_left.astype(np.int32) for each in trees],
        "right": [each.children_right.astype(np.int32) for each in trees],
        "feature": [each.feature.astype(np.int32) for each in trees],
        "threshold": [each.threshold for each in trees],
        "probability": [each.value[:, 0, 1] for each in trees],
    }
    sizes = np.array([each.node_count for each in trees])
    return {name: np.concatenate(parts) for name, parts in nodes.items()} | ranks | {"sizes": sizes}


def scorer(
    arrays: Arrays, features: Features, *, model: dict, target: str, device: str = "cpu"
) -> Scorer:
    """The mean over trees of the share of positives in the row's leaf."""
    ends = arrays["sizes"].cumsum()
    fields = ("left", "right", "feature", "threshold", "probability")
    parts = zip(*(np.split(arrays[name], ends[:-1]) for name in fields), strict=True)
    whole = ranked_trees(joined([tree(*part) for part in parts]), "probability", arrays, features)

    def raw(rows: np.ndarray) -> np.ndarray:
        probability = leaf_sums(whole.nodes, whole.inputs(rows)) / len(ends)
        return logit(probability, PURE_LEAF) if target == "log_odds" else probability

    def trees() -> Trees:
        return replace(whole, nodes=joined([whole.nodes], 1 / len(ends)))

    return Scorer(raw, trees=trees if target == "probability" else None)
