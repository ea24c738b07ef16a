"""The reasons that customers are given, each of which stands for some features."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from xstab.config.files import read_as_text
from xstab.data.levels import fold, tidy
from xstab.data.reading import read_table
from xstab.data.rows import has_names, named
from xstab.errors import XstabError, about, listing, suggest

HEADS = {"feature", "reason"}
Pairs = list[tuple[str, str]]  # (feature, reason)


@dataclass(frozen=True)
class ReasonCodes:
    names: list[str]  # sorted
    of_feature: np.ndarray  # (features,) the position of each one's reason
    mapping: dict[str, list[str]] | None  # as the user gave it, by reason
    notes: list[str]

    def totals(self, values: np.ndarray) -> np.ndarray:
        """(rows, features) -> (rows, reasons). A reason's value is the sum of its features'."""
        if self.mapping is None:
            return values
        order = np.argsort(self.of_feature, kind="stable")
        starts = np.searchsorted(self.of_feature[order], np.arange(len(self.names)))
        sums, sizes = (np.add.reduceat(v[:, order], starts, axis=1) for v in (values, abs(values)))
        return np.where(np.abs(sums) < 1e-12 * sizes, 0.0, sums)  # what cancels is no reason


def reason_codes_for(given: Any, features: list[str], spare: bool = False) -> ReasonCodes:
    """`given` is None, a mapping, a table of features and reasons, or the file of either.

    With `spare`, it may name other features too.
    """
    if given is None:
        return ReasonCodes(features, np.arange(len(features)), None, [])
    with about("reason codes"):
        pairs = _pairs(given, features)
        known = [pair for pair in pairs if pair[0] in features]
        reason_of = _checked((spare and known) or pairs, features)
    mapping: dict[str, list[str]] = {}
    for feature in sorted(reason_of, key=lambda feature: (reason_of[feature], feature)):
        mapping.setdefault(reason_of[feature], []).append(feature)
    unmapped = [feature for feature in features if feature not in reason_of]
    names = sorted([*mapping, *unmapped])
    of_feature = pd.Index(names).get_indexer([reason_of.get(name, name) for name in features])
    note = f"Features with no reason code stand for themselves: {listing(unmapped, most=20)}."
    return ReasonCodes(names, of_feature, mapping, [note] if unmapped else [])


def _pairs(given: Any, features: list[str]) -> Pairs:
    if isinstance(given, str | PathLike):
        given = _read(Path(given).expanduser())
    if has_names(given):
        return _from_table(named(given), features)
    if not isinstance(given, Mapping | pd.Series):
        raise XstabError("Give each reason its features, as in {'Debt': ['debt', 'card_use']}.")
    pairs, listed = [], False
    for reason, members in given.items():
        several = isinstance(members, Iterable) and not isinstance(members, str)
        members, listed = list(members) if several else [members], listed or several
        if not members or any(isinstance(each, Mapping | list) or each == "" for each in members):
            raise XstabError(f"'{reason}' must have a list of features.")
        pairs += [(str(member), str(reason)) for member in members]
    return pairs if listed else _facing(pairs, features)


def _read(path: Path) -> Any:
    if path.suffix.lower() not in (".yaml", ".yml", ".json"):
        try:
            header, names = None, list(read_table(path))
        except XstabError:  # a list of pairs needs no header; any other fault is raised again
            header, names = 0, list(read_table(path, header_row=0))
        return read_table(path, header_row=header, types=dict.fromkeys(names, "text"))
    return read_as_text(path, "List a reason's features together, as in Debt: [debt, card_use].")


def _from_table(table: pd.DataFrame, features: list[str]) -> Pairs:
    heads = {fold(name).removesuffix("s"): name for name in table}
    if headed := set(heads) >= HEADS:
        table = table[[heads["feature"], heads["reason"]]]
    elif table.shape[1] != 2:
        raise XstabError(f"Name two columns 'feature' and 'reason'. These are {listing(table)}.")
    lines = table.dropna(how="all").astype("str").fillna("").to_numpy().tolist()
    if not headed and set(table.columns) & set(features):  # there was no header
        lines.insert(0, list(table.columns))
    if len(lines) == 1 and {fold(cell).removesuffix("s") for cell in lines[0]} == HEADS:
        del lines[0]  # a header with nothing below it was read as a line
    pairs = [(tidy(first), tidy(second)) for first, second in lines]
    if half := next((pair for pair in pairs if not all(pair)), None):
        raise XstabError(f"The line with '{''.join(half)}' needs both a feature and a reason.")
    return pairs if headed else _facing(pairs, features)


def _facing(pairs: Pairs, features: list[str]) -> Pairs:
    """Pairs that may be either way round, with the features first."""
    first, second = (sum(pair[side] in features for pair in pairs) for side in (0, 1))
    turned = [(b, a) for a, b in pairs]
    if first == second > 0 and pairs != turned:
        raise XstabError(
            "It is unclear which names are features and which are reasons. Give each reason a "
            "list of features, or head a table's columns 'feature' and 'reason'."
        )
    return pairs if first >= second else turned


def _checked(pairs: Pairs, features: list[str]) -> dict[str, str]:
    if not pairs:
        raise XstabError("There are none. Give a row for each feature, with its reason.")
    reason_of: dict[str, str] = {}
    for feature, reason in pairs:
        if feature not in features:
            raise XstabError(
                f"'{feature}' is no feature of either model. {suggest(feature, features)}"
            )
        if reason_of.setdefault(feature, reason) != reason:
            raise XstabError(
                f"'{feature}' is under both '{reason_of[feature]}' and '{reason}'. Keep one."
            )
    if clash := sorted(set(reason_of.values()) & set(features) - set(reason_of)):
        raise XstabError(
            f"'{clash[0]}' is both a reason and a feature that has none. List that feature under "
            "a reason, or rename the reason."
        )
    return reason_of
