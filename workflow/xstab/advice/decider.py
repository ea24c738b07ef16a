"""A model with its threshold: the judge of every plan."""

from dataclasses import dataclass, replace

import numpy as np

from xstab.errors import XstabError, about
from xstab.model.decisions import Policy, policy_for
from xstab.model.model import Model
from xstab.model.scorer import PURE, logit, sigmoid


@dataclass(frozen=True)
class Decider:
    """A model of two classes or of a number, and how its score declines a row."""

    model: Model
    policy: Policy

    def __post_init__(self) -> None:
        if self.policy.threshold is None:
            raise XstabError("Without a `threshold` no row is declined, so none needs a plan.")

    @classmethod
    def of(cls, model: Model, adverse: object, threshold: float | None) -> "Decider":
        """Of any bound model. With more than two classes, the adverse ones face the rest."""
        if model.outcome.is_multiclass:
            model = model.view(adverse)
            adverse = model.classes[1]
        with about(model.name):
            return cls(model, policy_for(model.classes, adverse, threshold))

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """(rows,) those that the threshold applies to, from the model's own prediction."""
        return self.policy.shown(self.model.predict(rows)) if len(rows) else np.zeros(0)

    def approves(self, rows: np.ndarray) -> np.ndarray:
        return ~self.policy.declines(self.scores(rows))

    def room(self, rows: np.ndarray) -> np.ndarray:
        """(rows,) how far each is on the approved side: in log-odds, or in a number's units."""
        scores, threshold = self.scores(rows), np.array(self.policy.threshold)
        if self.policy.probability:
            return logit(threshold, PURE) - logit(scores, PURE)
        return self.policy.sign * (threshold - scores)

    def stricter(self, margin: float) -> "Decider":
        """One that approves only rows with more than this `room`."""
        policy, threshold = self.policy, np.array(self.policy.threshold)
        if not margin:
            return self
        if policy.probability:
            moved = sigmoid(logit(threshold) - margin)
        else:
            moved = threshold - policy.sign * margin
        return replace(self, policy=replace(policy, threshold=float(moved)))
