"""The levels that an XGBoost model was fitted on.

XGBoost 3.2 joins a pandas column's levels as UTF-8, but measures them in characters. So beyond
ASCII it keeps each one's length, and only the first bytes of their text. The table tells the rest.
"""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from xstab.errors import XstabError, listing
from xstab.model.columns import Cells, KnownLevels


def known_levels(booster: Any, columns: Cells) -> dict[int, KnownLevels]:
    stored = _stored(booster).items()
    return {at: KnownLevels(_restored(each, columns[at]), True) for at, each in stored}


def notes_on_levels(booster: Any) -> list[str]:
    return [
        f"keeps only part of the levels of '{booster.feature_names[at]}', as they are not ASCII. "
        "The rest are taken from the rows: in the order of their categories, or else sorted."
        for at, each in _stored(booster).items()
        if _cut_short(each)
    ]


def _stored(holder: Any) -> dict[int, Any]:
    """By position, the Arrow arrays of a Booster's or a DMatrix's levels."""
    if "c" not in (holder.feature_types or ()) or not holder.feature_names:
        return {}
    stored = holder.get_categories(export_to_arrow=True).to_arrow() or []
    return {at: levels for at, (_, levels) in enumerate(stored) if levels is not None}


def _cut_short(stored: Any) -> list[bytes]:
    """What is left of each level, if this version of XGBoost has cut them."""
    from xgboost import DMatrix

    parts = stored.cast("binary").to_pylist() if stored.type == "string" else []
    if b"".join(parts).isascii():
        return []
    trial = DMatrix(pd.DataFrame({"x": pd.Categorical(["é"])}), enable_categorical=True)
    return [] if _stored(trial)[0].cast("binary").to_pylist() == ["é".encode()] else parts


def _restored(stored: Any, column: pd.Series | None) -> list[Any]:
    if not (parts := _cut_short(stored)):
        return stored.to_pylist()
    cells, kept = pd.Categorical([] if column is None else column), b"".join(parts)
    given = cells.categories.astype(str).tolist()
    if set(parts) <= {level.encode() for level in given}:  # fitted on polars, and so whole
        return stored.to_pylist()
    if (cells.codes < len(parts)).all():  # a study adds its later levels at the end
        given = given[: len(parts)]
    text, ends = _completed(kept), np.cumsum([0, *map(len, parts)])
    levels = [text[start:end] for start, end in pairwise(ends)]
    whole = int((ends[1:] <= len(kept.decode(errors="ignore"))).sum())
    in_order, certain = given[:whole] == levels[:whole], True
    for size in set(map(len, levels[whole:])):
        places = [at for at in range(whole, len(levels)) if len(levels[at]) == size]
        alike = [level for level in given if len(level) == size and level not in levels[:whole]]
        certain &= not alike or (len(alike) == len(places) and (in_order or len(alike) == 1))
        for at, level in zip(places, alike, strict=False):
            levels[at] = level
    if not (certain and "".join(levels).encode().startswith(kept)):
        raise XstabError(
            "XGBoost keeps only part of levels that are not ASCII, so it is unclear what codes "
            f"{listing(given, most=4)} have. Give their column the type category, with the "
            f"{len(levels)} categories that it was fitted on, in that order."
        )
    return levels


def _completed(kept: bytes) -> str:
    """A text that begins with these bytes, and has as many characters. The rest is made up."""
    ways = ((kept + fill * 3).decode(errors="ignore") for fill in (b"\x80", b"\xa0"))
    text = next(each for each in ways if each.encode().startswith(kept))
    return text + "".join(chr(0xF0000 + at) for at in range(len(text), len(kept)))
