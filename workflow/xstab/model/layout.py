"""Trees as a library's file holds them: each on its own, with statistics at every node."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from xstab.model.trees import LEAF, Nodes, summed_upwards


@dataclass(frozen=True)
class Layout:
    """One tree, breadth first, with a split's two children side by side."""

    order: np.ndarray  # the nodes' positions among all the trees'
    first_child: np.ndarray  # a position in this tree, or LEAF
    cover: np.ndarray  # the rows that pass, and one more for each leaf, so that none is empty
    mean: np.ndarray  # of the leaves below, by their cover
    gain: np.ndarray  # the sum of squares that the split accounts for
    levels: dict[int, list[int]]  # by position in this tree


def laid_out(nodes: Nodes, covers: np.ndarray, swapped: np.ndarray) -> Iterator[Layout]:
    """The right child comes first at the nodes that are `swapped`."""
    cover = summed_upwards(nodes, covers + 1)
    mean = summed_upwards(nodes, (covers + 1) * nodes.value) / cover
    between = cover[nodes.left] * cover[nodes.right] * (mean[nodes.left] - mean[nodes.right]) ** 2
    gain = np.where(nodes.left == LEAF, 0, between / cover)
    first = np.where(swapped, nodes.right, nodes.left).tolist()
    second = np.where(swapped, nodes.left, nodes.right).tolist()
    for root in nodes.roots.tolist():
        order, children = [root], []
        for node in order:  # the list grows by each split's children
            children.append(LEAF if first[node] == LEAF else len(order))
            order += [] if first[node] == LEAF else [first[node], second[node]]
        starts, ends = nodes.first_level[order], nodes.end_level[order]
        levels = {
            at: nodes.levels[starts[at] : ends[at]].astype(int).tolist()
            for at in np.flatnonzero((starts < ends) & (nodes.left[order] != LEAF)).tolist()
        }
        yield Layout(
            np.array(order), np.array(children), cover[order], mean[order], gain[order], levels
        )
