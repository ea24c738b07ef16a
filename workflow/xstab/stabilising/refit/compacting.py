"""Fewer trees for the same scores. The old ones that are hardest to imitate stay, since its
reasons hang on their details, and a few new ones stand in for the rest.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from xstab.model.trees import Nodes, joined, only, tree_of
from xstab.model.walking import leaf_sums, leaves
from xstab.stabilising.refit.branches import Branches
from xstab.stabilising.refit.constraints import Constraints
from xstab.stabilising.refit.frame import Frame
from xstab.stabilising.refit.growing import grown

OLD, NEW, GROWN = range(3)
KEPT = 0.8  # of the room, for trees of the two models
PROTECTED = 0.6  # of the room: a challenger that is no larger keeps all its trees
OLD_SHARE = 0.4  # of the old model in the scores that the new trees are grown for
IMITATORS = 50  # trees, which show how hard each of the others is to imitate


@dataclass(frozen=True)
class Pool:
    """Trees, each of the old model, of the challenger, or newly grown."""

    nodes: Nodes
    source: np.ndarray  # (trees,) OLD, NEW or GROWN
    is_sound: np.ndarray  # (trees,) False where its leaves break a constraint. Its splits may serve

    def leaves(self, source: int) -> np.ndarray:
        return self.nodes.value * ((self.source == source) & self.is_sound)[tree_of(self.nodes)]

    def only(self, kept: np.ndarray) -> "Pool":
        return Pool(only(self.nodes, kept), self.source[kept], self.is_sound[kept])

    def joined_by(self, nodes: Nodes, source: int, constraints: Constraints) -> "Pool":
        nodes = only(nodes, ~constraints.interact_in(nodes))
        sources = np.append(self.source, np.full(len(nodes.roots), source))
        is_sound = np.append(self.is_sound, ~constraints.broken_by(nodes))
        return Pool(joined([self.nodes, nodes]), sources, is_sound)

    def nearest(self, inputs: np.ndarray, constraints: Constraints) -> Callable:
        """A function from the rows' scores to the leaves that come nearest."""
        parts = [self.leaves(source) for source in (OLD, NEW, GROWN)]
        return partial(Branches(self.nodes, inputs, constraints).nearest, parts=parts)


def compacted(
    pool: Pool, room: int, frame: Frame, constraints: Constraints, rows: np.ndarray
) -> Pool:
    """At most `room` trees, on which a refit can be had for these rows."""
    problem, inputs, own = frame.problem, frame.inputs(rows), pool.only(pool.source == NEW)
    grow, size = partial(grown, frame, constraints, own.nodes, inputs), len(own.source)
    old, new = problem.old_scores(rows), problem.new_scores(rows)
    slope = problem.scale.slope(problem.old_scores(problem.real))
    expected = OLD_SHARE * slope * old + (1 - OLD_SHARE) * new

    if len(pool.source) > (count := max(1, int(KEPT * room))):
        first, scores = (OLD, old) if (pool.source == OLD).any() else (NEW, new)
        imitation = grow(scores - scores.mean(), count=IMITATORS, learning_rate=0.4)
        merit = _covariances(pool.nodes, inputs, scores - leaf_sums(imitation, inputs))
        merit[pool.source != first] = -np.inf  # so they stay in their order
        merit[(pool.source == NEW) & (size <= PROTECTED * room)] = np.inf
        pool = pool.only(np.argsort(np.argsort(-merit, kind="stable")) < count)
    if spare := min(room - len(pool.source), max(size, IMITATORS)):
        near = pool.nodes._replace(value=pool.nearest(inputs, constraints)(expected))
        left = expected - leaf_sums(near, inputs)
        more = grow(left - left.mean(), count=int(spare), learning_rate=0.7)
        pool = pool.joined_by(more, GROWN, constraints)
    return pool


def _covariances(nodes: Nodes, inputs: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """(trees,) of each tree's leaves with the scores."""
    centred = scores - scores.mean()
    return np.array([nodes.value[leaves(nodes, root, inputs)] @ centred for root in nodes.roots])
