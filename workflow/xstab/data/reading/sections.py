"""Headings and subtotals between the rows of data.

A row goes only if it is unlike the ordinary rows in more than its name or its gaps. One that may
be data stays, with a note.
"""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from xstab.data.reading.cells import flags, matches
from xstab.data.reading.grid import Grid
from xstab.data.reading.header import SAMPLE_ROWS, describe, is_figure
from xstab.data.reading.missing import is_mark
from xstab.errors import counted

_SUBTOTAL = r"sub[- ]?totals?|zwischensumme|sous-total"
TOTAL = (
    rf"(?:(?:grand|overall) ?)?(?:{_SUBTOTAL}|totals?|totale|totaal|sum|summe"
    r"|gesamt(?:summe|ergebnis)?|ergebnis)(?: general| général)? ?:?"
)
_NAMED_TOTAL = rf"(?i)\W*(?:{TOTAL}(?:[ :(].*)?|.* \(?{TOTAL})\W*"
_MOST_CELLS = 1_000_000  # with more in such rows, they are a kind of data


def section_rows(grid: Grid, keep: np.ndarray, notes: list[str]) -> np.ndarray:
    """The positions of the headings and subtotals, among the rows in `keep`."""
    if len(grid.columns) < 2:
        return np.arange(0)
    lone, labels = _leading_cells(grid, keep)
    odd = lone | (labels >= 0)
    ordinary = keep & ~odd
    if not 0 < odd.sum() <= min(ordinary.sum(), _MOST_CELLS / len(grid.columns)):
        return np.arange(0)

    sample = np.flatnonzero(ordinary)[:: ordinary.sum() // SAMPLE_ROWS + 1]
    rows, usual = _cells(grid, np.flatnonzero(odd)), _cells(grid, sample)
    verdicts = [
        _subtotals(grid, rows[labels[rows.index] == p], p, usual, ordinary)
        for p in np.unique(labels[labels >= 0])
    ]
    for p in usual.columns[usual.ne("").any()][:2]:
        if len(texts := rows[p][lone[rows.index] & rows[p].ne("")]):
            verdicts.append(_headings(grid, texts, usual, keep & ~lone))
    skip, doubt = np.zeros((2, len(keep)), bool)
    for sure, possible in verdicts:
        skip[sure.index[sure]] = True
        doubt[possible.index[possible]] = True

    def told(found: np.ndarray) -> str:
        first, count = found.argmax(), counted(int(found.sum()), "row")
        return f"{count}, the first in row {grid.rows[first]:,}: {describe(list(rows.loc[first]))}"

    if skip.any():
        notes.append(f"Skipped headings or subtotals in {told(skip)}.")
    if (kept := doubt & ~skip).any():
        notes.append(f"Kept as data {told(kept)}. If they are headings or subtotals, delete them.")
    return np.flatnonzero(skip)


def _headings(
    grid: Grid, texts: pd.Series, usual: pd.DataFrame, fuller: np.ndarray
) -> tuple[pd.Series, pd.Series]:
    """Of the cells of one column that are alone in their rows: sure headings, and possible ones."""
    column = usual[texts.name]
    new = ~_occur(texts, grid, fuller)
    if _holds_digits(column):
        sure = new & _is_foreign(texts, column)
        return sure, sure
    # Where the other columns are often empty, a row with one cell is no surprise.
    full = usual.drop(columns=column.name).ne("").mean() > 0.9
    possible = pd.Series(full.sum() > 1, texts.index)
    if not usual.map(is_figure).any(axis=None):
        return possible & False, possible
    opens_table = len(texts) > 1 and texts.index[0] < fuller.argmax()
    marked = texts.str.contains(r":$|^[-=*#]{2}")
    return possible & new & (_holds_levels(column) | opens_table | marked), possible


def _subtotals(
    grid: Grid, rows: pd.DataFrame, p: int, usual: pd.DataFrame, ordinary: np.ndarray
) -> tuple[pd.Series, pd.Series]:
    """Of the rows that column `p` calls a total: sure subtotals, and possible ones."""
    label, others = rows[p], rows.drop(columns=p)
    figures = others.map(is_figure)
    words = others.ne("") & ~figures
    # Only the name of its group may stand before a subtotal's label.
    leads = ~figures.loc[:, :p].any(axis=1)
    for before in range(p):
        leads &= rows[before].eq("") | _occur(rows[before], grid, ordinary)
    plain = leads & ~words.loc[:, p:].any(axis=1)
    gaps = others.eq("").loc[:, usual.ne("").all()]
    texts = [c for c in gaps if not usual[c].map(is_figure).any()]
    sparse = (gaps.mean(axis=1) >= 0.5) | gaps[texts].any(axis=1)
    is_bare, among_levels = label.str.fullmatch(f"(?i){TOTAL}"), _holds_levels(usual[p])
    sparse &= is_bare | ~label.duplicated(keep=False)  # "Total loss"
    adds_up = _add_up(grid, others, ordinary)
    group = label.str.replace(f"(?i){TOTAL}", "", regex=True).str.strip()
    shown = adds_up | (group.ne("") & group.isin(usual[p]))
    is_subtotal = label.str.contains(f"(?i){_SUBTOTAL}")
    sure = sparse & (shown | is_subtotal | ~figures.any(axis=1) | (adds_up.mean() > 0.5))
    sure = plain & (sure | (adds_up & ~words.any(axis=1)))
    evidence = pd.DataFrame({"sure": sure, "possible": shown | (plain & sparse)})
    mostly = evidence.groupby(label).transform("mean") > 0.5
    # Its name is enough only where it cannot be one more level, as after 18-24 and 25-34.
    foreign = _is_foreign(label, usual[p]) & _holds_digits(usual[p]) & (is_bare | sparse)
    named = (foreign | is_subtotal) & leads & (words.sum(axis=1) <= 1) & (not among_levels)
    return mostly["sure"] | named, mostly["possible"]


def _occur(cells: pd.Series, grid: Grid, rows: np.ndarray) -> pd.Series:
    """Which cells of one column are also in some of these other rows."""
    values = pc.unique(grid.columns[cells.name].filter(rows))
    return cells.isin(pc.utf8_trim_whitespace(values).to_pylist())


def _add_up(grid: Grid, rows: pd.DataFrame, ordinary: np.ndarray) -> pd.Series:
    """Whether half of a row's numbers are sums of the ordinary rows since the last such row."""
    section = np.searchsorted(rows.index, np.flatnonzero(ordinary))
    given, agree = np.zeros((2, len(rows)))
    for p in rows.columns[rows.map(is_figure).any()][:10]:
        cells = pc.replace_substring_regex(grid.columns[p], r"[,\s$€£]", "")
        numbers = pc.if_else(matches(cells, r"-?\d+(\.\d+)?"), cells, "0").cast("float64")
        values = numbers.to_numpy()
        total, parts = values[rows.index], values[ordinary]
        sums, terms = (np.bincount(section, w, len(rows) + 1)[:-1] for w in (parts, parts != 0))
        given += total != 0
        agree += (total != 0) & (terms > 1) & np.isclose(total, sums, rtol=1e-4)
    return pd.Series((agree > 0) & (agree >= given / 2), rows.index)


def _holds_levels(column: pd.Series) -> bool:
    return bool(column.duplicated(keep=False).mean() > 0.95)


def _holds_digits(column: pd.Series) -> bool:
    """True for numbers, dates and codes such as C017."""
    return bool(column[column != ""].str.contains(r"\d").mean() > 0.95)


def _is_foreign(texts: pd.Series, column: pd.Series) -> pd.Series:
    """Which texts have letters, and unlike the column's: no digit, a space, or any at all."""
    foreign = pd.Series(not column.str.contains("[A-Za-z]").any(), texts.index)
    foreign |= ~texts.str.contains(r"\d")
    if not column.str.contains(" ").any():
        foreign |= texts.str.contains(" ")
    return foreign & ~texts.map(is_figure)


def _leading_cells(grid: Grid, keep: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which rows have one filled cell, and the column in which each is called a total, or -1.

    A column is asked only about the rows with fewer than three filled cells so far.
    """
    found, counts = np.flatnonzero(keep), np.zeros(len(keep), np.int8)
    labels = np.full(len(keep), -1)
    for p, column in enumerate(grid.columns):
        cells = column if len(found) == len(column) else column.take(found)
        counts[found] += flags(pc.not_equal(pc.utf8_trim_whitespace(cells), ""))
        named = matches(cells, _NAMED_TOTAL) & (labels[found] < 0)
        texts = pd.Series(cells.filter(named).to_pylist(), found[named], dtype=object)
        # A word that often follows itself is a level.
        repeats = texts[texts.eq(texts.shift()) & (texts.index.diff() == 1)].value_counts()
        labels[texts.index[~texts.isin(repeats.index[repeats > 2])]] = p
        if not len(found := found[counts[found] < 3]):
            break
    return counts == 1, labels


def _cells(grid: Grid, positions: np.ndarray) -> pd.DataFrame:
    """These rows by column position, with every mark of a missing value as an empty cell."""
    columns = (map(str.strip, column.take(positions).to_pylist()) for column in grid.columns)
    cells = {p: ["" if is_mark(c) else c for c in column] for p, column in enumerate(columns)}
    return pd.DataFrame(cells, positions, dtype=object)
