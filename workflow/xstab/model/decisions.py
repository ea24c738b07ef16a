"""From a model's score to a decision, and which way is adverse."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from xstab.data.levels import Levels, key, positions_among
from xstab.errors import XstabError, listing

DIRECTIONS = {"high": 1, "low": -1}


@dataclass(frozen=True)
class Policy:
    """How one model's score declines a row."""

    adverse: str
    sign: int  # 1 if a higher score, or the second class, is adverse
    threshold: float | None  # without one, every row has reasons and none is declined
    probability: bool  # False if the threshold is on the score as it is

    def shown(self, scores: np.ndarray) -> np.ndarray:
        """The scores that the threshold applies to."""
        if not self.probability:
            return scores
        if ((scores < 0) | (scores > 1)).any():
            raise XstabError(
                f"The scores run from {scores.min():.4g} to {scores.max():.4g}, so they are not "
                "probabilities. Set `adverse` to high or low, and give a threshold on that scale."
            )
        # 1 - 0.9 is a little under 0.1, and would pass a threshold of 0.1.
        return np.round(scores if self.sign > 0 else 1 - scores, 14)

    def risk(self, shown: np.ndarray) -> np.ndarray:
        """The scores, turned so that higher is more adverse."""
        return shown if self.probability else self.sign * shown

    def declines(self, shown: np.ndarray) -> np.ndarray:
        """(rows,) whether each is declined, and so has reasons."""
        if self.threshold is None:
            return np.ones(len(shown), dtype=bool)
        if self.probability:  # rounded as the scores are, since it may be one of them
            return shown >= np.round(self.threshold, 14)
        return shown <= self.threshold if self.sign < 0 else shown >= self.threshold

    def __str__(self) -> str:
        if self.probability:
            return f"the probability of class '{self.adverse}' is {self.threshold:g} or more"
        return f"the score is {self.threshold:g} or {'more' if self.sign > 0 else 'less'}"


def policy_for(classes: Sequence[Any], adverse: Any, threshold: float | None) -> Policy:
    """`adverse` is one of the two `classes`, or else "high" or "low". A regressor has none."""
    position = _position(classes, adverse)
    if position is not None:
        threshold = 0.5 if threshold is None else float(threshold)
        if not 0 <= threshold <= 1:
            raise XstabError(
                f"The threshold is a probability of the adverse class, from 0 to 1, but it is "
                f"{threshold:g}. For a score on another scale, set `adverse` to high or low."
            )
        return Policy(str(classes[position]), 2 * position - 1, threshold, probability=True)
    sign = direction(adverse, classes)
    if threshold is None and len(classes):
        raise XstabError(f"With adverse '{adverse}', give the threshold: it has no default.")
    limit = None if threshold is None else float(threshold)
    return Policy(key(adverse), sign, limit, probability=False)


def direction(adverse: Any, classes: Sequence[Any] = (0, 1)) -> int:
    """1 if higher values are adverse, and -1 if lower ones are."""
    if (position := _position(classes, adverse)) is not None:
        return 2 * position - 1
    if key(adverse) not in DIRECTIONS and not len(classes):
        raise XstabError(f"It is a regressor, so `adverse` must be high or low, not '{adverse}'.")
    if key(adverse) not in DIRECTIONS:
        hint = "If the two models name their classes differently, set `new_adverse` too."
        if isinstance(adverse, bool):
            hint = "YAML reads yes and no as true and false, unless they are in quotes."
        raise XstabError(
            f"There is no class '{adverse}' to call adverse: the classes are {listing(classes)}. "
            f"{hint}"
        )
    return DIRECTIONS[key(adverse)]


def _position(classes: Sequence[Any], adverse: Any) -> int | None:
    if isinstance(adverse, list | tuple | set | frozenset) and len(classes):
        return positions_among(classes, adverse)[0]
    found = Levels(classes).find(adverse)
    return None if found is None else list(classes).index(found)
