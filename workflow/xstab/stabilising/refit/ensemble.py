"""The challenger's trees beside the old model's, and the way from such trees back to a model."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from xstab.audit.gathering.matchup import Matchup
from xstab.data.levels import Levels
from xstab.libraries.library import Library
from xstab.libraries.recognise import library_for
from xstab.model.checks import checked_trees, constant_beside
from xstab.model.model import Model, outcome_for
from xstab.model.scorer import Untrusted
from xstab.model.splits import onto_columns
from xstab.model.sums import nearest_leaves, sum_of_leaves
from xstab.model.trees import Nodes, Trees, splits_by_depth, together
from xstab.model.walking import covers, leaf_sums
from xstab.stabilising.candidates import combined, pinned
from xstab.stabilising.problem import Problem
from xstab.stabilising.refit import monotone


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
        """A plain model of the challenger's library if that can hold these trees.

        A study's own kind of model belongs to no library, so its refit is a `Model`.
        """
        matchup = self.problem.matchup
        if (new := matchup.new).original is None:
            refit = sum_of_leaves(replace(self.trees, nodes=nodes), bias, outcome_for(new.classes))
            return replace(refit, chosen=new.chosen)
        sides = [1] if self.old is None else [1, 0]
        scale = "score" if matchup.outcome.is_number else "log_odds"
        if not (library := _shared_library(matchup, sides)) or not library.with_trees:
            return combined(matchup, sides, scale=scale, nodes=nodes, bias=bias)
        counts = self._counts if nodes.left is self.trees.nodes.left else self._covers(nodes)
        first = np.zeros(len(nodes.left))
        first[nodes.roots[0] : np.append(nodes.roots, len(first))[1]] = bias - self.constants[1]
        own = self._on_own_columns(nodes._replace(value=nodes.value + first))
        return library.with_trees(new.original, own, counts)

    @cached_property
    def _counts(self) -> np.ndarray:
        return self._covers(self.trees.nodes)

    def _covers(self, nodes: Nodes) -> np.ndarray:
        return covers(nodes, np.ascontiguousarray(self.inputs[:, : len(self.problem.real)]))

    def _on_own_columns(self, nodes: Nodes) -> Nodes:
        """The trees with the challenger's numbers for its columns, and its codes for levels."""
        matchup, owners = self.problem.matchup, self.trees.owners
        assert owners is not None
        place = np.zeros(len(matchup.codec.columns), dtype=int)
        place[matchup.new.columns.positions] = np.arange(len(matchup.new.columns.positions))
        codes = {}
        for column in range(self.new_inputs, len(owners)):
            old, new = (model.columns.categories(owners[column]) for model in matchup.models)
            if old is not None and new is not None and old != new:
                found = map(Levels(old).find, new)  # to the old model, a new level is a gap
                codes[column] = np.array([np.nan if at is None else old.index(at) for at in found])
        return onto_columns(nodes, place[owners], codes)


def gather(problem: Problem) -> Ensemble:
    """Raises `Untrusted` unless the challenger is boosted trees that pass the audit's checks."""
    matchup, rows = problem.matchup, pinned(problem.matchup, problem.rows)
    new, new_constant = _boosted(matchup, matchup.new)
    old, old_constant = None, 0.0
    with suppress(Untrusted):
        old, old_constant = _boosted(matchup, matchup.old)
    trees = together([new, old], [1, matchup.turn]) if old else new
    moves = monotone.input_moves(trees, rows, set(matchup.codec.levels))
    constraints = monotone.constraints(new, moves, rows.shape[1])
    inputs, is_old = trees.inputs(rows), np.arange(len(trees.nodes.left)) >= len(new.nodes.left)
    values = trees.nodes.value
    allowed, barred = is_old.copy(), np.zeros(0, dtype=int)
    if old:
        barred = _barred(matchup)
        trees = replace(trees, nodes=_without(trees, barred, is_old, inputs))
        values = trees.nodes.value
        ends = [*trees.nodes.roots.tolist(), len(values)][len(new.nodes.roots) :]
        for root, end in pairwise(ends):
            found = monotone.tree_moves(trees, root, moves, constraints > 0)
            allowed[root:end] = not any(way & ~constraints[feature] for feature, way in found)
        left_out = leaf_sums(trees.nodes._replace(value=values * (is_old & ~allowed)), inputs)
        old_constant = matchup.turn * old_constant + left_out.mean()
    is_whole = not len(barred) and bool((allowed == is_old).all())
    leaves = values * ~is_old, values * allowed if old else None
    constants = old_constant, new_constant
    return Ensemble(
        problem, trees, inputs, new.count, *leaves, constants, is_whole, constraints, moves
    )


def can_be_refitted(matchup: Matchup, model: Model) -> bool:
    """True for trees that sum to a number or to log-odds. A forest's sum to a probability."""
    inner = nearest_leaves(model, matchup.probe)
    return (inner.outcome.is_number or inner.logistic) and inner.scorer().trees is not None


def _boosted(matchup: Matchup, model: Model) -> tuple[Trees, float]:
    """The trees, and the constant that makes their sum the log-odds or the number."""
    if not can_be_refitted(matchup, model):
        raise Untrusted("its score is not a sum of leaves")
    model = nearest_leaves(model, matchup.probe)
    scorer, table = model.scorer(model.fitted_scale), np.vstack([matchup.rows, matchup.group.rows])
    trees = checked_trees(model, scorer, table, matchup.probe)
    return trees, constant_beside(trees, scorer, matchup.probe)


def _barred(matchup: Matchup) -> np.ndarray:
    """The features that the old trees may not test: dropped ones, and those of another type."""
    native = _shared_library(matchup, [1, 0]) is not None
    barred = [
        feature
        for feature in matchup.old.columns.positions.tolist()
        if feature not in matchup.new.columns.positions
        or (native and len({m.columns.categories(feature) is None for m in matchup.models}) > 1)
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


def _shared_library(matchup: Matchup, sides: list[int]) -> Library | None:
    """The library, if it can write trees, and these models are all its own with no wrapper."""
    # A file has no place for trees that several classes share.
    if matchup.new.chosen or matchup.new.original is None:
        return None
    first, *others = (library_for(matchup.models[side].original) for side in sides)
    return first if first.with_trees and all(each is first for each in others) else None
