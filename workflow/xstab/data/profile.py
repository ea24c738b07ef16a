"""What each column of a new table is good for."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from xstab.data.dataset import column_type
from xstab.data.encoding import KEPT_LEVELS, MOST_LEVELS
from xstab.seeds import stream

ID_WORDS = {"id", "uuid", "guid", "key", "index", "unnamed", "rownames"}
LEAK_AUC = 0.95
LEAK_ROWS = 50_000  # enough to judge a column by


@dataclass(frozen=True)
class Column:
    name: str
    type: str  # "number", "category" or "date"
    missing: int
    distinct: int
    left_out: str | None  # why it should not be a feature


def profile(table: pd.DataFrame) -> list[Column]:
    columns = []
    for name, values in table.items():
        kind, distinct = column_type(values), values.nunique()
        left_out = _why_not_a_feature(values.dropna(), kind, distinct)
        if left_out == "constant" and kind == "category" and values.isna().any():
            left_out = None  # a tick box: one word, or nothing
        columns.append(Column(str(name), kind, int(values.isna().sum()), distinct, left_out))
    return columns


def words(name: str) -> set[str]:
    """`customerID` and `customer_id` -> {"customer", "id"}."""
    return set(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def _why_not_a_feature(values: pd.Series, kind: str, distinct: int) -> str | None:
    if distinct < 2:
        return "constant" if distinct else "empty"
    if kind == "date":
        return "date"
    named = words(str(values.name)) & (ID_WORDS if distinct == len(values) else {"id", "uuid"})
    if kind == "category":
        mostly_other = 2 * values.value_counts().iloc[:KEPT_LEVELS].sum() < len(values)
        wordy = distinct > 20 and (named or mostly_other or 2 * distinct > len(values))
        return "identifier or free text" if wordy or distinct > MOST_LEVELS else None
    if distinct <= 20 or (values % 1 != 0).any():
        return None
    low, high = values.min(), values.max()
    counter = high - low < 2 * distinct
    code = low >= 1e5 and len(f"{low:.0f}") == len(f"{high:.0f}") and distinct > 200
    return "identifier" if named or (distinct == len(values) and (counter or code)) else None


def gives_label_away(values: pd.Series, labels: np.ndarray) -> bool:
    """True if this column alone, its gaps included, ranks the rows almost perfectly."""
    rows = stream(0, "leak").permutation(len(values))[:LEAK_ROWS]
    values, labels = values.iloc[rows], labels[rows]
    scores = []
    if column_type(values) != "category":
        scores.append(values.rank(na_option="bottom").to_numpy())
        values = pd.qcut(values.rank(), 30, labels=False, duplicates="drop")
    # Each half is scored by the other's share of positives, or any identifier would look perfect.
    codes, first = pd.factorize(values, use_na_sentinel=False)[0], np.arange(len(rows)) % 2 == 0
    by_level = np.empty(len(rows))
    for half in (first, ~first):
        positives = np.bincount(codes[half], labels[half], codes.max() + 1) + labels.mean()
        by_level[~half] = (positives / (np.bincount(codes[half], minlength=codes.max() + 1) + 1))[
            codes[~half]
        ]
    return any(_separation(score, labels) >= LEAK_AUC for score in [*scores, by_level])


def _separation(scores: np.ndarray, labels: np.ndarray) -> float:
    """The AUC, in whichever direction is higher."""
    positives, negatives = labels.sum(), (~labels).sum()
    if not positives or not negatives:
        return 0.5
    auc = (pd.Series(scores).rank().to_numpy()[labels].mean() - (positives + 1) / 2) / negatives
    return max(auc, 1 - auc)
