"""One score of a model: the probability of some of its classes, or the number that it predicts.

Everything above the adapters sees either two classes or a number. With more classes, the chosen
ones are the second of two, and all the others are the first.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from xstab.data.levels import positions_among
from xstab.errors import XstabError, about
from xstab.libraries.adapted import Adapted
from xstab.libraries.intake import Intake, columns_of
from xstab.model.scorer import as_array, class_log_odds

PROBED = 200  # rows
OTHERS = "any other"
ONLY_MARGINS = (
    "the score is no sum of leaves. For exact values of the margin, set `target` to margin"
)


def recognised(model: Adapted, rows: np.ndarray, *, number: bool = False) -> Adapted:
    """The model with what its outputs show: its classes, or whether its trees sum to its number.

    `number` says that a model which does not declare its task is a regressor.
    """
    some, intake = rows[:: -(-len(rows) // PROBED)], model.intake
    if intake.undeclared and (count := model.outputs(some).shape[1]) > 2 and not number:
        return replace(model, intake=replace(intake, classes=range(count)))
    if len(intake.classes) and not (number and intake.undeclared):
        return model
    predicted = model.outputs(some)
    if predicted.shape[1] > 1:
        with about(model.name):
            raise XstabError(
                f"It gives {predicted.shape[1]} numbers for each row, and a regressor must give "
                "one. Wrap it in a function that returns the one to explain."
            )
    plain = replace(intake, classes=(), margin=None, uncalibrated=lambda rows: None)
    if intake.margin and not np.allclose(model.ask(intake.margin, some), predicted[:, 0], 1e-5, 0):
        plain = replace(plain, trees=None, linear=None, whole=intake)  # such as a log link
    return replace(model, intake=plain)


def of_classes(model: Adapted, wanted: Any) -> Adapted:
    """A model of more than two classes, as one of the `wanted` classes against the rest."""
    whole = model.intake
    with about(model.name):
        chosen = positions_among(whole.classes, wanted)
    if whole.ready and whole.ready.chosen == chosen:
        return replace(model, intake=replace(whole.ready, whole=whole))
    inside = np.isin(np.arange(len(whole.classes)), chosen)

    def log_odds(rows: Any) -> np.ndarray:
        assert whole.margin
        logits = as_array(whole.margin(rows)).astype(np.float64)
        if logits.shape[1:] != inside.shape:  # then it is no margin, as its check will find
            return logits
        return class_log_odds(logits, chosen)

    trees = whole.trees if whole.margin is None else None  # a forest's, which sum to probabilities
    view = replace(
        _against_the_rest(whole, chosen),
        margin=whole.margin and log_odds,
        trees=trees and (lambda: trees(inside.astype(np.float64))),
        linear=None,
        whole=whole,
    )
    return replace(model, intake=view)


def probabilities(view: Adapted, rows: np.ndarray) -> np.ndarray:
    """(rows, classes) from the model that this is a view of."""
    assert view.intake.whole
    whole = replace(view, intake=view.intake.whole)
    if whole.intake.kind != "module":
        return whole.outputs(rows).astype(np.float64)
    each = (of_classes(whole, [name]) for name in whole.intake.classes)
    return np.column_stack([one.scorer(rows)(rows) for one in each])


def on_margins(models: Sequence[Adapted]) -> tuple[list[Adapted], str]:
    """The models and the target that explain what each one gives before its link function."""
    if all(model.intake.whole is None for model in models):
        return list(models), "log_odds" if len(models[0].intake.classes) else "probability"
    return [_on_margin(model) for model in models], "probability"


def with_leaves(model: Adapted, probe: np.ndarray) -> Adapted:
    """The sum of leaves that is nearest to the model's score, if it has trees.

    For several boosted classes, that is the chosen ones' mean margin less the others'.
    """
    if not (model.intake.chosen and model.intake.whole and hides_trees(model)):
        return model.uncalibrated(probe)
    inside = np.isin(np.arange(len(model.intake.whole.classes)), model.intake.chosen)
    return _weighted(model, np.where(inside, 1 / inside.sum(), -1 / (~inside).sum()))


def shared_out(both: np.ndarray, like: np.ndarray, chosen: Sequence[int]) -> np.ndarray:
    """(rows, classes) from the (rows, 2) probabilities of the others and of the chosen classes.

    Within each of the two groups, the classes keep the proportions that they have in `like`.
    """
    group = np.isin(np.arange(like.shape[1]), chosen).astype(int)
    like = like + np.finfo(np.float64).tiny
    return like / (like @ (group[:, None] == group)) * both[:, group]


def with_ready_view(own: Intake, chosen: tuple[int, ...], margins: Callable | None) -> Intake:
    """A model of several classes, from one whose margin and trees are the chosen ones' score."""
    return replace(own, margin=margins, trees=None, ready=_against_the_rest(own, chosen))


def hides_trees(model: Adapted) -> bool:
    """True for boosted trees whose margins are sums of leaves, where the score is not."""
    whole = model.intake.whole
    return bool(whole and whole.trees and whole.margin and not model.intake.trees)


def check_task(task: Any) -> None:
    if task not in (None, "regression"):
        raise XstabError(f"`task` can only be 'regression', not {task!r}. Classes are recognised.")


def _against_the_rest(whole: Intake, chosen: tuple[int, ...]) -> Intake:
    def probability(rows: Any) -> np.ndarray:
        return (
            columns_of(whole.predict(rows), len(whole.classes))[:, chosen].sum(axis=1).clip(max=1)
        )

    names = " or ".join(str(whole.classes[at]) for at in chosen)
    return replace(whole, classes=(OTHERS, names), predict=probability, chosen=chosen)


def _on_margin(model: Adapted) -> Adapted:
    intake = model.intake
    whole = intake.whole or intake
    if not len(intake.classes) and intake.whole is None:
        return model
    with about(model.name):
        if len(intake.chosen) > 1:
            raise XstabError("Several classes have no one margin. Leave out the `target`.")
        if intake.chosen and intake.kind == "module":
            return replace(model, intake=replace(intake, classes=()))
        if whole.margin is None:
            raise XstabError("It has no margin. Leave out the `target` to explain its score.")
    if intake.chosen:
        return _weighted(model, np.eye(len(whole.classes))[intake.chosen[0]])
    number = replace(whole, classes=(), predict=whole.margin, margin=None, module=None)
    return replace(model, intake=number)


def _weighted(model: Adapted, weights: np.ndarray) -> Adapted:
    """A weighted sum of the classes' margins, as a regressor."""
    whole = model.intake.whole
    assert whole
    assert whole.margin
    margin, trees = whole.margin, whole.trees

    def predict(rows: Any) -> np.ndarray:
        logits = columns_of(margin(rows), len(weights))
        return logits @ weights.astype(logits.dtype)

    number = replace(whole, classes=(), predict=predict, margin=None, module=None, linear=None)
    return replace(model, intake=replace(number, trees=trees and (lambda: trees(weights))))
