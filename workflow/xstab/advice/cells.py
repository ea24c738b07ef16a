"""Each way cut into cells, and the part of them that is open to each row.

For trees, a cell is a stretch of values that every split treats alike. For any other model it is a
target, or a value between two targets.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from xstab.advice.ways import Way
from xstab.model.trees import LEAF, Trees

MOST_TARGETS = 100_000  # of one way, above which only some are tried
SURVEYED = 512  # values of a column's own, and as many that are evenly spaced
SECTIONS = 8  # into which a stretch that holds a cut is divided, round after round


class Windows(NamedTuple):
    """Each is (rows, ways). A way is closed to a row if its `first` cell is beyond its `reach`."""

    first: np.ndarray  # the cell of the nearest target
    reach: np.ndarray  # the last cell that has a target within the row's limit
    last: np.ndarray  # the cell of the far end
    origin: np.ndarray  # the rank of the present value
    least: np.ndarray  # the effort of the nearest target
    nearest: np.ndarray  # that target, as a position
    far: np.ndarray  # the far end, as a position


@dataclass(frozen=True, eq=False)
class Cells:
    """The cells of all the ways, end to end. A plan names a cell of each way that it takes."""

    ways: Sequence[Way]
    starts: np.ndarray  # (ways + 1,)
    way: np.ndarray  # (cells,) as are the rest
    edge: np.ndarray  # the position at which it begins
    target: np.ndarray  # the first target at or beyond that
    rank: np.ndarray  # of that target
    flat: bool  # the model's score is the same all over a cell
    complete: bool  # no target that could be the cheapest is left out

    @classmethod
    def of(cls, ways: Sequence[Way], rows: np.ndarray, trees: Trees | None) -> Self:
        """`rows` show where each column's values lie."""
        free = [way for way in ways if way.listed is None and way.start <= way.end]
        surveys = {way: _survey(way, rows[:, way.column]) for way in free}
        if trees:
            found = _cut(trees, surveys, rows[0])
        else:
            found = {way: np.union1d(_targets(way, each), each) for way, each in surveys.items()}
        edges = [found.get(w, [w.start]) if w.listed is None else w.listed for w in ways]
        targets = [way.target(np.asarray(each)) for way, each in zip(ways, edges, strict=True)]
        ranks = [
            np.zeros(len(each)) if way.knots is None else way.rank(each)
            for way, each in zip(ways, targets, strict=True)
        ]
        sizes = [len(each) for each in edges]
        return cls(
            ways,
            np.cumsum([0, *sizes]),
            np.repeat(np.arange(len(ways)), sizes),
            np.concatenate(edges),
            np.concatenate(targets),
            np.concatenate(ranks),
            flat=trees is not None,
            complete=trees is not None or not any(map(_has_too_many, free)),
        )

    @property
    def columns(self) -> np.ndarray:
        """(ways,)"""
        return np.array([way.column for way in self.ways])

    @property
    def signs(self) -> np.ndarray:
        """(ways,)"""
        return np.array([way.sign for way in self.ways])

    def windows(self, rows: np.ndarray) -> Windows:
        """As far as the actions let each row go."""
        spans = [way.span(rows[:, way.column]) for way in self.ways]
        return self.between(rows, *np.transpose(spans, (1, 2, 0)))

    def between(self, rows: np.ndarray, near_ends: np.ndarray, far_ends: np.ndarray) -> Windows:
        """The ends are (rows, ways) positions. A way whose near end is infinite is closed."""
        parts = []
        for at, way in enumerate(self.ways):
            start, stop = self.starts[at : at + 2]
            values, edge = rows[:, way.column], self.edge[start:stop]
            nearest, far = near_ends[:, at], far_ends[:, at]
            first = np.searchsorted(edge, nearest, "right") - 1
            reach = np.searchsorted(self.target[start:stop], far, "right") - 1
            # Where the score may change within a cell, the next edge bounds it.
            last = np.searchsorted(edge, far, "right") - 1 if self.flat else edge.searchsorted(far)
            reach = np.where(np.isfinite(nearest), reach, first - 1)
            origin = np.zeros(len(rows)) if way.knots is None else way.rank(way.sign * values)
            cells = (start + each for each in (first, reach, last.clip(max=len(edge) - 1)))
            parts.append((*cells, origin, way.effort(values, nearest), nearest, far))
        return Windows(*(np.column_stack(each) for each in zip(*parts, strict=True)))


