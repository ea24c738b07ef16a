"""A user's own explainer, in a study and in an audit."""

import inspect
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from xstab.calling import calling, generators_restored, seed_from
from xstab.config.code import Function, blamed
from xstab.config.own import taken
from xstab.data.codec import level_numbers
from xstab.data.features import Features
from xstab.data.raw import decoded, extended, matrix_of
from xstab.data.rows import as_frame, form_of, library_of
from xstab.errors import XstabError, about, listing
from xstab.explainers.ladder import Advance, Engine, Method, shared_scale
from xstab.model.model import Model
from xstab.model.scorer import Scorer, as_array
from xstab.seeds import stream


def explain(
    scorer: Scorer,
    rows: np.ndarray,
    features: Features,
    *,
    background: np.ndarray,
    rng: np.random.Generator,
    own: Callable[..., Any],
    arguments: dict[str, Any],
) -> np.ndarray:
    """The function sees DataFrames in the table's own units, whatever the model takes."""
    encoding, name = features.encoding, f"The explainer {getattr(own, '__name__', own)}"

    def score(table: pd.DataFrame) -> np.ndarray:
        if not isinstance(table, pd.DataFrame) or not set(features.names) <= set(table):
            raise XstabError(f"{name} must call `score` with a DataFrame of the rows' columns.")
        if extended(encoding, table) != encoding:
            raise XstabError(f"{name} called `score` with a level that is not in the data.")
        return scorer(matrix_of(table, encoding))

    given = taken(own, rng=rng) | arguments
    with calling(name, seed_from(rng)):
        values = own(score, decoded(rows, encoding), decoded(background, encoding), **given)
    return _as_numbers(values, list(features.names), len(rows), name)


def by_function(own: Function, models: Sequence[Model], target: str, seed: int) -> Method:
    """An audit's function sees each model's own columns, in the form in which that takes them.

    It gets the score function, or the model if its first parameter is called `model`; the rows; and
    the background if it has a third parameter. It may also have the keywords `model` and `rng`.
    """
    name, target = f"The explainer {own.name}", shared_scale(models, target)
    in_order, by_name = _parameters(own)

    def engine(model: Model) -> Engine:
        columns, scorer = model.columns, model.scorer(target)

        def run(rows: np.ndarray, background: np.ndarray, draw: int, _: Advance) -> np.ndarray:
            rng, values = stream(seed, "explain", draw), np.zeros(rows.shape)
            given = {"model": model.original, "rows": columns.rows(rows), "rng": rng}
            given["score"] = _Score(model, scorer, rows[0], name)
            if "background" in in_order:
                given["background"] = columns.rows(background)
            with generators_restored(), calling(name, seed_from(rng), own.scope):
                found = own.call(*map(given.get, in_order), **{n: given[n] for n in by_name})
            values[:, columns.positions] = _of_its_columns(found, model, len(rows), name)
            return values

        return Engine("own", run, sys.maxsize, exact=True)

    engines = list(map(engine, models))
    return Method(own.name, target, engines, needs_background="background" in in_order)


def takes_background(own: Function) -> bool:
    return "background" in _parameters(own)[0]


def _parameters(own: Function) -> tuple[list[str], list[str]]:
    """What it is passed in order, and what by name."""
    signature = inspect.signature(own.call)
    leading = [
        each
        for each in signature.parameters.values()
        if each.kind <= each.VAR_POSITIONAL and each.name != "rng"
    ]
    in_order = ["model" if leading and leading[0].name == "model" else "score", "rows"]
    third = [each for each in leading[2:3] if each.name != "model"]
    if any(each.default is each.empty or each.name == "background" for each in third):
        in_order.append("background")
    by_name = [n for n in ("model", "rng") if n in signature.parameters and n not in in_order]
    try:
        signature.bind(*in_order, **dict.fromkeys(by_name))
    except TypeError as error:
        raise XstabError(
            f"The explainer {own.name} must take (model, rows) or (score, rows, background), but "
            f"{error}."
        ) from None
    return in_order, by_name


