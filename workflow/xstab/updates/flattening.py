"""A user's boosted trees as tests of the table's own columns, with no Pipeline in front of them.

In a chain, each refit holds the trees of every model before it. In this form it need not hold their
Pipelines too, and send every row through each of them.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from xstab.data.features import Features
from xstab.data.raw import extended
from xstab.errors import XstabError
from xstab.libraries.tables import UNHEARD_OF
from xstab.model.checks import checked_trees, constant_beside, mixtures
from xstab.model.model import Model
from xstab.model.scorer import Untrusted
from xstab.model.splits import onto_columns
from xstab.model.trees import Trees
from xstab.saved import ColumnTrees
from xstab.store.weights import Pair
from xstab.updates.updating import Updating


def without_pipelines(updating: Updating, pair: Pair, rows: np.ndarray) -> list[Model] | None:
    """The base model and the challenger in that form, if both allow it."""
    from xstab.fitting.estimators import as_model, is_categorical

    features, found = updating.task.features, []
    wider = with_gap_and_unknown(features)
    for role, which in (("base", (pair[0], 0)), ("challenger", pair)):
        earlier = replace(updating.models[role], features=wider)
        try:
            trees = column_trees(earlier.load(*which), wider, rows)
        except Untrusted:
            return None
        found.append(as_model(trees, features, is_categorical(earlier.arrays(*which)), "stabilise"))
    return found


def column_trees(model: Model, features: Features, rows: np.ndarray) -> ColumnTrees:
    """They score `rows` as the model does, or else this raises `Untrusted`.

    The last level of each category stands for any other.
    """
    if model.outcome.task != "binary" or not model.logistic:
        raise Untrusted("its log-odds are not a sum of leaves")
    scorer, encoding = model.scorer("log_odds"), features.encoding
    trees = checked_trees(model, scorer, rows, mixtures(rows, rows))
    assert trees.owners is not None
    values, inputs = _responses(trees, features, rows)
    levels, numbers = {}, {}
    for at, owner in enumerate(trees.owners.tolist()):
        responses = inputs[at, : len(values[owner])]
        if owner in features.frequencies:
            levels[at] = responses
        else:
            numbers[at] = values[owner][:-1], responses
    nodes = onto_columns(trees.nodes, trees.owners, levels, numbers)

    own = Trees(nodes, "log_odds", lambda m: np.ascontiguousarray(m.T), len(encoding), None)
    names = {at: encoding[at]["levels"][:-1] for at in features.frequencies}
    return ColumnTrees(list(features.names), names, nodes, constant_beside(own, scorer, rows))


def with_gap_and_unknown(features: Features) -> Features:
    encoding = features.encoding
    for level in (None, UNHEARD_OF):
        table = pd.DataFrame({name: [level] for name in features.names}, dtype="str")
        encoding = extended(encoding, table)
    return Features.standardised(encoding, features.outcome)


def _responses(
    trees: Trees, features: Features, rows: np.ndarray
) -> tuple[list[np.ndarray], np.ndarray]:
    """Each column's values, and (inputs, values) what the trees' inputs are for them.

    A number's values are its distinct ones and then a gap. What the model refuses, such as a gap
    or an unknown level, counts as the first row's value.
    """
    values = [
        np.arange(len(entry["levels"]), dtype=np.float64)
        if "levels" in entry
        else np.append(np.unique(column[~np.isnan(column)]), np.nan)
        for column, entry in zip(rows.T, features.encoding, strict=True)
    ]
    every = np.tile(rows[0], (max(map(len, values)), 1))
    for at, each in enumerate(values):
        every[: len(each), at] = each
    with suppress(XstabError):
        return values, trees.inputs(every)
    seen = np.array(
        [
            np.isin(a, b) | (np.isnan(a) & np.isnan(b).any())
            for a, b in zip(every.T, rows.T, strict=True)
        ]
    ).T
    usual = np.where(seen, every, rows[0])
    for at in np.flatnonzero(~seen.all(axis=0)).tolist():
        with suppress(XstabError):
            tried = np.where(np.arange(len(values)) == at, every, usual)
            trees.inputs(tried[~seen[:, at]])
            usual = tried
    return values, trees.inputs(usual)
