"""The contributions that a library gives for its own trees."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from xstab.model.trees import Trees


@dataclass(frozen=True)
class Native:
    """Of some of the columns that the library takes, which a Pipeline may have made."""

    values: Callable[[Any], np.ndarray]  # rows -> (columns, rows)
    cells: Callable[[Any], np.ndarray]  # the same: numbers that tell their cells apart
    owners: np.ndarray | None  # these two as those of `Trees`
    slope: float = 1.0

    @classmethod
    def of(cls, trees: Trees, given: Callable[[Any], Any], by_class: Any) -> "Native":
        """Of the columns that the trees test. `given` is as for `weighted_classes`."""

        def values(rows: Any) -> np.ndarray:
            return weighted_classes(given(rows), by_class)[trees.owners]

        return cls(values, trees.inputs, trees.owners, trees.slope)


def weighted_classes(given: Any, by_class: Any) -> np.ndarray:
    """(columns, rows) from a library's values, which end with a constant for each row and class."""
    each = np.reshape(given, (len(given), len(by_class), -1))[..., :-1]
    return np.einsum("rkc,k->cr", each, np.array(by_class, dtype=np.float64))


def mean_of(parts: Sequence[Native]) -> Native:
    """Of several models that take the same rows, with their columns laid end to end."""
    return Native(
        lambda rows: np.vstack([part.values(rows) for part in parts]) / len(parts),
        lambda rows: np.vstack([part.cells(rows) for part in parts]),
        None,
        parts[0].slope,
    )
