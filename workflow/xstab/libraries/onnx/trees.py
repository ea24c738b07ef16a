"""The operators `TreeEnsembleClassifier` and `TreeEnsembleRegressor` as `Trees`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from xstab.data.outcome import Outcome
from xstab.libraries.onnx.graph import Graph, settings_of
from xstab.model.scorer import Untrusted
from xstab.model.trees import LEAF, Nodes, Trees, only, together, tree, tree_of, with_levels

ENSEMBLES = ("TreeEnsembleClassifier", "TreeEnsembleRegressor")


def onnx_trees(graph: Graph, ensembles: Sequence[Any], by_class: tuple[float, ...] = ()) -> Trees:
    """Their inputs are whatever the steps before them make, so no owner is known."""

    def one(node: Any) -> Trees:
        def read(rows: Any, wanted: np.ndarray) -> np.ndarray:
            return np.array(graph.tensor(node.input[0])(rows)[:, wanted].T, np.float64, order="C")

        return replace(Trees.of(_nodes(settings_of(node), by_class), "log_odds", read), owners=None)

    return together(list(map(one, ensembles)))


def margins(trees: Callable[..., Trees], node: Any, outcome: Outcome, rows: Any) -> np.ndarray:
    """What goes into the operator's link: the log-odds, or a logit for each of more classes."""
    from xstab.model.walking import leaf_sums

    (base,) = [list(each.floats) for each in node.attribute if each.name == "base_values"] or [[]]
    if not outcome.is_multiclass:
        return leaf_sums(trees().nodes, trees().inputs(rows)) + sum(base[-1:])
    each = (trees(tuple(weights)) for weights in np.eye(outcome.outputs))
    return np.column_stack([leaf_sums(own.nodes, own.inputs(rows)) for own in each]) + (base or 0)


def _nodes(settings: dict[str, Any], by_class: tuple[float, ...]) -> Nodes:
    """A tree's first node is its root, as onnxruntime has it."""
    order = np.argsort(settings["nodes_treeids"], kind="stable")

    def field(name: str, default: Any = None) -> np.ndarray:
        return np.asarray(settings.get(f"nodes_{name}", [default] * len(order)))[order]

    trees, modes, limit = field("treeids"), field("modes"), field("values").astype(np.float64)
    keys = trees * 2**32 + field("nodeids")
    by_key = np.argsort(keys)

    def place(of_tree: Any, ids: Any) -> np.ndarray:
        return by_key[keys[by_key].searchsorted(np.multiply(of_tree, 2**32) + ids)]

    is_leaf, is_level = modes == "LEAF", np.isin(modes, ["BRANCH_EQ", "BRANCH_NEQ"])
    if (limit[is_level] % 1).any():
        raise Untrusted("its trees test for equality with fractions")
    yes, no = (
        np.where(is_leaf, LEAF, place(trees, field(f"{side}nodeids") * ~is_leaf))
        for side in ("true", "false")
    )
    turned = np.isin(modes, ["BRANCH_GT", "BRANCH_GTE", "BRANCH_NEQ"])
    limit = np.where(
        np.isin(modes, ["BRANCH_LT", "BRANCH_GTE"]), np.nextafter(limit, -np.inf), limit
    )
    gap_yes = (field("missing_value_tracks_true", 0) > 0) | (modes == "BRANCH_NEQ")

    kind = "class" if "class_ids" in settings else "target"
    classes, values = np.asarray(settings[f"{kind}_ids"]), np.zeros(len(order))
    weights = np.asarray(settings[f"{kind}_weights"]) * _by_class(settings, classes, by_class)
    np.add.at(values, place(settings[f"{kind}_treeids"], settings[f"{kind}_nodeids"]), weights)
    roots = np.flatnonzero(np.diff(trees, prepend=-1))
    values /= len(roots) if settings.get("aggregate_function") == "AVERAGE" else 1

    sides = np.where(turned, no, yes), np.where(turned, yes, no)
    nodes = tree(*sides, field("featureids") * ~is_leaf, limit, values, gap_left=gap_yes != turned)
    if is_level.any():
        nodes = with_levels(nodes, {at: [limit[at]] for at in np.flatnonzero(is_level).tolist()})
    nodes = nodes._replace(roots=roots)
    counts = np.bincount(tree_of(nodes), values != 0)  # the trees of other classes add nothing
    return only(nodes, (counts > 0) | (np.arange(len(roots)) == 0))


def _by_class(settings: dict[str, Any], classes: np.ndarray, asked: tuple[float, ...]) -> Any:
    """Each leaf's weight. Two classes often share leaves, which then speak for the second."""
    if asked:
        return np.asarray(asked)[classes]
    if not np.ptp(classes):
        return 1.0
    return np.where(classes > 0, 1.0, -1.0 if settings.get("post_transform") == "SOFTMAX" else 0.0)
