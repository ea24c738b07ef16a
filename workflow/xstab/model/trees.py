"""The trees of any library in one form."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

LEAF = -1


class Nodes(NamedTuple):
    """The nodes of some trees, end to end. Every array but two has an entry a node.

    A row goes left if its input is at most `limit`, or, where the node lists levels, among them.
    """

    left: np.ndarray  # a child's position, or LEAF
    right: np.ndarray
    column: np.ndarray  # the input that is tested
    limit: np.ndarray
    gap_left: np.ndarray  # where a missing value goes
    gap_within: np.ndarray  # values this near to zero count as missing; negative if none do
    value: np.ndarray  # of a leaf
    first_level: np.ndarray  # the node's levels are levels[first_level:end_level], sorted
    end_level: np.ndarray
    levels: np.ndarray  # these two have not
    roots: np.ndarray
    # The weight of the training rows that reach a leaf: 0 if unknown, and absent in older files.
    cover: np.ndarray = np.zeros(0)


def tree(
    left: Any,
    right: Any,
    column: Any,
    limit: Any,
    value: Any,
    *,
    gap_left: Any = False,
    gap_within: Any = -1.0,
    levels: dict[int, Any] | None = None,
    cover: Any = 0.0,
) -> Nodes:
    """One tree whose root comes first. `levels` lists, by node, the levels that go left."""

    def each(values: Any, dtype: type) -> np.ndarray:
        return np.full(len(left), values, dtype=dtype)

    nodes = Nodes(
        each(left, np.int64),
        each(right, np.int64),
        each(column, np.int64),
        each(limit, np.float64),
        each(gap_left, np.bool_),
        each(gap_within, np.float64),
        each(value, np.float64),
        each(0, np.int64),
        each(0, np.int64),
        np.zeros(0),
        np.zeros(1, dtype=np.int64),
        each(cover, np.float64),
    )
    return with_levels(nodes, levels) if levels else nodes


def with_levels(nodes: Nodes, lists: dict[int, Any]) -> Nodes:
    """The nodes, where those in `lists` send these levels left, whatever they tested before."""
    every = [nodes.levels[a:b] for a, b in zip(nodes.first_level, nodes.end_level, strict=True)]
    limit = nodes.limit.copy()
    for node, levels in lists.items():
        every[node], limit[node] = np.sort(levels), np.nan  # an empty list sends every row right
    counts = np.array([len(each) for each in every], dtype=np.int64)
    return nodes._replace(
        limit=limit,
        first_level=counts.cumsum() - counts,
        end_level=counts.cumsum(),
        levels=np.concatenate([np.zeros(0), *filter(len, every)]),
    )


def joined(parts: Sequence[Nodes], weights: Any = 1.0) -> Nodes:
    """All the trees of the parts, with each part's leaves multiplied by its weight."""
    moved, nodes, levels = [], 0, 0
    for part, weight in zip(parts, np.broadcast_to(weights, len(parts)), strict=True):
        moved.append(
            part._replace(
                left=np.where(part.left < 0, LEAF, part.left + nodes),
                right=np.where(part.left < 0, LEAF, part.right + nodes),
                value=part.value * weight,
                first_level=part.first_level + levels,
                end_level=part.end_level + levels,
                roots=part.roots + nodes,
                cover=np.resize(part.cover, len(part.left)),
            )
        )
        nodes, levels = nodes + len(part.left), levels + len(part.levels)
    return Nodes(*map(np.concatenate, zip(*moved, strict=True)))


def weighted(parts: Sequence[Nodes], weights: np.ndarray) -> Nodes:
    """As `joined`, but without the parts of weight 0, such as the trees of other classes."""
    kept = np.flatnonzero(weights)
    return joined([parts[at] for at in kept.tolist()], weights[kept])


def taken(nodes: Nodes, source: np.ndarray) -> Nodes:
    """With the nodes at these positions. Children and roots keep the numbers that they had."""
    shared = {"levels": nodes.levels, "roots": nodes.roots}
    return Nodes(
        **{n: field[source] for n, field in nodes._asdict().items() if n not in shared}, **shared
    )


def tree_of(nodes: Nodes) -> np.ndarray:
    """(nodes,) the tree that each belongs to."""
    return np.repeat(np.arange(len(nodes.roots)), np.diff(nodes.roots, append=len(nodes.left)))


