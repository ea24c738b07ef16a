"""What the challenger was held to, from its settings and its trees, since some files lose those."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from xstab.audit.gathering.matchup import Matchup
from xstab.errors import listing
from xstab.libraries.library import is_a
from xstab.model.trees import Nodes, Trees, tree_of
from xstab.stabilising.problem import pinned
from xstab.stabilising.refit.frame import Frame
from xstab.stabilising.refit.monotone import (
    BOTH,
    FALLS,
    RISES,
    TURNED,
    Steps,
    along,
    swept,
    through,
)


@dataclass(frozen=True)
class Constraints:
    barred: np.ndarray  # (inputs,) the ways in which the score may not move as each rises
    groups: Sequence[Collection[int]]  # of the inputs that may share a path, if that is limited
    features: dict[int, int]  # the one way in which the score moves with each of these

    @classmethod
    def of(cls, frame: Frame, own: Nodes | None) -> Self:
        """`own` are the challenger's trees on the frame's inputs, if they sum to its score."""
        declared = np.zeros(len(frame.listing), dtype=int)
        declared[: len(frame.monotone)] = np.array([0, RISES, FALLS])[list(frame.monotone)]
        barred, groups = TURNED[declared], list(frame.groups)
        if frame.problem.new.chosen:  # they are of each class's margin, which is then left alone
            return cls(np.where(declared, BOTH, 0), groups, {})
        if frame.owners is None or own is None:
            return cls(barred, groups, {})

        steps, levels = Steps(own), frame.problem.matchup.codec.levels
        moves = [
            BOTH if owner in levels else along(values, frame.span[:, owner])
            for values, owner in zip(frame.spanned, frame.owners, strict=True)
        ]
        found = np.zeros(frame.span.shape[1], dtype=int)
        for at, owner in enumerate(frame.owners.tolist()):
            if found[owner] != BOTH:
                found[owner] |= through(moves[at], declared[at] or steps.ways(at))
        found %= BOTH
        barred |= [
            through(move, TURNED[found[at]]) for move, at in zip(moves, frame.owners, strict=True)
        ]
        return cls(barred, groups, {at: int(way) for at, way in enumerate(found) if way})

    def broken_by(self, nodes: Nodes) -> np.ndarray:
        """(trees,) True for each that steps in a way that is barred."""
        broken = np.zeros(len(nodes.roots), dtype=bool)
        if self.barred.any():
            steps = Steps(nodes)
            for way in (RISES, FALLS):
                for column in np.flatnonzero(self.barred & way).tolist():
                    broken[list(steps.trees(column, way))] = True
        return broken

    def interact_in(self, nodes: Nodes) -> np.ndarray:
        """(trees,) True for each with a path whose inputs share no group."""
        broken, tree = np.zeros(len(nodes.roots), dtype=bool), tree_of(nodes)
        for path in Trees(nodes, "", np.asarray, 0, None).paths() if self.groups else ():
            tested = set(nodes.column[path[:-1]].tolist())
            broken[tree[path[0]]] |= len(tested) > 1 and not any(map(tested.issubset, self.groups))
        return broken

    def signs(self, nodes: Nodes, path: Iterable[int]) -> int:
        """RISES if the leaves at the path's end may rise together, and FALLS if they may fall.

        They keep a constraint if they lie only at the input's high end or only at its low end, and
        move in the direction that goes with that.
        """
        allowed = BOTH
        for node, child in pairwise(path):
            if barred := self.barred[nodes.column[node]]:
                is_range = nodes.first_level[node] == nodes.end_level[node]
                way = FALLS if child == nodes.left[node] else RISES
                allowed &= ~through(
                    way if is_range and nodes.gap_within[node] < 0 else BOTH, barred
                )
        return allowed

    def notes(self, matchup: Matchup) -> list[str]:
        policy, parts = matchup.policies[1], []
        for way, word in ((RISES, "falls"), (FALLS, "rises")):
            way = TURNED[way] if policy.probability and policy.sign < 0 else way
            if names := [matchup.codec.columns[at] for at, w in self.features.items() if w == way]:
                parts.append(f"never {word} with {listing(names, most=len(names))}")
        score = f"probability of '{policy.adverse}'" if policy.probability else "score"
        note = f"The result is monotone as the challenger is: its {score} {', and '.join(parts)}."
        return [note] if parts else []


def broken_by_a_blend(matchup: Matchup) -> list[str]:
    """The columns in which the challenger declares one direction, and the old model goes back."""
    original = matchup.new.original
    settings = original.params if is_a(original, "lightgbm", "Booster") else {}
    with suppress(AttributeError, TypeError):
        settings = original.get_params(deep=True)
    if not any("monoton" in name and value is not None for name, value in settings.items()):
        return []
    rows, codec = pinned(matchup, matchup.rows), matchup.codec
    old, new = (model.scorer() for model in matchup.models)
    turn = RISES if matchup.turn > 0 else FALLS
    return [
        str(codec.columns[at])
        for at in sorted(set(matchup.new.columns.positions.tolist()) - set(codec.levels))
        if through(turn, swept(old, rows, at)) & ~(swept(new, rows, at) % BOTH or BOTH)
    ]
