"""`xstab.compare` on 10,000 rows of 25 features with two boosted models, beside plain shap."""

import resource
import tempfile
import time
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

import xstab
from xstab.seeds import stream

ROWS, FEATURES, TEXT = 10_000, 25, 5
PEER_ROWS, PEER_BACKGROUND = 1000, 100  # shap's time is linear in the rows, and is scaled up


def measure() -> list[dict[str, Any]]:
    """Processor seconds on one thread, with the page and tables written.

    Memory is the peak of the whole process so far, with its imports and the models' training.
    """
    from lightgbm import LGBMClassifier

    def in_pipeline() -> Any:
        columns = make_column_transformer(
            (OneHotEncoder(handle_unknown="ignore"), [f"x{i}" for i in range(TEXT)]),
            remainder=SimpleImputer(),
        )
        return make_pipeline(columns, XGBClassifier(n_jobs=1))

    cases = {
        "XGBoost, 100 trees of depth 6": (lambda: XGBClassifier(n_jobs=1), False),
        "LightGBM, 100 trees of 31 leaves": (lambda: LGBMClassifier(n_jobs=1, verbose=-1), False),
        "XGBoost in Pipelines with text and gaps": (in_pipeline, True),
    }
    with threadpool_limits(1):
        return [_case(name, make, text=text) for name, (make, text) in cases.items()]


def _case(name: str, make: Any, *, text: bool) -> dict[str, Any]:
    old, new = (make().fit(*_table(draw, text=text)) for draw in (0, 1))
    rows = _table(2, text=text)[0]
    start = time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        xstab.compare(old, new, rows, adverse=1, progress=False).save(folder)
    result = {
        "work": f"compare: {ROWS:,} x {FEATURES}, {name}",
        "seconds": time.process_time() - start,
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }
    return result if text else result | _plain_shap((old, new), rows)


def _plain_shap(models: tuple[Any, Any], rows: pd.DataFrame) -> dict[str, Any]:
    import shap

    start = time.process_time()
    for model in models:
        explainer = shap.TreeExplainer(model, rows[-PEER_BACKGROUND:])
        explainer.shap_values(rows[:PEER_ROWS], check_additivity=False)
    return {
        "peer": f"shap.TreeExplainer, {PEER_BACKGROUND} background rows, scaled from {PEER_ROWS:,}",
        "peer_seconds": (time.process_time() - start) * ROWS / PEER_ROWS,
    }


def _table(draw: int, *, text: bool) -> tuple[pd.DataFrame, np.ndarray]:
    rng = stream(0, "benchmark", draw)
    x = rng.standard_normal((ROWS, FEATURES))
    log_odds = x @ np.linspace(1, 0.1, FEATURES) + x[:, 0] * x[:, 7] - 1.5
    table = pd.DataFrame(x, columns=[f"x{i}" for i in range(FEATURES)])
    if text:
        table = table.mask(rng.random(x.shape) < 0.05)
        for name in table.columns[:TEXT]:
            table[name] = pd.qcut(table[name], 8, labels=list("abcdefgh")).astype("str")
    return table, (log_odds + rng.logistic(size=ROWS) > 0).astype(int)


if __name__ == "__main__":
    for line in measure():
        print(line)
