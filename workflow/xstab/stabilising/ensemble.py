"""The challenger's trees beside the old model's, and the way from such trees back to a model."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from xstab.data.levels import Levels
from xstab.data.rows import library_of
from xstab.libraries import lightgbm_writer as lightgbm
from xstab.libraries import xgboost_writer as xgboost
from xstab.libraries.adapted import Adapted
from xstab.libraries.views import with_leaves
from xstab.model.scorer import Untrusted
from xstab.model.trees import LEAF, Nodes, Trees, splits_by_depth, together, with_levels
from xstab.model.walking import covers, goes_left, leaf_sums
from xstab.stabilising import monotone
from xstab.stabilising.problem import Problem
from xstab.stabilising.remedies import combined, pinned
from xstab.stabilising.setting import Setting

WRITERS = {"xgboost": xgboost.with_trees, "lightgbm": lightgbm.with_trees}


@dataclass(frozen=True)
class Ensemble:
    """`trees` holds the challenger's trees and inputs, and then the old model's if it has any."""

    problem: Problem
    trees: Trees
    inputs: np.ndarray  # (inputs, rows) for the problem's rows
    new_inputs: int
    new: np.ndarray  # (nodes,) the leaves that make the challenger, less its constant
    old: np.ndarray | None  # and those that make the old model, as far as it may be used
    constants: tuple[float, float]  # the old model's and the challenger's
    is_whole: bool  # no part of the old model was left out
    constraints: np.ndarray  # (features,) as `monotone.constraints` gives them
    moves: np.ndarray  # (inputs,) as `monotone.input_moves` gives them

    def scores(self, values: np.ndarray) -> np.ndarray:
        """(rows,) the sum of the trees with these leaves."""
        return leaf_sums(self.trees.nodes._replace(value=values), self.inputs)

    def with_leaves(self, values: np.ndarray) -> Nodes:
        return self.trees.nodes._replace(value=values)

    def model(self, nodes: Nodes, bias: float) -> Any:
        """A plain model of the challenger's library if that can hold these trees."""
        setting = self.problem.setting
        sides = [1] if self.old is None else [1, 0]
        scale = "score" if setting.outcome.is_number else "log_odds"
        if (library := _shared_library(setting, sides)) is None:
            return combined(setting, sides, scale=scale, nodes=nodes, bias=bias)
        counts = self._counts if nodes.left is self.trees.nodes.left else self._covers(nodes)
        first = np.zeros(len(nodes.left))
        first[nodes.roots[0] : np.append(nodes.roots, len(first))[1]] = bias - self.constants[1]
        own = self._on_own_columns(nodes._replace(value=nodes.value + first))
        return WRITERS[library](setting.models[1], own, counts)

    @cached_property
    def _counts(self) -> np.ndarray:
        return self._covers(self.trees.nodes)

    def _covers(self, nodes: Nodes) -> np.ndarray:
        return covers(nodes, np.ascontiguousarray(self.inputs[:, : len(self.problem.real)]))

    def _on_own_columns(self, nodes: Nodes) -> Nodes:
        """The trees with the challenger's numbers for its columns, and its codes for levels."""
        setting, owners = self.problem.setting, self.trees.owners
        assert owners is not None
        place = np.zeros(len(setting.pair.codec.columns), dtype=int)
        place[setting.new.positions] = np.arange(len(setting.new.positions))
        tested, lists = np.where(nodes.left == LEAF, -1, nodes.column), {}
        for column in range(self.new_inputs, len(owners)):
            old, new = (_categories(model, owners[column]) for model in setting.pair.models)
            if old is not None and new is not None and old != new:
                found = map(Levels(old).find, new)  # to the old model, a new level is a gap
                codes = np.array([np.nan if each is None else old.index(each) for each in found])
                for node in np.flatnonzero(tested == column).tolist():
                    lists[node] = np.flatnonzero(goes_left(nodes, node, codes))
        return with_levels(nodes._replace(column=place[owners[nodes.column]]), lists)


