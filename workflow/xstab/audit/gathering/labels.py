"""From the label's column to each row's outcome, as the models' task has it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from xstab.audit.evidence import column_of
from xstab.audit.gathering.matchup import Matchup
from xstab.config.audit import AuditOptions
from xstab.data.labels import YES, is_among, is_yes_or_no, number_labels
from xstab.data.levels import Levels, key
from xstab.errors import XstabError, listing
from xstab.model.decisions import Policy
from xstab.model.model import Model


def outcomes_of(table: pd.DataFrame, matchup: Matchup) -> tuple[np.ndarray | None, dict[str, str]]:
    """Each row's outcome if there is a label, and a statement of what that is."""
    options = matchup.options
    if options.label is None:
        return None, {}
    if options.train is not None and options.label not in table:
        return None, {"Outcomes": f"The rows have no column '{options.label}', so none are judged."}
    outcomes, statement = model_outcomes(table, options, matchup.policies[0], matchup.old)
    return outcomes, {"Outcomes": f"{statement} {matchup.counting.in_words(options)}".strip()}


def model_outcomes(
    table: pd.DataFrame, options: AuditOptions, policy: Policy, view: Model
) -> tuple[np.ndarray, str]:
    """As `adverse_outcomes`, for any model. A regressor's are numbers, with the adverse end up."""
    assert options.label is not None
    column = column_of(table, options.label, "the label")
    if view.outcome.is_number:
        if options.bad_label is not None:
            raise XstabError("A regressor is judged by numbers, so leave out `bad_label`.")
        text = f"The outcome is '{column.name}', which {column.count():,} rows have."
        numbers = np.full(len(column), np.nan)
        numbers[column.notna()] = number_labels(column.dropna())
        return policy.sign * numbers, text
    if not view.whole:
        bare = view.interface.kind == "function" and not policy.probability
        return adverse_outcomes(table, options, policy, None if bare else view.classes)
    if options.bad_label is None:
        flags = np.isin(class_numbers(column, view.whole.classes), view.chosen)
    else:
        named = options.bad_label
        listed = named if isinstance(named, list) else str(named).split(",")
        flags = is_among(column, listed).to_numpy()
    return _stated(column, _flags(column, pd.Series(flags)))


def over_all_classes(table: pd.DataFrame, matchup: Matchup) -> list[np.ndarray] | None:
    """Both models' probabilities of every class, and the labels, if they share several classes."""
    old, new, options = matchup.old.whole, matchup.new.whole, matchup.options
    if not (old and new) or old.classes != new.classes or options.bad_label is not None:
        return None
    labels = class_numbers(table[options.label], old.classes)
    return [old.predict(matchup.rows), new.predict(matchup.rows), labels]


def class_numbers(column: pd.Series, classes: Sequence[Any]) -> np.ndarray:
    """(rows,) the position of each label among the model's classes, and NaN for a gap."""
    values, known = column.dropna().unique(), Levels(classes)
    found = {value: known.find(value) for value in values}
    yes_or_no = all(len(each) == 2 and is_yes_or_no(each) for each in (classes, values))
    if yes_or_no and None in found.values():
        return _flags(column, is_among(column, [key(classes[1]) in YES]))
    if unknown := [value for value, level in found.items() if level is None]:
        raise XstabError(
            f"The label '{column.name}' holds {listing(unknown)}, but the model's classes are "
            f"{listing(classes)}. Recode it, or name the bad one as `bad_label`."
        )
    positions = {value: list(classes).index(level) for value, level in found.items()}
    return column.astype(object).map(positions).to_numpy(dtype=np.float64, na_value=np.nan)


def adverse_outcomes(
    table: pd.DataFrame, options: AuditOptions, policy: Policy, classes: Sequence[Any] | None
) -> tuple[np.ndarray, str]:
    """(rows,) 1 for an adverse outcome, 0 for the other and NaN for none; and a statement.

    `classes` is None for a bare score, whose direction says nothing of the label's.
    """
    assert options.label is not None
    column = column_of(table, options.label, "the label")
    if options.bad_label is not None:
        if column.nunique() > 2:
            raise XstabError(f"The label '{column.name}' has {column.nunique():,} values, not two.")
        bad = _flags(column, is_among(column, [options.bad_label]))
    else:
        second = class_numbers(column, classes or (0, 1))
        bad = second if classes is None or policy.sign > 0 else 1 - second
    return _stated(column, bad)


def _stated(column: pd.Series, bad: np.ndarray) -> tuple[np.ndarray, str]:
    if len(np.unique(bad[~np.isnan(bad)])) < 2:
        raise XstabError(f"The label '{column.name}' needs rows of both outcomes, to judge by.")
    values = "' or '".join(map(str, column[bad == 1].unique()))
    text = (
        f"The outcome is adverse where '{column.name}' is '{values}', as in "
        f"{np.nanmean(bad):.1%} of the {np.isfinite(bad).sum():,} rows with a label."
    )
    return bad, text


def _flags(column: pd.Series, flags: pd.Series) -> np.ndarray:
    return np.where(column.isna(), np.nan, flags.to_numpy(dtype=bool))
