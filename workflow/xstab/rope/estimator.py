"""What the estimators share: a black box and rows as a `Problem`, and scikit-learn's interface."""

import math
import warnings
from collections.abc import Callable
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError

from xstab.data.codec import Codec
from xstab.data.rows import Rows, has_names
from xstab.errors import XstabError, listing
from xstab.libraries.binding import bind_one
from xstab.libraries.recognise import read_model
from xstab.model.cautions import cautions
from xstab.model.model import Model
from xstab.model.scorer import sigmoid
from xstab.rope.problem import Explanation, Problem

Link = Callable[[np.ndarray], np.ndarray]


class Surrogate(BaseEstimator):
    """An imitation of `black_box`. Once fitted, `print` shows it in the user's names and units."""

    black_box: Any
    explanation_: Any
    _notes: tuple[str, ...] = ()

    def explain(self, problem: Problem) -> Explanation:
        """Fit on arrays. This is all that a method has to supply."""
        raise NotImplementedError

    def fit(self, X: Rows, y: None = None) -> Self:
        """Fit on the rows `X`. The black box supplies the labels, so `y` is not used."""
        problem, codec, link = pose(self.black_box, X)
        self._prepare(problem, codec)
        self.explanation_ = self.explain(problem)
        self._codec, self._link, self._notes = codec, link, problem.notes
        self.classes_ = np.array(problem.classes)
        self.n_features_in_ = len(codec.columns)
        if codec.array_dtype is None:
            self.feature_names_in_ = np.array(codec.columns, dtype=object)
        return self

    def predict(self, X: Rows) -> np.ndarray:
        """(rows,) the black box's own labels if it has `classes_`, or else 0 and 1."""
        rows = self._encode(X)
        return self.classes_[self.explanation_.decide(rows).astype(int)]

    def score(self, X: Rows, y: None = None) -> float:
        """Fidelity: the share of `X` on which the explanation gives the black box's label."""
        rows = self._encode(X)
        _, (table,), model = bind_one(read_model(self.black_box), self._codec.with_new_levels(X), X)
        probability = self._link(model.scorer()(table))
        return float(np.mean(self.explanation_.decide(rows) == (probability > 0.5)))

    def __str__(self) -> str:
        if not hasattr(self, "explanation_"):
            return repr(self)
        return "\n".join([str(self.explanation_), *self._notes])

    def __sklearn_clone__(self) -> Self:
        # The usual clone would replace the black box with an unfitted copy.
        settings = self.get_params(deep=False).items()
        return type(self)(
            **{k: v if k == "black_box" else clone(v, safe=False) for k, v in settings}
        )

    def _prepare(self, problem: Problem, codec: Codec) -> None:
        """Whatever must be checked or settled before `explain`."""
        problem.check_two_classes()

    def _fitted(self) -> Any:
        if not hasattr(self, "explanation_"):
            raise _NotFitted(f"This {type(self).__name__} is not fitted. Call fit first.")
        return self.explanation_

    def _encode(self, X: Rows) -> np.ndarray:
        self._fitted()
        # A shift brings new levels. They fail every `=` test and have no weight.
        return self._codec.with_new_levels(X).encode(X)


class _NotFitted(XstabError, NotFittedError):
    pass


def check_counts(least: int = 1, **settings: Any) -> None:
    for name, value in settings.items():
        if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
            raise XstabError(f"{name} must be a whole number of {least} or more, not {value!r}.")


def check_sizes(*, zero: bool, **settings: Any) -> None:
    """`zero` says whether 0 itself is allowed."""
    for name, value in settings.items():
        number = isinstance(value, Real) and math.isfinite(value)
        if not number or value < 0 or (value == 0 and not zero):
            bound = "of 0 or more" if zero else "above 0"
            raise XstabError(f"{name} must be a finite number {bound}, not {value!r}.")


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
