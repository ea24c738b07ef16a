"""Reason codes, and how they change. A reason is a feature's position, or `NONE`."""

from collections import Counter
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from xstab.audit.evidence import Evidence, Judged
from xstab.metrics.intervals import Measure, mean, share
from xstab.metrics.table import row_scores

NONE = -1
MOST_EMPTY = 100  # places beyond the last feature, where more reasons are asked for than there are
NO_REASON = "(none)"
REPLACEMENT = ["kind", "old_reason", "new_reason", "rows", "share"]


def reason_codes(values: np.ndarray, most: int) -> np.ndarray:
    """(rows, most) the features that push hardest towards the adverse outcome, hardest first.

    One that pushes the other way is never a reason, however hard. Ties go by column order.
    """
    order = np.argsort(-values, axis=1, kind="stable")[:, :most]
    pushes = np.take_along_axis(values, order, axis=1) > 0
    codes = np.where(pushes & np.isfinite(values).all(axis=1, keepdims=True), order, NONE)
    empty = min(most - codes.shape[1], MOST_EMPTY)
    return np.pad(codes, ((0, 0), (0, empty)), constant_values=NONE)


def comparable(*models: Judged) -> np.ndarray:
    """(rows,) True where all the models decline the row, and so give it reasons."""
    return np.logical_and.reduce([np.isfinite(v).all(axis=1) & declined for v, declined in models])


def changes(old: Judged, new: Judged, most: int) -> dict[str, Any]:
    """Whether each row's main reason changed, and its set. Missing unless both decline the row."""
    before, after = (reason_codes(values, most) for values, _ in (old, new))
    flags = {
        "main_reason_changed": before[:, 0] != after[:, 0],
        "reasons_changed": (np.sort(before, axis=1) != np.sort(after, axis=1)).any(axis=1),
    }
    return {name: pd.arrays.BooleanArray(f, ~comparable(old, new)) for name, f in flags.items()}


def self_agreement(evidence: Evidence, k: int, most: int) -> dict[str, dict[str, Measure]]:
    """For each model, how its explanations agree with themselves under fresh samples."""
    if evidence.recheck is None:
        return {}
    result, again = {}, evidence.recheck.positions
    for (side, model), second in zip(evidence.sides.items(), evidence.recheck.values, strict=True):
        first, declined = model.values[again], model.declined[again]
        changed = changes((first, declined), (second, declined), most)
        result[side] = {
            "sa": mean(row_scores(first, second, [k], only=["sa"])["sa", k]),
            "same_main_reason": share(~changed["main_reason_changed"]),
            "same_reasons": share(~changed["reasons_changed"]),
        }
    return result


def replacements(old: np.ndarray, new: np.ndarray, features: list[str]) -> pd.DataFrame:
    """How often one reason takes another's place, as the `main` reason and in the `set`.

    Within a set, the strongest reason that left is paired with the strongest that came, and so on.
    """
    counts: Counter[tuple[str, int, int]] = Counter()
    for before, after in zip(old.tolist(), new.tolist(), strict=True):
        if before[0] != after[0]:
            counts["main", before[0], after[0]] += 1
        left = [reason for reason in before if reason != NONE and reason not in after]
        came = [reason for reason in after if reason != NONE and reason not in before]
        counts.update(("set", a, b) for a, b in zip_longest(left, came, fillvalue=NONE))
    names = [*features, NO_REASON]
    lines = [(kind, names[a], names[b], n, n / len(old)) for (kind, a, b), n in counts.items()]
    lines.sort(key=lambda line: (line[0], -line[3], line[1:3]))
    return pd.DataFrame(lines, columns=REPLACEMENT)


def frequencies(old: np.ndarray, new: np.ndarray, features: list[str]) -> pd.DataFrame:
    """For each feature, the share of rows that have it as the main reason, and as any reason."""
    shares = {
        f"{side}_{kind}": np.bincount(part[part != NONE], minlength=len(features))
        / max(len(old), 1)
        for side, codes in (("old", old), ("new", new))
        for kind, part in (("main", codes[:, 0]), ("any", codes))
    }
    frame = pd.DataFrame({"feature": features, **shares})
    weight = frame[["old_any", "new_any"]].max(axis=1).to_numpy()
    return frame.iloc[np.argsort(-weight, kind="stable")].reset_index(drop=True)
