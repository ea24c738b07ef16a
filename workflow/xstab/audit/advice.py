"""Does the old model's advice still work? This is the harm that Meyer et al. open with."""

from typing import Any

import numpy as np
import pandas as pd

from xstab.audit.codes import ReasonCodes
from xstab.audit.decisions import Policy
from xstab.audit.explained import Judged
from xstab.audit.figures.reasons import reason_codes
from xstab.audit.pairing import Pairing
from xstab.audit.reference import Reference


def advice_holds(
    pair: Pairing,
    policies: list[Policy],
    group: Reference,
    codes: ReasonCodes,
    old: Judged,
    most: int,
) -> Any:
    """(rows,) whether the new model approves a row that has followed the old model's advice.

    To follow it, a declined row sets the features of its reasons to the reference group's typical
    values. The answer is missing unless the old model would then approve the row.
    """
    values, declined = old
    holds, works = np.zeros((2, len(declined)), dtype=bool)
    if declined.any() and policies[0].threshold is not None:
        reasons = reason_codes(values[declined], most)
        advised = (codes.of_feature[:, None] == reasons[:, None]).any(axis=2)
        followed = np.where(advised, typical_values(pair, group.rows), pair.rows[declined])
        works[declined], holds[declined] = (
            ~policy.declines(policy.shown(model.scorer(followed)(followed)))
            for model, policy in zip(pair.models[:2], policies, strict=False)
        )
    return pd.arrays.BooleanArray(holds, ~works)


def typical_values(pair: Pairing, group: np.ndarray) -> np.ndarray:
    """(features,) each number's median, whole if its values are, and each commonest level."""
    typical = pair.codec.features(group).reference
    for column in set(range(len(typical))) - set(pair.codec.levels):
        if len(known := group[~np.isnan(group[:, column]), column]):
            whole = (known % 1 == 0).all()
            typical[column] = np.quantile(known, 0.5, method="lower" if whole else "linear")
    return typical
