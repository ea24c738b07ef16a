"""How much of the challenger's gain a model has on some rows, and how many reasons it keeps."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from xstab.audit.advice import advice_holds
from xstab.audit.explaining import by_first_method
from xstab.audit.figures.reasons import changes
from xstab.audit.methods import Method, methods
from xstab.audit.options import AuditOptions
from xstab.metrics import performance
from xstab.metrics.intervals import UNDEFINED, Measure, mean, share
from xstab.metrics.table import metric
from xstab.seeds import stream
from xstab.stabilising.remedies import Candidate
from xstab.stabilising.setting import Setting

EXACT_ROWS, SAMPLED_ROWS = 3000, 400  # the most declined rows that are explained
ONE_SIDED = float(ndtri(0.95))


@dataclass(frozen=True)
class Marks:
    gain: Measure
    kept: Measure  # the share of rows that both decline whose set of reasons is unchanged
    kept_main: Measure
    quality: Measure  # the AUC, or R squared
    log_loss: float
    declined: float  # the share of all rows


def in_place_of_challenger(setting: Setting, model: Any, threshold: float | None) -> AuditOptions:
    """The options for an audit of a candidate's model."""
    options = setting.options
    missing = options.missing[1] if type(model).__name__ == "Booster" else None
    thresholds = options.thresholds[0], options.thresholds[1] if threshold is None else threshold
    return replace(options, missing=(options.missing[0], missing), thresholds=thresholds)


def gains_beyond_noise(setting: Setting, adverse: np.ndarray | None) -> tuple[bool, Measure]:
    """Whether the challenger's quality is the higher by a one-sided 5% test, and by how much.

    Without outcomes it is taken to gain, unless it ranks the rows just as the old model does.
    """
    if adverse is None:
        old, new = setting.risks if setting.outcome.is_number else map(rankdata, setting.risks)
        return bool((old != new).any()), UNDEFINED
    old, new = (_quality(setting, risks, adverse) for risks in setting.risks)
    error = np.std(new - old, ddof=1) / np.sqrt(len(old))
    return bool(np.mean(new - old) > ONE_SIDED * error), mean(new - old, -np.inf, np.inf)


def _quality(setting: Setting, risks: np.ndarray, adverse: np.ndarray) -> np.ndarray:
    known = ~np.isnan(adverse)
    return performance.quality(setting.outcome, risks[known], adverse[known])


