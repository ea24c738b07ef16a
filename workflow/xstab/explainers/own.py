"""A user's own explainer."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from xstab.calling import calling, seed_from
from xstab.config.code import blamed
from xstab.config.own import taken
from xstab.data.features import Features
from xstab.data.raw import decoded, extended, matrix_of
from xstab.errors import XstabError, listing
from xstab.model.scorer import Scorer, as_array


def explain(
    scorer: Scorer,
    rows: np.ndarray,
    features: Features,
    *,
    background: np.ndarray,
    rng: np.random.Generator,
    own: Callable[..., Any],
    arguments: dict[str, Any],
) -> np.ndarray:
    """The function sees DataFrames in the table's own units, whatever the model takes."""
    encoding, name = features.encoding, f"The explainer {getattr(own, '__name__', own)}"

    def score(table: pd.DataFrame) -> np.ndarray:
        if not isinstance(table, pd.DataFrame) or not set(features.names) <= set(table):
            raise XstabError(f"{name} must call `score` with a DataFrame of the rows' columns.")
        if extended(encoding, table) != encoding:
            raise XstabError(f"{name} called `score` with a level that is not in the data.")
        return scorer(matrix_of(table, encoding))

    given = taken(own, rng=rng) | arguments
    with calling(name, seed_from(rng)):
        values = own(score, decoded(rows, encoding), decoded(background, encoding), **given)
    if isinstance(values, pd.DataFrame):
        if absent := [column for column in features.names if column not in values]:
            raise XstabError(f"{name} returned no attributions for {listing(absent)}.")
        values = values[list(features.names)]
        values = values.sort_index() if set(values.index) == set(range(len(rows))) else values
    with blamed(name):
        found = as_array(values).astype(np.float64)
    if found.shape != rows.shape:
        raise XstabError(
            f"{name} returned the shape {found.shape}. Return one number for each cell of `rows`, "
            f"whose shape is {rows.shape}."
        )
    return found
