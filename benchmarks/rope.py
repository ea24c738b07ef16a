"""ROPE's fits on 10,000 rows of 20 features, beside the plain surrogates."""

import time
import tracemalloc
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

from xstab import rope
from xstab.rope.experiments.fidelity import CorrelatedRows, draw_labels
from xstab.seeds import stream

ROWS, FEATURES, CORRELATION = 10_000, 20, 0.9


def measure() -> list[dict[str, Any]]:
    """Processor seconds on one thread, with the queries to 60 boosted trees included."""
    rng = stream(0, "benchmark")
    rows = CorrelatedRows(FEATURES, CORRELATION).sample(ROWS, rng)
    shifted = CorrelatedRows(FEATURES, 0).sample(ROWS, rng)
    results = []
    with threadpool_limits(1):
        box = HistGradientBoostingClassifier(max_iter=60, early_stopping=False, random_state=0)
        box.fit(rows, draw_labels(rows, CORRELATION, rng))
        cases = {
            "RobustLinear": (rope.RobustLinear(box), rope.PlainLinear(box)),
            "RobustLinear (lp)": (rope.RobustLinear(box, solver="lp"), rope.PlainLinear(box)),
            "RobustDecisionSet": (rope.RobustDecisionSet(box), rope.PlainDecisionSet(box)),
        }
        for name, (method, peer) in cases.items():
            ours, theirs = _seconds(method, rows), _seconds(peer, rows)
            note = (
                f"peak {_peak_mb(method, rows):.0f} MB; fidelity on independent features "
                f"{method.score(shifted):.2f}, plain {peer.score(shifted):.2f}"
            )
            results.append(
                {
                    "work": f"{name}, {ROWS:,} rows of {FEATURES} features",
                    "seconds": ours,
                    "peer": type(peer).__name__,
                    "peer_seconds": theirs,
                    "note": note,
                }
            )
    return results


def _seconds(method: Any, rows: np.ndarray) -> float:
    start = time.process_time()
    method.fit(rows)
    return time.process_time() - start


def _peak_mb(method: Any, rows: np.ndarray) -> float:
    """What the fit allocates, in a run of its own: tracing slows it down."""
    tracemalloc.start()
    try:
        method.fit(rows)
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


if __name__ == "__main__":
    for result in measure():
        print(result)
