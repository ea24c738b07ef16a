"""Separate rows to fit on, to choose by, and to report on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from xstab.audit.evidence import identify
from xstab.audit.gathering.labels import outcomes_of
from xstab.audit.gathering.matchup import Matchup
from xstab.audit.gathering.reading import match_up
from xstab.data.rows import Rows, named, taken
from xstab.errors import XstabError, about
from xstab.seeds import stream

FIT, CHOOSE, REPORT = "fit", "choose", "report"
FEWEST_DECLINED = 5  # by both models, in each part


@dataclass(frozen=True)
class Part:
    matchup: Matchup
    adverse: np.ndarray | None  # (rows,) 1 for an adverse outcome, and NaN for none
    positions: np.ndarray | None  # among the caller's rows; None for rows that came apart


def outcomes(matchup: Matchup) -> np.ndarray | None:
    return outcomes_of(named(matchup.given), matchup)[0]


def split(whole: Matchup, adverse: np.ndarray | None, fit_on: Rows | None) -> dict[str, Part]:
    """Half of the rows are to fit on, unless others are given. The rest are halved again."""
    turns = np.array([CHOOSE, REPORT, FIT, FIT] if fit_on is None else [CHOOSE, REPORT])
    dealt = turns[_turns(whole, adverse) % len(turns)]
    originals = [model.original for model in whole.models]
    both, parts = whole.declined[0] & whole.declined[1], {}
    for name in dict.fromkeys(turns.tolist()):
        at = np.flatnonzero(dealt == name)
        own = None if adverse is None else adverse[at]
        if both[at].sum() < FEWEST_DECLINED <= both.sum() / len(turns) and whole.options.id:
            raise XstabError(
                f"The rows of one id stay together, and '{whole.options.id}' has too few different "
                "values to fit, choose and report on separately. Name another column as `id`."
            )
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
        parts[name] = Part(match_up(originals, taken(whole.given, at), whole.options), own, at)
    if fit_on is not None:
        with about("rows to fit on"):
            matchup = match_up(originals, fit_on, whole.options)
            labelled = whole.options.label in named(fit_on)
            parts[FIT] = Part(matchup, outcomes(matchup) if labelled else None, None)
    return parts


def _turns(whole: Matchup, adverse: np.ndarray | None) -> np.ndarray:
    """(rows,) each row's place in a queue that is sorted by outcome and decision, and else random.

    The table's own order changes nothing, and rows with one id share a place.
    """
    strata = [*whole.declined, *([] if adverse is None else [np.nan_to_num(adverse, nan=2)])]
    ids = np.zeros(len(whole.rows), dtype=int)
    if whole.options.id is not None:
        names = identify(named(whole.given), whole.options)[0].astype(str)
        ids = pd.factorize(names, sort=True, use_na_sentinel=False)[0]
    order = np.lexsort([ids, *whole.rows.T, *strata])
    order = stream(whole.options.seed, "parts").permutation(order)
    order = order[np.lexsort([each[order] for each in strata])]
    places = np.arange(len(order)) if whole.options.id is None else pd.factorize(ids[order])[0]
    return places[np.argsort(order)]
