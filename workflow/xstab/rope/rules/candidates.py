"""Candidate rules: frequent conjunctions, mined level by level.

A set of rows is a bit mask, with 64 rows to a word.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy.special import rel_entr

from xstab.rope.conditions import Condition

BEAM = 300  # conjunctions of two or more conditions that are extended by another


@dataclass(frozen=True)
class Candidates:
    """Rules in order of falling accuracy, which is the order in which they win a conflict."""

    conditions: list[tuple[Condition, ...]]
    positive: np.ndarray  # (candidates,) the black box's commoner label among covered points
    accuracy: np.ndarray  # (candidates,) the share of covered points that have that label
    cover: np.ndarray  # (candidates, shifts, words)

    def __len__(self) -> int:
        return len(self.conditions)


def mine(
    conditions: list[Condition],
    points: np.ndarray,
    labels: np.ndarray,
    *,
    max_width: int,
    min_support: float,
    most: int,
) -> Candidates:
    """Mine (shifts, rows, features) points with (shifts, rows) labels.

    Support counts shifted points too: what collinear rows never show is what a shift brings.
    A conjunction stays only if its last condition makes it more accurate than its parts.
    """
    truth = pack(labels)
    single = np.array([pack(each.holds(points)) for each in conditions], dtype=np.uint64)
    single = single.reshape(len(conditions), truth.size)
    ones = single & truth.ravel()
    rate = count(ones) / np.maximum(count(single), 1)
    columns = [each.column for each in conditions]
    fewest = max(min_support * labels.size, 1)

    found: dict[tuple[int, ...], tuple[int, float]] = {}  # -> points covered, share positive
    parents: list[tuple[int, ...]] = [()]
    for width in range(1, max_width + 1):
        level = {}
        for parent in parents:
            mask = np.bitwise_and.reduce(single[list(parent)], axis=0)
            first = parent[0] + 1 if width == 2 else 0  # a pair is met from one side only
            support = count(single[first:] & mask)
            share = count(ones[first:] & mask) / np.maximum(support, 1)
            keep = support >= fewest
            if parent:
                side = np.where(share > 0.5, 1, -1)
                keep &= (side * (share - found[parent][1]) > 0) & (
                    side * (share - rate[first:]) > 0
                )
            for at in np.flatnonzero(keep).tolist():
                level[tuple(sorted((*parent, first + at)))] = int(support[at]), float(share[at])
        found |= level
        parents = list(level) if width == 1 else _varied(level, columns, labels.mean())[:BEAM]

    kept = _varied(found, columns, labels.mean())[:most]
    kept.sort(key=lambda key: (-abs(found[key][1] - 0.5), len(key), -found[key][0]))
    share = np.array([found[key][1] for key in kept])
    cover = np.empty((len(kept), *truth.shape), dtype=np.uint64)
    for index, key in enumerate(kept):
        cover[index] = np.bitwise_and.reduce(single[list(key)], axis=0).reshape(truth.shape)
    named = [tuple(conditions[index] for index in key) for key in kept]
    return Candidates(named, share > 0.5, np.maximum(share, 1 - share), cover)


def _varied(
    found: dict[tuple[int, ...], tuple[int, float]], columns: list[int], base: float
) -> list[tuple[int, ...]]:
    """Single conditions, then the best conjunction of each set of features, the second best, ...

    By merit alone, a cap would keep nothing but variants of the strongest rule.
    """
    keys = list(found)
    support, share = np.array(list(found.values())).reshape(-1, 2).T
    evidence = support * (rel_entr(share, base) + rel_entr(1 - share, 1 - base))
    met: Counter[tuple] = Counter()
    turn = {}
    for index in np.argsort(-evidence, kind="stable").tolist():
        key = keys[index]
        family = (share[index] > 0.5, *(columns[each] for each in key))
        met[family] += 1
        # Wide families are many, so each gets fewer turns.
        turn[key] = met[family] * (len(key) - 1) ** 3
    return sorted(turn, key=turn.__getitem__)


def pack(members: np.ndarray) -> np.ndarray:
    """(..., rows) booleans -> (..., words) uint64. The last word is padded with zeros."""
    padding = [(0, 0)] * (members.ndim - 1) + [(0, -members.shape[-1] % 64)]
    return np.ascontiguousarray(np.packbits(np.pad(members, padding), axis=-1)).view(np.uint64)


def count(masks: np.ndarray) -> np.ndarray:
    """(..., words) -> (...) the number of rows in each set."""
    return np.bitwise_count(masks).sum(axis=-1, dtype=np.int64)
