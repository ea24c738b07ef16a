"""How often a study calls a natural shift more than noise, where there is none and where there is.

Each table has 3,000 rows of 8 normal features and a random date. In a changed table, the strongest
and the weakest feature swap their weights at the cutoff.
"""

import argparse
import tempfile
from collections import Counter
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd

from xstab.plan.run import plan_file
from xstab.running.results import Results
from xstab.stages import record

WEIGHTS = np.array([1.2, -1, 0.8, 0.6, -0.5, 0.3, 0.1, 0])
STUDY = {
    "dataset": "table",
    "shifts": {"temporal": {"column": "day", "cutoff": 365}},
    "models": {
        "logistic": {},
        "xgboost": {"max_depth": 3, "n_estimators": 50},
        "mlp": {"depth": 2, "epochs": 15, "weight_decay": 0.001},
    },
    "explainers": {
        "kernel_shap": {},
        "tree_shap": {"rows": 500, "target": "log_odds", "background": 100},  # as xstab init has it
    },
    "top_k": 3,
    "controls": ["resample"],
}


def table(seed: int, changed: bool) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    rows, day = rng.standard_normal((3000, 8)), rng.integers(730, size=3000)
    later = WEIGHTS[[7, 1, 2, 3, 4, 5, 6, 0]] if changed else WEIGHTS
    risk = np.where(day < 365, rows @ WEIGHTS, rows @ later) + rng.logistic(size=3000)
    return pd.DataFrame(rows, columns=list("abcdefgh")).assign(day=day, y=(risk > 0).astype(int))


def verdicts(seed: int, changed: bool, folder: Path) -> list[str]:
    """Run the study's jobs in this process, and name what it concluded."""
    table(seed, changed).to_csv(folder / "table.csv", index=False)
    datasets = {"table": {"path": "table.csv", "label": "y", "drop": ["day"]}}
    config = {"seed": seed, "trials": 5, "datasets": datasets, "studies": {"s": STUDY}}
    plan = plan_file(config, folder / "config.yaml")
    with chdir(folder):
        record.begin(plan)
        for job in plan.jobs.values():
            if job.stage not in ("plot", "report"):
                job.work()(job)
    results = Results(folder / "results")
    effects = pd.read_csv(folder / "results/s/effects.csv").query("metric == 'sa'")
    shifts = effects.query("beyond_noise == 'yes' and mean < 0")
    return [
        *(f"{row.model} by {row.explainer}: more than noise" for row in shifts.itertuples()),
        "advice: " + ("keep" if results.recommendation().update == "keep" else "update"),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=40, help="with no change")
    parser.add_argument("--changed", type=int, default=10, help="tables with a change")
    given = parser.parse_args()
    for changed, count in ((False, given.tables), (True, given.changed)):
        counts: Counter[str] = Counter()
        for seed in range(count):
            with tempfile.TemporaryDirectory() as folder:
                counts.update(verdicts(seed, changed, Path(folder)))
        print(f"Of {count} tables with {'a' if changed else 'no'} change:", flush=True)
        for verdict, times in sorted(counts.items()):
            print(f"  {times:3}  {verdict}", flush=True)


if __name__ == "__main__":
    main()
