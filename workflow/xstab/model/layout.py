"""Trees as a library's file holds them: each on its own, with statistics at every node."""

from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np

from xstab.model.trees import LEAF, Nodes, summed_upwards, tree


@dataclass(frozen=True)
class Layout:
    """One tree, breadth first, with a split's two children side by side."""

    first_child: np.ndarray  # a position in this tree, or LEAF
    column: np.ndarray
    limit: np.ndarray
    gap_left: np.ndarray
    gap_within: np.ndarray
    levels: dict[int, list[int]]  # by position
    cover: np.ndarray
    mean: np.ndarray  # of the leaves below, by their cover. (nodes, classes) for a forest's
    gain: np.ndarray  # the sum of squares that the split accounts for

    @property
    def is_split(self) -> np.ndarray:
        return self.first_child != LEAF

    @property
    def depth(self) -> np.ndarray:
        depth = np.zeros(len(self.first_child), dtype=int)
        for node in np.flatnonzero(self.is_split).tolist():
            depth[self.first_child[node] : self.first_child[node] + 2] = depth[node] + 1
        return depth

    def limit_in_float32(self) -> np.ndarray:
        """The greatest float32 that goes left. A limit of NaN sends every known value right."""
        largest = float(np.finfo(np.float32).max) / 2
        limit = np.nan_to_num(self.limit, nan=-largest).clip(-largest, largest)
        near = limit.astype(np.float32)
        return np.where(near > limit, np.nextafter(near, -np.inf), near)


def laid_out(nodes: Nodes, *, lists_right: bool = False) -> list[Layout]:
    """With `lists_right`, the levels that a node lists go to its second child."""
    tiny = np.where(nodes.left == LEAF, 1e-9, 0)  # so that an empty branch has a mean too
    weight = summed_upwards(nodes, nodes.cover + tiny)
    values = nodes.value.reshape(len(weight), -1)
    mean = summed_upwards(nodes, weight[:, None] * values) / weight.clip(min=1e-9)[:, None]
    apart = ((mean[nodes.left] - mean[nodes.right]) ** 2).sum(axis=1)
    gain = weight[nodes.left] * weight[nodes.right] * apart / weight.clip(min=1e-9)
    gain, cover = np.where(nodes.left == LEAF, 0, gain), summed_upwards(nodes, nodes.cover)
    listing = (nodes.first_level < nodes.end_level) & (nodes.left != LEAF)
    swapped = listing & lists_right
    first = np.where(swapped, nodes.right, nodes.left).tolist()
    second = np.where(swapped, nodes.left, nodes.right).tolist()
    layouts = []
    for root in nodes.roots.tolist():
        order, children = [root], []
        for node in order:  # the list grows by each split's children
            children.append(LEAF if first[node] == LEAF else len(order))
            order += [] if first[node] == LEAF else [first[node], second[node]]
        levels = {
            at: nodes.levels[nodes.first_level[node] : nodes.end_level[node]].astype(int).tolist()
            for at, node in enumerate(order)
            if listing[node]
        }
        tests = (nodes.column, nodes.limit, nodes.gap_left ^ swapped, nodes.gap_within)
        column, limit, gap_left, within = (each[order] for each in tests)
        own = mean[order].reshape(len(order), *nodes.value.shape[1:])
        layouts.append(
            Layout(
                np.array(children),
                column,
                limit,
                gap_left,
                within,
                levels,
                cover[order],
                own,
                gain[order],
            )
        )
    return layouts


def in_rounds(
    nodes: Nodes, own: list[Nodes], chosen: tuple[int, ...], *, lists_right: bool = False
) -> list[tuple[Layout, ...]]:
    """A booster's rounds for `Shell.write`. `own` has the trees of each class that has any.

    With several, a round holds two of the new trees: one raises the chosen classes, and the other
    lowers the rest.
    """
    layouts = laid_out(nodes, lists_right=lists_right)
    if len(own) == 1:
        return [(each,) for each in layouts]
    (empty,) = laid_out(tree([LEAF], LEAF, 0, 0.0, 0.0, cover=layouts[0].cover[0]))
    added = [
        tuple(
            up if at in (chosen or (1,)) else replace(down, mean=-down.mean)
            for at in range(len(own))
        )
        for up, down in zip_longest(layouts[::2], layouts[1::2], fillvalue=empty)
    ]
    kept = (laid_out(each, lists_right=lists_right) for each in own if chosen)
    return [*zip(*kept, strict=True), *added]


def gain_scale(rounds: list[tuple[Layout, ...]], total: float) -> float:
    """The factor that makes all the gains sum to `total`, as those of the model's own trees did."""
    return total / (sum(layout.gain.sum() for each in rounds for layout in each) or 1)
