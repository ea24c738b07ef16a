"""The trees of scikit-learn, XGBoost and LightGBM in one form, with their rules for a split."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from xstab.audit.inputs.boosters import booster_of, library, rounds

FORESTS = [f"{n}Classifier" for n in ("DecisionTree", "ExtraTree", "RandomForest", "ExtraTrees")]
LIGHTGBM_ZERO = 1e-35


@dataclass(frozen=True, slots=True)
class Split:
    """A child is a split, or a leaf's value."""

    column: int
    goes_left: Callable[[np.ndarray], np.ndarray]
    left: "Split | float"
    right: "Split | float"


@dataclass(frozen=True)
class Ensemble:
    """Up to a constant, the sum of the trees is the model's score on the scale `target`."""

    trees: list[Split | float]
    target: str
    prepare: Callable[[Any], Any] = lambda rows: rows  # the model's own first step
    single: bool = False  # it rounds its inputs to float32
    absent: float = 0.0  # what a cell that a sparse matrix leaves out means


def read_ensemble(model: Any) -> Ensemble | None:
    """None if the model is not made of trees that can be read."""
    name = type(model).__name__
    if library(model) == "xgboost":
        return _xgboost(model)
    if library(model) == "lightgbm":
        dump = booster_of(model).dump_model()
        return Ensemble([_lightgbm(t["tree_structure"]) for t in dump["tree_info"]], "log_odds")
    if name in FORESTS:
        trees = [member.tree_ for member in getattr(model, "estimators_", [model])]
        roots = [_sklearn(tree, tree.value[:, 0, 1] / len(trees)) for tree in trees]
        return Ensemble(roots, "probability", single=True)
    if name == "GradientBoostingClassifier":
        trees = [member.tree_ for member in model.estimators_[:, 0]]
        roots = [_sklearn(tree, tree.value[:, 0, 0] * model.learning_rate) for tree in trees]
        return Ensemble(roots, "log_odds", single=True)
    if name == "HistGradientBoostingClassifier" and hasattr(model, "_preprocess_X"):
        roots = [_histogram(tree) for (tree,) in model._predictors]
        return Ensemble(roots, "log_odds", partial(model._preprocess_X, reset=False))
    return None


def paths(node: Split | float, columns: frozenset[int] = frozenset()) -> Iterator[frozenset[int]]:
    """For each leaf, the columns that are tested on the way to it."""
    if isinstance(node, Split):
        yield from paths(node.left, columns | {node.column})
        yield from paths(node.right, columns | {node.column})
    else:
        yield columns


def _at_most(limit: float, gap_left: bool, values: np.ndarray) -> np.ndarray:
    return ~(values > limit) if gap_left else values <= limit


def _among(levels: Any, left: bool, gap_left: bool, values: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), gap_left, np.isin(values, levels) == left)


def _sklearn(tree: Any, values: np.ndarray) -> Split | float:
    fields = (tree.children_left, tree.children_right, tree.feature, tree.threshold)
    left, right, column, limit = (part.tolist() for part in fields)
    gap_left = tree.missing_go_to_left.tolist()

    def node(i: int) -> Split | float:
        if left[i] < 0:
            return float(values[i])
        rule = partial(_at_most, limit[i], gap_left[i])
        return Split(column[i], rule, node(left[i]), node(right[i]))

    return node(0)


def _histogram(tree: Any, index: int = 0) -> Split | float:
    node = tree.nodes[index]
    if node["is_leaf"]:
        return float(node["value"])
    gap_left = bool(node["missing_go_to_left"])
    rule = partial(_at_most, node["num_threshold"], gap_left)
    if node["is_categorical"]:
        bits = tree.raw_left_cat_bitsets[node["bitset_idx"]].view(np.uint8)
        rule = partial(
            _among, np.flatnonzero(np.unpackbits(bits, bitorder="little")), True, gap_left
        )
    children = (_histogram(tree, node[child]) for child in ("left", "right"))
    return Split(int(node["feature_idx"]), rule, *children)


def _xgboost(model: Any) -> Ensemble | None:
    saved = json.loads(booster_of(model).save_raw("json"))["learner"]["gradient_booster"]
    if saved["name"] != "gbtree":
        return None
    trees = saved["model"]["trees"][: saved["model"]["iteration_indptr"][rounds(model)]]

    def node(tree: dict, i: int) -> Split | float:
        value, gap_left = np.float32(tree["split_conditions"][i]), bool(tree["default_left"][i])
        if tree["left_children"][i] < 0:
            return float(value)
        limit = np.nextafter(float(value), -np.inf)  # it tests x < value
        rule = partial(_at_most, limit, gap_left)
        if tree["split_type"][i]:
            at = tree["categories_nodes"].index(i)
            start, size = tree["categories_segments"][at], tree["categories_sizes"][at]
            rule = partial(_among, tree["categories"][start : start + size], False, gap_left)
        children = (node(tree, tree[child][i]) for child in ("left_children", "right_children"))
        return Split(tree["split_indices"][i], rule, *children)

    return Ensemble([node(tree, 0) for tree in trees], "log_odds", single=True, absent=np.nan)


def _lightgbm(node: dict) -> Split | float:
    if "leaf_value" in node:
        return float(node["leaf_value"])
    limit, gaps, gap_left = node["threshold"], node["missing_type"], node["default_left"]

    def rule(values: np.ndarray) -> np.ndarray:
        if node["decision_type"] == "==":
            return np.isin(values, [int(level) for level in str(limit).split("||")])
        if gaps == "Zero":
            values = np.where(np.abs(values) <= LIGHTGBM_ZERO, np.nan, values)
        # Where training had no gaps, a gap is read as 0.
        return _at_most(limit, limit >= 0 if gaps == "None" else gap_left, values)

    children = (_lightgbm(node[child]) for child in ("left_child", "right_child"))
    return Split(node["split_feature"], rule, *children)


def as_columns(rows: Any, wanted: list[int], ensemble: Ensemble) -> np.ndarray:
    """(wanted, rows) the numbers that the trees compare, from what the model is handed."""
    rows = ensemble.prepare(rows)
    if isinstance(rows, pd.DataFrame):
        cells = [rows.iloc[:, column] for column in wanted]
        coded = [c.cat.codes.where(c.notna()) if c.dtype == "category" else c for c in cells]
        values = np.array([c.to_numpy(dtype=np.float64, na_value=np.nan) for c in coded])
    elif hasattr(rows, "tocsc"):
        stored = rows.tocsc()[:, wanted].tocoo()
        values = np.full(stored.shape[::-1], ensemble.absent)
        values[stored.col, stored.row] = stored.data
    else:
        values = np.ascontiguousarray(np.asarray(rows)[:, wanted].T, dtype=np.float64)
    return values.astype(np.float32).astype(np.float64) if ensemble.single else values
