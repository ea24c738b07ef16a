"""What each column of a new table is good for."""

import re
from dataclasses import dataclass

import pandas as pd

from xstab.data.dataset import column_type
from xstab.data.encoding import KEPT_LEVELS, MOST_LEVELS

ID_WORDS = {"id", "uuid", "guid", "key", "index", "unnamed", "rownames"}
_NUMBER = "(id|no|nr|num|number|key|ref|code)"
# Names for a person or thing that can have several rows. `loan` alone would be an amount.
OWNER = re.compile(
    "(customer|cust|client|account|acct|borrower|applicant|patient|user|member|subject|person"
    f"|participant|employee|student|household|company|firm|entity)({_NUMBER}|name|uuid)?"
    f"|(loan|contract|policy|card|device){_NUMBER}"
)
FEW_LEVELS = 20  # a column with no more values is no identifier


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
