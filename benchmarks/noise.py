"""How often an audit calls a twin beyond noise, and how often it catches a planted change."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from xgboost import XGBClassifier

import xstab
from xstab.seeds import stream

TRIALS, PLANTED, POOL, TWINS = 100, 20, 100, 5
WEIGHTS = np.linspace(1, 0.2, 8)
RECIPES = ("XGBoost, by seed", "A forest, by seed", "Logistic regression, by bootstrap")


def table(draw: int, count: int, planted: bool = False) -> tuple[pd.DataFrame, np.ndarray]:
    """The planted change swaps the weights of the first and the last feature."""
    rng = stream(0, "benchmark", draw)
    x = rng.standard_normal((count, len(WEIGHTS)))
    weights = WEIGHTS[[7, 1, 2, 3, 4, 5, 6, 0]] if planted else WEIGHTS
    return pd.DataFrame(x).add_prefix("x"), (x @ weights + rng.logistic(size=count) > 0).astype(int)


@cache
def fitted(recipe: str, seed: int, planted: bool = False) -> Any:
    rows, labels = table(0, 2000, planted)
    if recipe.startswith("Logistic"):
        drawn = stream(seed, "bootstrap").integers(len(rows), size=len(rows))
        return LogisticRegression().fit(rows.iloc[drawn], labels[drawn])
    settings = {"n_estimators": 20, "max_depth": 4, "random_state": seed, "n_jobs": 1}
    boosted = recipe.startswith("XGBoost")
    model = (
        XGBClassifier(subsample=0.7, **settings) if boosted else RandomForestClassifier(**settings)
    )
    return model.fit(rows, labels)


def beyond(recipe: str, trial: int, planted: bool) -> bool:
    old, new, *twins = stream(0, "trial", trial).choice(POOL, 2 + TWINS, replace=False).tolist()
    models = fitted(recipe, old), fitted(recipe, new, planted)
    others = [fitted(recipe, seed) for seed in twins]
    return bool(xstab.compare(*models, table(1, 500)[0], adverse=1, twins=others).beyond_noise)


if __name__ == "__main__":
    print("| Recipe | Twins called beyond noise | Planted changes caught |\n|---|--:|--:|")
    for name in RECIPES:
        alarms = sum(beyond(name, trial, False) for trial in range(TRIALS))
        caught = sum(beyond(name, trial, True) for trial in range(PLANTED))
        print(f"| {name} | {alarms} of {TRIALS} | {caught} of {PLANTED} |", flush=True)
