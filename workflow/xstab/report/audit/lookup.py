"""The rows that the page carries, so that one can be looked up by its id.

They go in as blocks of gzipped JSON in base64, in which no text of the user's can end a script.
"""

import base64
import gzip
import json
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from xstab.audit.findings import Findings
from xstab.config.audit import SIDES

BUDGET = 8_500_000  # characters, which leaves the rest of the page room under 10 MB
ROWS_IN_A_BLOCK, CELLS_IN_A_BLOCK = 2000, 20_000  # of the index, and of the details
STEPS = 999  # a contribution is kept to a thousandth of its row's largest


def by_interest(rows: pd.DataFrame) -> np.ndarray:
    """Positions: changed reasons or decisions first, then declined rows, the least alike first."""
    main, others, flips = (
        rows[name].fillna(False).to_numpy(dtype=bool)
        for name in ("main_reason_changed", "reasons_changed", "decision_changed")
    )
    declined = (rows["old_decision"] != "approved").to_numpy()
    return np.lexsort((rows["cosine"], rows["sa"], ~declined, ~flips, ~others, ~main))


def lookup(result: Findings) -> dict[str, Any] | None:
    """The script's `data`, and how many rows are `listed` in it, and how many `detailed` too."""
    if not (data := _data(result) if len(result.old_attributions) else result.page_data):
        return None
    listed = min(data["rows"], len(data["index"]) * ROWS_IN_A_BLOCK)
    detailed = min(listed, len(data["details"]) * data["size"])
    return {"data": data, "listed": listed, "detailed": detailed}


def _data(result: Findings) -> dict[str, Any]:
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
    index = packed_blocks(listed, order, ROWS_IN_A_BLOCK, 0.7 * BUDGET)
    room = BUDGET - sum(map(len, index))
    details = packed_blocks(detailed, order[: len(index) * ROWS_IN_A_BLOCK], size, room)
    data = {"index": index, "details": details, "size": size, "rows": len(order)}
    return data | {"reasons": list(map(str, names)), "columns": list(map(str, result.values))}


def packed_blocks(
    make: Callable[[np.ndarray], Any], order: np.ndarray, size: int, room: float
) -> list[str]:
    """As many blocks as fit."""
    blocks: list[str] = []
    for start in range(0, len(order), size):
        text = json.dumps(make(order[start : start + size]), separators=(",", ":"))
        block = base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()
        if (room := room - len(block) - 4) < 0:
            break
        blocks.append(block)
    return blocks


def _texts(column: pd.Series, digits: int | None = 7) -> list[str]:
    """A gap is empty. With `digits`, a fraction is cut to that many, but a whole number is not."""

    if digits and column.dtype == np.float64 and not (column.abs() >= 10**digits).any():
        form = f"%.{digits}g"  # the same, and several times as fast
        return [form % value if value == value else "" for value in column.tolist()]

    def text(value: Any) -> str:
        if isinstance(value, float) and value.is_integer():
            return f"{value:.15g}"
        return f"{value:.{digits}g}" if digits and isinstance(value, float) else str(value)

    return ["" if gap else text(v) for v, gap in zip(column.tolist(), column.isna(), strict=True)]
