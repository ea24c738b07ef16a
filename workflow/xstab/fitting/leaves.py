"""A sum of leaves that belongs to no library, stored as the arrays of its nodes.

With more than two classes, the arrays also hold each class's trees from the challenger.
"""

import numpy as np

from xstab.data.features import Features
from xstab.fitting.task import numbered, study_model
from xstab.model.checks import constant_beside
from xstab.model.model import Model, outcome_for
from xstab.model.splits import Inputs, transplanted
from xstab.model.sums import by_margin, sum_of_leaves, with_score
from xstab.model.trees import Nodes, Trees
from xstab.store.weights import Arrays


def store(refit: Model | None, challenger: Model, arrays: Arrays, features: Features) -> Arrays:
    """The refit of the challenger's score, or without one the challenger as it is."""
    if not challenger.outcome.is_multiclass:
        return _as_arrays(refit or challenger, challenger)
    each = map(challenger.weighted, np.eye(len(challenger.classes)))
    classes = [_as_arrays(margin, challenger) for margin in each]
    arrays = {f"{at}/{name}": one[name] for at, one in enumerate(classes) for name in one}
    # Every model of a file has the same arrays, so one that is left as it is chooses no class.
    chosen = np.array(refit.chosen if refit else [], dtype=int)
    return arrays | (_as_arrays(refit, challenger) if refit else classes[0]) | {"chosen": chosen}


def _as_arrays(model: Model, like: Model) -> Arrays:
    """A number's input must be the number in float32. A category's may be any code of its level."""
    scorer, levels = model.scorer(model.fitted_scale), like.columns.codec.levels
    assert scorer.trees
    trees = scorer.trees()
    assert trees.owners is not None
    features, longest = np.arange(len(like.columns.names)), max([2, *map(len, levels.values())])
    every_level = np.tile(np.arange(longest, dtype=np.float64)[:, None], len(features))
    for at, codes in levels.items():
        every_level[:, at] %= len(codes)
    before, after = Inputs(trees.inputs(every_level), trees.owners), Inputs(every_level.T, features)
    nodes = transplanted(trees.nodes, before, after, np.isin(features, list(levels)), every_level)
    # A stored NaN would say that the fit diverged. No value is below this limit either.
    limit = np.nan_to_num(nodes.limit, nan=np.finfo(np.float64).min)
    bias = constant_beside(trees, scorer, every_level[:1])
    return nodes._asdict() | {"limit": limit, "bias": np.array([bias])}


def load(arrays: Arrays, features: Features, *, model: dict, device: str = "cpu") -> Model:
    outcome = numbered(features.outcome)

    def inputs(rows: np.ndarray) -> np.ndarray:
        return np.array(rows.T.astype(np.float32), dtype=np.float64, order="C")

    def read(prefix: str) -> Model:
        fields = [name for name in Nodes._fields if prefix + name in arrays]
        nodes = Nodes(*(np.require(arrays[prefix + name], requirements="W") for name in fields))
        trees = Trees(nodes, "log_odds", inputs, len(features), np.arange(len(features)))
        kind = outcome_for(() if prefix else outcome.classes[:2])  # a class's logit is a number
        return sum_of_leaves(trees, arrays[prefix + "bias"].item(), kind)

    if not outcome.is_multiclass:
        return study_model(features, **vars(read("")))
    classes = [read(f"{at}/") for at in outcome.classes]
    logits = by_margin(lambda rows: np.column_stack([c.predict(rows) for c in classes]), outcome)
    whole, chosen = study_model(features, **logits), tuple(arrays["chosen"].tolist())
    return with_score(whole, chosen, read("")) if chosen else whole
