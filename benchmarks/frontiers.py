"""What `xstab.stabilise` keeps on real tables, as Markdown tables of means over seeds."""

import argparse
import functools
import pkgutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
import yaml
from xgboost import XGBClassifier

import xstab
from xstab.data.dataset import LABEL
from xstab.data.download import fetch
from xstab.seeds import stream
from xstab.stabilising.budget import Budget

RECIPES = Path(__file__).parents[1] / "resources/datasets.yaml"
CASES = ("bike:trees", "heloc:trees", "bank:trees", "lending:trees", "bike:network")
HELD_OUT, DECLINED, REFERENCE = 0.25, 0.3, 1000
TREES = {"max_depth": 4, "learning_rate": 0.1, "subsample": 0.8, "colsample_bytree": 0.8}
FIGURES = ("auc", "same_reasons", "advice_holds")  # and the same reasons by each other explainer
GAINS = (0.7, 0.8, 0.85, 0.88, 0.9, 0.95)
WIDTH, EPOCHS, BATCH = 50, 30, 128


@functools.cache
def loaded(name: str) -> tuple[pd.DataFrame, list[str]]:
    """A built-in table and its features."""
    recipe = yaml.safe_load(RECIPES.read_bytes())[name]
    with tempfile.TemporaryDirectory() as folder:
        files = {file: Path(folder, file) for file in recipe["files"]}
        for file, path in files.items():
            fetch(file, **recipe["files"][file], into=path, shown_as=path)
        dataset = pkgutil.resolve_name(recipe["recipe"])(files)
        whole = dataset.table
        if name == "heloc":  # with its codes for a gap left as numbers
            whole = pd.read_csv(*files.values())
            whole[LABEL] = whole["RiskPerformance"] == "Bad"
    return whole, dataset.features


