"""Fitting and updating a user's estimator, on the raw columns."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from xstab.calling import calling
from xstab.config.own import taken
from xstab.errors import XstabError
from xstab.fitting.building import booster_of, build, last_step
from xstab.fitting.held import Held
from xstab.fitting.task import Fitted, Task


def fit(
    task: Task, *, own: Callable[..., Any], kind: str, arguments: dict[str, Any], **tuning: Any
) -> Fitted:
    """Fit a new estimator, or go on with the last step of the one that the task starts from."""
    encoding, outcome = task.features.encoding, task.features.outcome

    def fitted(rows: np.ndarray, labels: np.ndarray, seed: int, categorical: bool) -> Held:
        sizes = {"inputs": len(encoding), "outputs": outcome.outputs}
        held = Held(build(own, kind, arguments, seed=seed, **sizes), encoding, categorical, outcome)
        _settle(held.model, seed, tuning.get("learning_rate"))
        held.model.fit(held.table(rows), _plain(labels))
        return held

    for pair, rows, labels, seed in task.pairs():
        with calling(kind, seed):
            if task.start:
                held = Held.read(task.start(pair[0]), task.features)
                model = _tuned(held.model, held.table(rows), _plain(labels), **tuning)
                held = replace(held, model=model)
            else:
                has_text = bool(task.features.frequencies)
                held = _as_text_or_categories(partial(fitted, rows, labels, seed), has_text)
        yield pair, _checked(held, kind).arrays()


def update(task: Task, own: Callable[..., Any], name: str, arguments: dict[str, Any]) -> Fitted:
    """Hand a copy of each starting model to the user's function."""
    assert task.start
    for pair, rows, labels, seed in task.pairs():
        held = Held.read(task.start(pair[0]), task.features)
        with calling(name, seed):
            given = taken(own, seed=seed) | arguments
            model = own(held.model, held.table(rows), pd.Series(_plain(labels)), **given)
        yield pair, _checked(replace(held, model=model), name).arrays()


def _as_text_or_categories(fitted: Callable[[bool], Held], has_text: bool) -> Held:
    """Boosters take text only as categories. If those fail too, the first error is the one."""
    try:
        return fitted(False)
    except (ValueError, TypeError):
        with suppress(Exception):
            if has_text:
                return fitted(True)
        raise


def _plain(labels: np.ndarray) -> np.ndarray:
    """In Python's own int or float, and not in the store's narrow type."""
    return labels.astype(np.result_type(labels, int))


def _checked(held: Held, name: str) -> Held:
    method = "predict" if held.outcome.is_number else "predict_proba"
    if not hasattr(held.model, method):
        wanted = (
            "a regressor" if held.outcome.is_number else "a classifier that gives probabilities"
        )
        raise XstabError(
            f"{name} returned a {type(held.model).__name__}, which has no `{method}`. "
            f"Return {wanted}."
        )
    return held


def _settle(model: Any, seed: int, learning_rate: float | None) -> None:
    """Fill in each seed that is unset. A booster gets one thread, since jobs run side by side."""
    if not hasattr(model, "get_params"):
        return
    for part in [model, *model.get_params(deep=True).values()]:
        if isinstance(part, type) or not hasattr(part, "get_params"):
            continue
        given, library = part.get_params(deep=False), booster_of(part)
        wanted: dict[str, Any] = {"random_state": seed} if "random_state" in given else {}
        if part is last_step(part) and library in ("lightgbm", "xgboost"):
            wanted["n_jobs"] = 1
        if part is last_step(part) and library == "catboost":  # it lists only what is set
            wanted = {"thread_count": 1, "allow_writing_files": False}
            wanted |= {} if "random_state" in given else {"random_seed": seed}
        if unset := {key: value for key, value in wanted.items() if given.get(key) is None}:
            part.set_params(**unset)
    if learning_rate:
        last_step(model).set_params(learning_rate=learning_rate)


def _tuned(
    model: Any, rows: Any, labels: np.ndarray, n_estimators: int = 0, epochs: int = 0, **rate: Any
) -> Any:
    """A Pipeline's earlier steps stay as they are, since the last one was fitted behind them."""
    if hasattr(model, "steps"):
        *early, (name, final) = model.steps
        for step in (step for _, step in early if hasattr(step, "transform")):
            rows = step.transform(rows)
        model.steps[-1] = name, _tuned(final, rows, labels, n_estimators, epochs, **rate)
        return model
    library, rate = booster_of(model), {key: value for key, value in rate.items() if value}
    if library is None:
        for _ in range(epochs):
            model.partial_fit(rows, labels)
        return model
    if library == "sklearn":
        # It would apply a new rate to the old trees too, so their leaves are scaled to stay.
        factor = model.learning_rate / rate.get("learning_rate", model.learning_rate)
        for tree in model.estimators_.ravel():
            tree.tree_.value[:] *= factor
        total = len(model.estimators_) + n_estimators
        return model.set_params(warm_start=True, n_estimators=total, **rate).fit(rows, labels)
    counts = ("n_estimators", "iterations", "num_boost_round", "num_iterations", "num_trees")
    settings = {
        key: value for key, value in model.get_params(deep=False).items() if key not in counts
    }
    fresh = type(model)(**settings | rate | {"n_estimators": n_estimators})
    start = {"xgb_model": model.get_booster()} if library == "xgboost" else {"init_model": model}
    return fresh.fit(rows, labels, **start)
