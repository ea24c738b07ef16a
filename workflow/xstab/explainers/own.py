"""A user's own explainer, in a study and in an audit."""

import inspect
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from xstab.calling import calling, generators_restored, seed_from
from xstab.config.code import Function, blamed
from xstab.config.own import taken
from xstab.data.codec import level_numbers
from xstab.data.features import Features
from xstab.data.raw import decoded, extended, matrix_of
from xstab.data.rows import library_of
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
    first = _passed_in_order(own.call, name)

    def engine(model: Model) -> Engine:
        columns, scorer = model.columns, model.scorer(target)

        def run(rows: np.ndarray, background: np.ndarray, draw: int, _: Advance) -> np.ndarray:
            rng = stream(seed, "explain", draw)
            given = {"rows": columns.rows(rows), "background": columns.rows(background)}
            given |= {"score": partial(_score, model, scorer, rows[0], name)}
            given |= {"model": model.original}
            more = taken(own.call, rng=rng, **{} if "model" in first else {"model": model.original})
            with generators_restored(), calling(name, seed_from(rng), own.scope):
                found = own.call(*(given[each] for each in first), **more)
            names, values = [str(each) for each in columns.codec.columns], np.zeros(rows.shape)
            if isinstance(found, pd.DataFrame):
                found = found.rename(columns=dict(zip(columns.names, names, strict=True)))
            found = _as_numbers(_of_class(found, model), names, len(rows), name)
            values[:, columns.positions] = found
            return values

        return Engine("own", run, sys.maxsize, exact=True)

    engines = list(map(engine, models))
    return Method(own.name, target, engines, needs_background="background" in first)


def takes_background(own: Function) -> bool:
    return "background" in _passed_in_order(own.call, f"The explainer {own.name}")


def _passed_in_order(function: Callable[..., Any], name: str) -> list[str]:
    own = [
        each
        for each in inspect.signature(function).parameters.values()
        if each.kind <= each.VAR_POSITIONAL and each.name != "rng"
    ]
    first = ["model" if own and own[0].name == "model" else "score", "rows"]
    third = [each for each in own[2:3] if each.name != "model"]
    if any(each.default is each.empty or each.name == "background" for each in third):
        first.append("background")
    offered = taken(function, rng=None, **{} if "model" in first else {"model": None})
    try:
        inspect.signature(function).bind(*first, **offered)
    except TypeError as error:
        raise XstabError(
            f"{name} must take (model, rows) or (score, rows, background), but {error}."
        ) from None
    return first


def _score(model: Model, scorer: Scorer, like: np.ndarray, name: str, table: Any) -> np.ndarray:
    """The model's score of rows in its own columns. The other features are those of `like`."""
    columns, matrix = model.columns, np.tile(like, (np.shape(table)[0], 1))
    with about(f"{name} called `score` with other rows than it was given"):
        own = columns.codec.encode(table)
        for at, values in columns.numbers.items():
            own[:, at] = level_numbers(pd.Series(own[:, at]), list(values))
            if (own[:, at] == len(values)).any():
                raise XstabError(f"Column '{columns.names[at]}' has a level that no row has.")
    matrix[:, columns.positions] = own
    return scorer(matrix)


def _of_class(given: Any, model: Model) -> Any:
    """From values for each class, as `shap` gives them, those of the class that is explained."""
    given = given.values if "shap" in library_of(given) else given
    if isinstance(given, pd.DataFrame) or np.ndim(given) != 3:
        return given
    classes, given = (model.whole or model).classes, as_array(given)
    return (
        given[..., list(model.chosen or [1])].sum(axis=2)
        if given.shape[2] == len(classes)
        else given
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
