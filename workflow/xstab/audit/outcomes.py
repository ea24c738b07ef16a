"""How well both models predict the outcomes, and how far the score has moved."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from xstab.audit.evidence import Evidence
from xstab.metrics import performance
from xstab.metrics.intervals import UNDEFINED, Measure, mean, resampled, share
from xstab.seeds import stream

COLUMNS = ["metric", "old", "new", "difference", "ci_low", "ci_high", "rows"]
LOWER_IS_BETTER = ("log_loss", "calibration_error", "multiclass_log_loss", "rmse", "mae")
GAINS = {name: f"{name}_gain" for name in ("auc", "ks", "macro_auc", "r2", *LOWER_IS_BETTER)}
GAINS |= {"calibration_error": "calibration_gain"}


def quality(evidence: Evidence, seed: int) -> pd.DataFrame:
    """Both models' figures, and the new one's less the old one's with a paired 95% interval."""
    if evidence.outcomes is None:
        return pd.DataFrame(columns=COLUMNS)
    assert evidence.policies
    risks = [p.risk(s) for p, s in zip(evidence.policies, evidence.scores, strict=True)]
    labelled = np.column_stack([*risks, evidence.outcomes])[~np.isnan(evidence.outcomes)]
    old, new, bad = labelled[np.lexsort(labelled.T)].T  # so that the rows' order changes no draw

    def by_rows(function: Callable) -> tuple[float, float, Measure]:
        before, after = function(old, bad), function(new, bad)
        return before.mean(), after.mean(), mean(after - before, -np.inf, np.inf)

    def by_weights(prepare: Callable) -> tuple[float, float, Measure]:
        before, after, once = prepare(old, bad), prepare(new, bad), np.ones(len(bad))
        change = resampled(lambda w: after(w) - before(w), len(bad), stream(seed, "outcomes"))
        return before(once), after(once), change

    if evidence.outcome.is_number:
        found = {
            f.__name__: by_rows(f) for f in (performance.r2, performance.rmse, performance.mae)
        }
    else:
        found = {"auc": by_rows(performance.auc), "ks": by_weights(performance.ks)}
    if all(policy.probability for policy in evidence.policies):
        found["log_loss"] = by_rows(performance.log_loss)
        found["calibration_error"] = by_weights(performance.calibration_error)
    if evidence.by_class:
        old, new, bad = (each[~np.isnan(evidence.outcomes)] for each in evidence.by_class)
        found["macro_auc"] = by_rows(performance.auc)
        found["multiclass_log_loss"] = by_rows(performance.log_loss)
    lines = [(name, a, b, *vars(change).values()) for name, (a, b, change) in found.items()]
    return pd.DataFrame(lines, columns=COLUMNS)


def gains(table: pd.DataFrame) -> dict[str, Measure]:
    """The differences of `quality`, turned so that more is better."""
    found = {}
    for name, _, _, change, low, high, rows in table.itertuples(index=False):
        ends = (0 - change, 0 - high, 0 - low) if name in LOWER_IS_BETTER else (change, low, high)
        found[GAINS[name]] = Measure(*ends, rows)
    return found


def outcome_rates(outcomes: np.ndarray | None, sets: dict[str, np.ndarray]) -> dict[str, Measure]:
    """The share of adverse outcomes in each set of rows."""
    return {} if outcomes is None else {name: share(outcomes[rows]) for name, rows in sets.items()}


def score_stability(evidence: Evidence, seed: int) -> Measure:
    """The population stability index of the new score against the old, if they share a scale."""
    policies = evidence.policies
    if not policies or len({(p.probability, p.probability or p.sign) for p in policies}) > 1:
        return UNDEFINED
    old, new = np.array(evidence.scores)[:, np.lexsort(evidence.scores)]
    return resampled(performance.psi(old, new), len(old), stream(seed, "psi"))
