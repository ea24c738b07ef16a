"""The tree engine beside Woodelf and shap, and how its cost grows.

Our time is all of `xstab.explain`: reading the trees, checking them, and the values. A peer's is
its constructor and its values.
"""

import contextlib
import io
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from xgboost import XGBClassifier

import xstab
from xstab.seeds import stream

SHAPES = [(10_000, 25, 100, 6), (3000, 25, 10, 12), (2000, 250, 20, 6)]
OTHER_SHAPES = [(8000, 30, 150, 5), (3000, 100, 100, 6)]
REPEATS = 3


def table(rows: int, features: int, draw: int = 0) -> tuple[pd.DataFrame, np.ndarray]:
    rng = stream(0, "benchmark", draw)
    x = rng.standard_normal((rows, features), dtype=np.float32).astype(float)
    log_odds = x @ np.linspace(1, 0.1, features) + x[:, 0] * x[:, 7] - 1.5
    labels = (log_odds + rng.logistic(size=rows) > 0).astype(int)
    return pd.DataFrame(x, columns=[f"x{i}" for i in range(features)]), labels


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """The least processor seconds of a few calls, so without compiling or importing."""
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            result = work()
        times.append(time.process_time() - start)
    return min(times), result


def ours(model: Any, rows: pd.DataFrame, background: pd.DataFrame, target: str) -> np.ndarray:
    values = xstab.explain(model, rows, method="tree_shap", background=background, target=target)
    assert values.attrs["exact"]
    return values.to_numpy()


def beside(work: str, explain: Callable, peer: str, theirs: Callable) -> dict:
    (seconds, found), (peer_seconds, wanted) = timed(explain), timed(theirs)
    # Our values are checked to sum to the model's score, so a peer's row with another sum is wrong.
    errors = found - np.asarray(wanted)
    sound = np.abs(errors.sum(axis=1)) < 1e-3
    note = f"values within {np.abs(errors[sound]).max():.0e}"
    if not sound.all():
        note += f", but for {(~sound).sum()} rows where {peer}'s miss the score"
    return {
        "work": work,
        "seconds": seconds,
        "peer": peer,
        "peer_seconds": peer_seconds,
        "note": note,
    }


def boosted(count: int, features: int, trees: int, depth: int) -> dict:
    from woodelf import WoodelfExplainer

    rows, labels = table(count, features)
    model = XGBClassifier(n_estimators=trees, max_depth=depth, n_jobs=1).fit(rows, labels)
    background = rows[: count // 2]
    return beside(
        f"Tree values, {count:,} x {features}, {trees} trees of depth {depth}",
        partial(ours, model, rows, background, "log_odds"),
        "Woodelf",
        lambda: WoodelfExplainer(model, background).shap_values(rows),
    )


def audited(count: int, features: int, trees: int, depth: int) -> dict:
    """Half of a whole audit, beside the values of one of its models against the same group."""
    from woodelf import WoodelfExplainer

    settings = {"n_estimators": trees, "max_depth": depth, "n_jobs": 1}
    models = [XGBClassifier(**settings).fit(*table(count, features, draw)) for draw in (0, 1)]
    rows = table(count, features, 2)[0]
    group = rows[~np.any([model.predict(rows) for model in models], axis=0)]
    return {
        "work": f"An audit, for each model: {count:,} x {features}, {trees} trees of depth {depth}",
        "seconds": timed(lambda: xstab.compare(*models, rows, adverse=1))[0] / 2,
        "peer": "Woodelf's values",
        "peer_seconds": timed(lambda: WoodelfExplainer(models[0], group).shap_values(rows))[0],
        "note": "",
    }


def forest() -> dict:
    import shap

    model = RandomForestClassifier(random_state=0).fit(*table(10_000, 25))
    rows, background = table(200, 25, 1)[0], table(100, 25, 2)[0]
    return beside(
        "Tree values, a default forest, 200 rows against 100",
        partial(ours, model, rows, background, "probability"),
        "shap",
        lambda: shap.TreeExplainer(model, background).shap_values(rows, check_additivity=False)[
            ..., 1
        ],
    )


def calibrated() -> list[dict]:
    """Whole audits in Python. The peer is the plain audit's time for each calibrated member."""
    training, rows = [table(10_000, 25, draw) for draw in (0, 1)], table(10_000, 25, 2)[0]
    plain = [XGBClassifier(n_jobs=1).fit(*each) for each in training]
    frozen = [CalibratedClassifierCV(FrozenEstimator(m), method="isotonic") for m in plain]
    folded = [CalibratedClassifierCV(XGBClassifier(n_jobs=1), cv=3) for _ in plain]

    def audit(models: list[Any]) -> float:
        return timed(lambda: xstab.compare(*models, rows, adverse=1))[0]

    one = audit(plain)
    return [
        {
            "work": f"Audit of 10,000 rows, calibrated boosters of {members}",
            "seconds": audit([m.fit(*each) for m, each in zip(models, training, strict=True)]),
            "peer": f"{members} x the plain audit",
            "peer_seconds": members * one,
            "note": "",
        }
        for members, models in ((1, frozen), (3, folded))
    ]


def cost(count: int, features: int, trees: int) -> tuple[float, float]:
    """Seconds, and the process's peak memory in GB."""
    model = XGBClassifier(n_estimators=trees, learning_rate=0.05, n_jobs=1)
    model.fit(*table(5000, features))
    rows = table(count, features, 1)[0]
    seconds, _ = timed(partial(ours, model, rows, rows[:5000], "log_odds"))
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def growth() -> list[dict]:
    def apart(*size: int) -> tuple[float, float]:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            return pool.submit(cost, *size).result()

    base = apart(10_000, 25, 100)[0]
    larger = {
        "rows": (100_000, 25, 100),
        "features": (10_000, 250, 100),
        "trees": (10_000, 25, 1000),
    }
    results = []
    for name, size in larger.items():
        seconds, memory = apart(*size)
        line = {"work": f"Tree values, ten times the {name}", "seconds": seconds}
        peer = {"peer": "Ten times the work", "peer_seconds": 10 * base}
        results.append(line | peer | {"note": f"{memory:.2f} GB"})
    return results


def measure() -> list[dict]:
    grown = growth()  # first, because a child's peak memory starts at its parent's
    audits = [audited(*shape) for shape in (*SHAPES, *OTHER_SHAPES)]
    return [*(boosted(*shape) for shape in SHAPES), *audits, forest(), *calibrated(), *grown]
