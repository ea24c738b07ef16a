"""Reason codes, and how they change. A reason is a feature's position, or `NONE`."""

from collections import Counter
from itertools import zip_longest

import numpy as np
import pandas as pd

NONE = -1
NO_REASON = "(none)"
REPLACEMENT = ["kind", "old_reason", "new_reason", "rows", "share"]


def reason_codes(values: np.ndarray, most: int) -> np.ndarray:
    """(rows, most) the features that push hardest towards the adverse outcome, hardest first.

    One that pushes the other way is never a reason, however hard. Ties go by column order.
    """
    order = np.argsort(-values, axis=1, kind="stable")[:, :most]
    pushes = np.take_along_axis(values, order, axis=1) > 0
    codes = np.where(pushes & np.isfinite(values).all(axis=1, keepdims=True), order, NONE)
    return np.pad(codes, ((0, 0), (0, most - codes.shape[1])), constant_values=NONE)


def main_changed(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    return old[:, 0] != new[:, 0]


def set_changed(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """(rows,) the same reasons in another order are no change."""
    return (np.sort(old, axis=1) != np.sort(new, axis=1)).any(axis=1)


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
