"""The compiled core of the tree engine: one descent of one tree.

A mixture of a row and a background row reaches a leaf if it takes from the row the a features on
which the background row leaves the path, and from the background row the b on which the row does.
Each of the a then earns (a - 1)! b! / (a + b)! of the leaf's value, and each of the b loses
a! (b - 1)! / (a + b)! (Lundberg et al., 2020).

The features on which a row has left the path are its pattern, with a bit for each feature of the
path. Rows of one pattern form a group, and only pairs of groups are worked out, so a shallow tree
costs rows + background and not rows x background. A pair whose patterns overlap reaches no leaf
below. It is dropped, and so is a row with no pair left, which is what keeps deep trees cheap.
"""

from math import comb

import numpy as np

from xstab.compiling import compiled
from xstab.model.trees import LEAF, Nodes
from xstab.model.walking import among, at_most

LONGEST_PATH = 62  # features on one path, as the bits of an int64
_SIZES = range(LONGEST_PATH + 1)
SHARE = np.array([[1 / (a * comb(a + b, a)) if a else 0.0 for b in _SIZES] for a in _SIZES])

Array = np.ndarray


@compiled
def descend(
    nodes: Nodes, root: int, wanted: Array, owners: Array, inputs: Array, values: Array
) -> bool:
    """Add the tree's contributions to `values` (features, rows). False if a path is too long.

    `inputs` holds the rows and then the background. Only the `wanted` nodes are entered.
    """
    count, total = values.shape[1], inputs.shape[1]
    ours, theirs = _everyone(0, count), _everyone(count, total)
    pairs = np.zeros((1, 2), np.uint32)
    waiting = [(root, np.zeros(0, np.int64), ours, theirs, pairs)]
    while waiting:
        node, before, ours, theirs, pairs = waiting.pop()
        path, slot = _with(before, owners[nodes.column[node]])
        if len(path) > LONGEST_PATH:
            return False
        rows, parts, sizes = _divide(nodes, node, inputs, ours)
        others, their_parts, their_sizes = _divide(nodes, node, inputs, theirs)
        shares = np.zeros((len(path), len(sizes)))
        ends = False
        for side in range(2):
            child = nodes.left[node] if side else nodes.right[node]
            if not wanted[child]:
                continue
            groups, patterns, heirs = _regroup(ours[3], sizes, side, slot)
            their_groups, their_patterns, their_heirs = _regroup(theirs[3], their_sizes, side, slot)
            kept = _inherit(pairs, heirs, their_heirs, patterns, their_patterns)
            if not len(kept):
                continue
            if nodes.left[child] == LEAF:
                weights = np.zeros(len(their_patterns))
                for part in range(len(their_sizes)):
                    if their_sizes[part]:
                        weights[their_groups[part]] += their_sizes[part] / (total - count)
                worth = nodes.value[child]
                _add_leaf(shares, worth, kept, groups, patterns, their_patterns, weights)
                ends = True
            else:
                _drop_unpaired(groups, len(patterns), kept, 0)
                _drop_unpaired(their_groups, len(their_patterns), kept, 1)
                below = (rows, parts, groups, patterns)
                their_below = (others, their_parts, their_groups, their_patterns)
                waiting.append((child, path, below, their_below, kept))
        if ends:
            for slot in range(len(path)):
                line, share = values[path[slot]], shares[slot]
                for i in range(len(rows)):
                    line[rows[i]] += share[parts[i]]
    return True


@compiled
def _everyone(start: int, stop: int) -> tuple[Array, Array, Array, Array]:
    """Rows at a node: their positions, each one's part, each part's group, and each group's
    pattern. A part is the half of a group that went one way above. Its group is -1 once dropped."""
    rows = np.zeros(stop - start, np.uint32)
    for i in range(len(rows)):
        rows[i] = start + i
    return rows, np.zeros(len(rows), np.uint32), np.zeros(1, np.int64), np.zeros(1, np.int64)


@compiled
def _with(path: Array, feature: int) -> tuple[Array, int]:
    """The path's features once `feature` is among them, and its place there."""
    longer = np.zeros(len(path) + 1, np.int64)
    for slot in range(len(path)):
        if path[slot] == feature:
            return path, slot
        longer[slot] = path[slot]
    longer[-1] = feature
    return longer, len(path)