def table(name: str, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Numbers and 1 for each adverse outcome; which rows are old; and which are judged as new."""
    whole, features = loaded(name)
    if name == "bank":
        whole, features = whole[20_000:], [each for each in features if each != "day"]
    rows = whole[features].apply(lambda c: c if c.dtype.kind in "if" else c.factorize(sort=True)[0])
    rows = rows.astype(float).assign(bad=whole[LABEL].astype(int)).reset_index(drop=True)
    if name == "heloc":
        return rows, rng.random(len(rows)) < 0.25, np.ones(len(rows), dtype=bool)
    old = rows.index < 0.6 * len(rows)
    if name != "bank":
        old = (whole["yr"] == 0 if name == "bike" else whole["issue_d"] < "2011").to_numpy()
    return rows, old, ~old


def trees(rows: pd.DataFrame, labels: pd.Series, seed: int) -> Any:
    return XGBClassifier(n_estimators=100, random_state=seed, n_jobs=1, **TREES).fit(rows, labels)


def network(rows: pd.DataFrame, labels: pd.Series, seed: int) -> Any:
    """Three ReLU layers, trained by Adam."""
    torch.manual_seed(seed)
    sizes = [rows.shape[1], WIDTH, WIDTH, WIDTH, 1]
    pairs = ((torch.nn.Linear(*sizes[i : i + 2]), torch.nn.ReLU()) for i in range(4))
    model = torch.nn.Sequential(*[layer for pair in pairs for layer in pair][:-1])
    x, y = (torch.tensor(each.to_numpy(), dtype=torch.float32) for each in (rows, labels))
    optimiser, loss = torch.optim.Adam(model.parameters()), torch.nn.BCEWithLogitsLoss()
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(x)).split(BATCH):
            optimiser.zero_grad()
            loss(model(x[batch])[:, 0], y[batch]).backward()
            optimiser.step()
    return model


def risk(model: Any, rows: pd.DataFrame) -> np.ndarray:
    if isinstance(model, XGBClassifier):
        return model.predict_proba(rows)[:, 1]
    return (
        model(torch.tensor(rows.to_numpy(), dtype=torch.float32)).sigmoid().detach().numpy()[:, 0]
    )


def problem(case: str, seed: int) -> dict[str, Any]:
    """The arguments of `xstab.stabilise`. It fits on the training rows, and sees the rest once."""
    name, kind = case.split(":")
    rng = stream(seed, "frontiers")
    rows, is_old, is_new = table(name, rng)
    held, features = rng.random(len(rows)) < HELD_OUT, rows.columns[:-1]
    if kind == "network":
        known = rows.loc[is_old & ~held, features]
        rows[features] = (rows[features] - known.mean()) / known.std().replace(0, 1)
    fit = {"trees": trees, "network": network}[kind]
    sides = (rows[is_old & ~held], rows[~held])
    old, new = (fit(side[features], side["bad"], 2 * seed + at) for at, side in enumerate(sides))
    recent = rows.loc[is_new & ~held, features]
    cuts = [float(np.quantile(risk(model, recent), 1 - DECLINED)) for model in (old, new)]
    approved = recent[risk(old, recent) < cuts[0]]
    return {
        "old": old,
        "new": new,
        "rows": rows[is_new & held],
        "fit_on": rows[~held],
        "reference": approved.iloc[rng.permutation(len(approved))[:REFERENCE]],
        "adverse": 1,
        "threshold": cuts[0],
        "new_threshold": cuts[1],
        "label": "bad",
    }


def show(lines: pd.DataFrame) -> None:
    cells = lines.map(lambda v: f"{v:.3f}".replace("nan", "") if isinstance(v, float) else str(v))
    for line in (lines.columns, ["---"] * lines.shape[1], *cells.to_numpy()):
        print("| " + " | ".join(line) + " |")
    print(flush=True)


def on_rows_that_report(result: Any) -> dict[str, Any]:
    """If there is no new model, the old one stays, with all of its reasons and none of the gain."""
    old = result.audit.outcomes.set_index("metric").loc["auc", "old"]
    before, after = result.review["challenger"], result.review.get("result", {})
    line = {"chosen": f"{result.method} {result.setting:g}", "gain by": result.gain_by}
    names = [name for name in before if name.startswith(FIGURES)]
    line |= {"old auc": old} | {f"challenger's {name}": before[name].value for name in names}
    unchanged = dict.fromkeys(names, 1.0) | {"auc": old}
    return line | {name: after[name].value if after else unchanged[name] for name in names}


def kept_at(points: pd.DataFrame, gain: float) -> float:
    """The most that a method keeps with this gain, on the line between two of its settings."""
    lines = (own.sort_values("gain") for _, own in points.groupby("method") if len(own) > 1)
    return max(np.interp(gain, own["gain"], own["kept"], right=0) for own in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, help="such as bike:trees")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument("--max-trees", type=int, help="100 is the challenger's own size")
    parser.add_argument("--explainer", default="auto")
    parser.add_argument("--keep-also")
    parser.add_argument("--strength", type=float)
    parser.add_argument("--off-data", type=float, default=Budget.off_data)
    options = vars(parser.parse_args())
    cases, seeds = options.pop("cases"), options.pop("seeds")
    options |= {"budget": Budget(off_data=options.pop("off_data")), "progress": False}
    for case in cases:
        results = [xstab.stabilise(**problem(case, seed), **options) for seed in seeds]
        lines = pd.DataFrame(map(on_rows_that_report, results))
        means = lines.mean(numeric_only=True)
        old, new, own = means[["old auc", "challenger's auc", "auc"]]
        print(f"{case}, on the rows that report. The gain is {(own - old) / (new - old):.3f}.\n")
        show(pd.concat([lines, means.to_frame().T.assign(chosen="mean")]))
        print(f"{case}, on the rows that choose:\n")
        points = pd.concat(result.frontier for result in results)
        points = points.groupby(["method", "setting"], dropna=False, sort=False)
        show(points := points[["gain", "kept", "auc"]].mean().reset_index())
        show(pd.DataFrame([{f"kept at a gain of {g}": kept_at(points, g) for g in GAINS}]))


if __name__ == "__main__":
    main()
