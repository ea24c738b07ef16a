"""What it costs to change a row's reasons. Both penalties are convex in the attributions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from xstab.audit.figures.reasons import NONE, reason_codes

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
        short = (wanted[which] - _leads(values, leaders[which])).clip(min=0)
        pull = short * weights[which]
        norm = np.sqrt(np.einsum("rlf,rlf->r", pull, short, dtype=np.float64) + KNEE**2)
        gradient = pull.sum(axis=1)
        np.subtract.at(gradient, (np.arange(len(pull))[:, None], leaders[which]), pull.sum(axis=2))
        slope = 2 * KNEE / norm[:, None] / len(norm)
        return 2 * KNEE * float(np.mean(norm - KNEE)), gradient[:, :-1] * slope

    return penalty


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
