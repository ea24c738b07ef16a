"""What each column of a new table is good for, and which one says whose each row is."""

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
ALIKE = 0.5  # a `_resemblance` from which a model can recognise an entity's other rows
COMPARED_COLUMNS, COMPARED_ROWS = 50, 2000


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


@dataclass(frozen=True)
class LikelyEntity:
    """A column whose values repeat, and so may say which entity each row is about."""

    name: str
    distinct: int
    sure: bool  # it is an identifier, and its name or the likeness of its rows confirms that

    def __str__(self) -> str:
        return f"'{self.name}' repeats, with {self.distinct:,} different values"


def likely_entity(table: pd.DataFrame, columns: list[Column]) -> LikelyEntity | None:
    """The column that best shows rows to belong together, by its name and by their resemblance.

    Of several, the coarsest is best, since a customer's accounts then stay together too.
    """
    repeating = [c for c in columns if FEW_LEVELS < c.distinct < len(table) - c.missing]
    repeating = [c for c in repeating if _could_identify(table[c.name], c)]
    if not repeating:
        return None
    varying = [c.name for c in columns if not c.left_out][:COMPARED_COLUMNS]
    ranks = {name: _ranks(table[name]) for name in varying}
    found = []
    for column in repeating:
        identifier = (column.left_out or "").startswith("identifier")
        owner = identifier and names_an_owner(column.name)
        # A few equal values are chance, as among remarks or amounts.
        common = column.distinct < 0.9 * (len(table) - column.missing)
        others = [values for name, values in ranks.items() if name != column.name]
        alike = common and _resemblance(table[column.name], others) >= ALIKE
        if owner or alike or (identifier and common):
            sure = owner or (identifier and alike)
            found.append((not sure, not alike, not identifier, column.distinct, column.name))
    if not found:
        return None
    unsure, _, _, distinct, name = min(found)
    return LikelyEntity(name, distinct, not unsure)


def _could_identify(values: pd.Series, column: Column) -> bool:
    if column.type == "number" and not column.left_out:
        known = values.dropna()
        scattered = known.max() - known.min() > 1000 * column.distinct and (known % 1 == 0).all()
        return bool(scattered) or is_code(known, column.distinct)
    return column.type != "date"


def _ranks(values: pd.Series) -> np.ndarray:
    """Whole numbers for a category, and fractions that keep the order for anything else."""
    if column_type(values) == "category":
        return pd.factorize(values)[0]
    return values.rank(pct=True, na_option="bottom").to_numpy(dtype=np.float32)


def _resemblance(groups: pd.Series, others: list[np.ndarray]) -> float:
    """0 if two rows of a group differ in the other columns as any two do, and 1 if not at all."""
    codes, rng = pd.factorize(groups)[0], stream(0, "resemblance")
    rows = rng.permutation(np.flatnonzero(codes >= 0))
    rows = rows[np.argsort(codes[rows], kind="stable")]
    at = rng.permutation(np.flatnonzero(np.diff(codes[rows]) == 0))[:COMPARED_ROWS]
    first, partners = rows[at], (rows[at + 1], rng.choice(rows, len(at)))

    def distance(ranks: np.ndarray, second: np.ndarray) -> float:
        apart = np.abs(ranks[first] - ranks[second])
        return float((apart if ranks.dtype.kind == "f" else apart > 0).mean())

    distances = [[distance(ranks, second) for second in partners] for ranks in others]
    shares = [within / between for within, between in distances if between]
    return 1 - float(np.mean(shares)) if shares else 0.0
