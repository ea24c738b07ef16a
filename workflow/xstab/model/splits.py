"""Putting each of some trees' tests to a column, in place of the input that is made from it."""

from collections.abc import Mapping

import numpy as np

from xstab.model.scorer import Untrusted
from xstab.model.trees import LEAF, Nodes, with_levels
from xstab.model.walking import goes_left

FARTHEST = np.finfo(np.float64).max


def onto_columns(
    nodes: Nodes,
    owners: np.ndarray,
    levels: Mapping[int, np.ndarray],
    numbers: Mapping[int, tuple[np.ndarray, np.ndarray]] | None = None,
) -> Nodes:
    """`owners` gives each input's column. An input that neither mapping has is its column as it is.

    For an input made from a category, `levels` has its value for each code of the column. For one
    made from a number, `numbers` has the column's values in order and the input's for them, and
    last for a gap.
    """
    rewritten, lists = Nodes._make(field.copy() for field in nodes), {}
    for node in np.flatnonzero(nodes.left != LEAF).tolist():
        if (tested := nodes.column[node]) in levels:
            lists[node] = np.flatnonzero(goes_left(nodes, node, levels[tested]))
            rewritten.gap_within[node] = -1.0
        elif numbers and tested in numbers:
            values, inputs = numbers[tested]
            _cut(rewritten, node, values, inputs[:-1], goes_left(nodes, node, inputs))
    return with_levels(rewritten._replace(column=owners[nodes.column]), lists)


def _cut(nodes: Nodes, node: int, values: np.ndarray, inputs: np.ndarray, left: np.ndarray) -> None:
    """In place: the limit that sends `values` as `left` says. Its last entry is for a gap."""
    gap_left, left = left[-1], left[:-1]
    if len(left) and left[-1] and not left[0]:  # the input falls as the column rises
        nodes.left[node], nodes.right[node] = nodes.right[node], nodes.left[node]
        gap_left, left = not gap_left, ~left
    if not left[: (count := left.sum())].all():
        raise Untrusted("its Pipeline does not keep the order of a number")
    low = values[count - 1] if count else -FARTHEST
    high = values[count] if count < len(values) else FARTHEST
    unchanged = np.allclose(inputs, values, rtol=1e-6, atol=0)
    if not (unchanged and low <= nodes.limit[node] < high):
        between = low + (high - low) / 2 if 0 < count < len(values) else high if count else low
        nodes.limit[node] = between
    nodes.gap_left[node], nodes.gap_within[node] = gap_left, -1.0
    nodes.end_level[node] = nodes.first_level[node]
