"""One of the two models, scoring rows of the features that both share."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from xstab.audit.inputs.intake import Intake, about
from xstab.audit.inputs.levels import Known, respelled
from xstab.data.codec import Codec, Rows
from xstab.errors import XstabError, listing
from xstab.models.blackbox import as_scorer
from xstab.models.scorer import Scorer


@dataclass(frozen=True)
class TypedCodec(Codec):
    """Gives numbers back in the caller's types, so that the code 3 does not become 3.0."""

    types: dict[Hashable, Any] = field(default_factory=dict)

    def decode(self, matrix: np.ndarray) -> Rows:
        rows = super().decode(matrix)
        if isinstance(rows, pd.DataFrame):
            for name, kind in self.types.items():
                values = rows[name].to_numpy()
                if kind.kind == "f" or not (values % 1 > 0).any():  # LIME makes fractions
                    rows[name] = rows[name].astype(kind)
        return rows


@dataclass(frozen=True)
class Side:
    """Matrices have a column for each feature of either model, in the order of their names."""

    name: str
    intake: Intake
    positions: np.ndarray  # of its own columns, in its order
    codec: Codec
    numbers: dict[int, np.ndarray]  # the value of each level, where it takes a category as a number
    warnings: list[str]

    @property
    def subject(self) -> str:
        return f"{self.name.capitalize()} model"

    def own(self, matrix: np.ndarray) -> np.ndarray:
        """(rows, all features) -> (rows, its features), as its codec takes them."""
        own = matrix[:, self.positions]
        for position, values in self.numbers.items():
            own[:, position] = values[own[:, position].astype(int)]
        return own

    def scorer(self, probe: np.ndarray, target: str = "probability") -> Scorer:
        """A scorer of all the features, whose errors name this model."""
        inner = self.call(as_scorer, self.intake.model, self.codec, self.own(probe), target=target)
        module = inner.module
        return replace(
            inner,
            raw=lambda rows: self.call(inner.raw, self.own(rows)),
            module=module and (lambda rows: module(rows[:, self.positions])),
            trees=None,
        )

    def call(self, function: Callable, *arguments: Any, **options: Any) -> Any:
        with about(self.subject):
            try:
                return function(*arguments, **options)
            except XstabError:
                raise
            except Exception as error:
                cause = str(error).strip().partition("\n")[0][:300].rstrip(".")
                raise XstabError(
                    f"It failed on the rows with {type(error).__name__}: {cause}. Check that "
                    "the columns have the types and the gaps that it was fitted on."
                ) from error


def make_side(
    name: str,
    intake: Intake,
    shared: Codec,
    table: pd.DataFrame,
    names: dict[str, Any],
    known: dict[str, Known],
    array_dtype: np.dtype | None,
) -> Side:
    """`names` maps each of its columns in `table` to what the model calls it."""
    positions = [shared.columns.index(column) for column in names]
    levels, numbers, types, warnings = {}, {}, {}, []
    for own, (column, position) in enumerate(zip(names, positions, strict=True)):
        if position not in shared.levels:
            if table[column].dtype != np.float64:
                types[names[column]] = table[column].dtype
            continue
        values = shared.levels[position]
        if column in known:
            values, unseen, mended = respelled(values, known[column])
            effects = (
                (unseen, " It sees a gap there." * known[column].categorical),
                (mended, " It is given its own spelling instead."),
            )
            for strange, effect in effects:
                if count := int(table[column].isin(strange).sum()):
                    warnings.append(
                        f"The {name} model was not fitted on {listing(strange, most=4)} in column "
                        f"'{column}' ({count:,} of {len(table):,} rows).{effect}"
                    )
        if array_dtype is not None and all(isinstance(v, int | float) for v in values.tolist()):
            numbers[own] = values.to_numpy(dtype=np.float64, na_value=np.nan)
        else:
            levels[own] = values
    if array_dtype is not None and levels:
        array_dtype = np.dtype(object)
    codec = TypedCodec(tuple(names.values()), levels, array_dtype, types)
    return Side(name, intake, np.array(positions), codec, numbers, warnings)
