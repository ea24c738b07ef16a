"""scikit-learn's decision tree and random forest, stored as arrays of nodes."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from xstab.data.features import Features
from xstab.fitting.ranks import rank_levels, ranked, ranked_trees
from xstab.fitting.task import Fitted, Task, study_model
from xstab.model.model import Model
from xstab.model.scorer import PURE
from xstab.model.trees import Trees, joined, tree
from xstab.model.walking import leaves
from xstab.store.weights import Arrays


def fit_tree(task: Task, *, max_depth: int) -> Fitted:
    kind = DecisionTreeRegressor if task.features.outcome.is_number else DecisionTreeClassifier
    return task.each(partial(_fit, partial(kind, max_depth=max_depth), task))


def fit_forest(task: Task, *, max_depth: int, n_estimators: int) -> Fitted:
    kind = RandomForestRegressor if task.features.outcome.is_number else RandomForestClassifier
    forest = partial(kind, n_estimators, max_depth=max_depth)
    return task.each(partial(_fit, forest, task))


def _fit(estimator: Any, task: Task, rows: np.ndarray, labels: np.ndarray, seed: int) -> Arrays:
    ranks = rank_levels(rows, labels, task.features)
    model = estimator(random_state=seed).fit(ranked(rows, ranks, task.features), labels)
    trees = [member.tree_ for member in getattr(model, "estimators_", [model])]

    def held(values: np.ndarray) -> np.ndarray:
        """The second class's share or the number; or a column for every class, seen or not."""
        outcome = task.features.outcome
        return values @ outcome.wanted(model.classes_) if outcome.is_multiclass else values[:, -1]

    nodes = {
        "left": [each.children_left.astype(np.int32) for each in trees],
        "right": [each.children_right.astype(np.int32) for each in trees],
        "feature": [each.feature.astype(np.int32) for each in trees],
        "threshold": [each.threshold for each in trees],
        "cover": [each.weighted_n_node_samples for each in trees],
        "probability": [held(each.value[:, 0]) for each in trees],
    }
    sizes = np.array([each.node_count for each in trees])
    return {name: np.concatenate(parts) for name, parts in nodes.items()} | ranks | {"sizes": sizes}


def load(arrays: Arrays, features: Features, *, model: dict, device: str = "cpu") -> Model:
    """The mean over trees of what the row's leaf holds."""
    ends = arrays["sizes"].cumsum()
    parts = (
        np.split(arrays[name], ends[:-1]) for name in ("left", "right", "feature", "threshold")
    )
    nodes = joined([tree(a, b, c, d, 0.0) for a, b, c, d in zip(*parts, strict=True)])
    nodes = nodes._replace(cover=arrays.get("cover", nodes.cover))  # which older files lack
    whole, values = ranked_trees(nodes, "probability", arrays, features), arrays["probability"]

    def predict(rows: np.ndarray) -> np.ndarray:
        inputs = whole.inputs(rows)
        total: Any = sum(values[leaves(nodes, root, inputs)] for root in nodes.roots)
        return total / len(ends)

    def trees(by_class: Any = None) -> Trees:
        value = values if by_class is None else values @ by_class
        return replace(whole, nodes=nodes._replace(value=value * (1 / len(ends))))

    return study_model(features, predict=predict, trees=trees, floor=PURE)
