"""Other trees in the shell of one of scikit-learn's ensembles.

It has no public way to make a tree. A decision tree is made as its pickle would be, and histogram
boosting's through the private parts that `trees` reads.
"""

import copy
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from xstab.libraries.sklearn import trees
from xstab.model.layout import Layout, in_rounds, laid_out
from xstab.model.model import OfRows, Shell
from xstab.model.splits import BEYOND
from xstab.model.trees import LEAF, Nodes

UNDEFINED = -2  # a leaf's feature and threshold


def forest(model: Any, raw: OfRows) -> Shell:
    """A classifier's trees may have a column of values for each class."""

    def write(nodes: Nodes, chosen: tuple[int, ...]) -> Any:
        values = nodes.value * len(nodes.roots)
        if hasattr(model, "classes_") and values.ndim == 1:
            values = np.column_stack([1 - values, values])
        layouts = laid_out(nodes._replace(value=values))
        if hasattr(model, "classes_"):  # rounding must not take a probability past 1
            layouts = [replace(each, mean=each.mean.clip(0, 1)) for each in layouts]
        members = [_decision_tree(model.estimators_[0], each) for each in layouts]
        return _with(model, "estimators_", members, n_estimators=len(members))

    signs = () if model.monotonic_cst is None else model.monotonic_cst
    return Shell(
        core=model,
        count=model.n_features_in_,
        read=trees.in_float32,
        nodes=partial(trees.forest_nodes, model),
        raw=raw,
        write=write,
        size=len(model.estimators_),
        monotone=signs,
    )


def boosted(model: Any, slope: float, raw: OfRows) -> Shell:
    outputs = model.estimators_.shape[1]
    own = [trees.boosted_nodes(model, slope, each) for each in np.eye(outputs)]

    def write(nodes: Nodes, chosen: tuple[int, ...]) -> Any:
        rounds, like = in_rounds(nodes, own, chosen), model.estimators_[0, 0]
        members = np.empty((len(rounds), outputs), dtype=object)
        for at, each in enumerate(rounds):
            members[at] = [_decision_tree(like, one, slope * model.learning_rate) for one in each]
        counts = dict.fromkeys(("n_estimators", "n_estimators_"), len(rounds))
        return _with(
            model, "estimators_", members, train_score_=np.full(len(rounds), np.nan), **counts
        )

    return Shell(
        core=model,
        count=model.n_features_in_,
        read=trees.in_float32,
        nodes=lambda: own[0],
        raw=raw,
        write=write,
        size=model.estimators_.size,
        per_round=outputs,
    )


def histogram(model: Any, raw: OfRows) -> Shell:
    count, outputs = model.n_features_in_, model.n_trees_per_iteration_
    own = [trees.histogram_nodes(model, each) for each in np.eye(outputs)]
    is_category = np.zeros(count, bool) if model.is_categorical_ is None else model.is_categorical_
    order = np.argsort(~is_category, kind="stable")  # the column of each input

    def write(nodes: Nodes, chosen: tuple[int, ...]) -> Any:
        like = model._predictors[0][0]
        rounds = [[_predictor(like, one) for one in each] for each in in_rounds(nodes, own, chosen)]
        return _with(model, "_predictors", rounds, max_iter=len(rounds))

    signs = np.zeros(count, dtype=int) if model.monotonic_cst is None else model.monotonic_cst
    if isinstance(signs, dict):
        signs = [signs.get(name, 0) for name in model.feature_names_in_]
    return Shell(
        core=model,
        count=count,
        read=partial(trees.histogram_inputs, model),
        nodes=lambda: own[0],
        raw=raw,
        write=write,
        size=model.n_iter_ * outputs,
        per_round=outputs,
        listing=range(is_category.sum()),
        monotone=np.asarray(signs)[order].tolist(),
        groups=[np.flatnonzero(np.isin(order, list(g))).tolist() for g in _groups(model)],
    )


def _groups(model: Any) -> list[Any]:
    """The columns that no group lists are a group of their own."""
    given, every = model.interaction_cst, range(model.n_features_in_)
    if isinstance(given, str):
        return list(combinations(every, 2 if given == "pairwise" else 1))
    return [*given, set(every).difference(*given)] if given else []


def _with(model: Any, name: str, members: Any, **attributes: Any) -> Any:
    twin = copy.deepcopy(model, {id(getattr(model, name)): members})
    vars(twin).update(attributes)
    for name in [each for each in vars(twin) if each.startswith("oob_") and each.endswith("_")]:
        delattr(twin, name)  # they were measured on other trees
    return twin


def _decision_tree(like: Any, layout: Layout, divisor: float = 1.0) -> Any:
    kind, arguments, state = like.tree_.__reduce__()
    nodes, splits = np.zeros(len(layout.cover), state["nodes"].dtype), layout.is_split
    nodes["left_child"] = layout.first_child
    nodes["right_child"] = np.where(splits, layout.first_child + 1, LEAF)
    nodes["feature"] = np.where(splits, layout.column, UNDEFINED)
    nodes["threshold"] = np.where(splits, np.nan_to_num(layout.limit, nan=-BEYOND), UNDEFINED)
    nodes["missing_go_to_left"] = layout.gap_left & splits
    nodes["weighted_n_node_samples"], nodes["n_node_samples"] = layout.cover, np.ceil(layout.cover)
    squares = layout.gain / divisor**2  # importances are the fall in impurity, which is their mean
    for node in np.flatnonzero(splits)[::-1].tolist():
        squares[node] += squares[layout.first_child[node] : layout.first_child[node] + 2].sum()
    nodes["impurity"] = squares / layout.cover.clip(min=1e-9)
    values = np.ascontiguousarray(layout.mean.reshape(len(nodes), 1, -1) / divisor)
    fitted = kind(*arguments)
    size = {"node_count": len(nodes), "max_depth": int(layout.depth.max())}
    fitted.__setstate__(state | size | {"nodes": nodes, "values": values})
    return copy.deepcopy(like, {id(like.tree_): fitted})


def _predictor(like: Any, layout: Layout) -> Any:
    nodes, splits = np.zeros(len(layout.cover), like.nodes.dtype), layout.is_split
    nodes["is_leaf"], nodes["value"], nodes["depth"] = ~splits, layout.mean, layout.depth
    nodes["left"], nodes["right"] = layout.first_child * splits, (layout.first_child + 1) * splits
    nodes["feature_idx"], nodes["missing_go_to_left"] = layout.column, layout.gap_left
    nodes["num_threshold"] = np.nan_to_num(layout.limit, nan=-BEYOND)
    nodes["count"], nodes["gain"] = np.ceil(layout.cover), layout.gain
    bits = np.zeros((len(layout.levels), 256), dtype=bool)
    for at, (node, levels) in enumerate(layout.levels.items()):
        nodes["is_categorical"][node], nodes["bitset_idx"][node], bits[at, levels] = True, at, True
    words = np.packbits(bits, axis=1, bitorder="little").view(np.uint32)
    return type(like)(nodes, words, words)
