"""Models that xstab makes itself: a sum of leaves, and several classes around one new score."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from xstab.data.outcome import Outcome
from xstab.model.model import Model, OfRows
from xstab.model.scorer import class_log_odds
from xstab.model.trees import Trees


def by_margin(margin: OfRows, outcome: Outcome) -> dict[str, Any]:
    """The fields of a model that gives these log-odds, these logits or this number."""
    if outcome.is_number:
        return {"outcome": outcome, "predict": margin, "margin": None}

    def predict(rows: Any) -> np.ndarray:
        return outcome.predictions(margin(rows))

    return {"outcome": outcome, "predict": predict, "margin": margin, "link": "logit"}


def sum_of_leaves(trees: Trees, bias: float, outcome: Outcome) -> Model:
    """A refit: its log-odds, or its number, are `bias` and one leaf of each tree."""
    from xstab.model.walking import leaf_sums

    return Model(
        title=f"Refit of {len(trees.nodes.roots):,} boosted trees",
        trees=lambda: trees,
        **by_margin(lambda rows: bias + leaf_sums(trees.nodes, trees.inputs(rows)), outcome),
    )


def nearest_leaves(model: Model, probe: np.ndarray) -> Model:
    """The sum of leaves that is nearest to the model's score, if it has trees.

    For several boosted classes, that is the chosen ones' mean margin less the others'.
    """
    if not (model.whole and model.hides_trees):
        return model.uncalibrated(probe) or model
    inside = _among(model.chosen, len(model.whole.classes))
    return model.whole.weighted(np.where(inside, 1 / inside.sum(), -1 / (~inside).sum()))


def with_score(whole: Model, chosen: tuple[int, ...], score: Model) -> Model:
    """Several classes, where the `chosen` ones together have the probability that `score` gives.

    Within those and within the rest, the classes keep the odds that they have in `whole`.
    """
    margin, log_odds = whole.margin, score.margin

    def logits(rows: Any) -> np.ndarray:
        assert margin and log_odds
        before = np.asarray(margin(rows), dtype=np.float64)
        change = log_odds(rows) - class_log_odds(before, chosen)
        return before + np.outer(change, _among(chosen, before.shape[1]))

    return replace(
        whole,
        predict=lambda rows: shared_out(both_classes(score, rows), whole.predict(rows), chosen),
        margin=logits if margin and log_odds else None,
        link=whole.link if score.logistic else None,
        trees=None,
        native=None,
        own_view=lambda asked: score if asked == chosen else None,
    )


def both_classes(model: Model, rows: Any) -> np.ndarray:
    """(rows, 2) probabilities. From log-odds, the smaller one keeps its precision too."""
    if model.logistic and model.margin:
        log_odds = model.margin(rows)
        return np.column_stack([model.outcome.predictions(sign * log_odds) for sign in (-1, 1)])
    second = model.predict(rows)
    return np.column_stack([1 - second, second]).clip(0, 1)


def shared_out(both: np.ndarray, like: np.ndarray, chosen: Sequence[int]) -> np.ndarray:
    """(rows, classes) from the (rows, 2) probabilities of the others and of the chosen classes."""
    group = _among(chosen, like.shape[1]).astype(int)
    like = like + np.finfo(np.float64).tiny
    return like / (like @ (group[:, None] == group)) * both[:, group]


def _among(chosen: Sequence[int], count: int) -> np.ndarray:
    return np.isin(np.arange(count), chosen)
