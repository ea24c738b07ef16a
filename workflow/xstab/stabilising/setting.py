"""The old model and the challenger on some rows: their decisions, and the reference group."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from xstab.audit.codes import ReasonCodes, reason_codes_for
from xstab.audit.decisions import Policy
from xstab.audit.from_models import policies_of, scores_of
from xstab.audit.labels import outcome_of
from xstab.audit.options import AuditOptions
from xstab.audit.pairing import Pairing, pair_up
from xstab.audit.reference import Reference, reference_group
from xstab.data.outcome import Outcome
from xstab.data.rows import Rows
from xstab.libraries.adapted import Adapted
from xstab.model.checks import mixtures
from xstab.seeds import stream


@dataclass(frozen=True)
class Setting:
    """A list holds the old model's and the new model's."""

    models: tuple[Any, Any]  # as the caller gave them
    given: Rows
    options: AuditOptions
    pair: Pairing
    codes: ReasonCodes
    policies: list[Policy]
    scores: list[np.ndarray]  # those that the thresholds apply to
    declined: list[np.ndarray]
    group: Reference

    @classmethod
    def of(
        cls, old: Any, new: Any, rows: Rows, options: AuditOptions, like: "Setting | None" = None
    ) -> "Setting":
        """`like` is another setting on the same rows, whose reference group is then kept."""
        pair = pair_up((old, new), rows, options)
        codes = reason_codes_for(options.reasons, [str(name) for name in pair.codec.columns])
        policies = policies_of(pair, options)
        scores = [scores_of(m, p, pair.rows) for m, p in zip(pair.models, policies, strict=True)]
        declined = [p.declines(shown) for p, shown in zip(policies, scores, strict=True)]
        if like is None or like.group.positions is None:
            group = reference_group(pair, options.reference, policies[0], scores[0], declined)
        else:
            group = replace(like.group, rows=pair.rows[like.group.positions])
        return cls((old, new), rows, options, pair, codes, policies, scores, declined, group)

    @property
    def old(self) -> Adapted:
        return self.pair.models[0]

    @property
    def new(self) -> Adapted:
        return self.pair.models[1]

    @cached_property
    def outcome(self) -> Outcome:
        """Two classes, or a number with the spread of the challenger's predictions."""
        outcome = outcome_of(self.new.intake)
        return replace(outcome, scale=self.scores[1].std() or 1.0) if outcome.is_number else outcome

    @property
    def target(self) -> str:
        """The scale that scores are fitted on: the log-odds, or a regressor's number as it is."""
        return "probability" if self.outcome.is_number else "log_odds"

    def labels(self, adverse: np.ndarray) -> np.ndarray:
        """Outcomes as the challenger's own score has them, from those with the adverse end up."""
        if self.policies[1].sign > 0:
            return adverse
        return -adverse if self.outcome.is_number else 1 - adverse

    @property
    def risks(self) -> list[np.ndarray]:
        return [p.risk(shown) for p, shown in zip(self.policies, self.scores, strict=True)]

    @property
    def turn(self) -> int:
        """-1 if the old model's scores run the other way than the challenger's, and else 1."""
        return self.policies[0].sign * self.policies[1].sign

    @property
    def dropped(self) -> list[str]:
        """The old model's columns that the challenger does not take."""
        return sorted(set(self.old.columns) - set(self.new.columns))

    @property
    def probe(self) -> np.ndarray:
        return mixtures(self.pair.rows, self.group.rows, stream(self.options.seed, "probe"))
