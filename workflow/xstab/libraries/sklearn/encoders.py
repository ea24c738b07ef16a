"""The levels that a Pipeline's encoders were fitted on, and the columns that they belong to."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from xstab.data.levels import Levels
from xstab.data.rows import library_of
from xstab.libraries.library import is_a, recorded_names, steps_of
from xstab.model.columns import Cells, Interface, KnownLevels

Origins = list[int | None]  # for each column at a step, the model's column that it is, if any


def levels_behind(
    steps: Sequence[Any], last: Interface | None, columns: Cells
) -> dict[int, KnownLevels]:
    """Follow the columns through the steps, while nothing alters them, and then into `last`."""
    known: dict[int, KnownLevels] = {}
    origins = _through_all(steps, list(range(len(columns))), known)
    if last is None:
        return known
    if by_name := not origins:  # a step of the user's own may well keep names and values
        names = [None if column is None else column.name for column in columns]
        origins = [names.index(name) if name in names else None for name in last.names or ()]
    reached = [None if origin is None else columns[origin] for origin in origins]
    for position, found in last.levels(reached).items() if origins else ():
        origin, column = origins[position], reached[position]
        if origin is not None and column is not None and (not by_name or _holds(column, found)):
            known.setdefault(origin, found)
    return known


def is_opaque(step: Any) -> bool:
    """Whether code outside scikit-learn may get the columns."""
    if hasattr(step, "transformers_"):
        return any(is_opaque(part) for _, part, _ in step.transformers_)
    if parts := steps_of(step) or [part for _, part in getattr(step, "transformer_list", ())]:
        return any(map(is_opaque, parts))
    foreign = library_of(step) - {"builtins", "abc", "sklearn"}
    return bool(foreign) or getattr(step, "func", None) is not None


def _holds(column: pd.Series, known: KnownLevels) -> bool:
    """Whether all its values are known levels, so that restoring those can lose nothing."""
    levels = Levels(known.levels or ())
    return all(levels.find(value) is not None for value in column.dropna().unique())


def _through_all(steps: Sequence[Any], origins: Origins, known: dict[int, KnownLevels]) -> Origins:
    for step in steps:
        origins = _through(step, origins, known)
    return origins


def _through(step: Any, origins: Origins, known: dict[int, KnownLevels]) -> Origins:
    """The origins of the step's outputs, or [] where they cannot be told. Fills in `known`."""
    idle = is_a(step, "sklearn.preprocessing", "FunctionTransformer") and not step.func
    if step is None or step == "passthrough" or idle:
        return origins
    if not origins or is_a(step, "sklearn.impute", "SimpleImputer"):
        return origins
    if parts := steps_of(step):
        return _through_all(parts, origins, known)
    if hasattr(step, "transformers_"):
        return _through_columns(step, origins, known)
    if hasattr(step, "transformer_list"):
        for _, part in step.transformer_list:
            _through(part, origins, known)
        return []
    names = recorded_names(step) or []
    origin_of = dict(zip(names, origins, strict=False))
    if len(getattr(step, "categories_", ())) == len(origins):
        encoded = list(zip(origins, step.categories_, strict=True))
        origin_of = {}
    elif by_name := _third_party(step):
        encoded = [(origin_of.pop(str(name), None), levels) for name, levels in by_name.items()]
    else:
        return []
    known |= {origin: KnownLevels(list(levels)) for origin, levels in encoded if origin is not None}
    return [origin_of.get(str(name)) for name in step.get_feature_names_out()] if origin_of else []


def _through_columns(step: Any, origins: Origins, known: dict[int, KnownLevels]) -> Origins:
    positions = pd.Series(range(len(origins)), getattr(step, "feature_names_in_", None))
    outputs: Origins = [None] * max(place.stop for place in step.output_indices_.values())
    for name, part, chosen in step.transformers_:
        ends = (chosen.start, chosen.stop) if isinstance(chosen, slice) else np.ravel(chosen)[:1]
        select = positions.loc if any(isinstance(end, str) for end in ends) else positions.iloc
        picked = select[chosen if isinstance(chosen, slice) else np.ravel(chosen).tolist()]
        passed, place = (
            _through(part, [origins[p] for p in picked], known),
            step.output_indices_[name],
        )
        if len(passed) == place.stop - place.start:
            outputs[place] = passed
    return outputs


def _third_party(step: Any) -> dict[Any, Any]:
    """The levels by column name, as category_encoders keeps them."""
    mapping = getattr(getattr(step, "ordinal_encoder", None) or step, "mapping", None)
    if "category_encoders" in library_of(step) and isinstance(mapping, list):
        return {entry["col"]: entry["mapping"].keys() for entry in mapping}
    return {}
