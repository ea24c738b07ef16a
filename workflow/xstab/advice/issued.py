"""Plans that people were given, from `advise` or from any tool that writes changed rows."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from xstab.advice.result import ADVICE, FOLLOWED, Advice, load_advice
from xstab.advice.words import shown
from xstab.data.levels import Levels, fold
from xstab.data.rows import as_table, named
from xstab.errors import XstabError, about, listing


@dataclass(frozen=True, eq=False)
class Issued:
    """The tables have a line for each plan."""

    ids: pd.Series
    followed: pd.DataFrame  # the applicant at the plan's targets
    before: pd.DataFrame  # and as they were. The same again, where that is not known
    limits: pd.DataFrame  # how far beyond its target each number may go, or NaN
    origins: pd.DataFrame  # the number of its "advice", and of its "plan" there if it has one
    settings: dict[str, Any] = field(default_factory=dict)  # of the last `Advice` among them
    thresholds: tuple[float, ...] = ()  # at which each `Advice` among them was made

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, which: np.ndarray) -> "Issued":
        tables = {n: each for n, each in vars(self).items() if n not in ("settings", "thresholds")}
        return replace(
            self, **{n: each[which].reset_index(drop=True) for n, each in tables.items()}
        )

    @property
    def tells_changes(self) -> np.ndarray:
        """(plans,) False where `before` is only the row that has the same id today."""
        return self.origins["plan"].notna().to_numpy()

    def changes(self, features: Sequence[str]) -> pd.Series:
        """Each plan in words."""
        parts: list[list[str]] = [[] for _ in range(len(self))]
        for name in features:
            now, target = (each[name].astype(object) for each in (self.before, self.followed))
            now, target = now.where(now.notna(), None), target.where(target.notna(), None)
            for at in np.flatnonzero(now.to_numpy() != target.to_numpy()).tolist():
                parts[at].append(f"{name} from {_shown(now[at])} to {_shown(target[at])}")
        return pd.Series(["; ".join(each) for each in parts], dtype="str")


def read_issued(
    given: Any,
    table: pd.DataFrame,
    id: str | None,
    needed: Sequence[str],
    wanted: Sequence[str],
    read: Callable[[Path], pd.DataFrame],
) -> Issued:
    """`given` is an `Advice`, its folder, a table of changed rows or its file, or a list of those.

    The result has the `needed` columns, and those of the `wanted` that can be had, in the types of
    `table`. Where `id` names a column of that, any that the plans lack are taken from its rows.
    """
    is_list = isinstance(given, list | tuple)
    parts = []
    for number, each in enumerate(given if is_list else [given], start=1):
        with about(f"advice {number}" if is_list and len(given) > 1 else "advice"):
            parts.append(_completed(_as_given(each, id, read), table, id, needed, wanted))
    if not parts:
        raise XstabError("The advice holds no plan.")
    followed, before = (
        pd.concat([getattr(part, name) for part in parts], ignore_index=True, join="inner")
        for name in ("followed", "before")
    )
    ids = pd.concat([part.ids for part in parts], ignore_index=True)
    ids = (ids.astype("str") if ids.dtype == object else ids).rename(None)
    limits = pd.concat([part.limits for part in parts], ignore_index=True)
    settings = next((part.settings for part in reversed(parts) if part.settings), {})
    numbered = (part.origins.assign(advice=at) for at, part in enumerate(parts, start=1))
    origins = pd.concat(numbered, ignore_index=True)
    thresholds = tuple(each for part in parts for each in part.thresholds)
    return Issued(ids, followed, before, limits, origins, settings, thresholds)


def numbered_plans(numbers: Sequence[int | None]) -> pd.DataFrame:
    """The `origins` of one advice."""
    return pd.DataFrame({"advice": 1, "plan": pd.array(numbers, dtype="Int64")})


def is_saved(path: Path) -> bool:
    """True for a folder of advice, and for a file that is as `advise` left it in one."""
    return path.is_dir() or path.name in ADVICE.earlier_files(path.parent)


def _as_given(given: Any, id: str | None, read: Callable[[Path], pd.DataFrame]) -> Issued:
    """Its ids are named after their column, if they are known to come from one."""
    if isinstance(given, str | PathLike):
        path = Path(given).expanduser()
        given = _saved(path) if is_saved(path) else read(path)
    if isinstance(given, Issued):
        return given
    if isinstance(given, Advice):
        return _of_advice(given)
    table = named(as_table(given))
    name = None if table.index.name == "id" else table.index.name  # as `advise` calls row numbers
    ids = table[id] if id in table else pd.Series(table.index.to_flat_index()).rename(name)
    table = table.reset_index(drop=True)
    return Issued(
        ids.reset_index(drop=True), table, table[[]], table[[]], numbered_plans([None] * len(table))
    )


def _saved(path: Path) -> Advice:
    """The file of followed rows stands for the first plans, whose values the folder has exactly."""
    if path.is_dir():
        return load_advice(path)
    if path.stem != Path(FOLLOWED).stem:
        raise XstabError(f"{path} is no table of changed rows. Give its folder, {path.parent}.")
    advice = load_advice(path.parent)
    return replace(advice, plans=advice.plans[advice.plans["plan"] == 1])


def _of_advice(advice: Advice) -> Issued:
    """With every plan of each row, since each was a promise."""
    lines, first = advice.plans, named(advice.followed)
    before = _with(first, lines[lines["plan"] == 1], "now")
    tables, numbers = [first], [1] * len(first)
    for number, own in lines[lines["plan"] > 1].groupby("plan"):
        tables.append(_with(before[before.index.isin(own["id"])], own, "target"))
        numbers += [number] * len(tables[-1])
    followed = pd.concat(tables)
    ids = pd.Series(followed.index).rename(advice.settings["id"])
    before = before.loc[followed.index]
    limits = lines.pivot(index=["id", "plan"], columns="feature", values="limit")
    limits = limits.reindex(pd.MultiIndex.from_arrays([followed.index, numbers]))
    followed, before, limits = (each.reset_index(drop=True) for each in (followed, before, limits))
    origins, threshold = numbered_plans(numbers), advice.policy.threshold
    assert threshold is not None
    return Issued(ids, followed, before, limits, origins, advice.settings, (threshold,))


def _with(table: pd.DataFrame, lines: pd.DataFrame, values: str) -> pd.DataFrame:
    """The table, by id, with these `values` of some lines of `Advice.plans`."""
    table = table.copy()
    for name, own in lines.groupby("feature"):
        cells = table[name].to_numpy(object, copy=True)
        cells[table.index.get_indexer(own["id"])] = own[values].to_numpy(object)
        table[name] = pd.Series(cells, table.index, dtype=object)
    return table


def _completed(
    given: Issued, table: pd.DataFrame, id: str | None, needed: Sequence[str], wanted: Sequence[str]
) -> Issued:
    """Ids that are only the rows' numbers say nothing of who is who, so they join nothing."""
    known = table[[]][:0]
    if id is not None and given.ids.name == id:
        theirs = pd.Index(table[id].astype("str"))
        places = theirs.get_indexer(given.ids.astype("str")) if theirs.is_unique else [-1]
        known = table.iloc[places].reset_index(drop=True) if min(places, default=0) >= 0 else known
    strangers = {fold(name).replace("_", " "): name for name in given.followed if name not in table}
    for name in (name for name in needed if name not in given.followed):
        if alike := strangers.get(fold(name).replace("_", " ")):  # its changes would be lost
            raise XstabError(f"Its column '{alike}' is called '{name}' in the rows. Rename it.")
    if lacking := [name for name in needed if name not in given.followed and name not in known]:
        raise XstabError(
            f"It lacks the columns {listing(lacking)}. Add them, or give the plans and the rows "
            "one column of ids, as `id`, so that they can be taken from the rows."
        )
    names = [n for n in dict.fromkeys([*needed, *wanted]) if n in given.followed or n in known]

    def first_of(*sources: pd.DataFrame) -> pd.DataFrame:
        found = {name: next(each[name] for each in sources if name in each) for name in names}
        return pd.DataFrame({name: _like(cells, table[name]) for name, cells in found.items()})

    followed = first_of(given.followed, known)
    return replace(given, followed=followed, before=first_of(given.before, known, given.followed))


