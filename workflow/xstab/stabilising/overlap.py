"""Evidence that the rows which judge a model were also fitted on."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from xstab.audit.gathering.matchup import Matchup
from xstab.data.rows import Rows, named, taken
from xstab.errors import XstabError, counted
from xstab.model.model import Model
from xstab.model.scorer import logit
from xstab.seeds import stream
from xstab.stabilising.labels import surprises
from xstab.stabilising.problem import MOST_ROWS, SURE

FLATTERS = "That flatters its figures, so give recent rows that no model has seen."
SHARED = 0.05  # of the rows: fewer may be the same by chance
NUDGE, NUDGES = 0.05, 6  # of a column's ranks, and how often
MANY_VALUES = 20  # a column with fewer cannot be nudged
EVIDENT = 3.5  # standard errors


def apart(fit_on: Rows, whole: Matchup) -> tuple[Rows, list[str]]:
    """The rows to fit on, without any id of the other rows. And warnings."""
    name, table = whole.options.id, named(fit_on)
    if name is None or name not in table:
        return fit_on, list(_the_same(table, whole, "`fit_on`", "the result"))
    shared = table[name].astype(str).isin(named(whole.given)[name].astype(str)).to_numpy()
    if shared.all():
        raise XstabError(
            f"Every '{name}' in `fit_on` is also among the other rows, which must take no part in "
            "the fit. Give other rows, or leave out `fit_on`."
        )
    warning = (
        f"`fit_on` shares its '{name}' with the other rows in {counted(shared.sum(), 'row')}. "
        "Those were left out of the fit, but they flatter any model that was trained on them."
    )
    return (taken(fit_on, np.flatnonzero(~shared)), [warning]) if shared.any() else (fit_on, [])


def trained_on(whole: Matchup, adverse: np.ndarray | None) -> Iterator[str]:
    """A warning for each sign that one of the two models has seen these rows."""
    if whole.options.train is not None:
        yield from _the_same(named(whole.options.train), whole, "`train`", "the old model")
    is_plain = adverse is not None and whole.counting.offsets is None  # as scores and outcomes meet
    for model in whole.models[:2] if is_plain else ():
        assert adverse is not None
        if memory_of(whole, model, adverse) > EVIDENT:
            yield (
                f"The {model.name} seems to have been trained on these rows: it knows their "
                f"outcomes better than those of rows just beside them. {FLATTERS}"
            )


def memory_of(matchup: Matchup, model: Model, adverse: np.ndarray) -> float:
    """In standard errors, how well what is peculiar to each row's score foretells its outcome.

    That part is the score less its mean over nudged copies of the row. On fresh rows it is mostly
    noise, and deserves no more weight than the rest of the score. On training rows it needs more.
    """
    rng = stream(matchup.options.seed, "nudges")
    some = rng.permutation(np.lexsort(matchup.rows.T))
    some = some[~np.isnan(adverse[some])][:MOST_ROWS]
    rows, policy = matchup.rows[some], matchup.policies[matchup.models.index(model)]

    def risks(rows: np.ndarray) -> np.ndarray:
        scores = model.scorer()(rows)
        return policy.sign * (logit(scores.clip(0, 1), SURE) if policy.probability else scores)

    own = risks(rows)
    peculiar = own - np.mean([risks(_nudged(rows, matchup, rng)) for _ in range(NUDGES)], axis=0)
    if not np.ptp(own) or not np.ptp(peculiar):
        return 0.0
    # Without what goes with the score itself, which a score that is not calibrated would show.
    bands = pd.qcut(rankdata(own), 20, labels=False, duplicates="drop")
    peculiar -= pd.Series(peculiar).groupby(bands).transform("mean").to_numpy()
    products = peculiar * surprises(matchup.outcome, own, adverse[some])
    return float(products.sum() / (np.linalg.norm(products) or 1))


def _nudged(rows: np.ndarray, matchup: Matchup, rng: np.random.Generator) -> np.ndarray:
    """Each number gives way to another row's of nearly its rank."""
    nudged = rows.copy()
    for at in set(range(rows.shape[1])) - set(matchup.codec.levels):
        known = np.flatnonzero(~np.isnan(rows[:, at]))
        values, place, ties = np.unique(rows[known, at], return_inverse=True, return_counts=True)
        if len(values) > MANY_VALUES:
            ranks = (ties.cumsum() - ties / 2)[place] + NUDGE * len(known) * rng.normal(
                size=len(known)
            )
            moved = values[np.searchsorted(ties.cumsum(), ranks).clip(max=len(values) - 1)]
            is_common = ties[place] > len(known) / MANY_VALUES  # such as 0, which may mean much
            nudged[known, at] = np.where(is_common, rows[known, at], moved)
    return nudged


def _the_same(other: pd.DataFrame, whole: Matchup, name: str, whose: str) -> Iterator[str]:
    """A table of few values repeats its own rows too, and then shared rows show nothing."""
    columns = [each for each in whole.codec.columns if each in other]
    if not columns:
        return
    ours, theirs = (
        pd.util.hash_pandas_object(table[columns].astype(str), index=False)
        for table in (named(whole.given), other)
    )
    shared, by_chance = ours.isin(theirs).mean(), ours.duplicated(keep=False).mean()
    if shared > SHARED + 2 * by_chance * max(1, len(theirs) / len(ours)):
        yield f"{shared:.0%} of the rows are in {name}, which {whose} was fitted on. {FLATTERS}"
