"""The challenger as a holder of other trees: what they may test, and the model that they make."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from xstab.errors import XstabError
from xstab.model.checks import checked_trees, constant_beside, spanning
from xstab.model.model import Model, OfRows
from xstab.model.scorer import Scorer, Untrusted
from xstab.model.splits import Inputs, transplanted
from xstab.model.sums import nearest_leaves
from xstab.model.trees import Nodes, Trees, only, reachable_leaves, tree_of
from xstab.stabilising.problem import Problem

GROWTH = 2  # times the challenger's trees, unless `max_trees` is given
LEAST_COVER = 1e-3  # a library's own contributions divide by it


@dataclass(frozen=True, kw_only=True)
class Frame:
    problem: Problem
    inputs: OfRows  # -> (inputs, rows)
    owners: np.ndarray | None  # (inputs,) the feature that each is made from, if each has just one
    listing: np.ndarray  # (inputs,) True for those that are tested by their levels
    own: Nodes  # the challenger's trees on these inputs, or some of them, without its constant
    write: Callable[[Nodes], Any]  # the model whose score is their sum
    size: int  # the challenger's trees
    per_round: int = 1  # trees, where each class has its own. A round then holds two new ones
    adds: bool = False  # the model's score is the challenger's own, plus their sum
    players: np.ndarray | None = None  # these three as in a `Shell`
    monotone: Sequence[int] = ()
    groups: Sequence[Collection[int]] = ()

    def room(self, max_trees: int | None) -> int:
        """How many trees may be written."""
        most = max_trees or GROWTH * self.size
        if not self.problem.new.chosen or is_forest(self.problem.new):
            return max(1, most - most % self.per_round)  # two classes may be fitted as many are
        if (room := (most - self.size) // self.per_round * min(2, self.per_round)) < 1:
            raise XstabError(
                f"A model of several classes keeps its own {self.size:,} trees and gets more, so "
                f"`max_trees` must be at least {self.size + self.per_round:,}."
            )
        return room

    def model(self, nodes: Nodes, bias: float = 0.0) -> Any:
        """A tree that adds the same to every row is left out. The trees share the constant."""
        leaves, tree = reachable_leaves(nodes), tree_of(nodes)
        low, high = np.full((2, len(nodes.roots)), [[np.inf], [-np.inf]])
        np.minimum.at(low, tree[leaves], nodes.value[leaves])
        np.maximum.at(high, tree[leaves], nodes.value[leaves])
        kept = high > low
        kept[0] |= not kept.any()
        nodes, bias = only(nodes, kept), bias + low[~kept].sum()
        values = nodes.value + bias / kept.sum()
        return self.write(nodes._replace(value=values, cover=nodes.cover.clip(min=LEAST_COVER)))

    def transplant(self, trees: Trees) -> Nodes:
        """Trees that test other inputs, as near as they can be had on these."""
        assert self.owners is not None and trees.owners is not None
        before, after = (
            Inputs(trees.inputs(self.span), trees.owners),
            Inputs(self.spanned, self.owners),
        )
        return transplanted(trees.nodes, before, after, self.listing, self.span)

    @cached_property
    def span(self) -> np.ndarray:
        return spanning(self.problem.real, self.problem.matchup.codec.levels)

    @cached_property
    def spanned(self) -> np.ndarray:
        return self.inputs(self.span)

    def gives(self, nodes: Nodes, scores: OfRows) -> bool:
        """Whether the trees sum to these scores, but for a constant."""
        with suppress(Untrusted):
            trees = Trees(nodes, "", self.inputs, len(self.listing), None)
            scorer = Scorer(scores, precision=self.problem.new.precision)
            constant_beside(trees, scorer, np.vstack([self.span, self.problem.matchup.probe]))
            return True
        return False


def is_forest(model: Model) -> bool:
    """True for a classifier whose leaves are probabilities."""
    return bool(model.shell and model.classes and not model.margin)


def summed_trees(problem: Problem, model: Model) -> Trees:
    """Those whose sum is nearest to the model's score. Raises `Untrusted` if a check fails."""
    matchup, model = problem.matchup, nearest_leaves(model, problem.matchup.probe)
    if not (model.outcome.is_number or model.logistic):
        raise Untrusted("its score is not a sum of leaves")
    table = np.vstack([matchup.rows, matchup.group.rows])
    return checked_trees(model, model.scorer(model.fitted_scale), table, matchup.probe)
