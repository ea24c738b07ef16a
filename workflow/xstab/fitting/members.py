"""Boosted trees of any library, as the mean of some members that differ in their seed.

Each member is stored in its library's own format. The mean of their log-odds is again a sum of
leaves, so it is explained exactly.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from xstab.data.features import Features
from xstab.fitting.ranks import rank_levels, ranked, ranked_trees
from xstab.fitting.task import Fitted, Task, study_model
from xstab.model.model import Model
from xstab.model.sums import by_margin
from xstab.model.trees import Nodes, Trees, joined
from xstab.seeds import stream
from xstab.store.weights import Arrays

BOOSTER = "booster"  # the first member's array; the next ones are booster1, booster2, ...
# (rows, labels, seed, the saved member to go on from) -> the saved member
Boost = Callable[[np.ndarray, np.ndarray, int, bytes | None], bytes]


class Member(NamedTuple):
    margin: Callable[[np.ndarray], np.ndarray]  # of `ranked` rows
    nodes: Callable[..., Nodes]  # takes a weight for each class, as `by_class`


def fit_members(task: Task, boost: Boost, members: int) -> Fitted:
    """The first member is the model that one member alone would be."""
    for (trial, draw), rows, labels, seed in task.pairs():
        start = task.start(trial) if task.start else None
        # Trees that go on from a model must see the levels in the order that its splits assume.
        arrays = dict(start) if start else rank_levels(rows, labels, task.features)
        inputs = ranked(rows, arrays, task.features)
        for member in range(members):
            name = _name(member)
            own = int(stream(seed, "member", member).integers(2**31)) if member else seed
            saved = boost(inputs, labels, own, start[name].tobytes() if start else None)
            arrays[name] = np.frombuffer(saved, dtype=np.uint8)
        yield (trial, draw), arrays


def saved_members(arrays: Arrays) -> list[bytes]:
    count = sum(name.startswith(BOOSTER) for name in arrays)
    return [arrays[_name(member)].tobytes() for member in range(count)]


def mean_model(
    members: list[Member], arrays: Arrays, features: Features, precision: float
) -> Model:
    """The mean of the members' margins: log-odds, logits or a number."""

    def raw(rows: np.ndarray) -> np.ndarray:
        inputs = ranked(rows, arrays, features)
        return np.array([each.margin(inputs) for each in members], dtype=np.float64).mean(axis=0)

    def trees(by_class: Any = (1.0,)) -> Trees:
        nodes = joined([each.nodes(by_class=by_class) for each in members], 1 / len(members))
        return ranked_trees(nodes, "log_odds", arrays, features)

    return study_model(
        features, precision=precision, trees=trees, **by_margin(raw, features.outcome)
    )


def _name(member: int) -> str:
    return f"{BOOSTER}{member or ''}"
