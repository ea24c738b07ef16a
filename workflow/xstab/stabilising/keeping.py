"""The kinds of attribution that a fit can keep, and which of them it does.

Each is linear in a model's leaves or terms, and is told from the others by its background: rows of
the reference group for Shapley values, the one best row for `points_below_max`, and none for a
library's own values.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from xstab.audit.figures.reasons import changes
from xstab.audit.gathering.explaining import by_best_method
from xstab.audit.gathering.matchup import Matchup
from xstab.audit.gathering.reference import Reference
from xstab.config.code import Function
from xstab.errors import XstabError
from xstab.explainers.ladder import SHAPLEY, Method
from xstab.explainers.native import NATIVE, by_libraries, has_trees
from xstab.explainers.points import POINTS, additive_scale, best_row, offers
from xstab.metrics.words import percent
from xstab.model.checks import thinned
from xstab.model.model import Model
from xstab.stabilising.penalties import Penalty

Background = np.ndarray | None
INTERVENTIONAL = "tree_shap"
ALSO = (NATIVE, INTERVENTIONAL)
TRIED_ROWS, MOST_OFFERS = 300, 100
ODDS_PER_PROBABILITY = 4  # the slope of the log-odds at one half
WORDS = {
    INTERVENTIONAL: "Shapley values against the reference group",
    NATIVE: "the library's own contributions",
    POINTS: POINTS,
}


@dataclass(frozen=True)
class Kept:
    """The values of a fit are those of the anchors for each background, and then of the offers."""

    anchors: np.ndarray
    backgrounds: list[Background]
    # For `points_below_max`, which comes last: rows that hold every value which may become a
    # feature's best. The fit must follow that, or it would shift all rows' values by one bin's.
    offers: np.ndarray

    @property
    def parts(self) -> list[tuple[np.ndarray, Background]]:
        own = [(self.anchors, background) for background in self.backgrounds]
        return [*own, (self.offers, self.backgrounds[-1])] if len(self.offers) else own

    def from_the_best(self, penalty: Penalty) -> Penalty:
        """Of all those values, given one of the anchors' alone. Higher values are adverse."""
        if not (count := len(self.offers)):
            return penalty
        own, features = slice(-len(self.anchors), None), np.arange(self.anchors.shape[1])

        def with_offers(values: np.ndarray, which: Any) -> tuple[float, np.ndarray]:
            best, moved = values[-count:].argmin(axis=0) - count, values[:-count].copy()
            moved[own] -= values[best, features]
            loss, gradient = penalty(moved, which)
            whole = np.pad(gradient, ((0, count), (0, 0)))
            whole[best, features] = -gradient[own].sum(axis=0)
            return loss, whole

        return with_offers


def check_also(also: object, matchup: Matchup) -> None:
    if also is not None and also not in ALSO:
        raise XstabError(f"`keep_also` must be {' or '.join(ALSO)}, but it is {also!r}.")
    if also == NATIVE:
        by_libraries(matchup.models[:2], matchup.rows, matchup.probe)


def kept_by(
    matchup: Matchup,
    anchors: np.ndarray,
    background: np.ndarray,
    also: str | None,
    notes: list[str],
) -> Kept:
    """The explainer's kind and `also`, as far as they can be fitted. `notes` is told if not."""
    asked = matchup.options.explainer
    asked = INTERVENTIONAL if asked in ("auto", *SHAPLEY) else asked
    kinds: dict[str, Background] = {INTERVENTIONAL: background}
    # The values of one class of several are not those of the score that is refitted.
    if not matchup.new.chosen and all(has_trees(m, matchup.probe) for m in matchup.models[:2]):
        kinds[NATIVE] = None
    if (asked == POINTS or isinstance(asked, Function)) and not matchup.new.module:
        with suppress(XstabError):
            old, sign = matchup.old, matchup.policies[0].sign
            scorer, _ = (additive_scale(each, matchup.probe)[1] for each in matchup.models[:2])
            kinds[POINTS] = best_row(old, scorer, sign, matchup.rows, matchup.group.rows, [])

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
    backgrounds = [kinds[kind] for kind in dict.fromkeys([also, kept]) if kind in kinds]
    return Kept(anchors, backgrounds, _offers(matchup) if kept == POINTS else anchors[:0])


def _offers(matchup: Matchup) -> np.ndarray:
    """(offers, features) a value from each bin of either model, or some of a number's."""
    rows, group = matchup.rows, matchup.group.rows
    columns = [each[:1] for each in group.T]
    for model in matchup.models[:2]:
        scorer = additive_scale(model, matchup.probe)[1]
        for feature, values, terms in offers(model, scorer, rows, group):
            is_level = feature in matchup.codec.levels
            values = values[np.unique(terms, return_index=True)[1]]
            if is_level and model is matchup.old:  # its absent levels have other numbers
                values = values[values < len(matchup.codec.levels[feature])]
            columns[feature] = np.union1d(columns[feature], thinned(values, MOST_OFFERS))
    return np.column_stack([np.resize(each, max(map(len, columns))) for each in columns])


def contributions(
    matchup: Matchup, model: Model, rows: np.ndarray, background: Background
) -> np.ndarray:
    """(rows, features) one model's values by the audit's engines, roughly in log-odds."""
    samples = max(64, 4 * rows.shape[1])
    group = matchup.group if background is None else Reference(background, None, "")
    alone = replace(matchup, models=[model], group=group).with_options(
        explainer=NATIVE if background is None else "auto",
        target="probability" if model.outcome.is_number and background is not None else "auto",
        samples=samples,
        background=None,
    )

    def work(method: Method, draw: Callable[[int], np.ndarray]) -> np.ndarray:
        (engine,) = method.engines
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
