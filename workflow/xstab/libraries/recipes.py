"""A user's estimator as a recipe: to make afresh, to seed, and to train on."""

from typing import Any

import numpy as np

from xstab.data.rows import Rows
from xstab.libraries.library import Library, prepared, steps_of
from xstab.libraries.recognise import LIBRARIES, library_for

SEEDS = ("random_state", "seed", "random_seed")


def parts_of(estimator: Any) -> list[Any]:
    """The estimator and all those within it."""
    within = estimator.get_params(deep=True).values() if _has_settings(estimator) else ()
    return list(filter(_has_settings, (estimator, *within)))


def unfitted(recipe: Any) -> Any:
    """scikit-learn's `clone`, but also of the libraries that fail its check."""
    from sklearn.base import clone

    if isinstance(recipe, list | tuple):
        return type(recipe)(map(unfitted, recipe))
    if all(each.can_be_cloned for part in parts_of(recipe) for each in _libraries(part)):
        return clone(recipe, safe=False)
    settings = recipe.get_params(deep=False)
    return type(recipe)(**{name: unfitted(value) for name, value in settings.items()})


def set_seeds(estimator: Any, seed: int, *, keep: bool = False) -> None:
    """Seed it and every part of it. With `keep`, the seeds that it has stay."""
    for part in parts_of(estimator):
        given = part.get_params(deep=False)
        names = [name for name in SEEDS if name in given]
        names = names or [each.seed for each in _libraries(part) if each.seed]
        if not (keep and any(given.get(name) is not None for name in names)):
            part.set_params(**dict.fromkeys(names, seed))


def set_for_a_job(estimator: Any) -> None:
    """Give each booster one thread and no files, unless its settings say otherwise."""
    for part in parts_of(estimator):
        given = part.get_params(deep=False)
        for library in _libraries(part):
            part.set_params(**{k: v for k, v in library.in_a_job.items() if given.get(k) is None})


def trained_on(
    model: Any,
    rows: Rows,
    labels: np.ndarray,
    n_estimators: int = 0,
    epochs: int = 0,
    learning_rate: float | None = None,
) -> Any:
    """A fitted model after more rounds or epochs. A Pipeline's earlier steps stay as they are."""
    if steps := steps_of(model):
        rows = prepared(steps, rows)
        last = trained_on(steps[-1], rows, labels, n_estimators, epochs, learning_rate)
        model.steps[-1] = model.steps[-1][0], last
        return model
    train_on = library_for(model).train_on
    assert train_on, "the config offers `finetune` only where there is one"
    return train_on(model, rows, labels, n_estimators or epochs, learning_rate)


def _has_settings(part: Any) -> bool:
    return hasattr(part, "get_params") and not isinstance(part, type)


def _libraries(part: Any) -> list[Library]:
    return [each for each in LIBRARIES if each.recognises(part)]
