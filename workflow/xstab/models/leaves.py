"""A sum of leaves that belongs to no library, stored as the arrays of its nodes."""

import numpy as np

from xstab.data.features import Features
from xstab.models.scorer import FLOAT64, Scorer
from xstab.models.trees import LEAF, Nodes, Trees, with_levels
from xstab.models.walking import goes_left, leaf_sums
from xstab.store.weights import Arrays


def as_arrays(trees: Trees, bias: float, features: Features) -> Arrays:
    """The trees, with each test put to a feature itself and not to an input made from it.

    A number's input must be the number in float32. A category's may be any code for its level.
    """
    assert trees.owners is not None
    nodes, counts = trees.nodes, {at: len(each) for at, each in features.frequencies.items()}
    every_level = np.zeros((max(counts.values(), default=1), len(features)))
    for at, count in counts.items():
        every_level[:count, at] = np.arange(count)
    codes, owners = trees.inputs(every_level), trees.owners[nodes.column]
    lists = {
        node: np.flatnonzero(goes_left(nodes, node, codes[nodes.column[node], : counts[at]]))
        for node, at in enumerate(owners.tolist())
        if at in counts and nodes.left[node] != LEAF
    }
    nodes = with_levels(nodes._replace(column=owners), lists)
    # A stored NaN would say that the fit diverged. No value is below this limit either.
    limit = np.nan_to_num(nodes.limit, nan=np.finfo(np.float64).min)
    return nodes._asdict() | {"limit": limit, "bias": np.array([bias])}


def scorer(
    arrays: Arrays, features: Features, *, model: dict, target: str, device: str = "cpu"
) -> Scorer:
    nodes = Nodes._make(np.require(arrays[name], requirements="W") for name in Nodes._fields)

    def inputs(rows: np.ndarray) -> np.ndarray:
        return np.array(rows.T.astype(np.float32), dtype=np.float64, order="C")

    trees = Trees(nodes, "log_odds", inputs, len(features), np.arange(len(features)))
    return Scorer(
        lambda rows: arrays["bias"].item() + leaf_sums(nodes, inputs(rows)),
        target == "probability",
        FLOAT64,
        trees=lambda: trees,
    )
