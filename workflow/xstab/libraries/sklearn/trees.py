"""scikit-learn's own trees as `Nodes`."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from xstab.libraries.library import numbers_in
from xstab.libraries.sklearn.encoders import levels_behind
from xstab.model.columns import Cells, KnownLevels
from xstab.model.trees import LEAF, Nodes, Trees, joined, tree, weighted

ONE = (1.0,)
# It offers the trees and the levels of histogram boosting only through these.
PRIVATE_PARTS = ("_predictors", "_preprocessor", "_preprocess_X")


def forest_trees(model: Any, by_class: Any = None) -> Trees:
    trees = [member.tree_ for member in getattr(model, "estimators_", [model])]
    values = [each.value[:, 0] for each in trees]
    values = [each[:, -1] if by_class is None else each @ by_class for each in values]
    nodes = joined(list(map(_tree, trees, values)), 1 / len(trees))
    return Trees.of(nodes, "probability", partial(numbers_in, dtype=np.float32))


def boosted_trees(model: Any, slope: float, by_class: Any = ONE) -> Trees:
    trees = [member.tree_ for member in model.estimators_.ravel()]
    parts = [_tree(each, each.value[:, 0, 0]) for each in trees]
    nodes = weighted(parts, slope * model.learning_rate * np.resize(by_class, len(trees)))
    return Trees.of(nodes, "log_odds", partial(numbers_in, dtype=np.float32))


def _tree(fitted: Any, value: np.ndarray) -> Nodes:
    splits = (fitted.children_left, fitted.children_right, fitted.feature, fitted.threshold)
    return tree(*splits, value, gap_left=fitted.missing_go_to_left)


def histogram_trees(model: Any, by_class: Any = ONE) -> Trees:
    parts = [_histogram_tree(each) for predictors in model._predictors for each in predictors]
    nodes = weighted(parts, np.resize(by_class, len(parts)))
    plain = Trees.of(nodes, "log_odds", partial(numbers_in, dtype=np.float64))
    encoded = model._preprocessor is not None  # which also puts the categories first
    return plain.behind(partial(model._preprocess_X, reset=False)) if encoded else plain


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
        levels={node: np.flatnonzero(bits[nodes["bitset_idx"][node]]) for node in listing.tolist()},
    )
