"""A forest of classes, whose leaves must stay probabilities: some trees of each model."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from xstab.model.checks import checked_trees
from xstab.model.model import Model
from xstab.model.scorer import Untrusted
from xstab.model.trees import Nodes, joined, only
from xstab.model.walking import leaves
from xstab.stabilising.budget import Sweep
from xstab.stabilising.candidates import BLEND, REFIT, Candidate
from xstab.stabilising.problem import pinned
from xstab.stabilising.refit.constraints import Constraints
from xstab.stabilising.refit.frame import Frame, is_forest
from xstab.stabilising.refit.votes import Votes

MIXED = 2  # rows for each that is fitted on


class Forests:
    """The two models' trees, each with a probability for every class of the challenger's."""

    def __init__(self, frame: Frame, max_trees: int | None) -> None:
        self.frame, self.room, problem = frame, frame.room(max_trees), frame.problem
        if not (new := self._trees(problem.new)) and problem.new.chosen:
            raise Untrusted("its trees test inputs that are made from several columns")
        self.new = new or _with_both_classes(frame.own)
        self.constraints = Constraints.of(frame, self.new._replace(value=self.new.value[:, -1]))
        old = self._trees(problem.old) or self._imitation()
        sound = ~self.constraints.broken_by(old._replace(value=old.value[:, -1]))
        if not sound.any():  # what happened to be monotone need not stay so
            self.constraints = Constraints.of(frame, None)
            sound = ~self.constraints.broken_by(old._replace(value=old.value[:, -1]))
        self.old = only(old, sound)

    def blends(self, shares: Sequence[float]) -> Iterator[Candidate]:
        seen = set()
        for new, old in map(self._counts, shares):
            if (share := new / (old + new)) not in seen:
                seen.add(share)
                yield Candidate(BLEND, share, partial(self._forest, new, old))

    def refits(self, sweeps: Sequence[Sweep]) -> Iterator[Candidate]:
        """A blend keeps the reasons, and its leaves are then moved for the pledges alone."""
        problem = self.frame.problem
        if self.frame.owners is None or not problem.duty:
            raise Untrusted("its leaves are probabilities")
        if self.constraints.barred.any():
            raise Untrusted("its leaves are probabilities that must stay monotone")
        for sweep in sweeps:
            for strength in sweep.strengths if (duty := problem.duty_in(sweep)) else ():
                assert duty
                nodes = self._nodes(*self._counts(1 / (1 + strength * sweep.reasons)))
                votes = Votes(self.frame, nodes, duty, duty.pledges(sweep, strength))
                build, rounds = votes.refit()[1], partial(votes.rounds, votes.values)
                yield Candidate(REFIT + sweep.variant, strength, build, rounds=rounds)

    def _counts(self, share: float) -> tuple[int, int]:
        """The new and the old trees: as many as there is room for, in nearly this share."""
        sizes = len(self.old.roots), len(self.new.roots)
        total = min(self.room, sizes[1] / share, sizes[0] / max(1 - share, 1e-9))
        new = int(np.clip(round(share * total), 1, sizes[1]))
        return new, min(round((1 - share) * total), self.room - new)

    def _nodes(self, *counts: int) -> Nodes:
        pairs = zip((self.new, self.old), counts, strict=True)
        parts = [only(nodes, np.arange(len(nodes.roots)) < count) for nodes, count in pairs]
        return joined(parts, 1 / sum(counts))

    def _forest(self, *counts: int) -> object:
        return self.frame.write(self._nodes(*counts))

    def _trees(self, model: Model) -> Nodes | None:
        frame, matchup, whole = self.frame, self.frame.problem.matchup, model.whole or model
        with suppress(Untrusted):
            if is_forest(model) and whole.trees and frame.owners is not None:
                trees = checked_trees(model, model.scorer(), frame.span, matchup.probe)
                nodes = _with_both_classes(trees.nodes)
                if model.whole:
                    each = [whole.trees(row).nodes.value for row in np.eye(len(whole.classes))]
                    nodes = nodes._replace(value=len(nodes.roots) * np.column_stack(each))
                nodes = nodes._replace(value=nodes.value @ self._classes(model))
                return frame.transplant(replace(trees, nodes=nodes))
        return None

    def _imitation(self) -> Nodes:
        """The challenger's trees, with the old model's mean probabilities in each leaf."""
        problem = self.frame.problem
        rows = np.vstack([problem.rows, problem.mixed(MIXED * len(problem.rows))])
        given = (problem.old.whole or problem.old).predict(pinned(problem.matchup, rows))
        given = given if given.ndim > 1 else np.column_stack([1 - given, given])
        if given.min() < 0:
            raise Untrusted("the old model's scores are no probabilities")
        given, inputs = given @ self._classes(problem.old), self.frame.inputs(rows)
        sums = 1e-6 * self.new.value  # for a leaf that no row reaches
        for root in self.new.roots.tolist():
            np.add.at(sums, leaves(self.new, root, inputs), given)
        return self.new._replace(value=sums / sums.sum(axis=1, keepdims=True).clip(min=1e-300))

    def _classes(self, model: Model) -> np.ndarray:
        """(its classes, the challenger's) 1 where they are the same."""
        problem = self.frame.problem
        if not model.whole:
            return np.eye(2)[:: problem.matchup.turn if model is problem.old else 1]
        assert problem.new.whole
        if set(model.whole.classes) - set(problem.new.whole.classes):
            raise Untrusted("the old model has classes that it lacks")
        return np.array(
            [[a == b for b in problem.new.whole.classes] for a in model.whole.classes], float
        )


def _with_both_classes(nodes: Nodes) -> Nodes:
    """From trees whose sum is the second class's probability."""
    second = len(nodes.roots) * nodes.value
    return nodes._replace(value=np.column_stack([1 - second, second]))
