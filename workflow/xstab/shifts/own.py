"""A user's own shift."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from xstab.calling import calling, seed_from
from xstab.config.own import taken
from xstab.data.dataset import LABEL, ROW, column_type
from xstab.data.user import check_finite
from xstab.errors import XstabError, about, listing


def shift(
    table: pd.DataFrame,
    features: list[str],
    rng: np.random.Generator,
    *,
    own: Callable[..., Any],
    arguments: dict[str, Any],
) -> pd.DataFrame:
    """The training rows as the function leaves them. It may change, drop or repeat them.

    Their index says which is which. It starts at 1, so that one that was reset is noticed.
    """
    name = f"The shift {getattr(own, '__name__', own)}"
    table = table.set_axis(table[ROW].to_numpy() + 1)
    labels = table[LABEL].astype(np.result_type(table[LABEL].dtype, int))
    given = taken(own, labels=labels) | arguments
    with calling(name, seed_from(rng)):
        rows = own(table[features], rng, **given)
    if not isinstance(rows, pd.DataFrame):
        raise XstabError(
            f"{name} returned a {type(rows).__name__}. Return a DataFrame of the rows."
        )
    if absent := [column for column in features if column not in rows]:
        raise XstabError(f"{name} returned rows without {listing(absent)}. Keep every column.")
    if not rows.index.isin(table.index).all():
        raise XstabError(f"{name} changed the index. Keep it, since it ties each row to its label.")
    rows = rows[features]
    known = [c for c in features if rows[c].notna().any()]
    if changed := [c for c in known if column_type(rows[c]) != column_type(table[c])]:
        raise XstabError(f"{name} changed the type of {listing(changed)}. Keep numbers as numbers.")
    with about(name):
        check_finite(rows)
    text = dict.fromkeys((c for c in features if column_type(table[c]) == "category"), "str")
    others = table.drop(columns=features).loc[rows.index]
    return pd.concat([each.reset_index(drop=True) for each in (rows.astype(text), others)], axis=1)
