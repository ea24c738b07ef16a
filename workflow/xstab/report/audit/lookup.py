"""The rows that the page carries, so that one can be looked up by its id.

They go in as blocks of gzipped JSON in base64, in which no text of the user's can end a script.
"""

import base64
import gzip
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from xstab.audit.findings import Findings
from xstab.audit.options import SIDES

BUDGET = 8_500_000  # characters, which leaves the rest of the page room under 10 MB
CELLS_IN_A_BLOCK = 20_000
STEPS = 999  # a contribution is kept to a thousandth of its row's largest


@dataclass(frozen=True)
class Lookup:
    data: dict[str, Any]  # for the page's script
    listed: int  # rows with their id, scores, decisions and reasons
    detailed: int  # the first of those, with their values and contributions too


def by_interest(rows: pd.DataFrame) -> np.ndarray:
    """Positions: changed reasons or decisions first, then declined rows, the least alike first."""
    main, others, flips = (
        rows[name].fillna(False).to_numpy(dtype=bool)
        for name in ("main_reason_changed", "reasons_changed", "decision_changed")
    )
    declined = (rows["old_decision"] != "approved").to_numpy()
    return np.lexsort((rows["cosine"], rows["sa"], ~declined, ~flips, ~others, ~main))


def lookup(result: Findings) -> Lookup:
    order, names = by_interest(result.rows), result.old_attributions.columns

    def listed(at: np.ndarray) -> dict[str, Any]:
        rows = result.rows.iloc[at]
        block = {"id": _texts(rows["id"], None), "advice": _texts(result.advice.iloc[at])}
        for side in SIDES:
            ranks = [f"{side}_reason_{n + 1}" for n in range(result.settings["max_reasons"])]
            block[f"{side}_score"] = _texts(rows[f"{side}_score"], 4)
            block[f"{side}_decision"] = _texts(rows[f"{side}_decision"])
            block[f"{side}_reasons"] = [names.get_indexer(rows[n]).tolist() for n in ranks]
        return block

    def detailed(at: np.ndarray) -> dict[str, Any]:
        both = np.stack([getattr(result, f"{side}_attributions").iloc[at] for side in SIDES])
        both = np.where(np.isfinite(both), both, 0)
        largest = np.abs(both).max(axis=(0, 2))
        steps = np.rint(STEPS * both / np.where(largest > 0, largest, 1)[:, None]).astype(int)
        return {
            "values": [_texts(column) for _, column in result.values.iloc[at].items()],
            "step": [float(f"{size / STEPS:.4g}") for size in largest],
            **{side: part.T.tolist() for side, part in zip(SIDES, steps, strict=True)},
        }

    size = max(1, CELLS_IN_A_BLOCK // max(len(names), result.values.shape[1]))
    index, count = _blocks(listed, order, 2000, 0.7 * BUDGET)
    details, full = _blocks(detailed, order[:count], size, BUDGET - sum(map(len, index)))
    data = {"index": index, "details": details, "size": size, "rows": len(order)}
    data |= {"reasons": list(map(str, names)), "columns": list(map(str, result.values.columns))}
    return Lookup(data, count, full)


def _blocks(
    make: Callable[[np.ndarray], Any], order: np.ndarray, size: int, room: float
) -> tuple[list[str], int]:
    """As many blocks as fit, and the number of rows in them."""
    blocks: list[str] = []
    for start in range(0, len(order), size):
        text = json.dumps(make(order[start : start + size]), separators=(",", ":"))
        block = base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()
        if (room := room - len(block) - 4) < 0:
            return blocks, start
        blocks.append(block)
    return blocks, len(order)


def _texts(column: pd.Series, digits: int | None = 7) -> list[str]:
    """A gap is empty. With `digits`, a fraction is cut to that many, but a whole number is not."""

    def text(value: Any) -> str:
        if isinstance(value, float) and value.is_integer():
            return f"{value:.15g}"
        return f"{value:.{digits}g}" if digits and isinstance(value, float) else str(value)

    return ["" if gap else text(v) for v, gap in zip(column.tolist(), column.isna(), strict=True)]
