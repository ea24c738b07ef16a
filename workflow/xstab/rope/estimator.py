"""What all the estimators share: the scikit-learn interface around `explain`."""

import math
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError

from xstab.data.rows import Rows
from xstab.errors import XstabError
from xstab.rope.problem import Explanation, Problem
from xstab.rope.wrapping import pose, scores_of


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
        problem.check_two_classes()
        return self._keep(problem, codec, link)

    def predict(self, X: Rows) -> np.ndarray:
        """(rows,) the black box's own labels if it has `classes_`, or else 0 and 1."""
        rows = self._encode(X)
        return self.classes_[self.explanation_.decide(rows).astype(int)]

    def score(self, X: Rows, y: None = None) -> float:
        """Fidelity: the share of `X` on which the explanation gives the black box's label."""
        rows = self._encode(X)
        probability = self._link(scores_of(self.black_box, self._codec, X))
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

    def _keep(self, problem: Problem, codec: Any, link: Any) -> Self:
        self.explanation_ = self.explain(problem)
        self._codec, self._link, self._notes = codec, link, problem.notes
        self.classes_ = np.array(problem.classes)
        self.n_features_in_ = len(codec.columns)
        if codec.array_dtype is None:
            self.feature_names_in_ = np.array(codec.columns, dtype=object)
        return self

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
