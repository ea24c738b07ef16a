"""A model made of a user's models: a blend of their scores, or new values for their leaves."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from xstab.data.codec import Codec
from xstab.data.levels import positions_among
from xstab.data.rows import Rows, has_names, named
from xstab.errors import XstabError
from xstab.libraries.adapted import Adapted
from xstab.libraries.binding import Claim, adapt_all
from xstab.libraries.columns import columns_for
from xstab.libraries.intake import Intake, Known, all_levels
from xstab.libraries.recognise import take_in
from xstab.libraries.views import (
    of_classes,
    probabilities,
    recognised,
    shared_out,
    with_leaves,
    with_ready_view,
)
from xstab.model.scorer import sigmoid, with_log_odds
from xstab.model.trees import Nodes, Trees, together


@dataclass(frozen=True)
class Member:
    model: Any
    missing: float | None  # as `take_in` takes it
    columns: list[str]  # the table's names for those that it takes
    labels: list[Any]  # and the caller's, which a model without names gets
    levels: dict[int, Known]
    adverse: list[Any] | None = None  # the classes that its score is of, if it has more than two


@dataclass(repr=False, eq=False)
class Combined:
    """A fitted estimator in scikit-learn's style, which takes the challenger's columns.

    On its `scale`, the score is `bias` plus the members' weighted scores. With `nodes` it is `bias`
    plus the sum of those trees, and the members only prepare the inputs that the trees test.

    With more than two classes, the score is that of the adverse ones together. The first member is
    then the challenger, which shares out the probability within those and within the rest.
    """

    members: list[Member]
    columns: list[str]
    by_name: bool  # False if it was made on an array
    pinned: pd.DataFrame  # one row: what a member gets for the columns that are not taken
    classes_: np.ndarray  # none for a regressor
    scale: str  # "log_odds", "probability", or "score" for a number of any scale
    bias: float = 0.0
    weights: list[float] = field(default_factory=list)
    nodes: Nodes | None = None

    def predict_proba(self, rows: Rows) -> np.ndarray:
        """(rows, classes) the probability of each of `classes_`."""
        if self.scale == "score":
            raise XstabError("This model's scores are no probabilities. Call decision_function.")
        scores = self.decision_function(rows)
        odds = self.scale == "log_odds"
        both = sigmoid(np.outer(scores, [-1, 1])) if odds else np.column_stack([1 - scores, scores])
        if len(self.classes_) == 2:
            return both.clip(0, 1)
        matrix, (challenger, *_) = self._adapted(rows)
        return shared_out(both.clip(0, 1), probabilities(challenger, matrix), self._chosen)

    def predict(self, rows: Rows) -> np.ndarray:
        """(rows,) the likeliest class, or the number."""
        if not len(self.classes_):
            return self.decision_function(rows)
        return self.classes_[self.predict_proba(rows).argmax(axis=1)]

    def decision_function(self, rows: Rows) -> np.ndarray:
        """(rows,) the score of the second class, or of the adverse ones, on the model's `scale`."""
        if self.nodes is not None:
            from xstab.model.walking import leaf_sums

            return self.bias + leaf_sums(self.nodes, self._inputs(rows))
        matrix, members = self._adapted(rows)
        target = "log_odds" if self.scale == "log_odds" else "probability"
        scores = [member.scorer(matrix[:8], target)(matrix) for member in members]
        return self.bias + np.dot(self.weights, scores)

    def flattened(self) -> "Combined":
        """The same model, where a last member that is itself of this kind gives way to its own.

        Otherwise each update in a chain would wrap the one before, and prepare the rows again.
        """
        inner = self.members[-1].model
        if not (
            isinstance(inner, Combined)
            and (inner.columns, inner.scale) == (self.columns, self.scale)
            and (inner.nodes is None) == (self.nodes is None)
            and inner.pinned.empty
        ):
            return self
        members = [*self.members[:-1], *inner.members]
        if self.nodes is not None:  # its inputs are its members', end to end, and they come last
            return replace(self, members=members)
        *weights, last = self.weights
        weights += [last * weight for weight in inner.weights]
        return replace(self, members=members, weights=weights, bias=self.bias + last * inner.bias)

    def intake(self) -> Intake:
        """What `take_in` knows of it."""
        exact = self.nodes is not None or all(map(self._sums_leaves, self._intakes))
        is_function = self.scale == "score" and len(self.classes_)
        own = Intake(
            title=repr(self),
            predict=self.decision_function if self.scale == "score" else self.predict_proba,
            kind="function" if is_function else "estimator",
            classes=self.classes_.tolist(),
            names=self.columns if self.by_name else None,
            count=len(self.columns),
            levels=lambda columns: all_levels(map(self._levels_of, self.members)),
            margin=self.decision_function if self.scale == "log_odds" else None,
            trees=self._trees if exact else None,
            transforms=True,
            opaque=any(intake.opaque for intake in self._intakes),
        )
        if len(self.classes_) <= 2:
            return own
        has_margins = self.scale == "log_odds" and self._intakes[0].margin
        return with_ready_view(own, self._chosen, self._margins if has_margins else None)

    def __repr__(self) -> str:
        titles = " and ".join(intake.title for intake in self._intakes)
        return f"{'Blend' if self.nodes is None else 'Refit'} of {titles}"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    @cached_property
    def _intakes(self) -> list[Intake]:
        return [
            replace(take_in(member.model, member.missing), levels=partial(_given, member.levels))
            for member in self.members
        ]

    @cached_property
    def _chosen(self) -> tuple[int, ...]:
        return positions_among(self.classes_.tolist(), self.members[0].adverse)

    @cached_property
    def _parsed(self) -> dict[int, Trees]:
        """Each member's trees, once they have been read."""
        return {}

    def _adapted(self, rows: Rows) -> tuple[np.ndarray, list[Adapted]]:
        table = named(rows)
        names = self.columns if self.by_name and has_names(rows) else None
        own = Intake(title="", predict=self.predict, names=names, count=len(self.columns))
        table = table[columns_for(own, list(table))].set_axis(self.columns, axis=1)
        pinned = self.pinned.iloc[np.zeros(len(table), dtype=int)].set_axis(table.index)
        table = pd.concat([table, pinned], axis=1)
        claims = [
            Claim("model", intake, table.columns.get_indexer(each.columns).tolist(), each.labels)
            for each, intake in zip(self.members, self._intakes, strict=True)
        ]
        codec, members = adapt_all(claims, Codec.fit(table).in_container_of(rows), [table])
        matrix, number = codec.encode(table), not len(self.classes_)
        members = [recognised(each, matrix[:8], number=number) for each in members]
        views = zip(members, self.members, strict=True)
        return matrix, [of_classes(m, each.adverse) if each.adverse else m for m, each in views]

    def _margins(self, rows: Rows) -> np.ndarray:
        """(rows, classes) the challenger's, with the adverse classes moved to this score."""
        matrix, (challenger, *_) = self._adapted(rows)
        assert self._intakes[0].margin
        margins = np.array(self._intakes[0].margin(challenger.rows(matrix)), dtype=np.float64)
        return with_log_odds(margins, self._chosen, self.decision_function(rows))

    def _inputs(self, rows: Rows) -> np.ndarray:
        matrix, members = self._adapted(rows)
        inputs = []
        for at, member in enumerate(members):
            if at not in self._parsed:
                read = with_leaves(member, matrix).intake.trees
                assert read
                self._parsed[at] = read()
            inputs.append(self._parsed[at].inputs(member.rows(matrix)))
        return np.vstack(inputs)

    def _trees(self) -> Trees:
        nodes = self.nodes
        if nodes is None:
            nodes = together(
                [each.trees() for each in self._intakes if each.trees], self.weights
            ).nodes
        return Trees(nodes, self.scale, self._inputs, int(nodes.column.max()) + 1, None)

    def _sums_leaves(self, member: Intake) -> bool:
        if member.trees is None or len(member.classes) > 2:
            return False
        return not member.classes or (member.margin is not None) == (self.scale == "log_odds")

    def _levels_of(self, member: Member) -> dict[int, Known]:
        by_name = {member.columns[own]: known for own, known in member.levels.items()}
        return {at: by_name[name] for at, name in enumerate(self.columns) if name in by_name}


def _given(levels: dict[int, Known], columns: object) -> dict[int, Known]:
    """A few rows may not show which columns are categories, so that is settled once."""
    return levels
