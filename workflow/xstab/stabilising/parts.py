"""Separate rows to fit on, to choose by, and to report on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from xstab.audit.evidence import identify
from xstab.audit.from_models import outcomes_of
from xstab.data.rows import Rows, named, taken
from xstab.errors import XstabError, about
from xstab.seeds import stream
from xstab.stabilising.setting import Setting

FIT, CHOOSE, REPORT = "fit", "choose", "report"
FEWEST_DECLINED = 5  # by both models, in each part


@dataclass(frozen=True)
class Part:
    setting: Setting
    adverse: np.ndarray | None  # (rows,) 1 for an adverse outcome, and NaN for none
    positions: np.ndarray | None  # among the caller's rows; None for rows that came apart


def outcomes(setting: Setting) -> np.ndarray | None:
    return outcomes_of(named(setting.given), setting.old, setting.policies[0], setting.options)[0]


def split(whole: Setting, adverse: np.ndarray | None, fit_on: Rows | None) -> dict[str, Part]:
    """Half of the rows are to fit on, unless others are given. The rest are halved again."""
    turns = np.array([CHOOSE, REPORT] + [FIT, FIT] * (fit_on is None))
    dealt = turns[_turns(whole, adverse) % len(turns)]
    both, parts = whole.declined[0] & whole.declined[1], {}
    for name in dict.fromkeys(turns.tolist()):
        at = np.flatnonzero(dealt == name)
        own = None if adverse is None else adverse[at]
        if both[at].sum() < FEWEST_DECLINED:
            raise XstabError(
                f"Both models give reasons to only {both.sum():,} of the {len(both):,} rows, which "
                "is too few to fit, choose and report on separately. Give more rows, or check "
                "`adverse` and `threshold`."
            )
        if own is not None and len(np.unique(own[~np.isnan(own)])) < 2:
            raise XstabError(
                "Too few rows differ in their outcome to fit, choose and report on separately. "
                "Give more rows, or leave out `label`."
            )
        parts[name] = Part(
            Setting.of(*whole.models, taken(whole.given, at), whole.options), own, at
        )
    if fit_on is not None:
        with about("rows to fit on"):
            setting = Setting.of(*whole.models, fit_on, whole.options)
            labelled = whole.options.label in named(fit_on)
            parts[FIT] = Part(setting, outcomes(setting) if labelled else None, None)
    return parts


def _turns(whole: Setting, adverse: np.ndarray | None) -> np.ndarray:
    """(rows,) each row's place in a queue that is sorted by outcome and decision, and else random.

    The table's own order changes nothing, and rows with one id share a place.
    """
    strata = [*whole.declined, *([] if adverse is None else [np.nan_to_num(adverse, nan=2)])]
    ids = np.zeros(len(whole.pair.rows), dtype=int)
    if whole.options.id is not None:
        names = identify(named(whole.given), whole.options)[0].astype(str)
        ids = pd.factorize(names, sort=True, use_na_sentinel=False)[0]
    order = np.lexsort([ids, *whole.pair.rows.T, *strata])
    order = stream(whole.options.seed, "parts").permutation(order)
    order = order[np.lexsort([each[order] for each in strata])]
    places = np.arange(len(order)) if whole.options.id is None else pd.factorize(ids[order])[0]
    return places[np.argsort(order)]
