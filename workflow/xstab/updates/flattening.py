"""Boosted trees that test a table's own columns, with no Pipeline in front of them.

In a chain, each refit holds the trees of every model before it. In this form it need not hold their
Pipelines too, and send every row through each of them.
"""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from xstab.data.encoding import Encoding, level_numbers
from xstab.data.raw import extended
from xstab.data.rows import Rows, named
from xstab.fitting.held import Held
from xstab.libraries.intake import Intake, Known
from xstab.libraries.tables import UNHEARD_OF
from xstab.model.checks import check_trees
from xstab.model.scorer import Untrusted, sigmoid
from xstab.model.trees import LEAF, Nodes, Trees, with_levels
from xstab.model.walking import goes_left, leaf_sums

FARTHEST = np.finfo(np.float64).max


@dataclass(repr=False, eq=False)
class ColumnTrees:
    """A fitted classifier in scikit-learn's style. A node's `column` is a position in `columns`."""

    columns: list[str]
    levels: dict[int, list[str | None]]  # a level's code is its place, and any other comes last
    nodes: Nodes
    bias: float

    @property
    def classes_(self) -> np.ndarray:
        return np.array([0, 1])

    def predict_proba(self, rows: Rows) -> np.ndarray:
        second = sigmoid(self.decision_function(rows))
        return np.column_stack([1 - second, second])

    def predict(self, rows: Rows) -> np.ndarray:
        return self.classes_[self.predict_proba(rows).argmax(axis=1)]

    def decision_function(self, rows: Rows) -> np.ndarray:
        """(rows,) the log-odds."""
        return self.bias + leaf_sums(self.nodes, self._inputs(rows))

    def intake(self) -> Intake:
        count = len(self.columns)
        return Intake(
            title=repr(self),
            predict=self.predict_proba,
            names=self.columns,
            count=count,
            levels=lambda columns: {at: Known(None) for at in self.levels},
            margin=self.decision_function,
            trees=lambda: Trees(self.nodes, "log_odds", self._inputs, count, np.arange(count)),
        )

    def __repr__(self) -> str:
        return f"Refit of {len(self.nodes.roots):,} boosted trees"

    def _inputs(self, rows: Rows) -> np.ndarray:
        table = rows if isinstance(rows, pd.DataFrame) else named(rows)
        inputs = [
            level_numbers(table[name], self.levels[at])
            if at in self.levels
            else table[name].to_numpy(np.float64, na_value=np.nan)
            for at, name in enumerate(self.columns)
        ]
        return np.array(inputs, dtype=np.float64)


def on_columns(held: Held, rows: np.ndarray) -> ColumnTrees:
    """The model's trees, with each test of an input put to the column that it is made from.

    It scores `rows` as the model does, or else this raises `Untrusted`.
    """
    if not (held.adapted.intake.trees and held.adapted.scorer(held.probe).logistic):
        raise Untrusted("its log-odds are not a sum of leaves")
    scorer = held.adapted.tree_scorer(rows, held.probe, "log_odds")
    assert scorer.trees
    trees, encoding = scorer.trees(), _with_gap_and_unknown(held.encoding)
    assert trees.owners is not None
    values, inputs = _responses(replace(held, encoding=encoding), rows, trees)

    nodes = Nodes._make(field.copy() for field in trees.nodes)
    lists = {}
    for node in np.flatnonzero(nodes.left != LEAF).tolist():
        tested, at = nodes.column[node], trees.owners[nodes.column[node]]
        left = goes_left(trees.nodes, node, inputs[tested, : len(values[at])].copy())
        if "levels" in encoding[at]:
            lists[node] = np.flatnonzero(left)
        else:
            _cut(nodes, node, values[at][:-1], inputs[tested], left)
    nodes = nodes._replace(
        column=trees.owners[nodes.column], gap_within=np.full(len(nodes.left), -1.0)
    )
    nodes = with_levels(nodes._replace(end_level=nodes.first_level), lists)

    own = Trees(
        nodes, "log_odds", lambda matrix: np.ascontiguousarray(matrix.T), len(encoding), None
    )
    check_trees(own, scorer, rows)
    bias = float(np.mean(scorer.raw(rows[:100]) - leaf_sums(nodes, own.inputs(rows[:100]))))
    levels = {at: entry["levels"][:-1] for at, entry in enumerate(encoding) if "levels" in entry}
    return ColumnTrees([entry["name"] for entry in encoding], levels, nodes, bias)


def _with_gap_and_unknown(encoding: Encoding) -> Encoding:
    for level in (None, UNHEARD_OF):
        table = pd.DataFrame({entry["name"]: [level] for entry in encoding}, dtype="str")
        encoding = extended(encoding, table)
    return encoding


def _responses(held: Held, rows: np.ndarray, trees: Trees) -> tuple[list[np.ndarray], np.ndarray]:
    """Each column's values, and (inputs, values) what the trees' inputs are for them.

    A number's values are its distinct ones and then a gap. What the model refuses, such as a gap
    or an unknown level, counts as the first row's value.
    """
    read, model = held.adapted.intake.trees, held.adapted
    assert read and trees.owners is not None
    inputs_of = read().inputs
    values = [
        np.arange(len(entry["levels"]), dtype=np.float64)
        if "levels" in entry
        else np.append(np.unique(column[~np.isnan(column)]), np.nan)
        for column, entry in zip(rows.T, held.encoding, strict=True)
    ]
    every = np.tile(rows[0], (max(map(len, values)), 1))
    for at, each in enumerate(values):
        every[: len(each), at] = each
    with suppress(Exception):
        return values, inputs_of(model.rows(every))
    seen = np.array(
        [
            np.isin(a, b) | (np.isnan(a) & np.isnan(b).any())
            for a, b in zip(every.T, rows.T, strict=True)
        ]
    ).T
    usual = np.where(seen, every, rows[0])
    for at in np.flatnonzero(~seen.all(axis=0)).tolist():
        with suppress(Exception):
            tried = np.where(np.arange(len(values)) == at, every, usual)
            inputs_of(model.rows(tried[~seen[:, at]]))
            usual = tried
    return values, inputs_of(model.rows(usual))


def _cut(nodes: Nodes, node: int, values: np.ndarray, inputs: np.ndarray, left: np.ndarray) -> None:
    """In place: the limit that sends `values` as `left` says. Its last entry is for a gap."""
    gap_left, left = left[-1], left[:-1]
    if len(left) and left[-1] and not left[0]:  # the input falls as the column rises
        nodes.left[node], nodes.right[node] = nodes.right[node], nodes.left[node]
        gap_left, left = not gap_left, ~left
    if not left[: (count := left.sum())].all():
        raise Untrusted("its Pipeline does not keep the order of a number")
    low = values[count - 1] if count else -FARTHEST
    high = values[count] if count < len(values) else FARTHEST
    unchanged = np.allclose(inputs[: len(values)], values, rtol=1e-6, atol=0)
    if not (unchanged and low <= nodes.limit[node] < high):
        between = low + (high - low) / 2 if 0 < count < len(values) else high if count else low
        nodes.limit[node] = between
    nodes.gap_left[node] = gap_left
