"""The paper's studies: one at its real size, and all of them in miniature."""

import hashlib

import numpy as np
import pandas as pd
import pytest
import yaml
from loopback import serving
from workspace import ROOT, Workspace, checkout, study

from xstab.report.stability.claims import ACCURACY_CLAIM, STABILITY_CLAIMS, claims
from xstab.report.stability.scorecard import scorecard


def test_adult_gives_the_saliency_scores_of_table_5(tmp_path):
    config = study(
        dataset="adult",
        trials=10,
        draws=1,
        models={"relu": {"kind": "mlp", "weight_decay": 0.001}},
        explainers={"saliency": {}},
    )
    means = Workspace(tmp_path).write(config).run_here().summary().set_index("metric")["mean"]
    assert means[["sa", "cdc", "ssa"]].tolist() == pytest.approx([0.87, 0.92, 0.62], abs=0.06)


def stand_in(rows=300):
    """A table with the columns that the recipes of HELOC and WHO ask for."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(0, 9, (rows, 6)).round(2), columns=list("abcdef"))
    years = (72 + table["a"] - table["b"] + rng.normal(size=rows)).round(1)
    who = {"Country": "X", "Year": rng.integers(2004, 2016, rows), "Status": "Developed"}
    return {
        "heloc": table.assign(RiskPerformance=np.where(years > 72, "Good", "Bad")),
        "who": table.assign(**who, **{"Life expectancy": years}),
    }


def miniature():
    """The studies of both configs, with every network, sweep and explainer made small."""
    studies = {}
    for name in ("tables", "figures"):
        studies |= yaml.safe_load((ROOT / f"studies/paper-{name}.yaml").read_bytes())["studies"]
    for entry in studies.values():
        for model in entry["models"].values():
            if model.get("kind") == "mlp":
                model |= {"epochs": 2, "width": 8, "depth": 1}
        for update in entry.get("updates", {}).values():
            update["epochs"] = 2
        for name, explainer in entry["explainers"].items():
            explainer["rows"] = 2
            if explainer.get("kind", name) not in ("saliency", "tree_shap"):
                explainer["samples"] = 12
        if isinstance(entry["shifts"].get("gaussian", {}).get("sigma"), list):
            entry["shifts"] = {"gaussian": {"sigma": [0.01, 0.1]}}
        if "sensitivity" in entry:
            entry["sensitivity"]["epochs"] = [2, 3]
        if "theory" in entry:
            entry["theory"] = {"matched_rows": 20, "rows": 2, "points": 2}
    return {"trials": 2, "draws": 1, "studies": studies}


def test_the_miniature_measures_every_published_number_and_claim(tmp_path):
    tables, config = stand_in(), miniature()
    for name, table in tables.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    risk = {"path": "heloc.csv", "label": {"column": "RiskPerformance", "positive": "Good"}}
    life = {"path": "who.csv", "label": {"column": "Life expectancy", "above": 71.8}}
    config["datasets"] = {"heloc": risk, "adult": risk, "who": life | {"drop": "Year"}}
    space = Workspace(tmp_path).write(config).run_here()
    studies = [space.study(name) for name in config["studies"]]

    card = scorecard(studies)
    assert card["measured"].count() == card["text_measured"].count() == 186
    row = card.query("table == 1 and model == 'relu_wd0.01' and metric == 'l2'").squeeze()
    l2 = space.summary("who-finetune").query("model == 'relu_wd0.01' and metric == 'l2'")
    by_target = l2.set_index("target")["mean"]
    assert (row["measured"], row["text_measured"]) == tuple(by_target[["logit_sum", "probability"]])
    assert row["difference"] == row["measured"] - row["published"]

    verdicts = claims(studies)
    assert set(verdicts["claim"]) == {*STABILITY_CLAIMS, ACCURACY_CLAIM}
    assert set(verdicts["verdict"]) == {"unclear"}  # two trials are too few


def test_snakemake_takes_a_part_of_both_configs_through_every_rule(tmp_path):
    config = miniature()
    kept = {
        "who-finetune": {"models": "relu_wd0.01", "explainers": "logit_sum"},
        "heloc-tree": {"explainers": "tree_shap"},
    }
    config["studies"] = {name: config["studies"][name] for name in kept}
    for name, axes in kept.items():
        entry = config["studies"][name]
        entry |= {axis: {choice: entry[axis][choice]} for axis, choice in axes.items()}
    config["studies"]["who-finetune"] |= {"theory": True, "sensitivity": True}
    config["studies"]["heloc-tree"] |= {"models": ["tree"], "shifts": {"zero": {"rate": 0.1}}}

    root = checkout(tmp_path / "checkout")
    space = Workspace(tmp_path / "work", root).write(config)
    catalogue = yaml.safe_load((root / "resources/datasets.yaml").read_bytes())
    with serving(tmp_path) as address:
        for name, table in stand_in().items():
            ((file, source),) = catalogue[name]["files"].items()
            table.to_csv(tmp_path / file, index=False)
            source["sha256"] = hashlib.sha256((tmp_path / file).read_bytes()).hexdigest()
            source["urls"] = [f"{address}/{file}"]
        (root / "resources/datasets.yaml").write_text(yaml.safe_dump(catalogue))
        space.run(env={"XSTAB_DATA_MIRROR": ""})

    assert {path.stem for path in (space.results / "logs").iterdir()} == {
        *("download", "prepare", "shift", "train", "train_on_cpu", "explain", "explain_on_cpu"),
        *("score", "theory", "stamp", "summarise", "plot", "report"),
    }
    figures = {path.stem.partition("-")[0] for path in space.results.glob("*/figures/*.png")}
    assert figures >= {"stability", "distance", "accuracy", "sensitivity", "theory"}
    assert len(pd.read_csv(space.results / "reproduction.csv")) == 186

    before = space.stored()
    assert f"Removed 0 files (0.0 MB), and kept {len(before)}" in space.run("prune").stdout
