"""One set of trees on the challenger's inputs, within a budget, with leaves for each model."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from xstab.model.model import Model
from xstab.model.scorer import Untrusted
from xstab.model.trees import Nodes, joined, tree_of
from xstab.model.walking import covers, leaf_sums
from xstab.stabilising.rare import rare_rows
from xstab.stabilising.refit.compacting import NEW, OLD, Pool, compacted
from xstab.stabilising.refit.constraints import Constraints
from xstab.stabilising.refit.frame import Frame, summed_trees

CLOSE, NEAR = 1e-4, 0.02  # of a model's variance: a miss that can stand, or that leaves can mend
MIXED, MOST_CELLS = 4, 20_000_000  # mixed rows for each that is fitted on, and their inputs


@dataclass(frozen=True)
class Ensemble:
    frame: Frame
    constraints: Constraints
    room: int
    nodes: Nodes
    old: np.ndarray  # (nodes,) the leaves whose sum is nearest to each model's score
    new: np.ndarray
    imitates: bool  # the old model's own trees could not all be used

    def scores(self, values: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        return leaf_sums(self.nodes._replace(value=values), inputs)

    def model(self, values: np.ndarray, bias: float, more: Nodes | None = None) -> Any:
        nodes = self.nodes._replace(value=values - self.new if self.frame.adds else values)
        return self.frame.model(nodes if more is None else joined([nodes, more]), bias)


def gather(frame: Frame, max_trees: int | None) -> Ensemble:
    """Where the trees of both models fit and give their scores, they are taken as they are."""
    problem, room, own = frame.problem, frame.room(max_trees), frame.own
    if not (is_whole := frame.gives(own, problem.new_scores)):  # as with several folds or classes
        own = _moved(frame, problem.new) or own
        is_whole = frame.gives(own, problem.new_scores)
    constraints, count = Constraints.of(frame, own), len(own.roots)
    is_sound = np.full(count, True) if is_whole else ~constraints.broken_by(own)
    pool = Pool(own, np.full(count, NEW), is_sound)
    if old := _moved(frame, problem.old):
        pool = pool.joined_by(joined([old], problem.matchup.turn), OLD, constraints)

    rows, values = problem.rows[: problem.budget.fewest_rows], [pool.leaves(OLD), pool.leaves(NEW)]
    scores = problem.old_scores(rows)
    missed = scores - leaf_sums(pool.nodes._replace(value=values[0]), frame.inputs(rows))
    missed = missed.var() / (scores.var() or 1)
    imitates = len(pool.source) > room or missed > CLOSE
    if imitates or not is_whole:
        mixed = problem.mixed(min(MIXED * len(rows), MOST_CELLS // len(frame.listing)))
        rows = np.vstack([rows, mixed, rare_rows(problem.matchup, problem.real)])
        if len(pool.source) > room or missed > NEAR:
            pool = compacted(pool, room, frame, constraints, rows)
        nearest = pool.nearest(frame.inputs(rows), constraints)
        values = [nearest(problem.old_scores(rows)), pool.leaves(NEW)]
        if not is_whole or (pool.source == NEW).sum() < count:
            values[1] = nearest(problem.new_scores(rows))

    nodes, real = pool.nodes, frame.inputs(problem.real)
    is_unknown = np.bincount(tree_of(nodes), nodes.cover)[tree_of(nodes)] == 0
    nodes = nodes._replace(cover=np.where(is_unknown, covers(nodes, real) + 1, nodes.cover))
    for each, given in zip(values, (problem.old_scores, problem.new_scores), strict=True):
        constant = np.mean(given(problem.real) - leaf_sums(nodes._replace(value=each), real))
        each += constant / len(nodes.roots)
    return Ensemble(frame, constraints, room, nodes, values[0], values[1], imitates)


def _moved(frame: Frame, model: Model) -> Nodes | None:
    """The model's trees on the frame's inputs, if it has any and they can be put there."""
    with suppress(Untrusted):
        if frame.owners is not None:
            return frame.transplant(summed_trees(frame.problem, model))
    return None
