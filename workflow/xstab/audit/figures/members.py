"""From a group column to its groups."""

import numpy as np
import pandas as pd

MOST_LEVELS = 20  # a group column with more distinct numbers is cut at its quartiles


def group_labels(values: pd.Series, like: pd.Series | None = None) -> pd.Categorical:
    """Text in the values' own order. Gaps are a group, and many numbers make four bands.

    The bands are those of `like`, if that is given.
    """
    like = (values if like is None else like).dropna()
    if like.dtype.kind in "iuf" and like.nunique() > MOST_LEVELS:
        cuts = np.unique(like.quantile([0.25, 0.5, 0.75], interpolation="lower"))
        ends = like.groupby(np.searchsorted(cuts, like)).agg(["min", "max"])
        names = [f"{a:.10g} to {b:.10g}" if a < b else f"{a:.10g}" for a, b in ends.to_numpy()]
        bands = np.searchsorted(cuts, values.fillna(0)).clip(max=len(names) - 1)
        codes = np.where(values.isna(), -1, bands)
    else:
        codes, levels = pd.factorize(
            values.astype("str") if values.dtype == object else values, True
        )
        names = [str(v).removesuffix(".0") if isinstance(v, float) else str(v) for v in levels]
    labels = [*names, "(missing)"]
    return pd.Categorical(np.array(labels, dtype=object)[codes], list(dict.fromkeys(labels)))


def members_of(labels: pd.Categorical) -> dict[str, np.ndarray]:
    parts = pd.Series(range(len(labels))).groupby(labels, observed=True)
    return {str(label): part.to_numpy() for label, part in parts}