def _survey(way: Way, column: np.ndarray) -> np.ndarray:
    """Rising positions from one end of the way to the other."""
    own = np.unique(way.sign * column)
    own = own[(own >= way.start) & (own <= way.end)]
    own = own[np.linspace(0, len(own) - 1, min(len(own), SURVEYED)).round().astype(int)]
    zero = np.clip(0, way.start, way.end)  # which a sparse matrix or an imputer may take for a gap
    found = np.concatenate([own, [zero], np.linspace(way.start, way.end, SURVEYED)])
    if way.whole:
        found = np.round(found).clip(np.ceil(way.start), np.floor(way.end))
    return np.unique(found)


def _has_too_many(way: Way) -> bool:
    return way.end - way.start > MOST_TARGETS * way.step


def _targets(way: Way, survey: np.ndarray) -> np.ndarray:
    if _has_too_many(way):
        found = way.target(survey)
    else:
        found = way.multiples(np.arange(way.start // way.step, way.end // way.step + 2))
    return found[(found >= way.start) & (found <= way.end)]


def inputs_along(
    trees: Trees, positions: dict[Way, np.ndarray], row: np.ndarray
) -> dict[Way, np.ndarray]:
    """For each way, the (inputs made from its column, positions) that the trees get there.

    Each input is made from one column, so the ways of different columns share their rows.
    """
    offsets, used = {}, dict[int, int]()
    for way, each in positions.items():
        offsets[way] = used.get(way.column, 0)
        used[way.column] = offsets[way] + len(each)
    places = {way: slice(at, at + len(positions[way])) for way, at in offsets.items()}
    rows = np.tile(row, (max(used.values()), 1))
    for way, each in positions.items():
        rows[places[way], way.column] = way.sign * each + 0.0  # -0.0 is a stored zero
    inputs = trees.inputs(rows)
    return {way: inputs[trees.owners == way.column, at] for way, at in places.items()}


def _cut(trees: Trees, surveys: dict[Way, np.ndarray], row: np.ndarray) -> dict[Way, np.ndarray]:
    """Where the cells begin, to the last bit, whatever a Pipeline does to a column on the way.

    Between two positions that some split tells apart, it looks closer until they are neighbours.
    """
    assert trees.owners is not None
    nodes, limits, listing = trees.nodes, [], []
    for number in range(len(trees.owners)):
        own = np.flatnonzero((nodes.left != LEAF) & (nodes.column == number))
        within = nodes.gap_within[own][nodes.gap_within[own] >= 0]
        every = np.concatenate([nodes.limit[own], within, np.nextafter(-within, -np.inf)])
        limits.append(np.unique(every[~np.isnan(every)]))
        listing.append((nodes.end_level[own] > nodes.first_level[own]).any())

    edges = {way: [each[:1]] for way, each in surveys.items()}
    stretches = {way: each[None] for way, each in surveys.items()}  # (stretches, positions)
    while stretches:
        inputs = inputs_along(trees, {way: each.ravel() for way, each in stretches.items()}, row)
        for way, positions in list(stretches.items()):
            differ = np.zeros_like(positions[:, 1:], dtype=bool)
            numbers = np.flatnonzero(trees.owners == way.column).tolist()
            for number, values in zip(numbers, inputs[way], strict=True):
                side = np.trunc(values) if listing[number] else limits[number].searchsorted(values)
                side = np.where(np.isnan(values), -0.5, side).reshape(positions.shape)
                differ |= side[:, 1:] != side[:, :-1]
            ends = positions[:, :-1][differ], positions[:, 1:][differ]
            stretches[way], found = _divided(*ends, way.whole)
            edges[way].append(found)
            if not len(stretches[way]) or len(stretches[way]) > MOST_TARGETS:
                edges[way].append(stretches.pop(way)[:, -1])
    return {way: np.unique(np.concatenate(each)) for way, each in edges.items()}


def _divided(low: np.ndarray, high: np.ndarray, whole: bool) -> tuple[np.ndarray, np.ndarray]:
    """The stretches that have room within them, in sections; and the upper ends of the others."""
    first, last = (end.astype(np.int64) if whole else _ordinal(end) for end in (low, high))
    wide = last > first + 1
    first, last = first[wide, None], last[wide, None]
    stride = np.maximum(last // SECTIONS - first // SECTIONS, 1)
    counts = np.hstack([np.minimum(first + stride * np.arange(SECTIONS), last), last])
    return counts.astype(np.float64) if whole else _float(counts), high[~wide]


def _ordinal(values: np.ndarray) -> np.ndarray:
    """Floats as integers in the same order, with neighbours 1 apart. Both zeros are 0."""
    return np.sign(values).astype(np.int64) * np.abs(values).view(np.int64)


def _float(ordinals: np.ndarray) -> np.ndarray:
    return np.copysign(np.abs(ordinals).view(np.float64), ordinals)
