"""From a column of a user's table to the labels of an `Outcome`."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from xstab.data.levels import Levels, key
from xstab.data.outcome import MOST_CLASSES, MULTICLASS, REGRESSION, Outcome
from xstab.errors import XstabError, counted, listing, suggest

YES, NO = ("1", "yes", "y", "t", "on"), ("0", "no", "n", "f", "off")


def is_yes_or_no(levels: Iterable[Any]) -> bool:
    """True for 0 and 1, no and yes, and the like, whose positive class goes without saying."""
    return sorted(key(level) in YES for level in levels if key(level) in YES + NO) == [False, True]


def meant_by(value: Any, levels: Levels) -> list[Any]:
    """The levels that a setting names. YAML reads an unquoted yes or no as a boolean."""
    spellings = (YES if value else NO) if isinstance(value, bool) else (value,)
    return [level for each in spellings for level in levels.alike(each)]


def is_among(column: pd.Series, wanted: list[Any]) -> pd.Series:
    """True where the column holds one of the values. Each must occur."""
    levels = column.dropna().unique()
    known, found = Levels(levels), []
    for value in wanted:
        if not (matches := meant_by(value, known)):
            shown = sorted(key(v) if isinstance(v, float) else str(v) for v in levels)
            raise XstabError(
                f"Column '{column.name}' has no value '{value}'. {suggest(value, shown)}"
            )
        found += matches
    return column.isin(found)


def labels_of(column: pd.Series, rule: dict[str, Any]) -> tuple[pd.Series, dict[str, Any]]:
    """The labels, and the rule as it was applied, for `labels_like` and `Outcome.of`."""
    if rule.get("task") == REGRESSION:
        return number_labels(column), rule | Outcome("regression").stored()
    if rule.get("task") != MULTICLASS:
        return binary_labels(column, rule)
    names = sorted(column.unique().tolist())
    if not 2 < len(names) <= MOST_CLASSES:
        mend = "Leave out `task`" if len(names) < 3 else "For a number, set `task: regression`"
        raise XstabError(
            f"The label '{column.name}' has {len(names):,} classes, and `task: multiclass` takes 3 "
            f"to {MOST_CLASSES}. {mend}."
        )
    names = [_for_json(name) for name in names]
    rule = rule | Outcome("multiclass", tuple(names)).stored() | {"names": names}
    return pd.Series(pd.factorize(column, sort=True)[0], column.index), rule


def binary_labels(column: pd.Series, rule: dict[str, Any]) -> tuple[pd.Series, dict[str, Any]]:
    """True for the positive class, and the rule as it was applied, for `labels_like`."""
    where, levels = f"The label '{column.name}'", column.unique()
    if len(levels) < 2:
        has = f"only one class, {listing(levels)}" if len(levels) else "no values"
        raise XstabError(f"{where} has {has}. A model needs two classes.")

    if (above := rule.get("above")) is not None:
        if not pd.api.types.is_numeric_dtype(column):
            raise XstabError(f"{where} is not a number, so give `positive` in place of `above`.")
        rule = rule | {"above": float(column.median() if above == "median" else above)}
        labels = column > rule["above"]
    elif isinstance(rule.get("positive"), list):
        labels = is_among(column, rule["positive"])
    elif len(levels) > 2:
        raise XstabError(
            f"{where} has more than two classes: {len(levels):,}, namely {listing(levels)}. "
            "Set `task` to multiclass or regression. To cut it in two, list the positive classes, "
            "as in `positive: [a, b]`, or for a number give `above`."
        )
    elif rule.get("positive") is not None:
        labels = is_among(column, [rule["positive"]])
    elif is_yes_or_no(levels):
        labels = is_among(column, [True])
    else:
        raise XstabError(f"{where} has the classes {listing(levels)}. Name one as `positive`.")

    if labels.all() or not labels.any():
        raise XstabError(
            f"{where} has only one class under its rule. Change `positive` or `above`."
        )
    if above is None:
        rule = rule | {"classes": {key(v): bool(labels[column == v].iloc[0]) for v in levels}}
        if len(levels) == 2:  # the negative class and the positive one, for an exported model
            names = [column[labels == side].iloc[:1].tolist()[0] for side in (False, True)]
            rule["names"] = [_for_json(name) for name in names]
    return labels, rule


def number_labels(column: pd.Series) -> pd.Series:
    """The labels of a regression, if they are finite numbers that vary."""
    where = f"The label '{column.name}'"
    if not pd.api.types.is_numeric_dtype(column):
        text = column[pd.to_numeric(column, errors="coerce").isna()].unique()
        raise XstabError(f"{where} must be a number, but it holds {listing(text, most=3)}.")
    numbers = column.astype(np.float64)
    if not np.isfinite(numbers).all():
        rows = counted(np.isinf(numbers).sum(), "row")
        raise XstabError(f"{where} is infinite in {rows}. Mend those.")
    if not numbers.max() > numbers.min():
        raise XstabError(f"{where} does not vary, so there is nothing to predict.")
    return numbers


def labels_like(column: pd.Series, rule: dict[str, Any]) -> pd.Series:
    """A later extract's labels, by the old one's rule. A class that the rule lacks is refused."""
    outcome = Outcome.of(rule)
    if outcome.is_number:
        return number_labels(column)
    if outcome.is_multiclass:
        levels, names = Levels(outcome.classes), list(outcome.classes)
        if new := [value for value in column.unique() if levels.find(value) is None]:
            raise XstabError(
                f"The label '{column.name}' has classes that the old extract lacks: {listing(new)}."
            )
        return column.map({value: names.index(levels.find(value)) for value in column.unique()})
    if "classes" not in rule:
        if not pd.api.types.is_numeric_dtype(column):
            raise XstabError(f"The label '{column.name}' is not a number, as it was before.")
        return column > rule["above"]
    known = {value: rule["classes"].get(key(value)) for value in column.unique()}
    if unknown := [value for value, positive in known.items() if positive is None]:
        if not isinstance(rule.get("positive"), list):
            raise XstabError(
                f"The label '{column.name}' has classes that the old extract lacks: "
                f"{listing(unknown)}. List the positive ones, as in `positive: [a]`."
            )
        known |= dict.fromkeys(unknown, False)
    return column.map(known).astype(bool)


def _for_json(name: Any) -> int | float | str:
    if isinstance(name, float) and name.is_integer():
        return int(name)
    return name if isinstance(name, int | float) else str(name)
