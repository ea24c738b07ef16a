"""What it costs to change a row's reasons. Both penalties are convex in the attributions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from xstab.audit.figures.reasons import NONE, reason_codes
from xstab.compiling import compiled

# (rows, reasons) attributions, and which anchors those are -> the mean loss and its gradient
Penalty = Callable[[np.ndarray, Any], tuple[float, np.ndarray]]

LEAST_LEAD, MOST_LEAD = 0.01, 0.1  # in log-odds
MAIN_WEIGHT = 0.3  # of the main reason's place, beside 1 for the set
KNEE = 0.03  # the shortfall from which a row's loss grows in a line


def hinge(old: np.ndarray, most: int) -> Penalty:
    """Each old reason must lead every other feature, and zero, by about half its old lead.

    A row with fewer than `most` reasons also needs zero to lead the other features, or one of them
    would join its reasons. The loss is a smoothed norm of a row's shortfalls and not their square,
    so the rows whose reasons really moved cannot drag the model after them.
    """
    reasons, count = reason_codes(old, min(most, old.shape[1])), old.shape[1]
    leaders = np.where(reasons == NONE, count, reasons)  # the place after the features is zero's
    is_leader = leaders[:, :, None] == np.arange(count + 1)
    is_reason = is_leader.any(axis=1, keepdims=True) & (np.arange(count + 1) < count)
    is_first_of_kind = np.diff(leaders, axis=1, prepend=-1)[:, :, None] != 0
    weights = (~is_reason & ~is_leader & is_first_of_kind).astype(np.float32)
    weights[:, 0] += MAIN_WEIGHT * ~is_leader[:, 0]
    wanted = np.minimum(LEAST_LEAD + _leads(old, leaders) / 2, MOST_LEAD)

    def penalty(values: np.ndarray, which: Any) -> tuple[float, np.ndarray]:
        own = (np.ascontiguousarray(each[which]) for each in (leaders, wanted, weights))
        return _shortfalls(np.pad(values.astype(np.float64, order="C"), ((0, 0), (0, 1))), *own)

    return penalty


@compiled
def _shortfalls(
    values: np.ndarray, leaders: np.ndarray, wanted: np.ndarray, weights: np.ndarray
) -> tuple[float, np.ndarray]:
    """The hinge's mean, and its gradient. The values end with zero's."""
    loss, gradient = 0.0, np.zeros(values.shape)
    for row in range(len(values)):
        square = KNEE**2
        for place in range(leaders.shape[1]):
            leader = leaders[row, place]
            for other in range(values.shape[1]):
                short = wanted[row, place, other] - values[row, leader] + values[row, other]
                if short > 0:
                    pull = short * weights[row, place, other]
                    square += pull * short
                    gradient[row, other] += pull
                    gradient[row, leader] -= pull
        loss += np.sqrt(square) - KNEE
        for other in range(values.shape[1]):
            gradient[row, other] *= 2 * KNEE / np.sqrt(square) / len(values)
    return 2 * KNEE * loss / max(len(values), 1), gradient[:, :-1]


def distance(old: np.ndarray, most: int) -> Penalty:
    """The squared distance from the old attributions, as in BCXR (Matsuno, 2024)."""

    def penalty(values: np.ndarray, which: Any) -> tuple[float, np.ndarray]:
        change = values - old[which]
        return float((change**2).sum()) / len(change), 2 * change / len(change)

    return penalty


PENALTIES = {"hinge": hinge, "distance": distance}


def _leads(values: np.ndarray, leaders: np.ndarray) -> np.ndarray:
    """(rows, leaders, reasons + 1) how far each leader is ahead of each reason, and of zero."""
    padded = np.pad(values.astype(np.float32), ((0, 0), (0, 1)))
    return np.take_along_axis(padded, leaders, axis=1)[:, :, None] - padded[:, None]
