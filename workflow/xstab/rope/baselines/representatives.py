"""Local linear models made global: a few representative rows answer for their neighbours."""

from dataclasses import dataclass
from textwrap import indent

import numpy as np

from xstab.data.features import Features
from xstab.rope.linear.terms import LinearModel
from xstab.rope.subgroups import InParts


@dataclass(frozen=True)
class Nearest(InParts):
    """Each row is answered by the linear model of its nearest representative."""

    centres: np.ndarray  # (representatives, features)
    numbers: tuple[int, ...]  # their positions in the table
    parts: tuple[LinearModel, ...]
    features: Features

    def assign(self, rows: np.ndarray) -> np.ndarray:
        """(rows,) by distance in standard deviations. Another level is 1 away, and a gap is 0."""
        distances = []
        for centre in self.centres:
            apart = np.nan_to_num((rows - centre) / self.features.scale)
            distances.append((np.where(self.features.numeric, apart, apart != 0) ** 2).sum(axis=1))
        return np.argmin(distances, axis=0)

    def first(self, count: int) -> "Nearest":
        return Nearest(
            self.centres[:count], self.numbers[:count], self.parts[:count], self.features
        )

    def __str__(self) -> str:
        return "\n".join(
            f"nearest to row {number}:\n{indent(str(part), '  ')}"
            for number, part in zip(self.numbers, self.parts, strict=True)
        )


def submodular_pick(attributions: np.ndarray, count: int) -> list[int]:
    """Rows that together cover the important features (Ribeiro et al. 2016), picked greedily.

    A feature is covered as far as its largest attribution among the picked rows. All or
    nothing, as in the paper, one dense explanation would cover everything.
    """
    size = np.abs(attributions)
    importance, covered = np.sqrt(size.sum(axis=0)), np.zeros(size.shape[1])
    picked: list[int] = []
    for _ in range(min(count, len(size))):
        coverage = np.maximum(size, covered) @ importance
        coverage[picked] = -np.inf
        picked.append(int(coverage.argmax()))
        covered = np.maximum(covered, size[picked[-1]])
    return picked
