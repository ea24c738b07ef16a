"""A user's own estimator in a study: fitted and updated on the raw columns, and stored."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import skops.io  # noqa: F401  # slow, and so imported here, which the server does once for all jobs

from xstab.calling import calling
from xstab.config.code import blamed
from xstab.config.own import taken
from xstab.data.features import Features
from xstab.data.raw import codec_of, typical_rows
from xstab.errors import XstabError
from xstab.fitting.building import build, last_step
from xstab.fitting.task import Fitted, Task, numbered
from xstab.libraries.binding import bind_one
from xstab.libraries.library import set_by_any_name
from xstab.libraries.packing import pack, unpack
from xstab.libraries.recipes import set_for_a_job, set_seeds, trained_on
from xstab.libraries.recognise import read_model
from xstab.model.model import Model, OfRows
from xstab.model.scorer import PURE, logit
from xstab.model.sums import both_classes
from xstab.seeds import stream
from xstab.store.weights import Arrays

TRIED_ROWS = 200


def fit(
    task: Task, *, own: Callable[..., Any], kind: str, arguments: dict[str, Any], **tuning: Any
) -> Fitted:
    """Fit a new estimator, or go on with the last step of the one that the task starts from."""
    features = task.features

    def fitted(rows: np.ndarray, labels: np.ndarray, seed: int, categorical: bool) -> Any:
        sizes = {"inputs": len(features), "outputs": features.outcome.outputs}
        estimator = build(own, kind, arguments, seed=seed, **sizes)
        set_seeds(estimator, seed, keep=True)
        set_for_a_job(estimator)
        if rate := tuning.get("learning_rate"):
            set_by_any_name(last_step(estimator), learning_rate=rate)
        estimator.fit(_table(rows, features, categorical), _plain(labels))
        return estimator, categorical

    for pair, rows, labels, seed in task.pairs():
        with calling(kind, seed):
            if task.start:
                estimator, categorical = _read(task.start(pair[0]))
                table = _table(rows, features, categorical)
                estimator = trained_on(estimator, table, _plain(labels), **tuning)
            else:
                fit_as, has_text = partial(fitted, rows, labels, seed), bool(features.frequencies)
                estimator, categorical = _as_text_or_categories(fit_as, has_text)
        yield pair, _as_arrays(estimator, features, categorical, kind)


def update(task: Task, own: Callable[..., Any], name: str, arguments: dict[str, Any]) -> Fitted:
    """Hand a copy of each starting model to the user's function."""
    assert task.start
    for pair, rows, labels, seed in task.pairs():
        estimator, categorical = _read(task.start(pair[0]))
        table, given = _table(rows, task.features, categorical), taken(own, seed=seed) | arguments
        with calling(name, seed):
            estimator = own(estimator, table, pd.Series(_plain(labels)), **given)
        yield pair, _as_arrays(estimator, task.features, categorical, name)


def load(arrays: Arrays, features: Features, *, model: dict, device: str = "cpu") -> Model:
    estimator, categorical = _read(arrays)
    return as_model(estimator, features, categorical, f"The model of {model['kind']}")


def as_model(estimator: Any, features: Features, categorical: bool, name: str) -> Model:
    """It scores the study's own matrices. With `categorical`, its text is pandas categories."""

    def with_blame(function: OfRows) -> OfRows:
        def ask(rows: np.ndarray) -> Any:
            with blamed(name):
                return function(rows)

        return ask

    with blamed(name):
        model = _with_every_class(_bound(estimator, features, categorical), features)
    return model.wrapped(with_blame, np.arange(len(features)))


def store(refit: Any, challenger: Model, arrays: Arrays, features: Features) -> Arrays:
    """The arrays of what `stabilise` made, or without that the challenger's."""
    if refit is None:
        return arrays
    return _as_arrays(refit, features, is_categorical(arrays), "stabilise")


def is_categorical(arrays: Arrays) -> bool:
    return bool(arrays["categorical"][0])


def _read(arrays: Arrays) -> tuple[Any, bool]:
    return unpack(arrays["model"].tobytes()), is_categorical(arrays)


def _as_arrays(estimator: Any, features: Features, categorical: bool, maker: str) -> Arrays:
    number = features.outcome.is_number
    method = "predict" if number else "predict_proba"
    if not hasattr(estimator, method):
        wanted = "a regressor" if number else "a classifier that gives probabilities"
        raise XstabError(
            f"{maker} returned a {type(estimator).__name__}, which has no `{method}`. "
            f"Return {wanted}."
        )

    def is_same(copy: Any) -> bool:
        rows = _bound(estimator, features, categorical).columns.rows(_probe(features))
        return np.array_equal(*(getattr(each, method)(rows) for each in (copy, estimator)))

    content = np.frombuffer(pack(estimator, is_same), dtype=np.uint8)
    return {"model": content, "categorical": np.array([categorical], dtype=np.uint8)}


def _bound(estimator: Any, features: Features, categorical: bool) -> Model:
    model, outcome = read_model(estimator), numbered(features.outcome)
    strange = set(model.classes) - set(outcome.classes) or (outcome.classes and not model.classes)
    if strange and not model.interface.undeclared:
        wanted = "a number" if outcome.is_number else f"the classes 0 to {outcome.outputs - 1}"
        raise XstabError(f"The model must predict {wanted}, as it was fitted to.")
    codec = codec_of(features.encoding, categorical=categorical)
    probe = _table(_probe(features), features, categorical)
    return bind_one(model, codec, probe, number=outcome.is_number, recode=False)[2]


def _with_every_class(model: Model, features: Features) -> Model:
    """With a probability of 0 for any class that its training rows lacked."""
    outcome = numbered(features.outcome)
    if not outcome.is_multiclass or model.classes == outcome.classes:
        return model
    spread, several = outcome.wanted(np.array(model.classes)), model.outcome.is_multiclass

    def predict(rows: np.ndarray) -> np.ndarray:
        return (model.predict(rows) if several else both_classes(model, rows)) @ spread

    def own_view(chosen: tuple[int, ...]) -> Model | None:
        known = [each for each in chosen if each in model.classes]
        return model.view(known) if 0 < len(known) < len(model.classes) else None

    return Model(
        title=model.title,
        outcome=outcome,
        predict=predict,
        margin=lambda rows: logit(predict(rows), PURE),
        floor=PURE,
        own_view=own_view,
        original=model.original,
        columns=model.columns,
    )


def _probe(features: Features) -> np.ndarray:
    return typical_rows(features.encoding, TRIED_ROWS, stream(0, "probe"))


def _table(rows: np.ndarray, features: Features, categorical: bool) -> pd.DataFrame:
    return pd.DataFrame(codec_of(features.encoding, categorical=categorical).decode(rows))


def _as_text_or_categories(fitted: Callable[[bool], Any], has_text: bool) -> Any:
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
