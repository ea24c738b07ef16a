"""One spelling for each level of a column of text."""

from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xstab.data.levels import fold
from xstab.data.reading.cells import Cells, matches
from xstab.data.reading.spelling import counted, quote

_FEW_LEVELS = 50


def read_levels(cells: Cells, present: np.ndarray, notes: list[str]) -> pa.Array:
    """Each distinct value in the commonest of the spellings that share its `fold`."""
    if _are_identifiers(cells, present):
        return cells.values
    values = cells.values.to_pylist()
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for i in np.flatnonzero(present):
        spellings[fold(values[i])][values[i]] += int(cells.counts[i])
    renamed: dict[str, str] = {}
    for counts in spellings.values():
        # Ties do not depend on the order of the rows.
        commonest = max(counts, key=lambda text: (counts[text], text.isascii(), text))
        renamed |= {text: commonest for text in counts if text != commonest}
    if renamed:
        examples = ", ".join(f"{quote(a)} as {quote(b)}" for a, b in list(renamed.items())[:3])
        count = counted(len(renamed), "spelling")
        notes.append(f"Column '{cells.name}': merged {count}, reading {examples}.")
    if dotted := next((key for key in spellings if f"{key}." in spellings), None):
        one, other = (quote(next(iter(spellings[key]))) for key in (dotted, f"{dotted}."))
        notes.append(f"Column '{cells.name}': kept {one} and {other} as two levels; check them.")
    return pa.array([renamed.get(text, text) for text in values], cells.values.type)


def _are_identifiers(cells: Cells, present: np.ndarray) -> bool:
    """Keys such as aB3x and Ab3X are different things, not different spellings."""
    values = cells.values.filter(present)
    count, rows = len(pc.unique(pc.utf8_lower(values))), cells.count(present)
    coded = matches(values, r"\S*\d\S*").sum() > len(values) / 2
    if count > _FEW_LEVELS:
        return bool(coded or count > rows / 2)
    return len(values) == rows and bool(coded or count > max(10, 0.8 * rows))
