"""The encoding for a user's own estimator, which loses nothing: units, gaps and every level stay.

Its entries have the keys of `xstab.data.encoding`'s, and `raw`. Levels are only ever added at the
end, so rows of an earlier version of the data keep their meaning in a later one's encoding.
"""

from typing import Any

import numpy as np
import pandas as pd

from xstab.data.codec import Codec
from xstab.data.encoding import (
    Encoding,
    as_numbers,
    check_width,
    commonest_levels,
    encoded,
    in_units,
    rescaled,
)

TYPICAL = 17  # values of a number to record, for rows on which a model can be tried
OTHER = "(other)"  # stands for the levels that the standardised encoding does not tell apart


def fit_raw(table: pd.DataFrame) -> Encoding:
    """Every column, since a Pipeline may name one that happens to be constant."""
    check_width(table)
    return [
        {"name": name, "raw": True}
        | (_number(column) if pd.api.types.is_numeric_dtype(column) else _category(column))
        for name, column in table.items()
    ]


def is_raw(encoding: Encoding) -> bool:
    return bool(encoding[0].get("raw"))


def extended(encoding: Encoding, table: pd.DataFrame) -> Encoding:
    """A raw encoding with the table's new levels. Any other stays as it is."""

    def longer(entry: dict[str, Any]) -> dict[str, Any]:
        known = set(entry["levels"])
        new = [level for level in _category(table[entry["name"]])["levels"] if level not in known]
        shares = [*entry["frequencies"], *[0.0] * len(new)]
        return entry | {"levels": [*entry["levels"], *new], "frequencies": shares}

    return [
        longer(entry) if is_raw(encoding) and "levels" in entry else entry for entry in encoding
    ]


def matrix_of(table: pd.DataFrame, encoding: Encoding) -> np.ndarray:
    """(rows, features) in either kind of encoding. A raw one keeps the units, in float64."""
    if not is_raw(encoding):
        return encoded(table, encoding)
    return np.stack([as_numbers(table, entry) for entry in encoding], axis=1, dtype=np.float64)


def codec_of(encoding: Encoding, *, categorical: bool = False) -> Codec:
    """Between a matrix in units and a DataFrame, whose text is `str` unless it is `categorical`."""
    levels, types = {}, {}
    for position, entry in enumerate(encoding):
        if "levels" in entry:
            names = entry["levels"] if is_raw(encoding) else [*entry["levels"], OTHER]
            kind = pd.CategoricalDtype(pd.Index(names, dtype="str").dropna().unique())
            levels[position] = pd.Series(names, dtype=kind if categorical else "str")
        elif entry.get("type", "float64") != "float64":
            types[position] = pd.api.types.pandas_dtype(entry["type"])
    return Codec(tuple(entry["name"] for entry in encoding), levels, None, types=types)


def decoded(matrix: np.ndarray, encoding: Encoding) -> pd.DataFrame:
    """Rows of either encoding in their own units, with their levels by name."""
    if not is_raw(encoding):
        matrix = rescaled(matrix, encoding, in_units)
    return pd.DataFrame(codec_of(encoding).decode(matrix))


def typical_rows(encoding: Encoding, count: int, rng: np.random.Generator) -> np.ndarray:
    """(count, features) with each cell a value that the base model's training rows hold."""
    values = (
        np.flatnonzero(entry["frequencies"]) if "levels" in entry else entry["typical"] or [np.nan]
        for entry in encoding
    )
    return np.stack([rng.choice(each, count) for each in values], axis=1, dtype=np.float64)


def _number(column: pd.Series) -> dict[str, Any]:
    known = column.dropna().to_numpy(np.float64)
    if not len(known):
        return {"type": "float64", "mean": np.nan, "scale": 1.0, "typical": []}
    mean = known.mean()
    if (known % 1 == 0).all():  # a Pipeline may take whole numbers for codes, so use one of them
        mean = known[np.abs(known - mean).argmin()]
    typical = np.quantile(known, np.linspace(0, 1, TYPICAL), method="lower")
    spread = {"mean": float(mean), "scale": float(known.std()) or 1.0}
    return {"type": str(column.dtype), **spread, "typical": typical.tolist()}


def _category(column: pd.Series) -> dict[str, Any]:
    levels, counts = commonest_levels(column)
    if None not in levels:  # an explainer may ask what a gap would do
        levels, counts = [*levels, None], [*counts, 0]
    return {"levels": levels, "frequencies": [count / max(len(column), 1) for count in counts]}
