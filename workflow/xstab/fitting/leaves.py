"""A sum of leaves that belongs to no library, stored as the arrays of its nodes."""

from functools import partial
from typing import Any

import numpy as np

from xstab.data.features import Features
from xstab.model.scorer import Scorer, has_link, with_log_odds
from xstab.model.trees import LEAF, Nodes, Trees, with_levels
from xstab.model.walking import goes_left, leaf_sums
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


def in_place_of(like: Scorer, score: Arrays | None, chosen: Any, features: Features) -> Arrays:
    """Boosted trees with another `score`, or without one as they are.

    Among several classes, that is the log-odds of the `chosen` ones. Within those and within the
    rest, the classes keep the odds that they have in `like`.
    """

    def own(*by_class: np.ndarray) -> Arrays:
        assert like.trees
        row, trees = features.reference[None], like.trees(*by_class)
        raw = like.raw(row) @ by_class[0] if by_class else like.raw(row)
        return as_arrays(trees, (raw - leaf_sums(trees.nodes, trees.inputs(row))).item(), features)

    if not features.outcome.is_multiclass:
        return score or own()
    classes = [own(weights) for weights in np.eye(features.outcome.outputs)]
    arrays = {f"{at}/{name}": each[name] for at, each in enumerate(classes) for name in each}
    # Every model of a file has the same arrays, so one that is left as it is chooses no class.
    return arrays | (score or classes[0]) | {"chosen": np.array(chosen if score else [], dtype=int)}


def scorer(
    arrays: Arrays, features: Features, *, model: dict, target: str, device: str = "cpu"
) -> Scorer:
    def inputs(rows: np.ndarray) -> np.ndarray:
        return np.array(rows.T.astype(np.float32), dtype=np.float64, order="C")

    def read(prefix: str) -> Nodes:
        return Nodes._make(np.require(arrays[prefix + n], requirements="W") for n in Nodes._fields)

    def total(prefix: str, rows: np.ndarray) -> np.ndarray:
        return arrays[prefix + "bias"].item() + leaf_sums(read(prefix), inputs(rows))

    def logits(rows: np.ndarray) -> np.ndarray:
        every = np.column_stack([total(f"{at}/", rows) for at in range(features.outcome.outputs)])
        chosen = arrays["chosen"].tolist()
        return with_log_odds(every, chosen, total("", rows)) if chosen else every

    if features.outcome.is_multiclass:
        return Scorer(logits, logistic=True)
    trees = Trees(read(""), "log_odds", inputs, len(features), np.arange(len(features)))
    link = has_link(features.outcome, target)
    return Scorer(partial(total, ""), link, trees=lambda: trees)
