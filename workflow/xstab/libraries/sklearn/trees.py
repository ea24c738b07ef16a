"""scikit-learn's own trees as `Nodes`."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from xstab.libraries.library import numbers_in
from xstab.libraries.sklearn.encoders import levels_behind
from xstab.model.columns import Cells, KnownLevels
from xstab.model.trees import LEAF, Nodes, Trees, joined, tree, weighted

ONE = (1.0,)
in_float32 = partial(numbers_in, dtype=np.float32)
# It offers the trees and the levels of histogram boosting only through these.
PRIVATE_PARTS = ("_predictors", "_preprocessor", "_preprocess_X")


def forest_nodes(model: Any, by_class: Any = None) -> Nodes:
    trees = [member.tree_ for member in getattr(model, "estimators_", [model])]
    values = [each.value[:, 0] for each in trees]
    values = [each[:, -1] if by_class is None else each @ by_class for each in values]
    return joined(list(map(_tree, trees, values)), 1 / len(trees))


def forest_trees(model: Any, by_class: Any = None) -> Trees:
    return Trees.of(forest_nodes(model, by_class), "probability", in_float32)


def boosted_nodes(model: Any, slope: float, by_class: Any = ONE) -> Nodes:
    trees = [member.tree_ for member in model.estimators_.ravel()]
    parts = [_tree(each, each.value[:, 0, 0]) for each in trees]
    return weighted(parts, slope * model.learning_rate * np.resize(by_class, len(trees)))


def boosted_trees(model: Any, slope: float, by_class: Any = ONE) -> Trees:
    trees = Trees.of(boosted_nodes(model, slope, by_class), "log_odds", in_float32)
    return replace(trees, slope=slope)


def _tree(fitted: Any, value: np.ndarray) -> Nodes:
    splits = (fitted.children_left, fitted.children_right, fitted.feature, fitted.threshold)
    cover = fitted.weighted_n_node_samples
    return tree(*splits, value, gap_left=fitted.missing_go_to_left, cover=cover)


def histogram_nodes(model: Any, by_class: Any = ONE) -> Nodes:
    parts = [_histogram_tree(each) for predictors in model._predictors for each in predictors]
    return weighted(parts, np.resize(by_class, len(parts)))


def histogram_inputs(model: Any, rows: Any, wanted: np.ndarray) -> np.ndarray:
    """With any categories first."""
    encoded = rows if model._preprocessor is None else model._preprocess_X(rows, reset=False)
    return numbers_in(encoded, wanted, np.float64)


def histogram_trees(model: Any, by_class: Any = ONE) -> Trees:
    trees = Trees.of(histogram_nodes(model, by_class), "log_odds", partial(histogram_inputs, model))
    return trees if model._preprocessor is None else replace(trees, owners=None)


def histogram_levels(model: Any, columns: Cells) -> dict[int, KnownLevels]:
    """As pandas categoricals, which is how a refit would know them."""
    found = levels_behind([model._preprocessor], None, columns).items()
    return {at: KnownLevels(pd.Series(k.levels).dropna().tolist(), True) for at, k in found}


def _histogram_tree(predictor: Any) -> Nodes:
    nodes = predictor.nodes
    bits = np.unpackbits(predictor.raw_left_cat_bitsets.view(np.uint8), 1, bitorder="little")
    listing = np.flatnonzero(nodes["is_categorical"].astype(bool) & (nodes["is_leaf"] == 0))
    return tree(
        np.where(nodes["is_leaf"], LEAF, nodes["left"].astype(int)),
        *(nodes[field] for field in ("right", "feature_idx", "num_threshold", "value")),
        gap_left=nodes["missing_go_to_left"],
        cover=nodes["count"],
        levels={node: np.flatnonzero(bits[nodes["bitset_idx"][node]]) for node in listing.tolist()},
    )
