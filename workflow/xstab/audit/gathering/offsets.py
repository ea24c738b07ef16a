"""Models that were fitted with an exposure or an offset, as they are for one unit of it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from xstab.audit.counting import Counting
from xstab.config.audit import AuditOptions
from xstab.data.labels import number_labels
from xstab.errors import XstabError, about
from xstab.model.model import Model


def is_number(model: Model, options: AuditOptions) -> bool:
    """Whether a model that does not declare its outcome is taken for a regressor."""
    has_offset = options.offset is not None and model.power is not None
    return options.task is not None or options.exposure is not None or has_offset


def for_one_unit(
    model: Model, rows: np.ndarray, table: pd.DataFrame, options: AuditOptions, drops: bool | None
) -> Model:
    """`drops` says whether its intercept gave way to the offset in training, if that is settled."""
    with about(model.name):
        if options.exposure is None and options.offset is None:
            if model.offsets and not options.ignore_offset:
                raise XstabError(
                    "It was fitted with an exposure or an offset, and cannot be judged without. "
                    "Name that column as `exposure` or `offset`, or else set `ignore_offset`."
                )
            return model
        if model.outcome.is_multiclass:
            raise XstabError("It has several classes, so no one exposure or offset applies to it.")
        if options.exposure is not None and not model.outcome.is_number:
            raise XstabError("An `exposure` multiplies a number, and it predicts a class.")
        if not (model.outcome.is_number or model.logistic):
            raise XstabError("It has no log-odds to which an `offset` could be added.")
    model = replace(model, warnings=tuple(w for w in model.warnings if w not in model.offsets))
    if drops is None:
        drops = options.offset is not None or _took_exposure(model, rows, table, options)
    if not (model.intercept and drops):
        return model
    note = (
        "is taken to have had the offset as its `base_margin`, which replaces its intercept. "
        "Its scores here are those for a `base_margin` of 0."
    )
    return replace(model.without_intercept(), notes=(*model.notes, note))


def _took_exposure(
    model: Model, rows: np.ndarray, table: pd.DataFrame, options: AuditOptions
) -> bool:
    """Whether it was fitted on counts with that offset, and not on rates with weights.

    XGBoost records neither, and its intercept is the mean label either way. So the reading that
    comes nearer to the outcomes' total is taken. Without outcomes, a model of rates is known by
    predictions whose mean is about its intercept.
    """
    if not model.intercept or model.link != "log":
        return False
    rates, counting = model.predict(rows), Counting.of(table, options)
    if counting.offsets is not None and (known := table[options.label].notna().to_numpy()).any():
        total = number_labels(table[options.label].dropna()).sum()
        if total > 0:
            missed = np.log(total / (rates * np.exp(counting.offsets))[known].sum())
            return bool(abs(missed + model.intercept) < abs(missed))
    return bool(abs(np.log(rates.mean()) - model.intercept) > np.log(2))
