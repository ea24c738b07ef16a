"""The whole frontier of `xstab.stabilise` beside one audit, and at ten times the rows or trees."""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from compare import table
from xgboost import XGBClassifier

import xstab

ROWS, TREES = 20_000, 100
ASKED = {"adverse": 1, "label": "bad", "progress": False}


def case(rows: int, trees: int) -> dict:
    """Both are timed in Python, after an audit of a few rows has loaded the libraries."""
    settings = {"n_estimators": trees, "max_depth": 6, "learning_rate": 10 / trees, "n_jobs": 1}
    old, new = (
        XGBClassifier(**settings).fit(*table(draw, text=False, rows=count))
        for draw, count in enumerate((ROWS // 4, ROWS))
    )
    features, labels = table(2, text=False, rows=rows)
    recent, seconds = features.assign(bad=labels), []
    xstab.compare(old, new, recent[:200], **ASKED)
    for verb in (xstab.compare, xstab.stabilise):
        start = time.process_time()
        result = verb(old, new, recent, **ASKED)
        seconds.append(time.process_time() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    return {
        "work": f"Stabilising {rows:,} rows x 25, with {trees:,} trees of depth 6",
        "seconds": seconds[1],
        "peer": "xstab.compare",
        "peer_seconds": seconds[0],
        "note": f"{len(result.frontier)} points, {peak / 1e9:.2f} GB",
    }


def measure() -> list[dict]:
    """Each case has a process of its own, and so its own peak memory."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        return list(pool.map(case, (ROWS, 10 * ROWS, ROWS), (TREES, TREES, 10 * TREES)))
