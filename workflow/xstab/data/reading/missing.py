"""Cells that stand for no value. Among numbers any usual mark does; among words, fewer."""

import re

import numpy as np
import pyarrow.compute as pc

from xstab.config.datasets import Code
from xstab.data.levels import fold
from xstab.data.reading.cells import Cells, among, flags, matches
from xstab.errors import counted, listing

_ERRORS = {"#N/A", "#NA", "#NV", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
# Case matters among words: Na is an element and Nan a name.
_AMONG_WORDS = _ERRORS | {"N/A", "n/a", "N.A.", "n.a.", "NaN", "nan", "NaT", "<NA>", "\\N", "?"}
_AMONG_WORDS |= {"NULL", "null", "Null", "(null)", "(blank)", "."}
_DASHES = {"-", "--", "---", "\u2013", "\u2014"}
_MARKS = {mark.lower() for mark in _AMONG_WORDS | _DASHES}
_MARKS |= {"", "na", "n.a", "none", "nil", "missing", "..", "...", "-nan", "n/d", "n.d.", "k.a."}
_MARKS |= {"0000-00-00", "0000-00-00 00:00:00", "#wert!", "#zahl!", "#bezug!"}


def is_mark(cell: str) -> bool:
    return cell.lower() in _MARKS


def marks(cells: Cells) -> np.ndarray:
    """The values that are missing in a column of numbers, dates or true and false."""
    return among(pc.ascii_lower(cells.values), _MARKS)


def marks_among_words(cells: Cells, blank: np.ndarray) -> np.ndarray:
    """The values that are missing in a column of categories."""
    found = among(cells.values, _AMONG_WORDS)
    if not among(cells.values, {"+", "++"}).any():
        found |= among(cells.values, _DASHES)
    # Among codes such as EU and APAC, NA is North America or Namibia.
    na = among(cells.values, {"NA"})
    others = ~(found | blank | na)
    codes = matches(cells.values, "[A-Z]{2}|APAC|EMEA|LATAM|APJ|ANZ|MEA|ROW") & others
    if codes.sum() < others.sum() / 2 or among(cells.values, {"NO"}).any() & (others.sum() <= 2):
        found |= na
    return found


def declared(cells: Cells, codes: list[Code]) -> np.ndarray:
    """The values that are empty, or spell one of the user's codes."""
    found = flags(pc.equal(cells.values, ""))
    if codes:
        texts = {fold(code) for code in codes} | {str(code).lower().strip() for code in codes}
        found |= among(pc.utf8_lower(cells.values), texts)
    if whole := [str(int(number)) for number in numeric(codes) if number.is_integer()]:
        found |= matches(cells.values, rf"({'|'.join(whole)})([.,]0{{1,2}})?")
    return found


def numeric(codes: list[Code]) -> list[float]:
    """The codes that are numbers, however they are written."""
    texts = [str(code).strip() for code in codes]
    return [float(t) for t in texts if re.fullmatch(r"[-+]?(\d+\.?\d*(e[-+]?\d+)?|inf)", t)]


def note_missing(cells: Cells, gaps: np.ndarray) -> None:
    written = gaps & flags(pc.not_equal(cells.values, ""))
    if written.any():
        spellings = listing(pc.unique(cells.values.filter(written)).to_pylist(), most=4)
        count = counted(cells.count(written), "cell")
        cells.note(f"read {count} as missing ({spellings}).")