@compiled
def _divide(nodes: Nodes, node: int, inputs: Array, state: tuple) -> tuple[Array, Array, Array]:
    """The rows that are left, their parts (2 x group, + 1 if going left), and the parts' sizes."""
    rows, parts, groups, patterns = state
    x, levels = (
        inputs[nodes.column[node]],
        nodes.levels[nodes.first_level[node] : nodes.end_level[node]],
    )
    limit, gap_left, within = nodes.limit[node], nodes.gap_left[node], nodes.gap_within[node]
    kept, halves, n = np.empty(len(rows), np.uint32), np.empty(len(rows), np.uint32), np.uint64(0)
    for i in range(len(rows)):  # a dropped row is written over, which is faster than a branch
        kept[n], halves[n] = rows[i], 2 * groups[parts[i]]
        n += np.uint64(groups[parts[i]] >= 0)
    kept, halves = kept[:n], halves[:n]
    if len(levels):
        for i in range(len(kept)):
            halves[i] += among(x[kept[i]], gap_left, levels)
    else:
        for i in range(len(kept)):
            halves[i] += at_most(x[kept[i]], limit, gap_left, within)
    sizes = np.zeros(2 * len(patterns), np.int64)
    for i in range(len(kept)):
        sizes[halves[i]] += 1
    return kept, halves, sizes


@compiled
def _regroup(patterns: Array, sizes: Array, side: int, slot: int) -> tuple[Array, Array, Array]:
    """For one child: each part's group, the groups' patterns, and each old group's two heirs.

    The parts that follow the path keep their pattern, and the others gain the bit of `slot`. Both
    lists are sorted, so merging them finds the equal patterns. A new group is the heir of just one
    old group: the first heir keeps its pattern, the second gains the bit, and -1 is none.
    """
    bit, count = 1 << slot, len(patterns)
    groups, heirs = np.empty(2 * count, np.int64), np.empty((count, 2), np.int64)
    groups[:], heirs[:] = -1, -1
    merged, n, i, j = np.empty(2 * count, np.int64), 0, 0, 0
    while True:
        while i < count and not (
            sizes[2 * i + side] or (patterns[i] & bit and sizes[2 * i + 1 - side])
        ):
            i += 1
        while j < count and (patterns[j] & bit or not sizes[2 * j + 1 - side]):
            j += 1
        if i == count and j == count:
            return groups, merged[:n], heirs
        stays = j == count or (i < count and patterns[i] <= patterns[j] | bit)
        merged[n] = patterns[i] if stays else patterns[j] | bit
        if stays:
            groups[2 * i + side], heirs[i, 0] = n, n
            if patterns[i] & bit:
                groups[2 * i + 1 - side] = n
            i += 1
        if j < count and patterns[j] | bit == merged[n]:
            groups[2 * j + 1 - side], heirs[j, 1] = n, -1 if stays else n
            j += 1
        n += 1


@compiled
def _inherit(pairs: Array, heirs: Array, their_heirs: Array, ours: Array, theirs: Array) -> Array:
    """(pairs, 2) the heirs of each pair whose patterns, `ours` and `theirs`, do not overlap."""
    kept, n = np.empty((3 * len(pairs), 2), np.uint32), 0
    for pair in range(len(pairs)):
        for gains in range(3):  # not the fourth way, in which both gain the bit
            a, b = heirs[pairs[pair, 0], gains & 1], their_heirs[pairs[pair, 1], gains >> 1]
            kept[n, 0], kept[n, 1] = a, b
            n += (a >= 0) & (b >= 0) & (ours[a] & theirs[b] == 0)
    return kept[:n]


@compiled
def _drop_unpaired(groups: Array, count: int, pairs: Array, column: int) -> None:
    paired = np.zeros(count, np.int64)
    for pair in range(len(pairs)):
        paired[pairs[pair, column]] = 1
    for part in range(len(groups)):
        if not paired[groups[part]]:
            groups[part] = -1


@compiled
def _add_leaf(
    shares: Array,
    worth: float,
    pairs: Array,
    groups: Array,
    ours: Array,
    theirs: Array,
    weights: Array,
) -> None:
    """Add to `shares` (slots, parts) what a leaf gives each feature of the path."""
    slots = len(shares)
    (our_bits, b), (their_bits, a) = _unpack(ours, slots), _unpack(theirs, slots)
    earned, lost = np.zeros((len(ours), slots)), np.zeros(len(ours))
    for pair in range(len(pairs)):
        i, j = pairs[pair, 0], pairs[pair, 1]
        lost[i] += weights[j] * SHARE[b[i], a[j]]
        share = weights[j] * SHARE[a[j], b[i]]
        for slot in range(slots):
            earned[i, slot] += share * their_bits[j, slot]
    for part in range(len(groups)):
        g = groups[part]
        if g >= 0:
            for slot in range(slots):
                shares[slot, part] += worth * (earned[g, slot] - lost[g] * our_bits[g, slot])


@compiled
def _unpack(patterns: Array, slots: int) -> tuple[Array, Array]:
    """(patterns, slots) the bits, and how many each pattern has."""
    bits, counts = np.empty((len(patterns), slots)), np.zeros(len(patterns), np.int64)
    for i in range(len(patterns)):
        for slot in range(slots):
            bits[i, slot] = patterns[i] >> slot & 1
            counts[i] += patterns[i] >> slot & 1
    return bits, counts