def _like(cells: pd.Series, column: pd.Series) -> pd.Series:
    """As the rows hold them, since a file or another tool may have spelt them otherwise."""
    if column.dtype.kind in "iuf":
        numbers = pd.to_numeric(cells.astype(object), errors="coerce").astype(np.float64)
        if len(text := cells[numbers.isna() & cells.notna()]):
            raise XstabError(f"Column '{column.name}' holds '{text.iloc[0]}', which is no number.")
        with np.errstate(invalid="ignore"), suppress(ValueError, TypeError):  # a gap or a fraction
            if ((own := numbers.astype(column.dtype)) == numbers).all() or column.dtype.kind == "f":
                return own
        return numbers
    levels, cells = Levels(column.dropna().unique()), cells.astype(object)
    spelt = {each: levels.find(each) for each in cells.dropna().unique()}
    for each in [each for each, own in spelt.items() if own is None]:  # a spreadsheet's guard
        spelt[each] = levels.find(str(each).removeprefix("'"))
    cells = cells.map({each: each if own is None else own for each, own in spelt.items()})
    fits = None not in spelt.values() and (cells.notna().all() or column.dtype != bool)
    return cells.astype(column.dtype) if fits else cells


def _shown(value: Any) -> str:
    is_number = pd.api.types.is_number(value) and not pd.api.types.is_bool(value)
    return shown(float(f"{value:.7g}") if is_number else value)
