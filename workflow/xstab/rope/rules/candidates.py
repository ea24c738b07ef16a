"""Candidate rules: frequent conjunctions, mined level by level.

A set of rows is a bit mask, with 64 rows to a word.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from xstab.rope.conditions import Condition

# How many of the most telling conjunctions are extended by every condition. Without these caps, the
# work would grow with the square of the number of features, or faster.
PAIRED = 400  # of one condition; a number gives 14 by default
BEAM = 300  # of two or more
NONE = -1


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

    Support counts shifted points too, since a rule may matter only where a shift takes the rows.
    A conjunction stays only if its last condition makes it more accurate than its parts.
    """
    truth, base = pack(labels), labels.mean()
    single = np.array([pack(each.holds(points)) for each in conditions], dtype=np.uint64)
    single = single.reshape(len(conditions), truth.size)
    support, share = _counted(single.copy(), truth)
    columns = np.array([*(each.column for each in conditions), NONE])
    fewest = max(min_support * labels.size, 1)
    numbers = np.arange(len(conditions))

    def extended(key: np.ndarray, before: float, others: np.ndarray) -> _Found:
        masks = single[others]
        masks &= np.bitwise_and.reduce(single[key], axis=0)
        covered, after = _counted(masks, truth)
        side = np.where(after > 0.5, 1, -1)
        keep = (covered >= fewest) & (side * (after - before) > 0)
        keep &= side * (after - share[others]) > 0
        keys = np.column_stack([np.tile(key, (keep.sum(), 1)), others[keep]])
        return _Found(np.sort(keys, axis=1), covered[keep], after[keep])

    singles = _Found(numbers[:, None], support, share).take(support >= fewest)
    best = _varied(singles, columns, base)
    parents = singles.take(np.sort(best[:PAIRED]))
    # A wide table's single conditions must leave room for pairs.
    levels = [singles.take(np.sort(best[: max(PAIRED, most // 2) if max_width > 1 else most]))]
    while len(parents.keys) and len(levels) < max_width:
        unmet, children = np.ones(len(conditions), bool), []
        for key, before in zip(parents.keys, parents.share, strict=True):
            unmet[key] = len(key) > 1  # a pair is met from one side only
            children.append(extended(key, before, numbers[unmet]))
        level = _joined(children)
        if len(levels) > 1:
            level = level.take(np.sort(np.unique(level.keys, axis=0, return_index=True)[1]))
        levels.append(level)
        if len(levels) < max_width:
            parents = level.take(_varied(level, columns, base)[:BEAM])

    found = _joined(levels)
    kept = found.take(_varied(found, columns, base)[:most])
    kept = kept.take(np.lexsort((-kept.support, kept.widths, -np.abs(kept.share - 0.5))))
    keys = [key[key != NONE] for key in kept.keys]
    cover = np.empty((len(keys), *truth.shape), dtype=np.uint64)
    for index, key in enumerate(keys):
        cover[index] = np.bitwise_and.reduce(single[key], axis=0).reshape(truth.shape)
    named = [tuple(conditions[index] for index in key) for key in keys]
    return Candidates(named, kept.share > 0.5, np.maximum(kept.share, 1 - kept.share), cover)


class _Found(NamedTuple):
    keys: np.ndarray  # (conjunctions, width) their conditions' numbers, rising, and then NONE
    support: np.ndarray  # (conjunctions,) the points covered
    share: np.ndarray  # (conjunctions,) of those, the share that is positive

    @property
    def widths(self) -> np.ndarray:
        return (self.keys != NONE).sum(axis=1)

    def take(self, which: np.ndarray) -> "_Found":
        return _Found(*(field[which] for field in self))


def _joined(parts: list[_Found]) -> _Found:
    """The parts, of which the last is the widest, one below another."""
    keys, support, share = zip(*parts, strict=True)
    width = keys[-1].shape[1]
    padded = [np.pad(k, [(0, 0), (0, width - k.shape[1])], constant_values=NONE) for k in keys]
    return _Found(*map(np.concatenate, (padded, support, share)))


def _counted(masks: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The size of each set and its share of positives. `masks` is overwritten."""
    support = count(masks)
    masks &= truth.ravel()
    return support, count(masks) / np.maximum(support, 1)


def _varied(found: _Found, columns: np.ndarray, base: float) -> np.ndarray:
    """Single conditions, then the best conjunction of each set of features, the second best, ...

    By merit alone, a cap would keep nothing but variants of the strongest rule.
    """
    evidence = found.support * (rel_entr(found.share, base) + rel_entr(1 - found.share, 1 - base))
    order = np.argsort(-evidence, kind="stable")
    ranked = found.take(order)
    families = pd.Series(order).groupby([ranked.share > 0.5, *columns[ranked.keys].T], sort=False)
    # Wide families are many, so each gets fewer turns.
    turn = (families.cumcount().to_numpy() + 1) * (ranked.widths - 1) ** 3
    return order[np.argsort(turn, kind="stable")]


def pack(members: np.ndarray) -> np.ndarray:
    """(..., rows) booleans -> (..., words) uint64. The last word is padded with zeros."""
    padding = [(0, 0)] * (members.ndim - 1) + [(0, -members.shape[-1] % 64)]
    return np.ascontiguousarray(np.packbits(np.pad(members, padding), axis=-1)).view(np.uint64)


def count(masks: np.ndarray) -> np.ndarray:
    """(..., words) -> (...) the number of rows in each set."""
    return np.bitwise_count(masks).sum(axis=-1, dtype=np.int64)
