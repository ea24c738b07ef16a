"""The audit of a study's base and updated model, which `xstab.compare` does as for any two."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from xstab.audit.api import settled
from xstab.audit.evidence import Evidence
from xstab.audit.explained import Explained
from xstab.audit.figures.figure import Audit
from xstab.audit.figures.table import figures_in
from xstab.audit.from_models import from_models
from xstab.audit.rules import ReasonRules
from xstab.data.features import Features
from xstab.libraries.intake import Intake
from xstab.model.scorer import FLOAT32, Scorer
from xstab.model.trees import Trees


def audit_figures(
    old: Scorer,
    new: Scorer,
    rows: np.ndarray,
    features: Features,
    rules: ReasonRules,
    **explaining: Any,
) -> dict[str, np.ndarray]:
    """Each of a study's figures for each row, and NaN where it does not apply.

    The scorers give predictions. Only the rows that the old model declines have reasons to keep,
    so only those are explained, against the reference group of all the rows.
    """
    predictions = [old(rows), new(rows)]
    policies, declined, group = rules.decide(rows, predictions)
    *models, table = as_models(old, new, rows, features)
    options, _ = settled(
        rules.keywords(policies, table.iloc[group]) | explaining | {"progress": False}
    )
    ids, reasons = pd.Series(range(len(rows))), list(features.names)
    values = np.full((2, *rows.shape), np.nan)
    advice = pd.array([None] * len(rows), dtype="boolean")
    if (before := declined[0]).any() and len(group):
        part = from_models(models[0], models[1], table[before], options)
        reasons, values = part.old.reasons, np.full((2, len(rows), len(part.old.reasons)), np.nan)
        values[:, before], advice[before] = (part.old.values, part.new.values), part.advice
    first, second = (
        Explained(
            ids=ids, reasons=reasons, values=v, scores=p.shown(rules.score(s)), declined=d, policy=p
        )
        for v, s, d, p in zip(values, predictions, declined, policies, strict=True)
    )
    audit = Audit(Evidence(ids=ids, old=first, new=second, advice=advice), options)
    return {figure.judged_name: figure.judged_by_row(audit) for figure in figures_in("studies")}


def as_models(
    old: Scorer, new: Scorer, rows: np.ndarray, features: Features
) -> tuple[Any, Any, pd.DataFrame]:
    """The two models and the rows, as an audit takes them. A user's estimators go as they are."""
    if new.held:
        return old.held.model, new.held.model, new.held.table(rows)
    table = as_table(rows, features)
    return as_intake(old, features), as_intake(new, features), table


def as_table(rows: np.ndarray, features: Features) -> pd.DataFrame:
    """Encoded rows with their categories marked as such. A level's number is its code."""
    columns = dict(zip(features.names, rows.T.astype(np.float64), strict=True))
    for at, shares in features.frequencies.items():
        levels = [f"level {code}" for code in range(len(shares))]
        columns[features.names[at]] = pd.Categorical.from_codes(rows[:, at].astype(int), levels)
    return pd.DataFrame(columns)


def as_intake(
    scorer: Scorer, features: Features, encode: Callable[[pd.DataFrame], np.ndarray] | None = None
) -> Intake:
    """A study's model, as an estimator of the tables that `encode` takes or `as_table` makes."""
    names, outcome = list(features.names), features.outcome
    dtype = np.float32 if scorer.precision == FLOAT32 else np.float64  # the audit reads it off this

    def matrix(table: pd.DataFrame) -> np.ndarray:
        if encode:
            return encode(table)
        codes = {n: table[n].cat.codes for n in table.select_dtypes("category")}
        return pd.DataFrame({n: codes.get(n, table[n]) for n in names}).to_numpy(np.float64)

    def margin(table: pd.DataFrame) -> np.ndarray:
        raw = scorer.raw(matrix(table))
        return raw.astype(dtype) if outcome.is_multiclass else raw  # one of those can be a score

    def trees(*by_class: Any) -> Trees:
        assert scorer.trees
        own = scorer.trees(*by_class)
        return replace(own, inputs=lambda table: own.inputs(matrix(table)))

    return Intake(
        title="study's model",
        predict=lambda table: scorer(matrix(table)).astype(dtype),
        classes=() if outcome.is_number else range(outcome.outputs),
        names=names,
        count=len(names),
        margin=margin if scorer.logistic else None,
        trees=trees if scorer.trees else None,
    )