@dataclass(frozen=True)
class _Score:
    """The model's score of rows in its own columns."""

    _model: Model
    _scorer: Scorer
    _like: np.ndarray  # a row, for the features that it does not take
    _name: str

    def __call__(self, table: Any) -> np.ndarray:
        columns, matrix = self._model.columns, np.tile(self._like, (np.shape(table)[0], 1))
        with about(f"{self._name} called `score` with other rows than it was given"):
            own = columns.codec.encode(table)
            for at, values in columns.numbers.items():
                own[:, at] = level_numbers(pd.Series(own[:, at]), list(values))
                if (own[:, at] == len(values)).any():
                    raise XstabError(f"Column '{columns.names[at]}' has a level that no row has.")
        matrix[:, columns.positions] = own
        return self._scorer(matrix)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(
            f"The first parameter is a function that scores rows, and has no '{name}'. To get the "
            "model itself, call that parameter `model`."
        )


def _of_its_columns(given: Any, model: Model, count: int, name: str) -> np.ndarray:
    """(rows, the model's columns) from whatever a function returned. Names count, if it has any."""
    names = [str(each) for each in model.columns.codec.columns]
    if "shap" in library_of(given):
        labels, values = given.feature_names, _of_class(given.values, model, name, last=True)
        is_named = labels is not None and set(map(str, labels)) & {*names, *model.columns.names}
        given = pd.DataFrame(values, columns=list(labels)) if is_named else values
    if form_of(given) in ("pandas", "polars", "arrow"):
        given = as_frame(given).rename(columns=dict(zip(model.columns.names, names, strict=True)))
    else:
        given = _of_class(given, model, name, last=False)
    if not np.isfinite(found := _as_numbers(given, names, count, name)).all():
        raise XstabError(f"{name} returned NaN or an infinity. Return 0 for what is no reason.")
    return found


def _of_class(given: Any, model: Model, name: str, *, last: bool) -> np.ndarray:
    """From values for each class, those of the adverse ones. `last` says where the classes lie.

    `shap` has them last. The libraries have them before the columns, which end with a constant.
    """
    with blamed(name):
        values = as_array(given).astype(np.float64)
    classes, count = len((model.whole or model).classes), len(model.columns.names)
    if classes > 2 and values.shape[1:] == (classes * (count + 1),):
        values = values.reshape(len(values), classes, -1)
    if values.shape[1:] == (classes, classes) == (count, count) and not last:
        raise XstabError(
            f"{name} returned values for {classes} classes and as many columns, so it is unclear "
            "which are which. Return those of the adverse class."
        )
    chosen = list(model.chosen or [1])
    if values.shape[1:] == (count, classes):
        return values[..., chosen].sum(axis=2)
    return (
        values[:, chosen].sum(axis=1) if values.ndim == 3 and values.shape[1] == classes else values
    )


def _as_numbers(values: Any, columns: list[str], count: int, name: str) -> np.ndarray:
    """(rows, columns). A last column with the same constant for each row is left out."""
    if isinstance(values, pd.DataFrame):
        values = values.rename(columns=str)
        if absent := [column for column in columns if column not in values]:
            raise XstabError(f"{name} returned no attributions for {listing(absent)}.")
        values = values[columns]
        values = values.sort_index() if set(values.index) == set(range(count)) else values
    with blamed(name):
        found = as_array(values).astype(np.float64)
    shape = count, len(columns)
    if found.shape == (shape[0], shape[1] + 1) and np.allclose(found[:, -1], found[0, -1]):
        return found[:, :-1]
    if found.shape != shape:
        raise XstabError(
            f"{name} returned the shape {found.shape}. Return one number for each cell of `rows`, "
            f"whose shape is {shape}."
        )
    return found