def gather(problem: Problem) -> Ensemble:
    """Raises `Untrusted` unless the challenger is boosted trees that pass the audit's checks."""
    setting, rows = problem.setting, pinned(problem.setting, problem.rows)
    new, new_constant = _boosted(setting, setting.new)
    old, old_constant = None, 0.0
    with suppress(Untrusted):
        old, old_constant = _boosted(setting, setting.old)
    trees = together([new, old], [1, setting.turn]) if old else new
    moves = monotone.input_moves(trees, rows, set(setting.pair.codec.levels))
    constraints = monotone.constraints(new, moves, rows.shape[1])
    inputs, is_old = trees.inputs(rows), np.arange(len(trees.nodes.left)) >= len(new.nodes.left)
    values = trees.nodes.value
    allowed, barred = is_old.copy(), np.zeros(0, dtype=int)
    if old:
        barred = _barred(setting)
        trees = replace(trees, nodes=_without(trees, barred, is_old, inputs))
        values = trees.nodes.value
        ends = [*trees.nodes.roots.tolist(), len(values)][len(new.nodes.roots) :]
        for root, end in pairwise(ends):
            found = monotone.tree_moves(trees, root, moves, constraints > 0)
            allowed[root:end] = not any(way & ~constraints[feature] for feature, way in found)
        left_out = leaf_sums(trees.nodes._replace(value=values * (is_old & ~allowed)), inputs)
        old_constant = setting.turn * old_constant + left_out.mean()
    is_whole = not len(barred) and bool((allowed == is_old).all())
    leaves = values * ~is_old, values * allowed if old else None
    constants = old_constant, new_constant
    return Ensemble(
        problem, trees, inputs, new.count, *leaves, constants, is_whole, constraints, moves
    )


def can_be_refitted(setting: Setting, model: Adapted) -> bool:
    """True for trees that sum to a number or to log-odds. A forest's sum to a probability."""
    inner = with_leaves(model, setting.probe)
    on_scale = not inner.intake.classes or inner.scorer(setting.probe).logistic
    return on_scale and inner.intake.trees is not None


def _boosted(setting: Setting, model: Adapted) -> tuple[Trees, float]:
    """The trees, and the constant that makes their sum the log-odds or the number."""
    probe = setting.probe
    if not can_be_refitted(setting, model):
        raise Untrusted("its score is not a sum of leaves")
    model, table = with_leaves(model, probe), np.vstack([setting.pair.rows, setting.group.rows])
    scorer = model.tree_scorer(table, probe, "log_odds" if model.intake.classes else "probability")
    assert scorer.trees
    trees = scorer.trees()
    return trees, float(np.mean(scorer.raw(probe) - leaf_sums(trees.nodes, trees.inputs(probe))))


def _barred(setting: Setting) -> np.ndarray:
    """The features that the old trees may not test: dropped ones, and those of another type."""
    native = _shared_library(setting, [1, 0]) is not None
    barred = [
        feature
        for feature in setting.old.positions.tolist()
        if feature not in setting.new.positions
        or (native and len({_categories(m, feature) is None for m in setting.pair.models}) > 1)
    ]
    return np.array(barred, dtype=int)


def _without(trees: Trees, barred: np.ndarray, is_old: np.ndarray, inputs: np.ndarray) -> Nodes:
    """Each old split on a barred feature gives way to its larger branch."""
    assert trees.owners is not None
    nodes = trees.nodes
    counts, source = covers(nodes, inputs), np.arange(len(nodes.left))
    for splits in reversed(splits_by_depth(nodes)):
        splits = splits[is_old[splits] & np.isin(trees.owners[nodes.column[splits]], barred)]
        left, right = nodes.left[splits], nodes.right[splits]
        source[splits] = source[np.where(counts[left] >= counts[right], left, right)]
    return Nodes._make([*(field[source] for field in nodes[:-2]), nodes.levels, nodes.roots])


def _shared_library(setting: Setting, sides: list[int]) -> str | None:
    """The library, if these models are all its own estimators or Boosters, with no wrapper."""
    if setting.new.intake.chosen:  # a file has no place for trees that several classes share
        return None
    homes = [library_of(setting.models[side]) for side in sides]
    return next((name for name in WRITERS if all(name in each for each in homes)), None)


def _categories(model: Adapted, feature: int) -> list[Any] | None:
    """The levels that the model has codes for, if it takes the feature as a pandas categorical."""
    found = np.flatnonzero(model.positions == feature)
    values = model.codec.levels.get(found[0]) if len(found) else None
    is_coded = values is not None and isinstance(values.dtype, pd.CategoricalDtype)
    return values.cat.categories.tolist() if values is not None and is_coded else None
