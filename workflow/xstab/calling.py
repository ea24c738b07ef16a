"""What surrounds every call of a user's function."""

import random
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import wraps
from typing import Any

import numpy as np

from xstab.config.code import blamed, latest_scope


@contextmanager
def calling(
    kind: str, seed: int, scope: AbstractContextManager[None] | None = None
) -> Iterator[None]:
    """Seed the global generators, which the user's code may draw from, and show its errors."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
    with ExitStack() as undo, scope or latest_scope(), blamed(kind):
        if catboost := sys.modules.get("catboost"):
            for each in (catboost.CatBoostClassifier, catboost.CatBoostRegressor):
                undo.callback(setattr, each, "fit", each.fit)
                each.fit = _fit_afresh(each)
        yield


@contextmanager
def generators_restored() -> Iterator[None]:
    """Around `calling` in a user's own process, whose random numbers must not change."""
    with ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            undo.callback(torch.set_rng_state, torch.get_rng_state())
        yield


def seed_from(rng: np.random.Generator) -> int:
    """A seed that leaves the generator's own numbers as they are."""
    return int(rng.spawn(1)[0].integers(2**31))


def _fit_afresh(kind: Any) -> Any:
    """A `fit` for a class of CatBoost that trains a new object, and takes over its state.

    CatBoost 1.2.10 keeps a fitted model's tables of categories when it is fitted again. The model
    then predicts wrongly or hangs (https://github.com/catboost/catboost/issues/2905).
    """
    fit = kind.fit

    @wraps(fit)
    def afresh(model: Any, *data: Any, **settings: Any) -> Any:
        if not model.is_fitted():
            return fit(model, *data, **settings)
        fresh = kind()
        fresh.set_params(**kind.get_params(model))
        vars(model).update(vars(fit(fresh, *data, **settings)))
        return model

    return afresh
