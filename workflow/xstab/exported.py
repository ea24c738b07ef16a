"""A study's model as an estimator of the table's own columns. Pickles name this module."""

import pkgutil
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from xstab.audit.from_study import as_intake
from xstab.data.conforming import conformed
from xstab.data.encoding import Encoding
from xstab.data.features import Features
from xstab.data.outcome import Outcome
from xstab.data.raw import extended, matrix_of
from xstab.data.rows import Rows, has_names, named
from xstab.errors import XstabError
from xstab.libraries.columns import columns_for
from xstab.libraries.intake import Columns, Intake, Known
from xstab.libraries.recognise import behind
from xstab.model.scorer import Scorer
from xstab.store.weights import Arrays


@dataclass(repr=False, eq=False)
class StudyModel:
    """A fitted estimator in scikit-learn's style. It needs xstab, and no file of the study.

    It picks its columns by name, and ignores any others.
    """

    about: str  # which model of which study it is
    classes_: np.ndarray  # of two, the positive one is the second; a regressor has none
    arrays: Arrays
    load: str  # the function that makes a Scorer of the arrays
    settings: dict[str, Any]  # that it was fitted with
    encoding: Encoding
    missing: dict[str, list[Any]]  # by column, the codes that the study read as gaps
    outcome: Outcome = field(default_factory=Outcome)

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.array([entry["name"] for entry in self.encoding], dtype=object)

    @property
    def estimator(self) -> Any:
        """The user's own estimator inside, whose classes count from 0. None for other kinds."""
        return self._scorer.held and self._scorer.held.model

    def predict_proba(self, rows: Rows) -> np.ndarray:
        """(rows, classes) the probability of each of `classes_`."""
        if self.outcome.is_number:
            raise XstabError("This model is a regressor, and has no probabilities. Call predict.")
        found = self._predictions(rows)
        return found if self.outcome.is_multiclass else np.column_stack([1 - found, found])

    def predict(self, rows: Rows) -> np.ndarray:
        """(rows,) the likeliest class, or the number."""
        if self.outcome.is_number:
            return self._predictions(rows)
        return self.classes_[self.predict_proba(rows).argmax(axis=1)]

    def intake(self) -> Intake:
        """What `take_in` knows of it."""
        names = self.feature_names_in_.tolist()
        held, features = self._scorer.held, Features.standardised(self.encoding, self.outcome)
        if held and len(held.adapted.intake.classes) == len(self.classes_):
            inner = behind(self._as_it_takes, held.adapted.intake)
        else:
            inner = as_intake(
                self._scorer, features, lambda t: matrix_of(self._table(t), self.encoding)
            )
        known = {at: Known(e["levels"]) for at, e in enumerate(self.encoding) if "levels" in e}

        def levels(columns: Columns) -> dict[int, Known]:
            return known

        def uncalibrated(rows: Rows) -> Intake | None:
            found = inner.uncalibrated(rows)
            return found and replace(found, classes=self.classes_.tolist())

        fields: dict[str, Any] = {
            "names": names,
            "count": len(names),
            "levels": levels,
            "linear": None,
        }
        fields |= {"whole": inner.whole and behind(self._as_it_takes, inner.whole)}
        fields |= {"ready": inner.ready and replace(inner.ready, levels=levels, names=names)}
        fields |= {"title": repr(self), "classes": self.classes_.tolist(), "opaque": False}
        return replace(inner, transforms=True, uncalibrated=uncalibrated, **fields)

    def __repr__(self) -> str:
        return self.about

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    @cached_property
    def _scorer(self) -> Scorer:
        return self._loaded(self.encoding)

    def _predictions(self, rows: Rows) -> np.ndarray:
        table = self._table(rows)
        encoding = extended(self.encoding, table)
        scorer = self._scorer if encoding == self.encoding else self._loaded(encoding)
        return scorer(matrix_of(table, encoding))

    def _loaded(self, encoding: Encoding) -> Scorer:
        load = pkgutil.resolve_name(self.load)
        features = Features.standardised(encoding, self.outcome)
        return load(self.arrays, features, model=self.settings, target="probability")

    def _table(self, rows: Rows) -> pd.DataFrame:
        if not has_names(rows):
            raise XstabError("This model picks its columns by name, so give it a DataFrame.")
        table, names = named(rows), self.feature_names_in_.tolist()
        own = columns_for(Intake(title="", predict=self.predict, names=names), list(table))
        return conformed(table[own].set_axis(names, axis=1), self.encoding, self.missing)

    def _as_it_takes(self, rows: Rows) -> Rows:
        table = self._table(rows)
        encoding = extended(self.encoding, table)
        held = self._scorer.held
        held = held if encoding == self.encoding else replace(held, encoding=encoding)
        return held.adapted.rows(matrix_of(table, encoding))
