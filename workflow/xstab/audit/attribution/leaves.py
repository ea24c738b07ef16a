"""Exact interventional Shapley values of a tree, a leaf at a time.

A mixture of a row and a background row reaches a leaf if it takes from the row the a features on
which the background row leaves the path, and from the background row the b on which the row does.
Each of the a then earns (a - 1)! b! / (a + b)! of the leaf's value, and each of the b loses
a! (b - 1)! / (a + b)! (Lundberg et al., 2020). Rows that leave the path on the same features
are worked out once, so the cost grows with rows + background, not rows x background.
"""

from math import comb

import numpy as np

from xstab.audit.attribution.trees import Split

LONGEST_PATH = 62  # features on one path, as the bits of an int64
CELLS_AT_ONCE = 1_000_000
SHARE = np.array(
    [
        [1 / (a * comb(a + b, a)) if a else 0.0 for b in range(LONGEST_PATH + 1)]
        for a in range(LONGEST_PATH + 1)
    ]
)


def add_tree(
    values: np.ndarray, tree: Split | float, columns: dict[int, np.ndarray], owner: dict[int, int]
) -> None:
    """Add a tree's contributions to `values` (features, rows).

    `columns` holds each of the tree's inputs for the rows and then the background. `owner` is the
    feature that an input is made from, so that a category's indicators play as one.
    """
    count = values.shape[1]

    def walk(node: Split | float, players: tuple[int, ...], off_path: np.ndarray) -> None:
        if not isinstance(node, Split):
            table, pattern_of = _leaf(off_path[:count], off_path[count:], len(players))
            for player, line in zip(players, node * table, strict=True):
                values[player] += line.take(pattern_of)
            return
        if (player := owner[node.column]) not in players:
            players = (*players, player)
        bit = 1 << players.index(player)
        left = node.goes_left(columns[node.column]) * bit
        walk(node.left, players, off_path | (left ^ bit))
        walk(node.right, players, off_path | left)

    if isinstance(tree, Split):
        walk(tree, (), np.zeros(len(columns[tree.column]), dtype=np.int64))


def _leaf(rows: np.ndarray, background: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """(players, patterns) the values for a leaf worth 1, and each row's pattern."""
    ours, pattern_of = _distinct(rows, size)
    theirs, their_pattern = _distinct(background, size)
    weights = np.bincount(their_pattern) / len(background)
    a, slots = np.bitwise_count(theirs), np.arange(size)[:, None]
    table = np.empty((size, len(ours)))
    step = max(1, CELLS_AT_ONCE // len(theirs))
    for start in range(0, len(ours), step):
        part = ours[start : start + step]
        b = np.bitwise_count(part)
        reaches = ((theirs[:, None] & part) == 0) * weights[:, None]  # (theirs, part)
        earned = (theirs >> slots & 1) @ (reaches * SHARE[a][:, b])
        lost = (part >> slots & 1) * (reaches * SHARE.T[a][:, b]).sum(axis=0)
        table[:, start : start + step] = earned - lost
    return table, pattern_of


def _distinct(patterns: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    if 1 << size > 8 * len(patterns):
        return np.unique(patterns, return_inverse=True)
    present = np.zeros(1 << size, dtype=bool)  # no sort is needed while all patterns fit a table
    present[patterns] = True
    return np.flatnonzero(present), (present.cumsum() - 1).take(patterns)
