"""How much of the challenger's gain a model has on some rows, and how many reasons it keeps."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from xstab.advice.issued import Issued
from xstab.audit.figures.outcomes import negative_flips
from xstab.audit.figures.reasons import changes
from xstab.audit.gathering.explaining import by_best_method, by_reason
from xstab.audit.gathering.matchup import Matchup
from xstab.audit.gathering.plans import scores_of
from xstab.audit.gathering.reading import match_up
from xstab.config.audit import AuditOptions
from xstab.explainers.ladder import Method
from xstab.libraries.xgboost import is_booster
from xstab.metrics import performance
from xstab.metrics.intervals import UNDEFINED, Measure, mean, share
from xstab.metrics.table import metric
from xstab.model.model import Model
from xstab.model.sums import nearest_leaves
from xstab.saved import Combined
from xstab.seeds import stream
from xstab.stabilising.budget import Budget
from xstab.stabilising.candidates import Candidate
from xstab.stabilising.duty import NEGATIVE_FLIPS, NEWLY_DECLINED
from xstab.stabilising.keeping import contributions
from xstab.stabilising.scale import cut_for, is_about

ONE_SIDED = float(ndtri(0.95))
LEEWAY = 2  # as `is_about` takes it. Most candidates were brought nearer on the rows to fit on
ISSUED, PLANS = "issued", "plans"  # the shares approved at their targets: of those, and of others
DEVIANCE = "d2"
EXACT = 1e-4  # of the scores' spread


@dataclass(frozen=True)
class Marks:
    gain: Measure
    kept: Measure  # the share of rows that both decline whose set of reasons is unchanged
    kept_main: Measure
    quality: Measure  # the AUC, or R squared
    log_loss: float
    declined: float  # the share of all rows
    is_wrapped: bool  # in xstab's own estimator
    others: dict[str, Measure]  # those of `ISSUED`, `PLANS` and the `FLIPS` that were asked for


def in_place_of_challenger(matchup: Matchup, model: Any, threshold: float | None) -> AuditOptions:
    """The options for an audit of a candidate's model."""
    options = matchup.options
    missing = options.new_missing if is_booster(model) else None
    threshold = options.new_threshold if threshold is None else threshold
    return options.model_copy(update={"new_missing": missing, "new_threshold": threshold})


def beside_old(base: Matchup, candidate: Candidate) -> Matchup:
    """The matchup with the candidate in the challenger's place, and the same group."""
    models = base.old.original, candidate.build()
    options = in_place_of_challenger(base, models[1], candidate.threshold)
    if (positions := base.group.positions) is None:
        return match_up(models, base.given, options)
    found = match_up(models, base.given, options.model_copy(update={"reference": "all"}))
    return replace(found, options=options, group=replace(base.group, rows=found.rows[positions]))


def quality_for(matchup: Matchup, adverse: np.ndarray | None) -> str:
    """The AUC or R squared. For a model of a Tweedie deviance, the share that is explained."""
    if adverse is not None and (power := matchup.power) is not None:
        sign, known = matchup.policies[1].sign, ~np.isnan(adverse)
        if performance.has_deviance(matchup.scores[:2], sign * adverse[known], power):
            return DEVIANCE
    return matchup.outcome.quality


def gains_beyond_noise(
    matchup: Matchup, adverse: np.ndarray | None, quality: str = ""
) -> tuple[bool, Measure]:
    """Whether the challenger's quality is the higher by a one-sided 5% test, and by how much.

    Without outcomes it is taken to gain, unless it ranks the rows just as the old model does.
    """
    if adverse is None:
        old, new = matchup.risks if matchup.outcome.is_number else map(rankdata, matchup.risks)
        return bool((old != new).any()), UNDEFINED
    old, new = (_quality(matchup, matchup.expected(side), adverse, quality) for side in (0, 1))
    error = np.std(new - old, ddof=1) / np.sqrt(len(old))
    return bool(np.mean(new - old) > ONE_SIDED * error), mean(new - old, -np.inf, np.inf)


