"""The whole frontier of `xstab.stabilise` beside one audit, and at ten times the rows or trees."""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from compare import table
from xgboost import XGBClassifier

import xstab

ROWS, TREES = 20_000, 100
PLANS, ACTIONS = 20_000, 6
ASKED = {"adverse": 1, "label": "bad", "progress": False}


def models_and_rows(rows: int, trees: int) -> tuple:
    """An audit of a few rows loads the libraries, so that no time includes that."""
    settings = {"n_estimators": trees, "max_depth": 6, "learning_rate": 10 / trees, "n_jobs": 1}
    old, new = (
        XGBClassifier(**settings).fit(*table(draw, text=False, rows=count))
        for draw, count in enumerate((ROWS // 4, ROWS))
    )
    features, labels = table(2, text=False, rows=rows)
    recent = features.assign(bad=labels)
    xstab.compare(old, new, recent[:200], **ASKED)
    return old, new, recent


def peak_gigabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak * (1 if sys.platform == "darwin" else 1024) / 1e9


def case(rows: int, trees: int) -> dict:
    (old, new, recent), seconds = models_and_rows(rows, trees), []
    for verb in (xstab.compare, xstab.stabilise):
        start = time.process_time()
        result = verb(old, new, recent, **ASKED)
        seconds.append(time.process_time() - start)
    return {
        "work": f"Stabilising {rows:,} rows x 25, with {trees:,} trees of depth 6",
        "seconds": seconds[1],
        "peer": "xstab.compare",
        "peer_seconds": seconds[0],
        "note": f"{len(result.frontier)} points, {peak_gigabytes():.2f} GB",
    }


def with_plans() -> dict:
    """The same search with and without issued plans, which are of yet other applicants."""
    old, new, recent = models_and_rows(ROWS, TREES)
    applicants = table(3, text=False, rows=5 * PLANS)[0]
    approved = (old.predict(applicants) == 0).mean()  # both models decline as many
    strict = ASKED | {"new_threshold": np.quantile(new.predict_proba(applicants)[:, 1], approved)}
    actions = {name: {"direction": "either"} for name in applicants.columns[:ACTIONS]}
    asked = {"actions": actions, "adverse": 1, "progress": False, "reference": applicants}
    ids = xstab.advise(old, applicants, **asked).followed.index[:PLANS]
    advice, seconds = xstab.advise(old, applicants.loc[ids], **asked), []
    for more in ({}, {"advice": advice}):
        start = time.process_time()
        result = xstab.stabilise(old, new, recent, **strict, **more)
        seconds.append(time.process_time() - start)
    return {
        "work": f"The first of those, with {len(ids):,} issued plans",
        "seconds": seconds[1],
        "peer": "Without plans",
        "peer_seconds": seconds[0],
        "note": f"{(result.plans or {}).get('honoured', 0):,} honoured, {peak_gigabytes():.2f} GB",
    }


def measure() -> list[dict]:
    """Each case has a process of its own, and so its own peak memory."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        sizes = pool.map(case, (ROWS, 10 * ROWS, ROWS), (TREES, TREES, 10 * TREES))
        return [*sizes, pool.submit(with_plans).result()]