class Judge:
    """Every model is explained as an audit would, against the setting's one reference group.

    Gain is the share of the challenger's gain in AUC or R squared. With `by_closeness`, it is the
    same as if the challenger's scores were the truth, which needs no outcomes.
    """

    def __init__(self, setting: Setting, adverse: np.ndarray | None, *, by_closeness: bool) -> None:
        self.setting, self.adverse, self.by_closeness = setting, adverse, by_closeness
        order = stream(setting.options.seed, "judge").permutation(np.lexsort(setting.pair.rows.T))
        self._declined = order[setting.declined[0][order]]
        self._old: dict[tuple, np.ndarray] = {}
        self._method, self._values = self._explained(setting)

    def old(self) -> Marks:
        setting, values = self.setting, self._values[0]
        same = replace(setting, policies=setting.policies[:1] * 2, scores=setting.scores[:1] * 2)
        return self._marks(replace(same, declined=setting.declined[:1] * 2), [values, values])

    def challenger(self) -> Marks:
        return self._marks(self.setting, self._values)

    def candidate(self, candidate: Candidate) -> Marks:
        setting = self.beside_old(candidate)
        method = self._method
        is_linear = not method.notes and all(e.name != "rescaled" for e in method.engines)
        if is_linear and candidate.plain_blend == method.target:  # attributions blend as scores do
            old, new = self._values
            return self._marks(setting, [old, old + candidate.setting * (new - old)])
        if setting.new.intake.chosen and setting.new.intake.trees and method.target == "log_odds":
            # Its own values are exact and quick, where those of the old model had to be sampled.
            alone = replace(setting.pair, models=[setting.new])
            exact = next(methods(alone, self._background, setting.options, []))
            rows = setting.pair.rows[self._declined[: len(self._values[0])]]
            own = setting.codes.totals(exact.engines[0](rows, self._background))
            return self._marks(setting, [self._values[0], own])
        return self._marks(setting, self._explained(setting)[1])

    def beside_old(self, candidate: Candidate) -> Setting:
        """The setting with the candidate in the challenger's place."""
        model, base = candidate.build(), self.setting
        options = in_place_of_challenger(base, model, candidate.threshold)
        return Setting.of(base.models[0], model, base.given, options, like=base)

    def advice(self) -> Measure:
        """The challenger's `advice_holds`."""
        setting, at = self.setting, self._declined[: len(self._values[0])]
        pair, old = replace(setting.pair, rows=setting.pair.rows[at]), self._values[0]
        judged, most = (old, np.ones(len(at), dtype=bool)), setting.options.max_reasons
        return share(
            advice_holds(pair, setting.policies, setting.group, setting.codes, judged, most)
        )

    def _explained(self, setting: Setting) -> tuple[Method, list[np.ndarray]]:
        """Both models' values for rows that the old one declines, positive where adverse."""

        def work(method: Method, background: np.ndarray) -> tuple[Method, list[np.ndarray]]:
            slow = method.samples is not None or len(background) < min(
                len(setting.group.rows), 1000
            )
            rows = setting.pair.rows[self._declined[: SAMPLED_ROWS if slow else EXACT_ROWS]]
            (old, new), self._background = method.engines, background
            key = (method.explainer, method.target, old.name, len(rows), background.tobytes())
            if key not in self._old:
                self._old[key] = old(rows, background)
            both = zip(setting.policies, (self._old[key], new(rows, background)), strict=True)
            return method, [setting.codes.totals(p.sign * values) for p, values in both]

        return by_first_method(setting.pair, setting.group.rows, setting.options, work)

    def _marks(self, setting: Setting, values: list[np.ndarray]) -> Marks:
        at = self._declined[: len(values[0])]
        old, new = zip(values, (declined[at] for declined in setting.declined), strict=True)
        changed = changes(old, new, setting.options.max_reasons)
        kept = [share(~changed[name]) for name in ("reasons_changed", "main_reason_changed")]
        risks, log_loss = setting.risks[1], np.nan
        if self.adverse is not None and setting.policies[1].probability:
            known = ~np.isnan(self.adverse)
            log_loss = performance.log_loss(risks[known], self.adverse[known]).mean()
        declined = setting.declined[1].mean()
        return Marks(self.gain(risks), kept[0], kept[1], self.quality(risks), log_loss, declined)

    def quality(self, risks: np.ndarray) -> Measure:
        if self.adverse is None:
            return UNDEFINED
        lowest = metric(self.setting.outcome.quality).low
        return mean(_quality(self.setting, risks, self.adverse), lowest, 1)

    def gain(self, risks: np.ndarray) -> Measure:
        """0 for the old model's ranking and 1 for the challenger's. The interval is a ratio's."""
        every = [*self.setting.risks, risks]
        if self.by_closeness or self.adverse is None:
            truth = every[1] if self.setting.policies[1].probability else rankdata(every[1])
            old, new, own = (truth @ rankdata(each) for each in every)
            if self.setting.outcome.is_number:
                old, new, own = (-((each - every[1]) ** 2).sum() for each in every)
            value = (own - old) / (new - old) if new > old else np.nan
            return Measure(value, np.nan, np.nan, len(risks))
        old, new, own = (_quality(self.setting, each, self.adverse) for each in every)
        if not (whole := np.mean(new - old)) > 0:
            return UNDEFINED
        value = np.mean(own - old) / whole
        return mean(value + (own - old - value * (new - old)) / whole, -np.inf, np.inf)
