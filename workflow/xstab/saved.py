"""The only classes that a user's pickle names. Their names and their state must keep loading.

Each is a fitted estimator in scikit-learn's style, and keeps its state in plain types.
"""

import pkgutil
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd

from xstab.data.codec import Codec, level_numbers
from xstab.data.conforming import conformed
from xstab.data.encoding import Encoding
from xstab.data.features import Features
from xstab.data.levels import positions_among
from xstab.data.outcome import Outcome
from xstab.data.raw import extended, matrix_of
from xstab.data.rows import Rows, has_names, named
from xstab.errors import XstabError, listing
from xstab.libraries.binding import Placed, bind
from xstab.libraries.matching import columns_for
from xstab.libraries.recognise import all_levels, read_model
from xstab.model.columns import Interface, KnownLevels
from xstab.model.model import Model, outcome_for
from xstab.model.sums import both_classes, by_margin, nearest_leaves, sum_of_leaves, with_score
from xstab.model.trees import Nodes, Trees, together
from xstab.store.weights import Arrays

# How a study's arrays are loaded, by the last name of the module that a results folder gives.
LOADERS = {
    "network": "xstab.fitting.network:load",
    "forest": "xstab.fitting.forest:load",
    "xgboost": "xstab.fitting.xgboost:load",
    "boosting": "xstab.fitting.xgboost:load",
    "lightgbm": "xstab.fitting.lightgbm:load",
    "leaves": "xstab.fitting.leaves:load",
    "estimators": "xstab.fitting.estimators:load",
    "held": "xstab.fitting.estimators:load",
    "modules": "xstab.fitting.modules:load",
}


class Estimator:
    classes_: np.ndarray  # of two, the second is the one that is scored; a regressor has none

    def predict_proba(self, rows: Rows) -> np.ndarray:
        """(rows, classes) the probability of each of `classes_`."""
        model, rows = self._for(rows)
        if model.outcome.is_number:
            raise XstabError("This model is a regressor, and has no probabilities. Call predict.")
        return model.predict(rows) if model.outcome.is_multiclass else both_classes(model, rows)

    def predict(self, rows: Rows) -> np.ndarray:
        """(rows,) the likeliest class, or the number."""
        if len(self.classes_):
            return self.classes_[self.predict_proba(rows).argmax(axis=1)]
        model, rows = self._for(rows)
        return model.predict(rows)

    def fit(self, rows: Rows, labels: Any = None, **unused: Any) -> Self:
        """It stays as it is, like scikit-learn's `FrozenEstimator`."""
        return self

    def score(self, rows: Rows, labels: Any, sample_weight: Any = None) -> float:
        """The accuracy, or R squared."""
        from sklearn.metrics import accuracy_score, r2_score

        measure = accuracy_score if len(self.classes_) else r2_score
        return measure(labels, self.predict(rows), sample_weight=sample_weight)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {}

    def set_params(self, **settings: Any) -> Self:
        if settings:
            raise ValueError(f"This model is fitted once, and has no setting {listing(settings)}.")
        return self

    def __sklearn_clone__(self) -> Self:
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        from sklearn.dummy import DummyClassifier, DummyRegressor

        like = DummyClassifier() if len(self.classes_) else DummyRegressor()
        tags = like.__sklearn_tags__()
        return replace(tags, input_tags=replace(tags.input_tags, allow_nan=True, string=True))

    def as_model(self) -> Model:
        """What xstab reads it as."""
        raise NotImplementedError

    def _for(self, rows: Rows) -> tuple[Model, Any]:
        """The model that scores these rows, and the rows as that takes them."""
        return self.as_model(), rows

    def __repr__(self) -> str:
        return self.as_model().title

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        if state.get("nodes") is not None:
            state["nodes"] = state["nodes"]._asdict()
        if "outcome" in state:
            state["outcome"] = asdict(state["outcome"])
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for name, record in (("nodes", Nodes), ("outcome", Outcome)):
            if isinstance(state.get(name), dict):  # an earlier release pickled the record itself
                setattr(self, name, record(**state[name]))


@dataclass(repr=False, eq=False)
class ColumnTrees(Estimator):
    """Boosted trees that test a table's own columns, with no Pipeline in front of them."""

    columns: list[str]  # a node's `column` is a position in these
    levels: dict[int, list[str | None]]  # a level's code is its place, and any other comes last
    nodes: Nodes
    bias: float

    classes_ = np.array([0, 1])

    def decision_function(self, rows: Rows) -> np.ndarray:
        """(rows,) the log-odds."""
        return self.as_model().scorer("log_odds")(rows)

    def as_model(self) -> Model:
        count, known = len(self.columns), dict.fromkeys(self.levels, KnownLevels(None))
        trees = Trees(self.nodes, "log_odds", self._inputs, count, np.arange(count))
        interface = Interface(names=self.columns, count=count, levels=lambda columns: known)
        return replace(sum_of_leaves(trees, self.bias, outcome_for((0, 1))), interface=interface)

    def _inputs(self, rows: Rows) -> np.ndarray:
        table = rows if isinstance(rows, pd.DataFrame) else named(rows)
        inputs = [
            level_numbers(table[name], self.levels[at])
            if at in self.levels
            else table[name].to_numpy(np.float64, na_value=np.nan)
            for at, name in enumerate(self.columns)
        ]
        return np.array(inputs, dtype=np.float64)


