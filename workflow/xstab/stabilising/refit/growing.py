"""New trees on the challenger's inputs, of its depth and within its constraints."""

import json
from typing import Any

import numpy as np

from xstab.libraries.xgboost.trees import xgboost_nodes
from xstab.model.splits import BEYOND, Inputs, transplanted
from xstab.model.trees import Nodes, reachable_leaves, splits_by_depth, tree_of
from xstab.model.walking import covers
from xstab.stabilising.refit.constraints import Constraints
from xstab.stabilising.refit.frame import Frame
from xstab.stabilising.refit.monotone import BOTH

MOST_LEAVES = 64


def grown(
    frame: Frame,
    constraints: Constraints,
    like: Nodes,
    inputs: np.ndarray,
    target: np.ndarray,
    *,
    count: int,
    start: np.ndarray | None = None,
    **settings: Any,
) -> Nodes:
    """XGBoost grows them, whatever the library. They take `start`, or 0, to the target."""
    import xgboost

    def taken(values: np.ndarray) -> np.ndarray:
        unusable = (constraints.barred == BOTH)[:, None] | (frame.listing[:, None] & (values < 0))
        return np.where(unusable, np.nan, values.clip(-BEYOND, BEYOND)).astype(np.float32)

    unit = 1.0 if "objective" in settings else target.std() or 1.0  # it ignores very small gains
    data = xgboost.QuantileDMatrix(
        taken(inputs).T,
        target / unit,
        base_margin=np.zeros(len(target)) if start is None else start / unit,
        feature_types=["c" if each else "q" for each in frame.listing],
        enable_categorical=True,
        nthread=1,
    )
    leaves = np.bincount(tree_of(like), reachable_leaves(like)).max()
    settings |= {
        "grow_policy": "lossguide",
        "max_depth": max(1, len(splits_by_depth(like))),
        "max_leaves": int(np.clip(leaves, 2, MOST_LEAVES)),
        "monotone_constraints": tuple((0, -1, 1, 0)[way] for way in constraints.barred),
        "nthread": 1,
    }
    if constraints.groups:
        settings["interaction_constraints"] = json.dumps(list(map(list, constraints.groups)))
    nodes = xgboost_nodes(xgboost.train(settings, data, count), by_class=[unit])

    # Its tests are of float32, and may send a gap left among levels. The frame's may not.
    each, spanned = np.arange(len(inputs)), frame.spanned
    before = Inputs(taken(spanned).astype(np.float64), each)
    nodes = transplanted(nodes, before, Inputs(spanned, each), frame.listing, spanned.T)
    real = np.ascontiguousarray(inputs[:, : len(frame.problem.real)])
    return nodes._replace(cover=covers(nodes, real) + 1)
