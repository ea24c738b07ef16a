"""Models side by side on some rows: their decisions, and the reference group."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from xstab.advice.decider import Decider
from xstab.audit.codes import ReasonCodes, reason_codes_for
from xstab.audit.counting import Counting
from xstab.audit.figures.reasons import reason_codes
from xstab.audit.gathering.reference import Reference, reference_group
from xstab.config.audit import AuditOptions
from xstab.config.code import Function
from xstab.data.codec import Codec
from xstab.data.outcome import Outcome
from xstab.data.rows import Rows, named
from xstab.errors import XstabError, about
from xstab.explainers.native import NATIVE
from xstab.explainers.own import takes_background
from xstab.model.checks import mixtures, repeatable_scores
from xstab.model.decisions import Policy, policy_for
from xstab.model.model import Model


@dataclass(frozen=True, kw_only=True)
class Matchup:
    """A list holds the old model's, the new model's, and then those of any twins of the old one.

    Each model has two classes or predicts a number. Features are sorted by name, so that no tie or
    random draw depends on a table's order.
    """

    models: list[Model]
    codec: Codec
    rows: np.ndarray
    options: AuditOptions
    codes: ReasonCodes
    policies: list[Policy]
    scores: list[np.ndarray]  # those that the thresholds apply to
    declined: list[np.ndarray]
    group: Reference
    given: Rows = None  # the caller's own table, if there is one
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        models: Sequence[Model],
        codec: Codec,
        rows: np.ndarray,
        reference: str | np.ndarray,
        options: AuditOptions,
    ) -> Self:
        """`reference` names a group of the rows, or is one of its own."""
        sides = [options.side(at) for at in range(len(models))]
        views = [
            model.view(side.adverse) if model.outcome.is_multiclass else model
            for model, side in zip(models, sides, strict=True)
        ]
        codes = reason_codes_for(
            options.reasons, list(map(str, codec.columns)), options.spare_codes
        )
        policies, scores = [], []
        for model, side in zip(views, sides, strict=True):
            adverse = model.classes[1] if model.chosen else side.adverse
            with about(model.name):
                policies.append(policy_for(model.classes, adverse, side.threshold))
        if (policies[0].threshold is None) != (policies[1].threshold is None):
            raise XstabError("Only one model has a threshold. Give `threshold`, or leave out both.")
        if options.label and views[0].outcome.is_number != views[1].outcome.is_number:
            raise XstabError(
                "Only one model is a regressor, so no one `label` can judge them both."
            )
        for model, policy in zip(views, policies, strict=True):
            own = repeatable_scores(model, rows)
            with about(model.name):
                scores.append(policy.shown(own))
        declined = [policy.declines(shown) for policy, shown in zip(policies, scores, strict=True)]
        if not _needs_group(options) and (declined[0] | declined[1]).all():
            reference = "all" if isinstance(reference, str) else reference
        return cls(
            models=views,
            codec=codec,
            rows=rows,
            options=options,
            codes=codes,
            policies=policies,
            scores=scores,
            declined=declined,
            group=reference_group(rows, reference, policies[0], scores[0], declined),
        )

    @property
    def old(self) -> Model:
        return self.models[0]

    @property
    def new(self) -> Model:
        return self.models[1]

    @property
    def deciders(self) -> list[Decider]:
        """Only where a threshold applies."""
        return list(map(Decider, self.models, self.policies))

    @cached_property
    def outcome(self) -> Outcome:
        """Two classes, or a number with the spread of the new model's predictions."""
        if self.new.outcome.is_number:
            return Outcome("regression", scale=self.scores[1].std() or 1.0)
        return Outcome()

    @cached_property
    def counting(self) -> Counting:
        return Counting() if self.given is None else Counting.of(named(self.given), self.options)

    @property
    def power(self) -> float | None:
        """Of the deviance that both are judged by: the old model's, or else the new one's."""
        own = [model.power for model in self.models[:2] if model.outcome.is_number]
        known = [each for each in own if each is not None]
        return next((each for each in known if not np.isnan(each)), 1.0 if known else None)

    def expected(self, side: int) -> np.ndarray:
        """(rows,) one model's risks, with each row's own exposure or offset."""
        return self.counting.expected(self.risks[side], self.policies[side], self.models[side].link)

    @cached_property
    def probe(self) -> np.ndarray:
        return mixtures(self.rows, self.group.rows, self.options.seed)

    @property
    def risks(self) -> list[np.ndarray]:
        return [p.risk(shown) for p, shown in zip(self.policies, self.scores, strict=True)]

    @property
    def turn(self) -> int:
        """-1 if the old model's scores run the other way than the new one's, and else 1."""
        return self.policies[0].sign * self.policies[1].sign

    @property
    def dropped(self) -> list[str]:
        """The old model's columns that the new one does not take."""
        return sorted(set(self.old.columns.names) - set(self.new.columns.names))

    def labels(self, adverse: np.ndarray) -> np.ndarray:
        """Outcomes as the new model's own score has them, from those with the adverse end up."""
        if self.policies[1].sign > 0:
            return adverse
        return -adverse if self.outcome.is_number else 1 - adverse

    def with_options(self, **changes: Any) -> Self:
        return replace(self, options=self.options.model_copy(update=changes))

    def typical(self, rows: np.ndarray) -> np.ndarray:
        """(features,) each number's median, whole if its values are, and each commonest level."""
        typical = self.codec.features(rows).reference
        for column in set(range(len(typical))) - set(self.codec.levels):
            if len(known := rows[~np.isnan(rows[:, column]), column]):
                whole = (known % 1 == 0).all()
                typical[column] = np.quantile(known, 0.5, method="lower" if whole else "linear")
        return typical

    def advice_holds(self, declined: np.ndarray, values: np.ndarray) -> Any:
        """(rows,) whether the new model approves a row that has followed the old model's advice.

        This is the harm that Meyer et al. open with. `values` are the old model's for the rows at
        the positions `declined`. Each sets the features of its reasons to the reference group's
        typical values. The answer is missing unless the old model would then approve the row.
        """
        holds, works = np.zeros((2, len(self.rows)), dtype=bool)
        if len(declined) and self.policies[0].threshold is not None:
            reasons = reason_codes(values, self.options.max_reasons)
            advised = (self.codes.of_feature[:, None] == reasons[:, None]).any(axis=2)
            followed = np.where(advised, self.typical(self.group.rows), self.rows[declined])
            works[declined], holds[declined] = (
                ~policy.declines(policy.shown(model.scorer()(followed)))
                for model, policy in zip(self.models[:2], self.policies, strict=False)
            )
        return pd.arrays.BooleanArray(holds, ~works)


def _needs_group(options: AuditOptions) -> bool:
    """Without that need, a table of only declined rows can be audited."""
    if isinstance(own := options.explainer, Function):
        return takes_background(own)
    return own != NATIVE
