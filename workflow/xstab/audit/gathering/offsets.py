"""Models that were fitted with an exposure or an offset, as they are for one unit of it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from xstab.audit.counting import Counting
from xstab.audit.evidence import column_of
from xstab.config.audit import AuditOptions
from xstab.data.labels import number_labels
from xstab.errors import XstabError, about
from xstab.model.model import Model

FAR = 0.2  # in logarithms
DROPPED = (
    "had a base margin in training, which replaces its intercept. Its scores here are those for a "
    "base margin of 0, so give it one when you score it."
)


def is_number(model: Model, options: AuditOptions) -> bool:
    """Whether a model that does not declare its outcome is taken for a regressor."""
    has_offset = options.offset is not None and model.power is not None
    return options.task is not None or options.exposure is not None or has_offset


def for_one_unit(
    model: Model, rows: np.ndarray, table: pd.DataFrame, options: AuditOptions, side: int
) -> Model:
    """`side` is 1 for the new model, and 0 for any other."""
    is_given = (options.exposure, options.offset) != (None, None)
    if is_given:
        role = "offset" if options.exposure is None else "exposure"
        column_of(table, getattr(options, role), f"the {role}")
        with about(model.name):
            _check_link(model, options)
        model = replace(model, warnings=tuple(w for w in model.warnings if w not in model.offsets))
    elif model.offsets and not options.ignore_offset:
        raise XstabError(
            f"{model.name.capitalize()}: It was fitted with an exposure or an offset, and cannot "
            "be judged without. Name that column as `exposure` or `offset`, or else set "
            "`ignore_offset`."
        )
    took = options.took_base_margin(side)
    if not model.intercept or (took is None and not is_given):
        return model
    if took is None and (took := _by_outcomes(model, rows, table, options)) is None:
        took = options.exposure is None or _by_covers(model)
        guess = (
            f"is taken to have been fitted {'with' if took else 'without'} a base margin, which "
            "XGBoost does not record. If that is wrong, so are all its scores. Say which, as "
            "`base_margin`."
        )
        model = replace(model, warnings=(*model.warnings, guess))
    return replace(model.without_intercept(), notes=(*model.notes, DROPPED)) if took else model


def _check_link(model: Model, options: AuditOptions) -> None:
    if model.outcome.is_multiclass:
        raise XstabError("It has several classes, so no one exposure or offset applies to it.")
    if options.exposure is not None and not model.outcome.is_number:
        raise XstabError("An `exposure` multiplies a number, and it predicts a class.")
    is_plain = not (model.margin or model.power or model.interface.kind != "estimator")
    if options.offset is not None and not (model.link or (model.outcome.is_number and is_plain)):
        raise XstabError(
            "An `offset` is added to the log-odds, to a logarithm or to a plain prediction, and "
            "its score is not known to be any of those. For a rate, give `exposure`."
        )


def _by_outcomes(
    model: Model, rows: np.ndarray, table: pd.DataFrame, options: AuditOptions
) -> bool | None:
    """Whether its predictions come nearer to the outcomes' total without its intercept."""
    offsets = Counting.of(table, options).offsets
    if offsets is None or not (known := table[options.label].notna().to_numpy()).any():
        return None
    if model.logistic:  # an offset of log-odds can only have been its base margin
        return True
    total = number_labels(table[options.label].dropna()).sum()
    if model.link != "log":
        if options.exposure is not None:
            return False
        missed = (total - (model.predict(rows) + offsets)[known].sum()) / known.sum()
    elif total > 0:
        missed = np.log(total / (model.predict(rows) * np.exp(offsets))[known].sum())
    else:
        return None
    return bool(abs(missed + model.intercept) < abs(missed))


def _by_covers(model: Model) -> bool:
    """Whether its training began far from the mean label, which is where its intercept lies.

    A root's cover is a sum of Hessians, and under a log link that moves with the mean prediction.
    """
    if model.link != "log" or not model.trees:
        return False
    nodes = model.trees().nodes
    first, last = nodes.cover[nodes.roots[[0, -1]]]
    return bool(abs(np.log(first / last)) > FAR)
