"""Rows that belong together, such as the monthly snapshots of one customer."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from xstab.data.dataset import ENTITY, ROW, column_type
from xstab.data.levels import key
from xstab.data.profile import FEW_LEVELS, Column, is_code, names_an_owner
from xstab.seeds import stream

UNKNOWN = -1  # the `_entity` of a row that names none
ALIKE = 0.5  # a `_resemblance` from which a model can recognise an entity's other rows
COMPARED_COLUMNS, COMPARED_ROWS = 50, 2000


def entity_codes(column: pd.Series) -> np.ndarray:
    """A hash of each row's level, so that an entity has one number in every extract."""
    codes, values = pd.factorize(column)  # a gap is -1, and so takes the last number below
    hashes = pd.util.hash_array(np.array([key(value) for value in values], dtype=object))
    return np.append((hashes >> 1).astype(np.int64), UNKNOWN)[codes]


def entities_of(table: pd.DataFrame) -> np.ndarray:
    """(rows,) equal for the rows of one entity. A row without an entity is one of its own."""
    rows = table[ROW].to_numpy()
    if ENTITY not in table:
        return rows
    return np.where(table[ENTITY] == UNKNOWN, UNKNOWN - rows, table[ENTITY])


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
