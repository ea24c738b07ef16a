"""The audit of a study's base and updated model, with the figures that `xstab.compare` gives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from xstab.advice.decider import Decider
from xstab.advice.in_a_study import promised
from xstab.advice.promises import Promises
from xstab.audit.evidence import Evidence, Explained
from xstab.audit.figures.figure import Audit
from xstab.audit.figures.table import figures_in
from xstab.audit.gathering.explaining import explain_all
from xstab.audit.gathering.matchup import Matchup
from xstab.audit.gathering.rules import ReasonRules
from xstab.config.actions import read_actions
from xstab.config.audit import SIDES, AuditOptions
from xstab.data.codec import Codec
from xstab.data.encoding import Encoding
from xstab.model.model import Model

Advised = tuple[np.ndarray, Promises]  # which rows have a plan, and those plans


def plans_in_a_study(
    model: Model,
    rows: np.ndarray,
    encoding: Encoding,
    rules: ReasonRules,
    margin: float = 0.0,
    among: np.ndarray | None = None,
) -> Advised:
    """The study must have actions. Threshold and percentiles are those `among` some applicants."""
    among, actions = rows if among is None else among, read_actions(rules.actions)
    policy = rules.policy(rules.score(model.scorer()(among)))
    model = model.view(rules.adverse) if model.outcome.is_multiclass else model
    return promised(Decider(model, policy), rows, among, encoding, actions, margin)


def audit_figures(
    old: Model,
    new: Model,
    rows: np.ndarray,
    rules: ReasonRules,
    plans: Advised | None = None,
    **explaining: Any,
) -> dict[str, np.ndarray]:
    """Each of a study's figures for each row, and NaN where it does not apply.

    Only the rows that the old model declines have reasons to keep, so only those are explained,
    against the reference group of all the rows.
    """
    decisions = rules.decide(rows, [old, new])
    options, before = rules.options(decisions, **explaining), decisions.declined[0]
    reasons, values = old.columns.names, np.full((2, len(rows), len(old.columns.names)), np.nan)
    advice = pd.array([None] * len(rows), dtype="boolean")
    if before.any() and len(decisions.group):
        matchup = Sorting.of([old, new], rows).matchup(
            [old, new], rows[before], decisions.group, options
        )
        found, reasons = explain_all(matchup).values, matchup.codes.names
        values = np.full((2, len(rows), len(reasons)), np.nan)
        declined = np.flatnonzero(matchup.declined[0])
        values[:, before], advice[before] = (
            found,
            matchup.advice_holds(declined, found[0][declined]),
        )
    ids = pd.Series(range(len(rows)))
    first, second = (
        Explained(ids=ids, reasons=reasons, values=v, scores=s, declined=d, policy=p)
        for v, p, s, d in zip(values, *decisions[:3], strict=True)
    )
    if plans:
        (has_plan, promises), scores = plans, np.full(len(rows), np.nan)
        if has_plan.any():
            scores[has_plan] = decisions.policies[1].shown(rules.score(new.scorer()(promises.near)))
        second = replace(second, plan_scores=scores)
    audit = Audit(Evidence(ids=ids, old=first, new=second, advice=advice), options)
    figures = figures_in("studies", audit.evidence.has_plans)
    return {figure.judged_name: figure.judged_by_row(audit) for figure in figures}


@dataclass(frozen=True)
class Sorting:
    """Between a study's matrix and a matchup's, whose features and levels are sorted by name."""

    codec: Codec  # of the matchup's
    order: np.ndarray  # for each of its features, the study's column
    codes: dict[int, np.ndarray]  # for each of its categories, the study's value of each level
    width: int  # of the study's

    @classmethod
    def of(cls, models: Sequence[Model], rows: np.ndarray) -> Self:
        """A number counts as a category where a model takes it as one."""
        columns, texts, numbers = dict[str, int](), dict[str, pd.Series](), set[str]()
        for own in (model.columns for model in models):
            columns |= dict(zip(own.names, own.positions.tolist(), strict=True))
            texts |= {own.names[at]: levels for at, levels in own.codec.levels.items()}
            flags = [at for at, kind in own.codec.types.items() if kind.kind == "b"]
            numbers |= {own.names[at] for at in (*own.known, *flags)}
        names, codes = sorted(columns), {}
        for at, name in enumerate(names):
            if name in texts:
                codes[at] = np.argsort([str(level) for level in texts[name]], kind="stable")
            elif name in numbers:
                codes[at] = np.unique(rows[:, columns[name]])
        codec = Codec(tuple(names), {at: pd.Series(each) for at, each in codes.items()}, None)
        return cls(codec, np.array([columns[name] for name in names]), codes, rows.shape[1])

    def matchup(
        self, models: Sequence[Model], rows: np.ndarray, group: np.ndarray, options: AuditOptions
    ) -> Matchup:
        """Of a study's two models, on some of its rows."""
        both = [self._of_sorted(m, f"{side} model") for m, side in zip(models, SIDES, strict=True)]
        return Matchup.of(both, self.codec, self.sorted(rows), self.sorted(group), options)

    def for_the_study(self, model: Model) -> Model:
        """A model of the matchup's rows as one of the study's."""
        return model.wrapped(lambda f: lambda rows: f(self.sorted(rows)), self.order)

    def _of_sorted(self, model: Model, name: str) -> Model:
        place = np.zeros(self.width, dtype=int)
        place[self.order] = np.arange(len(self.order))
        positions, numbers = place[model.columns.positions], dict(model.columns.numbers)
        for own, at in enumerate(positions.tolist()):
            if (codes := self.codes.get(at)) is not None:
                numbers[own] = numbers[own][codes] if own in numbers else codes
        columns = replace(model.columns, positions=positions, numbers=numbers, absent={})
        model = replace(model, module=model.module and replace(model.module, score=None))
        return model.wrapped(
            lambda f: lambda rows: f(self._unsorted(rows)), place, name=name, columns=columns
        )

    def sorted(self, rows: np.ndarray) -> np.ndarray:
        matrix = rows[:, self.order].astype(np.float64)
        for at, codes in self.codes.items():
            matrix[:, at] = pd.Index(codes, dtype=np.float64).get_indexer(matrix[:, at])
        return matrix

    def _unsorted(self, matrix: np.ndarray) -> np.ndarray:
        rows = np.zeros((len(matrix), self.width))
        rows[:, self.order] = matrix
        for at, codes in self.codes.items():
            rows[:, self.order[at]] = codes[matrix[:, at].astype(int)]
        return rows
