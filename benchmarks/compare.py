"""`xstab compare` on 10,000 rows of 25 features with two boosted models, beside plain shap."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBClassifier

from xstab.seeds import stream

ROWS, FEATURES, TEXT = 10_000, 25, 5
PEER_ROWS, PEER_BACKGROUND = 1000, 100  # shap's time is linear in the rows, and is scaled up
COMMAND = "-m xstab compare old.joblib new.joblib rows.csv --adverse 1 --quiet --json"
# A child's peak memory starts at its parent's, so a small process of its own starts the command.
METER = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss * (1 if sys.platform == "darwin" else 1024))"""


def table(draw: int, *, text: bool, rows: int = ROWS) -> tuple[pd.DataFrame, np.ndarray]:
    rng = stream(0, "benchmark", draw)
    x = rng.standard_normal((rows, FEATURES))
    log_odds = x @ np.linspace(1, 0.1, FEATURES) + x[:, 0] * x[:, 7] - 1.5
    cells = pd.DataFrame(x, columns=[f"x{i}" for i in range(FEATURES)])
    if text:
        cells = cells.mask(rng.random(x.shape) < 0.05)
        for name in cells.columns[:TEXT]:
            cells[name] = pd.qcut(cells[name], 8, labels=list("abcdefgh")).astype("str")
    return cells, (log_odds + rng.logistic(size=rows) > 0).astype(int)


def in_pipeline() -> Any:
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), [f"x{i}" for i in range(TEXT)]),
        remainder=SimpleImputer(),
    )
    return make_pipeline(columns, XGBClassifier(n_jobs=1))


def command(models: list[Any], rows: pd.DataFrame) -> tuple[float, str]:
    """Processor seconds of the whole command on one thread, from its imports to its page."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for side, model in zip(("old", "new"), models, strict=True):
            joblib.dump(model, folder / f"{side}.joblib")
        rows.to_csv(folder / "rows.csv", index=False)
        start = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-c", METER, sys.executable, *COMMAND.split()],
            cwd=folder,
            env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            capture_output=True,
            text=True,
        )
        wall = time.perf_counter() - start
        if done.returncode:
            raise RuntimeError(done.stderr)
        used = json.loads((folder / "comparison/summary.json").read_bytes())["settings"]
    seconds, peak = map(float, done.stdout.split())
    return (
        seconds,
        f"{wall:.0f} s wall, {peak / 1e9:.2f} GB, {used['background']:,} background rows",
    )


def plain_shap(models: list[Any], rows: pd.DataFrame) -> float:
    """Processor seconds for the attributions alone."""
    import shap

    explainers = [shap.TreeExplainer(model, rows[-PEER_BACKGROUND:]) for model in models]
    start = time.process_time()
    for explainer in explainers:
        explainer.shap_values(rows[:PEER_ROWS], check_additivity=False)
    return (time.process_time() - start) * ROWS / PEER_ROWS


def case(name: str, make: Callable[[], Any], *, text: bool = False) -> dict:
    """shap takes no Pipeline, so there it is timed on the encoded columns."""
    models = [make().fit(*table(draw, text=text)) for draw in (0, 1)]
    rows = table(2, text=text)[0]
    seconds, note = command(models, rows)
    if text:
        rows, models = models[0][:-1].transform(rows), [model[-1] for model in models]
    return {
        "work": f"Audit of {ROWS:,} rows x {FEATURES}, {name}",
        "seconds": seconds,
        "peer": f"shap, {PEER_BACKGROUND} background rows",
        "peer_seconds": plain_shap(models, rows),
        "note": note,
    }


def converted() -> dict:
    """In Python, with the libraries loaded and the engine compiled."""
    import onnxmltools
    from onnxmltools.convert.common.data_types import FloatTensorType

    import xstab

    tables = [table(draw, text=False) for draw in range(3)]
    tables = [(rows.to_numpy(np.float32), bad) for rows, bad in tables]
    models = [XGBClassifier(n_jobs=1).fit(*each) for each in tables[:2]]
    types = [("input", FloatTensorType([None, FEATURES]))]
    graphs = [onnxmltools.convert_xgboost(each, initial_types=types) for each in models]
    seconds = []
    for pair in (models, graphs, models, graphs):
        start = time.process_time()
        xstab.compare(*pair, tables[2][0], adverse=1, progress=False)
        seconds.append(time.process_time() - start)
    return {
        "work": f"`xstab.compare` of {ROWS:,} rows x {FEATURES}, XGBoost as ONNX",
        "seconds": seconds[3],
        "peer": "The original models",
        "peer_seconds": seconds[2],
        "note": "",
    }


def measure() -> list[dict]:
    """Each model has 100 trees, of its library's default size."""
    return [
        case("XGBoost", lambda: XGBClassifier(n_jobs=1)),
        case("LightGBM", lambda: LGBMClassifier(n_jobs=1, verbose=-1)),
        case("XGBoost Pipelines with text and gaps", in_pipeline, text=True),
        converted(),
    ]


if __name__ == "__main__":
    for line in measure():
        print(line)
