"""The categories that a model was fitted on, and the table's values in the model's spelling.

A file loses types: the code "1" comes back as 1, and a pandas categorical as text. An encoder
would take those for unknown levels, and often say nothing.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from xstab.audit.inputs.boosters import booster_of, library
from xstab.audit.inputs.wrappers import members_of, steps_of
from xstab.errors import XstabError


@dataclass(frozen=True)
class Known:
    levels: list[Any]
    categorical: bool = False  # the model takes a pandas categorical of exactly these


def known_levels(model: Any, table: pd.DataFrame) -> dict[str, Known]:
    """By column. `table` has the model's columns, under the model's names."""
    steps = steps_of(model)
    known = {name: Known(list(levels)) for name, levels in _encoded(model, list(table.columns))}
    if library(steps[-1]):
        natives = _native(steps[-1], table, whole=len(steps) == 1)
        known |= {name: Known(levels, True) for name, levels in natives.items() if name in table}
    for member in members_of(steps[0]):
        for name, found in known_levels(member, table).items():  # a fold may lack a rare level
            levels = [*known.get(name, found).levels, *found.levels]
            known[name] = Known(list(dict.fromkeys(levels)), found.categorical)
    return known


def respelled(values: pd.Series, known: Known) -> tuple[pd.Series, list[Any], list[str]]:
    """Distinct values as the model knows them; the unknown ones; and the misspelt ones."""
    exact = {(isinstance(level, str), level): level for level in known.levels}
    alike = {_key(level): level for level in known.levels if not pd.isna(level)}
    cells, unseen = [], []
    for value in values:
        level = exact.get((isinstance(value, str), value), alike.get(_key(value)))
        if level is None and not pd.isna(value):
            unseen.append(value)
            level = None if known.categorical else _like(value, known.levels)
        cells.append(value if pd.isna(value) else level)
    changed = [(a, b) for a, b in zip(values, cells, strict=True) if not pd.isna(a) and a != b]
    mended = [a for a, b in changed if isinstance(a, str) and isinstance(b, str)]
    if known.categorical:
        return pd.Series(pd.Categorical(cells, categories=known.levels)), unseen, mended
    if values.isna().all():  # an empty column is read as numbers, which an encoder may refuse
        values = values.astype(object)
    return pd.Series(cells) if changed else values, unseen, mended


def _key(value: Any) -> Any:
    text = " ".join(str(value).split()).casefold()
    try:
        return float({"true": "1", "false": "0"}.get(text, text))
    except ValueError:
        return text


def _like(value: Any, levels: list[Any]) -> Any:
    return str(value) if any(isinstance(level, str) for level in levels) else value


def _encoded(step: Any, columns: list[str]) -> Iterator[tuple[str, Any]]:
    """Follow columns through scikit-learn's containers to an encoder, while nothing alters them."""
    step = next((part for part in steps_of(step) if type(part).__name__ != "SimpleImputer"), None)
    step = getattr(step, "_preprocessor", step)  # HistGradientBoosting encodes its own categories
    if hasattr(step, "transformers_"):
        for _, part, chosen in step.transformers_:
            picked = columns[chosen] if _is_range(chosen) else np.atleast_1d(chosen).tolist()
            if picked and isinstance(picked[0], bool):
                picked = np.flatnonzero(picked).tolist()
            yield from _encoded(part, [columns[c] if isinstance(c, int) else c for c in picked])
    elif len(getattr(step, "categories_", ())) == len(columns) > 0:
        yield from zip(columns, step.categories_, strict=True)


def _is_range(chosen: Any) -> bool:
    return isinstance(chosen, slice) and str not in (type(chosen.start), type(chosen.stop))


def _native(model: Any, table: pd.DataFrame, *, whole: bool) -> dict[str, list[Any]]:
    booster = booster_of(model)
    if library(model) == "xgboost":
        if "c" not in (booster.feature_types or ()) or not booster.feature_names:
            return {}
        stored = booster.get_categories(export_to_arrow=True).to_arrow() or []
        return {name: levels.to_pylist() for name, levels in stored if levels is not None}
    if not (stored := booster.pandas_categorical):
        return {}
    # LightGBM keeps the levels in the order of the columns, without saying which those were.
    names = list(table.columns) if whole else booster.feature_name()
    listed = booster.params.get("categorical_column") or booster.params.get("categorical_feature")
    declared = {names[i] for i in listed or () if isinstance(i, int)}
    text = {name for name in names if name in table and table[name].dtype.kind not in "biuf"}
    for chosen in (text | declared, text, declared):
        if len(chosen) == len(stored):
            return dict(zip([name for name in names if name in chosen], stored, strict=True))
    if whole:
        raise XstabError(
            f"It was fitted on {len(stored)} pandas categoricals, but the rows have {len(text)} "
            "columns of categories. Give those columns the type category."
        )
    return {}
