"""How well both models predict the outcomes, and how far the score has moved."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from xstab.audit.evidence import Evidence
from xstab.metrics import performance
from xstab.metrics.intervals import UNDEFINED, Measure, mean, resampled, share
from xstab.seeds import stream

COLUMNS = ["metric", "old", "new", "difference", "ci_low", "ci_high", "rows"]


def quality(evidence: Evidence, seed: int) -> pd.DataFrame:
    """Both models' figures, and the new one's less the old one's with a paired 95% interval."""
    if evidence.outcomes is None:
        return pd.DataFrame(columns=COLUMNS)
    scored = [(model.policy, model.scores) for model in evidence.sides.values() if model.policy]
    risks = evidence.expected or [policy.risk(scores) for policy, scores in scored]
    known, given = ~np.isnan(evidence.outcomes), evidence.weights
    every = np.ones(len(known)) if given is None else given
    labelled = np.column_stack([every, *risks, evidence.outcomes])[known]
    # In an order of their own, so that the rows' order changes no draw.
    counts, old, new, bad = labelled[np.lexsort(labelled.T)].T

    def by_rows(function: Callable) -> tuple[float, float, Measure]:
        before, after = (
            function(own, bad, None if given is None else counts) for own in (old, new)
        )
        return before.mean(), after.mean(), mean(after - before, -np.inf, np.inf)

    def by_weights(prepare: Callable) -> tuple[float, float, Measure]:
        before, after, rng = prepare(old, bad), prepare(new, bad), stream(seed, "outcomes")
        change = resampled(lambda w: after(w * counts) - before(w * counts), len(bad), rng)
        return before(counts), after(counts), change

    if evidence.outcome.is_number:
        found = {
            f.__name__: by_rows(f) for f in (performance.r2, performance.rmse, performance.mae)
        }
        sign, power = scored[0][0].sign, evidence.power  # these numbers have the adverse end up
        if power is not None and performance.has_deviance(
            [sign * old, sign * new], sign * bad, power
        ):

            def deviance(own: np.ndarray, labels: np.ndarray, weights: Any) -> np.ndarray:
                return performance.weighted(
                    performance.deviance(sign * own, sign * labels, power), weights
                )

            found = {"deviance": by_rows(deviance)} | found
    else:
        found = {"auc": by_rows(performance.auc), "ks": by_weights(performance.ks)}
    if all(policy.probability for policy, _ in scored):
        found["log_loss"] = by_rows(performance.log_loss)
        found["calibration_error"] = by_weights(performance.calibration_error)
    if evidence.by_class:
        counts, old, new, bad = (each[known] for each in (every, *evidence.by_class))
        found["macro_auc"] = by_rows(performance.auc)
        found["multiclass_log_loss"] = by_rows(performance.log_loss)
    lines = [(name, a, b, *vars(change).values()) for name, (a, b, change) in found.items()]
    return pd.DataFrame(lines, columns=COLUMNS)


def gain(table: pd.DataFrame, name: str, sign: int) -> Measure | None:
    """One difference of `quality`, if the table has it. A `sign` of -1 turns it round."""
    for metric, _, _, change, low, high, rows in table.itertuples(index=False):
        if metric == name:
            ends = (change, low, high) if sign > 0 else (0 - change, 0 - high, 0 - low)
            return Measure(*ends, rows)
    return None


def negative_flips(old: np.ndarray, new: np.ndarray, adverse: np.ndarray) -> Measure:
    """The share of the labelled rows that the old decisions have right, and the new ones wrong.

    A decline is right if the outcome is adverse (Yan et al., 2021).
    """
    return share(((old == adverse) & (new != adverse))[~np.isnan(adverse)])


def moved(evidence: Evidence, beyond: float) -> Measure | None:
    """The share of the rows whose number moves by more than this share of itself."""
    old, new = evidence.old.scores, evidence.new.scores
    if not evidence.outcome.is_number or not (old > 0).all():
        return None
    return share(np.abs(new / old - 1) > beyond)


def score_stability(evidence: Evidence, seed: int) -> Measure:
    """The population stability index of the new score against the old, if they share a scale."""
    policies = [model.policy for model in evidence.sides.values() if model.policy]
    if not policies or len({(p.probability, p.probability or p.sign) for p in policies}) > 1:
        return UNDEFINED
    scores = np.array([evidence.old.scores, evidence.new.scores])
    old, new = scores[:, np.lexsort(scores)]
    return resampled(performance.psi(old, new), len(old), stream(seed, "psi"))
