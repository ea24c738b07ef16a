"""From a caller's black box and rows to a `Problem`."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from xstab.data.codec import Codec
from xstab.data.rows import Rows, has_names
from xstab.errors import XstabError, listing
from xstab.libraries.binding import bind_one
from xstab.libraries.recognise import read_model
from xstab.model.cautions import cautions
from xstab.model.model import Model
from xstab.model.scorer import sigmoid
from xstab.rope.problem import Problem

Link = Callable[[np.ndarray], np.ndarray]


def pose(black_box: Any, rows: Rows) -> tuple[Problem, Codec, Link]:
    """The problem, the encoding of its rows, and what turns a score into a probability."""
    codec, (table,), model = bind_one(read_model(black_box), Codec.fit(rows), rows)
    _check_binary(model)
    for caution in cautions(model, table, "make it NaN"):
        warnings.warn(caution, stacklevel=3)
    scorer = model.scorer()
    link = _link(scorer(table))
    names = tuple(map(str, codec.columns))
    if not has_names(rows):
        names = tuple(f"x{name}" for name in names)
    levels = {column: tuple(values) for column, values in codec.levels.items()}
    negative, positive = model.classes or (0, 1)
    features = replace(codec.features(table), names=names)
    problem = Problem(lambda x: link(scorer(x)), table, features, levels, (negative, positive))
    if own := model.threshold:
        note = f"(this imitates the black box at a threshold of 0.5, and not at its own of {own})"
        problem = replace(problem, notes=(note,))
    return problem, codec, link


def scores_of(black_box: Any, codec: Codec, rows: Rows) -> np.ndarray:
    """The black box's scores for other rows, which it gets in the container that `codec` knows."""
    _, (table,), model = bind_one(read_model(black_box), codec.with_new_levels(rows), rows)
    return model.scorer()(table)


def _check_binary(model: Model) -> None:
    """Refuse several classes and regressors. A bare booster or function passes, for `_link`."""
    if len(model.classes) > 2:
        raise XstabError(
            f"ROPE imitates two classes, and this model has {len(model.classes)}: "
            f"{listing(model.classes)}. Pass a function for the probability of one, as in "
            "lambda rows: model.predict_proba(rows)[:, 2]."
        )
    if model.outcome.is_number and model.interface.predicts_itself:
        raise XstabError(
            f"ROPE imitates two classes, and a {model.title} is a regressor. Pass a function "
            "that decides, as in lambda rows: model.predict(rows) > 100."
        )


def _link(scores: np.ndarray) -> Link:
    """Scores within 0 to 1 are probabilities, -1 and 1 are labels, and others are log-odds."""
    if ((scores >= 0) & (scores <= 1)).all() or (np.abs(scores) == 1).all():
        return _clipped
    return sigmoid


def _clipped(scores: np.ndarray) -> np.ndarray:  # fitted estimators' pickles name this function
    return scores.clip(0, 1)
