"""The kinds of attribution that a fit can keep, and which of them it does.

Each is linear in a model's leaves or terms, and is told from the others by its background: rows of
the reference group for Shapley values, the one best row for `points_below_max`, and none for a
library's own values.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from xstab.audit.figures.reasons import changes
from xstab.audit.gathering.explaining import by_best_method
from xstab.audit.gathering.matchup import Matchup
from xstab.audit.gathering.reference import Reference
from xstab.config.code import Function
from xstab.errors import XstabError
from xstab.explainers.backgrounds import sample_background
from xstab.explainers.ladder import SHAPLEY, Method
from xstab.explainers.native import NATIVE, by_libraries, has_trees
from xstab.explainers.points import POINTS, additive_scale, best_row
from xstab.metrics.words import percent
from xstab.model.model import Model
from xstab.seeds import stream

Background = np.ndarray | None
INTERVENTIONAL = "tree_shap"
ALSO = (NATIVE, INTERVENTIONAL)
SAMPLED_BACKGROUND, TRIED_ROWS = 96, 300
ODDS_PER_PROBABILITY = 4  # the slope of the log-odds at one half
WORDS = {
    INTERVENTIONAL: "Shapley values against the reference group",
    NATIVE: "the library's own contributions",
    POINTS: POINTS,
}


def check_also(also: object, matchup: Matchup) -> None:
    if also is not None and also not in ALSO:
        raise XstabError(f"`keep_also` must be {' or '.join(ALSO)}, but it is {also!r}.")
    if also == NATIVE:
        by_libraries(matchup.models[:2], matchup.rows, matchup.probe)


def backgrounds_for(
    matchup: Matchup,
    anchors: np.ndarray,
    background: np.ndarray,
    also: str | None,
    notes: list[str],
) -> list[Background]:
    """One for each kind that the fit keeps. `notes` is told of any that it cannot."""
    asked = matchup.options.explainer
    asked = INTERVENTIONAL if asked in ("auto", *SHAPLEY) else asked
    kinds: dict[str, Background] = {INTERVENTIONAL: background}
    # The values of one class of several are not those of the score that is refitted.
    if not matchup.new.chosen and all(has_trees(m, matchup.probe) for m in matchup.models[:2]):
        kinds[NATIVE] = None
    if asked == POINTS or isinstance(asked, Function):
        with suppress(XstabError):
            old, sign = matchup.old, matchup.policies[0].sign
            scorer = additive_scale(old, matchup.probe)[1]
            kinds[POINTS] = best_row(old, scorer, sign, matchup.rows, matchup.group.rows)

    kept, why = asked, ""
    if isinstance(asked, Function):
        shares = _agreements(matchup, anchors[:TRIED_ROWS], kinds)
        kept, asked = max(shares, key=shares.__getitem__), asked.name
        why = f", which give its set of reasons for {percent(shares[kept])} of the rows"
    elif asked not in kinds:
        kept = INTERVENTIONAL
    if kept != asked:
        notes.append(
            f"The explainer {asked} cannot be fitted here, so a refit keeps {WORDS[kept]}{why}. "
            f"The candidates are judged by {asked}."
        )
    if also and also not in kinds:
        notes.append(f"`keep_also` does nothing here, as {also} cannot be fitted.")
    return [kinds[kind] for kind in dict.fromkeys([kept, also]) if kind in kinds]


def contributions(
    matchup: Matchup, model: Model, rows: np.ndarray, background: Background
) -> np.ndarray:
    """(rows, features) one model's values by the audit's engines, roughly in log-odds."""
    samples, seed = max(64, 4 * rows.shape[1]), matchup.options.seed
    group = matchup.group if background is None else Reference(background, None, "")
    alone = replace(matchup, models=[model], group=group).with_options(
        explainer=NATIVE if background is None else "auto",
        target="auto",
        samples=samples,
        background=None,
    )

    def work(method: Method, draw: Callable[[int], np.ndarray]) -> np.ndarray:
        (engine,) = method.engines
        if engine.name == "sampled":  # here the background's error outweighs the coalitions'
            few = sample_background(group.rows, SAMPLED_BACKGROUND, stream(seed, "anchors"))
            values = engine(rows, few)
        else:
            values = engine(rows, draw(0))
        is_probability = method.target == "probability" != model.fitted_scale
        return values * ODDS_PER_PROBABILITY if is_probability else values

    return by_best_method(alone, work)


def _agreements(
    matchup: Matchup, rows: np.ndarray, kinds: dict[str, Background]
) -> dict[str, float]:
    """How often each kind gives the old model the reasons that the audit's explainer does."""

    def judged(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return matchup.codes.totals(matchup.policies[0].sign * values), np.full(len(rows), True)

    theirs, shares = by_best_method(matchup, lambda m, draw: m.engines[0](rows, draw(0))), {}
    for kind, background in kinds.items():
        with suppress(XstabError):
            ours = contributions(matchup, matchup.old, rows, background)
            changed = changes(judged(theirs), judged(ours), matchup.options.max_reasons)
            shares[kind] = float(np.mean(~changed["reasons_changed"].fillna(True)))
    return shares
