"""How well both models predict the outcomes, and how far the score has moved."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from xstab.audit.decisions import Policy
from xstab.audit.evidence import Evidence
from xstab.audit.options import AuditOptions, column_of
from xstab.data.labels import YES, is_among, is_yes_or_no
from xstab.data.levels import Levels, key
from xstab.errors import XstabError, listing
from xstab.metrics import performance
from xstab.metrics.intervals import UNDEFINED, Measure, mean, resampled, share
from xstab.seeds import stream

COLUMNS = ["metric", "old", "new", "difference", "ci_low", "ci_high", "rows"]
LOWER_IS_BETTER = ("log_loss", "calibration_error")
GAINS = {"auc": "auc_gain", "ks": "ks_gain", "log_loss": "log_loss_gain"}
GAINS |= {"calibration_error": "calibration_gain"}


def _class_numbers(column: pd.Series, classes: Sequence[Any]) -> np.ndarray:
    """(rows,) 0 or 1 for the model's first or second class, and NaN for a gap."""
    values, known = column.dropna().unique(), Levels(classes)
    found = {value: known.find(value) for value in values}
    if (
        None in found.values()
        and is_yes_or_no(classes)
        and len(values) == 2
        and is_yes_or_no(values)
    ):
        return _flags(column, is_among(column, [key(classes[1]) in YES]))
    if unknown := [value for value, level in found.items() if level is None]:
        raise XstabError(
            f"The label '{column.name}' holds {listing(unknown)}, but the model's classes are "
            f"{listing(classes)}. Recode it, or name the bad one as `bad_label`."
        )
    return _flags(column, column.isin([v for v, level in found.items() if level == classes[1]]))


def adverse_outcomes(
    table: pd.DataFrame, options: AuditOptions, policy: Policy, classes: Sequence[Any] | None
) -> tuple[np.ndarray, str]:
    """(rows,) 1 for an adverse outcome, 0 for the other and NaN for none; and a statement.

    `classes` is None for a bare score, whose direction says nothing of the label's.
    """
    assert options.label is not None
    column = column_of(table, options.label, "the label")
    if options.bad_label is not None:
        if column.nunique() > 2:
            raise XstabError(f"The label '{column.name}' has {column.nunique():,} values, not two.")
        bad = _flags(column, is_among(column, [options.bad_label]))
    else:
        second = _class_numbers(column, classes or (0, 1))
        bad = second if classes is None or policy.sign > 0 else 1 - second
    if len(np.unique(bad[~np.isnan(bad)])) < 2:
        raise XstabError(f"The label '{column.name}' needs rows of both outcomes, to judge by.")
    text = (
        f"The outcome is adverse where '{column.name}' is '{column[bad == 1].iloc[0]}', as in "
        f"{np.nanmean(bad):.1%} of the {np.isfinite(bad).sum():,} rows with a label."
    )
    return bad, text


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

    found = {"auc": by_rows(performance.auc), "ks": by_weights(performance.ks)}
    if all(policy.probability for policy in evidence.policies):
        found["log_loss"] = by_rows(performance.log_loss)
        found["calibration_error"] = by_weights(performance.calibration_error)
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


def _flags(column: pd.Series, flags: pd.Series) -> np.ndarray:
    return np.where(column.isna(), np.nan, flags.to_numpy(dtype=bool))