@dataclass
class Member:
    """One of the user's models within a `Combined`."""

    model: Any
    missing: float | None  # as `read_model` takes it
    columns: list[str]  # the table's names for those that it takes
    labels: list[Any]  # and the caller's, which a model without names gets
    levels: dict[int, KnownLevels]  # a few rows may not show these, so they are settled once
    adverse: list[Any] | None = None  # the classes that its score is of, if it has more than two

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"levels": {at: vars(known) for at, known in self.levels.items()}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        levels = state["levels"].items()
        known = {at: KnownLevels(**k) if isinstance(k, dict) else k for at, k in levels}
        vars(self).update(state, levels=known)

    def read(self) -> Model:
        model = read_model(self.model, self.missing)
        return replace(
            model, interface=replace(model.interface, levels=lambda columns: self.levels)
        )

    def score_of(self, model: Model) -> Model:
        """A study's model may lack a class that its training rows lacked."""
        if not self.adverse:
            return model
        return model.view([each for each in self.adverse if each in model.classes])


@dataclass(repr=False, eq=False)
class Combined(Estimator):
    """A blend of a user's models, or new values for their leaves. It has the challenger's columns.

    On its `scale`, the score is `bias` plus the members' weighted scores. With `nodes` it is `bias`
    plus the sum of those trees, and the members only prepare the inputs that the trees test.

    With more than two classes, the score is that of the adverse ones together. The first member is
    then the challenger, which shares out the probability within those and within the rest.
    """

    members: list[Member]
    columns: list[str]
    by_name: bool  # False if it was made on an array
    pinned: pd.DataFrame  # one row: what a member gets for the columns that are not taken
    classes_: np.ndarray
    scale: str  # "log_odds", "probability", or "score" for a number of any scale
    bias: float = 0.0
    weights: list[float] = field(default_factory=list)
    nodes: Nodes | None = None

    def predict_proba(self, rows: Rows) -> np.ndarray:
        """(rows, classes) the probability of each of `classes_`."""
        if self.scale == "score":
            raise XstabError("This model's scores are no probabilities. Call decision_function.")
        return super().predict_proba(rows)

    def decision_function(self, rows: Rows) -> np.ndarray:
        """(rows,) the score of the second class, or of the adverse ones, on the model's `scale`."""
        score = self._score()
        return (score.margin or score.predict)(rows)

    def flattened(self) -> Self:
        """The same model, where a member that is itself a blend gives way to its parts.

        Otherwise each update in a chain would wrap the one before, and prepare the rows again.
        """
        inner = self.members[-1].model
        if not (
            isinstance(inner, Combined)
            and (inner.columns, inner.scale) == (self.columns, self.scale)
            and inner.nodes is self.nodes is None
            and inner.pinned.empty
        ):
            return self
        members = [*self.members[:-1], *inner.members]
        *weights, last = self.weights
        weights += [last * weight for weight in inner.weights]
        return replace(self, members=members, weights=weights, bias=self.bias + last * inner.bias)

    def as_model(self) -> Model:
        classes, model = self.classes_.tolist(), self._score()
        if len(classes) > 2:
            whole = Model(
                title="",
                outcome=outcome_for(classes),
                predict=partial(self._of_challenger, "predict"),
                margin=self._read[0].margin and partial(self._of_challenger, "margin"),
            )
            model = with_score(whole, positions_among(classes, self.members[0].adverse), model)
        interface = Interface(
            kind="function" if self.scale == "score" and classes else "estimator",
            names=self.columns if self.by_name else None,
            count=len(self.columns),
            levels=lambda columns: all_levels(map(self._levels_of, self.members)),
            opaque=any(member.interface.opaque for member in self._read),
        )
        are_rates = all(member.power and member.margin for member in self._read)
        if are_rates and self.nodes is None and min(self.bias, *self.weights) >= 0:
            predict = model.predict  # an offset multiplies a blend as it does its members
            model = replace(model, margin=lambda rows: np.log(predict(rows)), trees=None)
            model = replace(model, power=self._read[0].power)
        titles = " and ".join(member.title for member in self._read)
        title = f"{'Blend' if self.nodes is None else 'Refit'} of {titles}"
        return replace(model, title=title, interface=interface, transforms=True)

    def _score(self) -> Model:
        """The model of the one score."""
        outcome = outcome_for(self.classes_.tolist()[:2])
        if self.nodes is not None:
            return sum_of_leaves(self._trees(self.nodes), self.bias, outcome)

        def blend(rows: Rows) -> np.ndarray:
            matrix, members = self._bound(rows)
            views = (
                each.score_of(model) for each, model in zip(self.members, members, strict=True)
            )
            odds = self.scale == "log_odds"
            scores = [(view.scorer("log_odds") if odds else view.predict)(matrix) for view in views]
            return self.bias + np.dot(self.weights, scores)

        def trees() -> Trees:
            parts = [each.trees() for each in self._read if each.trees]
            return self._trees(together(parts, self.weights).nodes)

        fields = by_margin(blend, outcome) if self.scale == "log_odds" else {"predict": blend}
        fields |= {
            "outcome": outcome,
            "trees": trees if all(map(self._sums_leaves, self._read)) else None,
        }
        return Model(title="", **fields)

    @cached_property
    def _read(self) -> list[Model]:
        return [member.read() for member in self.members]

    @cached_property
    def _parsed(self) -> dict[int, Trees]:
        """Each member's trees, once they have been read."""
        return {}

    def _bound(self, rows: Rows) -> tuple[np.ndarray, list[Model]]:
        table, names = named(rows), self.columns if self.by_name and has_names(rows) else None
        own = columns_for(Interface(names=names, count=len(self.columns)), list(table))
        table = table[own].set_axis(self.columns, axis=1)
        pinned = self.pinned.iloc[np.zeros(len(table), dtype=int)].set_axis(table.index)
        table, number = pd.concat([table, pinned], axis=1), not len(self.classes_)
        placed = [
            Placed(model, table.columns.get_indexer(each.columns).tolist(), each.labels, number)
            for each, model in zip(self.members, self._read, strict=True)
        ]
        codec = Codec.fit(table).in_container_of(rows)
        _, (matrix,), members = bind(placed, codec, [table], quick=True)
        return matrix, members

    def _of_challenger(self, function: str, rows: Rows) -> np.ndarray:
        matrix, (challenger, *_) = self._bound(rows)
        return getattr(challenger, function)(matrix)

    def _trees(self, nodes: Nodes) -> Trees:
        return Trees(nodes, self.scale, self._inputs, int(nodes.column.max()) + 1, None)

    def _inputs(self, rows: Rows) -> np.ndarray:
        """Those of the members' trees, end to end."""
        matrix, members = self._bound(rows)
        inputs = []
        for at, member in enumerate(members):
            own = member.columns.rows(matrix)
            if at not in self._parsed:
                read = nearest_leaves(self.members[at].score_of(self._read[at]), own).trees
                assert read
                self._parsed[at] = read()
            inputs.append(self._parsed[at].inputs(own))
        return np.vstack(inputs)

    def _sums_leaves(self, member: Model) -> bool:
        if member.trees is None or member.outcome.is_multiclass:
            return False
        return member.outcome.is_number or (member.margin is not None) == (self.scale == "log_odds")

    def _levels_of(self, member: Member) -> dict[int, KnownLevels]:
        by_name = {member.columns[own]: known for own, known in member.levels.items()}
        return {at: by_name[name] for at, name in enumerate(self.columns) if name in by_name}