def _quality(matchup: Matchup, risks: np.ndarray, adverse: np.ndarray, name: str) -> np.ndarray:
    """Of risks that have each row's own offset."""
    known, sign, power = ~np.isnan(adverse), matchup.policies[1].sign, matchup.power
    risks, adverse, counting = risks[known], adverse[known], matchup.counting[known]
    if name != DEVIANCE or power is None:
        return performance.quality(matchup.outcome, risks, adverse, counting.weights)
    if not performance.has_deviance([sign * risks], sign * adverse, power):  # as a blend may not
        return np.full(len(risks), np.nan)
    units = 1.0 if counting.offsets is None else np.exp(counting.offsets)
    return performance.d2(sign * risks, sign * adverse, counting.weights, power, units)


class Judge:
    """Every model is explained as an audit would, against the matchup's one reference group.

    Gain is the share of the challenger's gain in AUC or R squared. With `by_closeness`, it is the
    same as if the challenger's scores were the truth, which needs no outcomes.
    """

    def __init__(
        self,
        matchup: Matchup,
        adverse: np.ndarray | None,
        budget: Budget,
        *,
        by_closeness: bool,
        plans: Mapping[str, Issued | None] | None = None,
        flips: Collection[str] = (),
        quality: str | None = None,
    ) -> None:
        self.matchup, self.adverse, self.by_closeness = matchup, adverse, by_closeness
        self.budget, self.flips, self.quality_name = (
            budget,
            flips,
            quality or matchup.outcome.quality,
        )
        self.plans = {name: own for name, own in (plans or {}).items() if own}
        order = stream(matchup.options.seed, "judge").permutation(np.lexsort(matchup.rows.T))
        self._declined = order[matchup.declined[0][order]]
        self._old: dict[tuple, np.ndarray] = {}
        self._method, self._values = self._explained(matchup)

    @property
    def explainer(self) -> str:
        return self._method.explainer

    def old(self) -> Marks:
        matchup, values = self.matchup, self._values[0]
        same = replace(matchup, policies=matchup.policies[:1] * 2, scores=matchup.scores[:1] * 2)
        same = replace(same, declined=matchup.declined[:1] * 2, models=matchup.models[:1] * 2)
        return replace(self._marks(same, [values, values]), others=self.others(matchup, side=0))

    def challenger(self) -> Marks:
        return replace(self._marks(self.matchup, self._values), others=self.others(self.matchup))

    def candidate(self, candidate: Candidate) -> tuple[Candidate, Marks]:
        """One that declines another share than the challenger gets its own threshold."""
        matchup, wanted = beside_old(self.matchup, candidate), int(self.matchup.declined[1].sum())
        if not is_about(int(matchup.declined[1].sum()), wanted, LEEWAY):
            cut = matchup.policies[1].risk(np.array(cut_for(matchup.risks[1], wanted)))
            candidate = replace(candidate, threshold=float(f"{cut:.6g}"))
            matchup = beside_old(self.matchup, candidate)
        return candidate, self.marks(matchup)

    def marks(self, matchup: Matchup) -> Marks:
        marks = self._marks(matchup, self._from_parts(matchup) or self._explained(matchup)[1])
        return replace(marks, others=self.others(matchup))

    def others(self, matchup: Matchup, side: int = 1) -> dict[str, Measure]:
        """The plans that one side honours, the decisions that it flips, and any second quality."""
        found, old, new = {}, matchup.declined[0], matchup.declined[side]
        for name, plans in self.plans.items():
            (scores,) = scores_of(plans, matchup, slice(side, side + 1))
            found[name] = share(~matchup.policies[side].declines(scores))
        if self.quality_name == DEVIANCE:
            found["r2"] = self.quality(matchup.expected(side), "r2")
        if NEWLY_DECLINED in self.flips:
            found[NEWLY_DECLINED] = share(~old & new)
        if NEGATIVE_FLIPS in self.flips and not (self.adverse is None or matchup.outcome.is_number):
            found[NEGATIVE_FLIPS] = negative_flips(old, new, self.adverse)
        return found

    def _from_parts(self, matchup: Matchup) -> list[np.ndarray] | None:
        """Values add up as scores do. So if the candidate's own scores show it to be a sum of the
        two models, and of any trees that it has beyond the challenger's, it need not be sampled.
        """
        base, method = self.matchup, self._method
        if not method.samples or method.explainer != "kernel_shap":
            return None
        rows, sign = np.vstack([base.probe, base.rows[: len(base.probe)]]), base.policies[1].sign
        old, new, own = (m.scorer(method.target)(rows) for m in (*base.models, matchup.new))
        parts, values = [base.turn * old, new], list(self._values)
        if matchup.new.hides_trees and base.new.hides_trees and base.new.chosen:
            sums = [nearest_leaves(model, rows) for model in (matchup.new, base.new)]
            parts.append(sums[0].predict(rows) - sums[1].predict(rows))
        basis = np.column_stack([*parts, np.ones(len(rows))])
        weights = np.linalg.lstsq(basis, own)[0]
        if np.abs(basis @ weights - own).max() > EXACT * own.std():
            return None
        if len(parts) > len(values):
            values.append(sign * base.codes.totals(self._exactly(sums[0]) - self._exactly(sums[1])))
        return [values[0], np.tensordot(weights[:-1], values, 1)]

    def _exactly(self, model: Model) -> np.ndarray:
        rows = self.matchup.rows[self._declined[: len(self._values[0])]]
        return contributions(self.matchup, model, rows, self._background)

    def advice(self) -> Measure:
        """The challenger's `advice_holds`."""
        old = self._values[0]
        return share(self.matchup.advice_holds(self._declined[: len(old)], old))

    def _explained(self, matchup: Matchup) -> tuple[Method, list[np.ndarray]]:
        """Both models' values for rows that the old one declines, positive where adverse."""

        def work(
            method: Method, draw: Callable[[int], np.ndarray]
        ) -> tuple[Method, list[np.ndarray]]:
            (old, new), background = method.engines, draw(0)
            slow = method.samples or len(background) < min(len(matchup.group.rows), 1000)
            slow = slow or (method.is_a_users and method.needs_background)
            most = self.budget.sampled_judged_rows if slow else self.budget.judged_rows
            rows, self._background = matchup.rows[self._declined[:most]], background
            key = (method.explainer, method.target, old.name, len(rows), background.tobytes())
            if key not in self._old:
                self._old[key] = old(rows, background)
            return method, by_reason(matchup, [self._old[key], new(rows, background)])

        return by_best_method(matchup, work)

    def _marks(self, matchup: Matchup, values: list[np.ndarray]) -> Marks:
        at = self._declined[: len(values[0])]
        old, new = zip(values, (declined[at] for declined in matchup.declined), strict=True)
        changed = changes(old, new, matchup.options.max_reasons)
        kept = [share(~changed[name]) for name in ("reasons_changed", "main_reason_changed")]
        risks, log_loss = matchup.expected(1), np.nan
        if self.adverse is not None and matchup.policies[1].probability:
            known = ~np.isnan(self.adverse)
            log_loss = performance.log_loss(
                risks[known], self.adverse[known], matchup.counting[known].weights
            ).mean()
        return Marks(
            self.gain(risks),
            kept[0],
            kept[1],
            self.quality(risks),
            log_loss,
            matchup.declined[1].mean(),
            isinstance(matchup.new.original, Combined),
            {},
        )

    def quality(self, risks: np.ndarray, name: str = "") -> Measure:
        """Here and below, the risks are those that are `expected` of each row."""
        if self.adverse is None:
            return UNDEFINED
        lowest = metric(name := name or self.quality_name).low
        return mean(_quality(self.matchup, risks, self.adverse, name), lowest, 1)

    def difference(self, risks: np.ndarray) -> Measure:
        """Its quality less the challenger's."""
        if self.adverse is None:
            return UNDEFINED
        both = risks, self.matchup.expected(1)
        own, new = (_quality(self.matchup, each, self.adverse, self.quality_name) for each in both)
        return mean(own - new, -np.inf, np.inf)

    def gain(self, risks: np.ndarray) -> Measure:
        """0 for the old model's ranking and 1 for the challenger's. The interval is a ratio's."""
        every = [self.matchup.expected(0), self.matchup.expected(1), risks]
        if self.by_closeness or self.adverse is None:
            truth = every[1] if self.matchup.policies[1].probability else rankdata(every[1])
            old, new, own = (truth @ rankdata(each) for each in every)
            if self.matchup.outcome.is_number:
                old, new, own = (-((each - every[1]) ** 2).sum() for each in every)
            value = (own - old) / (new - old) if new > old else np.nan
            return Measure(value, np.nan, np.nan, len(risks))
        old, new, own = (
            _quality(self.matchup, each, self.adverse, self.quality_name) for each in every
        )
        if not (whole := np.mean(new - old)) > 0:
            return UNDEFINED
        value = np.mean(own - old) / whole
        return mean(value + (own - old - value * (new - old)) / whole, -np.inf, np.inf)
