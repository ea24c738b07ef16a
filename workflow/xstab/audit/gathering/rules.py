"""A study's rules for declining a row and giving it reasons, in terms of its encoded data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from xstab.audit.codes import ReasonCodes, reason_codes_for
from xstab.audit.gathering.reference import reference_group
from xstab.config.audit import AuditOptions
from xstab.data.labels import meant_by
from xstab.data.levels import Levels, key
from xstab.errors import XstabError, listing
from xstab.model.decisions import DIRECTIONS, Policy, policy_for
from xstab.model.model import Model
from xstab.store.tables import open_table

CLASSES = (0, 1)  # of a study's binary models
SIDES = {"positive": 1, "negative": 0}


class Decisions(NamedTuple):
    policies: list[Policy]
    scores: list[np.ndarray]
    declined: list[np.ndarray]
    group: np.ndarray  # the reference group's rows, which may be none


@dataclass(frozen=True)
class ReasonRules:
    adverse: Any  # one of `CLASSES`, the positions of several classes, or "high" or "low"
    threshold: float | None
    decline_rate: float | None  # in place of the threshold
    codes: dict[str, list[str]] | None  # each reason's features
    max_reasons: int
    reference: str
    explainer: str = "auto"  # whose reasons an update keeps
    actions: dict[str, dict[str, Any]] | None = None  # as `read_actions` takes them

    @property
    def decides(self) -> bool:
        """False where no row is declined, and every row has reasons."""
        return (self.threshold, self.decline_rate) != (None, None)

    def policy(self, scores: np.ndarray) -> Policy:
        """How a model declines, given its `score` of the rows to be judged.

        A decline rate gives each model its own threshold. It lies halfway to the next score, so
        that rounding moves no row across it. Rows that tie with the last declined one join it.
        """
        classes = () if isinstance(self.adverse, str) else CLASSES
        adverse, threshold = 1 if isinstance(self.adverse, list) else self.adverse, self.threshold
        if self.decline_rate is not None:
            free = policy_for(classes, adverse, None)
            risks = np.sort(free.risk(free.shown(scores)))
            last = risks[-max(1, round(self.decline_rate * len(risks)))]
            below = risks[risks < last].max(initial=0 if classes else risks[0] - 1)
            threshold = float(free.risk((last + below) / 2))
        return policy_for(classes, adverse, threshold)

    def score(self, predictions: np.ndarray) -> np.ndarray:
        """(rows,) from a model's predictions. Several adverse classes count together."""
        if isinstance(self.adverse, list):
            return predictions[:, self.adverse].sum(axis=1).clip(max=1)
        return predictions

    def outcomes(self, labels: np.ndarray) -> np.ndarray:
        """(rows,) 1 for an adverse class, or the numbers with their adverse end up."""
        if isinstance(self.adverse, str):
            return DIRECTIONS[self.adverse] * labels
        return np.isin(labels, self.adverse).astype(np.float64)

    def reason_codes(self, features: list[str]) -> ReasonCodes:
        return reason_codes_for(self.codes, features)

    def decide(
        self, rows: np.ndarray, models: Sequence[Model], among: np.ndarray | None = None
    ) -> Decisions:
        """How the base model and the updated one judge the rows.

        A decline rate holds `among` some applicants, who are by default the rows.
        """
        raw = [self.score(model.scorer()(rows)) for model in models]
        theirs = raw if among is None else [self.score(m.scorer()(among)) for m in models]
        policies = [self.policy(each) for each in theirs]
        scores = [policy.shown(each) for policy, each in zip(policies, raw, strict=True)]
        declined = [policy.declines(each) for policy, each in zip(policies, scores, strict=True)]
        refused = declined[0] | declined[1] if self.reference == "approved" else declined[0]
        if self.decides and self.reference != "all" and refused.all():
            return Decisions(policies, scores, declined, rows[:0])
        group = reference_group(rows, self.reference, policies[0], scores[0], declined)
        return Decisions(policies, scores, declined, group.rows)

    def options(self, decisions: Decisions, **explaining: Any) -> AuditOptions:
        """Those of an audit that applies these rules."""
        old, new = (policy.threshold for policy in decisions.policies)
        own = {"adverse": self.adverse, "threshold": old, "new_threshold": new, "progress": False}
        own |= {"reasons": self.codes, "max_reasons": self.max_reasons}
        return AuditOptions.of(own | {"explainer": self.explainer} | explaining)


def read_rules(path: str) -> ReasonRules:
    """The rules that a study has settled and stored."""
    return ReasonRules(**open_table(path)[1]["rules"])


def adverse_class(given: Any, classes: dict[str, bool]) -> int:
    """`classes` says which of the label's own values are positive, where it has such values."""
    if found := meant_by(given, Levels(classes or ("0", "1"))):
        return int(classes.get(found[0], found[0]))
    if key(given) not in SIDES:
        raise XstabError(
            f"There is no class '{given}' to call adverse. "
            f"Choose from: {listing([*classes, *SIDES], most=20)}."
        )
    return SIDES[key(given)]


def codes_among(
    given: Any, features: list[str], used: list[str]
) -> tuple[dict[str, list[str]] | None, list[str]]:
    """The mapping, checked against all `features` and cut to the `used` ones; and its notes."""
    codes = reason_codes_for(given, features)
    kept = {r: [f for f in members if f in used] for r, members in (codes.mapping or {}).items()}
    return {reason: members for reason, members in kept.items() if members} or None, codes.notes
