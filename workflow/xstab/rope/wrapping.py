"""From a caller's black box and rows to a `Problem`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from xstab.data.codec import Codec, Rows
from xstab.errors import XstabError
from xstab.models.blackbox import as_scorer
from xstab.models.scorer import sigmoid
from xstab.rope.problem import Problem

Link = Callable[[np.ndarray], np.ndarray]


def pose(black_box: Any, rows: Rows) -> tuple[Problem, Codec, Link]:
    """The problem, the encoding of its rows, and what turns a score into a probability."""
    codec = Codec.fit(rows)
    table = codec.encode(rows)
    scorer = as_scorer(black_box, codec, table[:8])
    link = _link(scorer(table))
    names = tuple(map(str, codec.columns))
    if not isinstance(rows, pd.DataFrame):
        names = tuple(f"x{name}" for name in names)
    levels = {
        column: tuple("missing" if pd.isna(value) else value for value in values)
        for column, values in codec.levels.items()
    }
    negative, positive = np.asarray(getattr(black_box, "classes_", (0, 1))).tolist()
    features = replace(codec.features(table), names=names)
    problem = Problem(lambda x: link(scorer(x)), table, features, levels, (negative, positive))
    return problem, codec, link


def with_new_levels(codec: Codec, rows: Rows) -> Codec:
    """`codec`, with any levels that only `rows` has numbered after its own.

    A shift brings such levels. They fail every `=` test and have no weight.
    """
    numbers = pd.DataFrame(0.0, index=[0], columns=list(codec.columns))
    found = Codec.fit(numbers, rows).levels  # also checks the columns of `rows`
    frame = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(rows).infer_objects()
    if not set(codec.columns) <= set(frame.columns):
        frame = frame.set_axis(list(codec.columns), axis="columns")
    for column in found.keys() - codec.levels.keys():
        name = codec.columns[column]
        if frame[name].notna().any() and not pd.api.types.is_bool_dtype(frame[name]):
            raise XstabError(f"Column '{name}' held numbers when fitted, but now holds text.")
    levels = {}
    for column, known in codec.levels.items():
        values = frame[codec.columns[column]]
        new = values[~values.isin(known.dropna()) & ~(values.isna() & known.isna().any())]
        both = pd.concat([known, new.drop_duplicates()], ignore_index=True)
        levels[column] = both if len(new) else known
    return replace(codec, levels=levels)


def _link(scores: np.ndarray) -> Link:
    """Scores within 0 to 1 are probabilities, -1 and 1 are labels, and others are log-odds."""
    if ((scores >= 0) & (scores <= 1)).all() or (np.abs(scores) == 1).all():
        return _clipped
    return sigmoid


def _clipped(scores: np.ndarray) -> np.ndarray:
    return scores.clip(0, 1)
