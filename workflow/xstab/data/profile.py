"""What each column of a new table is good for."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from xstab.data.dataset import column_type
from xstab.data.encoding import KEPT_LEVELS, MOST_LEVELS
from xstab.seeds import stream

ID_WORDS = {"id", "uuid", "guid", "key", "index", "unnamed", "rownames"}
_NUMBER = "(id|no|nr|num|number|key|ref|code)"
# Names for a person or thing that can have several rows. `loan` alone would be an amount.
OWNER = re.compile(
    "(customer|cust|client|account|acct|borrower|applicant|patient|user|member|subject|person"
    f"|participant|employee|student|household|company|firm|entity)({_NUMBER}|name|uuid)?"
    f"|(loan|contract|policy|card|device){_NUMBER}"
)
FEW_LEVELS = 20  # a column with no more values is no identifier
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


def names_an_owner(name: str) -> bool:
    """True for `customer`, `Account No.` and `patientID`, and not for `customer_age`."""
    return bool(OWNER.fullmatch(re.sub(r"[\W_]+", "", name.casefold())))


def is_code(numbers: pd.Series, distinct: int) -> bool:
    """True for whole numbers that count up with few gaps, or are all long and equally long."""
    low, high = numbers.min(), numbers.max()
    counter = high - low < 2 * distinct
    code = low >= 1e5 and len(f"{low:.0f}") == len(f"{high:.0f}") and distinct > 200
    return bool(counter or code) and not (numbers % 1 != 0).any()


def _why_not_a_feature(values: pd.Series, kind: str, distinct: int) -> str | None:
    if distinct < 2:
        return "constant" if distinct else "empty"
    if kind == "date":
        return "date"
    name, unique = str(values.name), distinct == len(values)
    named = words(name) & (ID_WORDS if unique else {"id", "uuid"}) or names_an_owner(name)
    if kind == "category":
        mostly_other = 2 * values.value_counts().iloc[:KEPT_LEVELS].sum() < len(values)
        wordy = distinct > FEW_LEVELS and (named or mostly_other or 2 * distinct > len(values))
        return "identifier or free text" if wordy or distinct > MOST_LEVELS else None
    if distinct <= FEW_LEVELS or (values % 1 != 0).any():
        return None
    return "identifier" if named or (unique and is_code(values, distinct)) else None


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
        counts = np.bincount(codes[half], minlength=codes.max() + 1) + 1
        by_level[~half] = (positives / counts)[codes[~half]]
    return any(_separation(score, labels) >= LEAK_AUC for score in [*scores, by_level])


def _separation(scores: np.ndarray, labels: np.ndarray) -> float:
    """The AUC, in whichever direction is higher."""
    positives, negatives = labels.sum(), (~labels).sum()
    if not positives or not negatives:
        return 0.5
    auc = (pd.Series(scores).rank().to_numpy()[labels].mean() - (positives + 1) / 2) / negatives
    return max(auc, 1 - auc)