def only(nodes: Nodes, trees: np.ndarray) -> Nodes:
    """The trees where this mask is True."""
    kept = trees[tree_of(nodes)]
    place, some = kept.cumsum() - 1, taken(nodes, kept)
    left, right = (np.where(some.left < 0, LEAF, place[side]) for side in (some.left, some.right))
    return some._replace(left=left, right=right, roots=place[nodes.roots[trees]])


def parents(nodes: Nodes) -> np.ndarray:
    """(nodes,) the split above each, or -1."""
    found = np.full(len(nodes.left), -1)
    for splits in splits_by_depth(nodes):
        found[nodes.left[splits]] = found[nodes.right[splits]] = splits
    return found


def reachable_leaves(nodes: Nodes) -> np.ndarray:
    """(nodes,) True at the leaves that a root leads to."""
    start = np.isin(np.arange(len(nodes.left)), nodes.roots).astype(np.float64)
    return (summed_downwards(nodes, start) > 0) & (nodes.left == LEAF)


def splits_by_depth(nodes: Nodes) -> list[np.ndarray]:
    """The splits that can be reached: those at the roots, then those below them, and so on."""
    found, layer = [], nodes.roots
    while len(layer := layer[nodes.left[layer] != LEAF]):
        found.append(layer)
        layer = np.concatenate([nodes.left[layer], nodes.right[layer]])
    return found


def summed_upwards(nodes: Nodes, values: np.ndarray) -> np.ndarray:
    """(nodes,) for each node, the sum of the values at the leaves below it."""
    sums = values.copy()
    for splits in reversed(splits_by_depth(nodes)):
        sums[splits] = sums[nodes.left[splits]] + sums[nodes.right[splits]]
    return sums


def summed_downwards(nodes: Nodes, values: np.ndarray) -> np.ndarray:
    """(nodes,) for each node, the sum of the values on the path from its root to it."""
    sums = values.copy()
    for splits in splits_by_depth(nodes):
        for children in (nodes.left[splits], nodes.right[splits]):
            sums[children] += sums[splits]
    return sums


@dataclass(frozen=True)
class Trees:
    """A model whose score on the scale `target` is a constant plus one leaf of each tree."""

    nodes: Nodes
    target: str  # "log_odds" or "probability"
    inputs: Callable[[Any], np.ndarray]  # rows -> (inputs, rows) float64, what the nodes test
    count: int  # of inputs
    owners: np.ndarray | None  # (inputs,) the column that each is made from, if that is known
    slope: float = 1.0  # the leaves over their library's own
    # (inputs,) those of one number are one player in the library's contributions. By default none.
    players: np.ndarray | None = None

    @classmethod
    def of(
        cls, nodes: Nodes, target: str, read: Callable[[Any, np.ndarray], np.ndarray]
    ) -> "Trees":
        """`read(rows, wanted)` gives the columns `wanted`, which are those that some node tests."""
        splits = nodes.left != LEAF
        wanted = np.unique(nodes.column[splits])
        column = np.where(splits, np.searchsorted(wanted, nodes.column), 0)
        nodes = nodes._replace(column=column)
        return cls(nodes, target, lambda rows: read(rows, wanted), len(wanted), wanted)

    def paths(self) -> Iterator[list[int]]:
        """For each leaf, the nodes from its root down to it."""
        left, right = self.nodes.left.tolist(), self.nodes.right.tolist()
        waiting = [[root] for root in self.nodes.roots.tolist()]
        while waiting:
            path = waiting.pop()
            if left[path[-1]] == LEAF:
                yield path
            else:
                waiting += [[*path, left[path[-1]]], [*path, right[path[-1]]]]


def together(parts: Sequence[Trees], weights: Any = 1.0) -> Trees:
    """A weighted sum of models that take the same rows. Their inputs are laid end to end."""
    moved, inputs = [], 0
    for part in parts:
        moved.append(part.nodes._replace(column=part.nodes.column + inputs))
        inputs += part.count
    owners = [part.owners for part in parts if part.owners is not None]
    return Trees(
        joined(moved, weights),
        parts[0].target,
        lambda rows: np.vstack([part.inputs(rows) for part in parts]),
        inputs,
        np.concatenate(owners) if len(owners) == len(parts) else None,
        parts[0].slope,
    )