@dataclass(repr=False, eq=False)
class StudyModel(Estimator):
    """A fitted estimator in scikit-learn's style. It needs xstab, and no file of the study.

    It picks its columns by name, and ignores any others.
    """

    about: str  # which model of which study it is
    classes_: np.ndarray
    arrays: Arrays
    load: str  # one of `LOADERS`, or a function of a module with that name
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
        return self._model.original

    def as_model(self) -> Model:
        outcome, names = outcome_for(self.classes_.tolist()), self.feature_names_in_.tolist()
        if self.estimator is None:
            model = self._model.behind(lambda rows: self._for(rows)[1], outcome=outcome, shell=None)
        elif len((own := read_model(self.estimator)).classes) == len(outcome.classes):
            model = own.behind(self._as_it_takes, outcome=outcome, shell=None)
        else:
            predict = self.predict if outcome.is_number else self.predict_proba
            model = Model(title="", outcome=outcome, predict=predict)
        levels = {
            at: entry["levels"] for at, entry in enumerate(self.encoding) if "levels" in entry
        }
        known = {at: KnownLevels(each) for at, each in levels.items()}
        interface = Interface(names=names, count=len(names), levels=lambda columns: known)
        return replace(model, title=self.about, interface=interface, terms=None)

    def __repr__(self) -> str:
        return self.about

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"load": self._loader}

    @property
    def _loader(self) -> str:
        return self.load.partition(":")[0].rpartition(".")[2]

    @cached_property
    def _model(self) -> Model:
        return self._loaded(self.encoding)

    def _loaded(self, encoding: Encoding) -> Model:
        load = pkgutil.resolve_name(LOADERS[self._loader])
        return load(self.arrays, Features.standardised(encoding, self.outcome), model=self.settings)

    def _for(self, rows: Rows) -> tuple[Model, np.ndarray]:
        """A user's estimator is also given the levels that the study never met."""
        if not has_names(rows):
            raise XstabError("This model picks its columns by name, so give it a DataFrame.")
        table, names = named(rows), self.feature_names_in_.tolist()
        table = table[columns_for(Interface(names=names), list(table))].set_axis(names, axis=1)
        table = conformed(table, self.encoding, self.missing)
        encoding = extended(self.encoding, table)
        model = self._model if encoding == self.encoding else self._loaded(encoding)
        return model, matrix_of(table, encoding)

    def _as_it_takes(self, rows: Rows) -> Rows:
        model, matrix = self._for(rows)
        return model.columns.rows(matrix)
