"""Advice that lasts: how much margin it takes for plans to survive another model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from xstab.advice.decider import Decider
from xstab.advice.plans import Planner
from xstab.errors import XstabError
from xstab.metrics.intervals import FEW_ROWS, mean, share
from xstab.seeds import stream

SAMPLE = 1000  # declined rows
# Margins to try, in units of the usual difference between the models.
LADDER = (0, 0.25, 0.5, 0.75, 1, 1.5, 2, 2.5, 3, 4, 6, 8)
HALVINGS = 3  # between the last margin that is too small and the first that is enough
CURVE = ["margin", "plans", "with_plan", "effort", "survival", "ci_low", "ci_high"]


@dataclass(frozen=True)
class Lasting:
    curve: pd.DataFrame  # a line for each margin that was tried, with the columns `CURVE`
    margin: float
    enough: bool  # False if no margin gave the survival that was asked for


def some_declined(decider: Decider, rows: np.ndarray, seed: int) -> np.ndarray:
    """A sample of the declined rows that does not depend on their order."""
    declined = rows[~decider.approves(rows)]
    ordered = declined[np.lexsort(declined.T)]
    return ordered[stream(seed, "lasting").permutation(len(ordered))[:SAMPLE]]


def lasting(
    planner: Planner,
    judges: Sequence[Decider],
    rows: np.ndarray,
    *,
    holds: float | None,
    margin: float = 0.0,
    tried: Callable[[], object] = lambda: None,
) -> Lasting:
    """The share of the planner's plans for these declined rows that the judges approve, by margin.

    It picks the least margin at which that share is `holds`. If there is none, it picks the one
    whose share is surest to be high. Without `holds`, it keeps the `margin` that is given.
    """
    if not len(rows):
        name = planner.decider.model.name
        raise XstabError(f"The {name} declines none of the rows, so it has no plans to judge.")
    lines: dict[float, tuple[float, ...]] = {}

    def measure(margin: float) -> pd.Series:
        if margin not in lines:
            plans = planner.plans(rows, margin)
            followed = plans.followed()[plans.has_plan]
            votes = np.mean([judge.approves(followed) for judge in judges], axis=0)
            kept = share(votes) if len(judges) == 1 else mean(votes)
            counts = len(followed), plans.has_plan.mean(), mean(plans.effort).value
            lines[margin] = margin, *counts, kept.value, kept.ci_low, kept.ci_high
            tried()
        return pd.Series(lines[margin], CURVE)

    own = planner.decider.room(rows)
    unit = np.sqrt(np.mean([(judge.room(rows) - own) ** 2 for judge in judges]))
    fewest, aim = min(FEW_ROWS, max(measure(0.0)["plans"], 1)), holds or np.inf

    def is_as_far_as_needed(margin: float) -> bool:
        line = measure(margin)
        return line["plans"] < fewest or line["survival"] >= aim

    rungs = [_rounded(unit * rung) for rung in LADDER]
    for rung in rungs:
        if measure(rung)["plans"] < fewest or measure(rung)["survival"] == 1:
            break
    if holds is None:
        measure(margin)
    elif high := next(filter(is_as_far_as_needed, rungs), None):
        low = max(rung for rung in rungs if rung < high)
        for _ in range(HALVINGS):
            middle = _rounded((low + high) / 2)
            low, high = (low, middle) if is_as_far_as_needed(middle) else (middle, high)

    curve = pd.DataFrame(sorted(lines.values()), columns=CURVE)
    judged = curve[curve["plans"] >= fewest].set_index("margin")
    if holds is None:
        return Lasting(curve, margin, enough=True)
    if len(enough := judged.index[judged["survival"] >= holds]):
        return Lasting(curve, float(enough[0]), enough=True)
    surest = judged["ci_low"].fillna(0).idxmax() if len(judged) else 0
    return Lasting(curve, float(surest), enough=False)


def _rounded(margin: float) -> float:
    return float(f"{margin:.2g}")
