"""What the stages promise together, checked on their stored files."""

import json

import numpy as np
import pandas as pd
import pytest
from workspace import Workspace, loans, study, with_table

import xstab
from xstab.errors import XstabError
from xstab.report.stability.findings import findings, warnings
from xstab.report.stability.section import main_table
from xstab.stages.prune import prune

NET = {"kind": "mlp", "depth": 2, "width": 12, "epochs": 3}
FEW = {"rows": 12, "samples": 40}
KEYS = ["_trial", "_draw", "_row"]


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    """A user's table under every kind of shift."""
    folder = tmp_path_factory.mktemp("shifts")
    old = loans()
    old.to_csv(folder / "loans.csv", index=False)
    added = loans(200, seed=1).assign(id=np.arange(200) + 5000, home="boat")
    new = pd.concat([added, old[50:]]).sample(frac=1, random_state=0)
    new.loc[new["id"] == 1060, "income"] = 99.5  # a correction
    new[new.columns[::-1]].to_csv(folder / "new.csv", index=False, sep=";", decimal=",")
    shifts = {
        "gaussian": {"sigma": [0.1, 0.5]},
        "zero": {"rate": 0.2},
        "temporal": {"column": "opened", "cutoff": "2021-06-01"},
        "group": {"column": "region", "old": "north", "mode": "replace", "evaluate_on": "new"},
        "file": {"path": "new.csv", "id": "id"},
    }
    config = study(shifts=shifts, updates=["retrain", "finetune"], controls=["rounding", "order"])
    config["studies"]["s"]["explainers"] = {"saliency": {"rows": "all"}}
    return Workspace(folder).write(with_table(config)).run_here()


def versions(space, stage):
    jobs = [job for job in space.plan().jobs.values() if job.stage == stage]
    return [pd.read_parquet(space.folder / job.output) for job in jobs]


def test_no_held_out_row_is_ever_trained_on(space):
    jobs = space.plan().jobs.values()
    trained, explained = set(), set()
    for job in jobs:
        if job.stage == "train":
            rows = pd.read_parquet(space.folder / job.inputs["data"])
            trained |= set(rows.loc[rows["_draw"] >= 0, "_row"])
        elif job.stage == "explain":
            explained |= set(pd.read_parquet(space.folder / job.output)["_row"])
    assert not trained & explained
    assert (len(trained | explained), len(explained)) == (800, pytest.approx(160, abs=15))


def test_noise_touches_only_the_numbers_of_training_rows(space):
    base, noisy = versions(space, "shift:encode")[0], versions(space, "shift:perturb")[0]
    pd.testing.assert_frame_equal(noisy.query("_draw < 0"), base.query("_draw < 0"))
    before = base.query("_draw == 0").set_index("_row")
    first, second = (noisy[noisy["_draw"] == draw].set_index("_row") for draw in (0, 1))
    assert first[["home", "_label"]].equals(before[["home", "_label"]])
    assert (first["income"] - before["income"]).std() == pytest.approx(0.1, rel=0.1)
    assert not first["income"].equals(second["income"])


def test_scaling_is_fitted_on_the_old_training_rows(space):
    rows = versions(space, "shift:divide")[0].query("_draw == 0")
    old = rows.query("_old == 1")
    assert (old["debt"].mean(), old["debt"].std(ddof=0)) == pytest.approx((0, 1), abs=1e-5)
    assert abs(rows["debt"].mean()) > 1e-3


def test_replace_trains_on_new_rows_and_evaluate_on_picks_them(space):
    region = loans()["region"]
    assert set(region[versions(space, "shift:divide")[1].query("_draw == 0")["_row"]]) == {
        "south",
        "west",
    }
    found = xstab.load_attributions(space.results, "s", shift="group", update="retrain")
    assert set(region[found["_row"]]) == {"south", "west"}


def test_a_new_extract_brings_its_corrections_and_levels(space):
    rows, old = versions(space, "shift:divide")[2].set_index("_row"), loans()
    assert rows["income"].idxmax() == 60
    assert set(rows.loc[rows.index >= 600, "home"]) == {2}  # neither own nor rent
    kept = rows.loc[range(61, 600), "debt"]
    assert np.corrcoef(kept, old["debt"][61:])[0, 1] == pytest.approx(1)
    assert "shares 550 rows with the old one, adds 200 and lacks 50" in " ".join(
        space.study().notes
    )


def test_the_summary_equals_agreement_on_the_stored_attributions(space):
    names = {"shift": "gaussian", "magnitude": 0.5, "update": "retrain"}
    new = xstab.load_attributions(space.results, "s", **names)
    old = xstab.load_attributions(space.results, "s", **names, base=True)
    assert list(new) == [*KEYS, "income", "debt", "age", "home"]

    both = new.merge(old, on=["_trial", "_row"], suffixes=("", " old"))
    distance = np.sqrt(sum((both[name] - both[f"{name} old"]) ** 2 for name in new.columns[3:]))
    by_pair = distance.groupby([both["_trial"], both["_draw"]]).mean()
    rows = space.summary().query("shift == 'gaussian' and magnitude == 0.5 and update == 'retrain'")
    l2 = rows.query("metric == 'l2'").squeeze()
    expected = [by_pair.mean(), *by_pair.quantile([0.25, 0.75]), 4]
    assert l2[["mean", "q25", "q75", "pairs"]].tolist() == pytest.approx(expected, rel=1e-5)
    sa = rows.query("metric == 'sa'")["mean"].item()
    assert xstab.agreement(old, new, k=3)["sa"].mean() == pytest.approx(sa)


def test_the_summary_has_the_documented_columns_as_csv_too(space):
    summary = space.summary()
    assert " ".join(summary) == (
        "study dataset model shift update explainer magnitude target epoch settings metric k "
        "mean q25 q75 ci_low ci_high pairs"
    )
    np.testing.assert_allclose(
        pd.read_csv(space.results / "s/summary.csv")["mean"], summary["mean"]
    )
    assert json.loads(summary["settings"][0])["model"]["width"] == 12


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ({"shift": "gaussian"}, "pass magnitude= one of '0.1', '0.5'"),
        ({"model": "nets"}, "Did you mean 'net'"),
    ],
)
def test_load_attributions_asks_for_what_is_unclear(space, names, message):
    with pytest.raises(XstabError, match=message):
        xstab.load_attributions(space.results, "s", **names)


def test_retraining_on_the_same_data_changes_nothing(tmp_path):
    loans().to_csv(tmp_path / "loans.csv", index=False)
    trees = {"n_estimators": 3, "max_depth": 3}
    config = study(
        shifts={"gaussian": {"sigma": 0}},
        models={
            "relu": NET,
            "ensemble": NET | {"activation": "softplus", "members": 2, "input_noise": 0.1},
            "logistic": {},
            "tree": {},
            "forest": trees,
            "xgboost": trees,
        },
        explainers={"saliency": {}, "tree_shap": {"rows": 12}}
        | dict.fromkeys(["smoothgrad", "integrated_gradients", "lime", "kernel_shap"], FEW),
    )
    pairs = Workspace(tmp_path).write(with_table(config)).run_here().pairs()
    assert pairs.query("metric == 'sa'").groupby(["model", "explainer"]).ngroups == 3 * 5 + 3 * 3
    assert set(pairs.query("metric in ('sa', 'cdc', 'ssa')")["value"]) == {1}
    assert set(pairs.query("metric in ('l2', 'parameter_distance')")["value"]) == {0}


def test_each_control_changes_what_it_says(tmp_path):
    explainers = {"lime": FEW, "apart": FEW | {"kind": "lime", "sampling": "independent"}}
    controls = ["rounding", "order", "init", "explainer"]
    space = Workspace(tmp_path).write(study(explainers=explainers, controls=controls)).run_here()
    mean = (
        space.summary()
        .fillna({"explainer": ""})
        .groupby(["metric", "explainer", "shift"])["mean"]
        .mean()
    )
    moved, l2 = mean["parameter_distance", ""], mean["l2"]
    assert 0 < moved["control:rounding"] < 1e-2 < moved["control:order"] < moved["control:init"]
    assert l2["lime", "control:rounding"] < 0.01 * l2["lime", "control:explainer"]
    assert l2["apart", "control:rounding"] > 0.5 * l2["lime", "control:explainer"]


def test_rounding_leaves_trees_on_whole_numbers_alone(tmp_path):
    loans().round({"income": -1, "debt": -1}).to_csv(tmp_path / "loans.csv", index=False)
    models = {"tree": {"max_depth": 8}, "xgboost": {"n_estimators": 10}}
    config = study(models=models, explainers=["tree_shap"], controls=["rounding"])
    summary = Workspace(tmp_path).write(with_table(config)).run_here().summary()
    sa = summary.query("metric == 'sa'").pivot(index="model", columns="shift", values="mean")
    assert sa["control:rounding"].min() == 1 > sa["gaussian"].max()


def test_noise_on_a_table_of_categories_is_refused(tmp_path):
    loans().to_csv(tmp_path / "loans.csv", index=False)
    space = Workspace(tmp_path).write(with_table(study(), drop=["id", "income", "debt", "age"]))
    with pytest.raises(XstabError, match="every feature is a category"):
        space.run_here()


def test_the_main_table_sets_each_shift_beside_its_own_controls(space):
    table = main_table(space.study()).set_index(["update", "change"])
    assert list(table)[2:] == ["shifted", "control:rounding", "control:order"]
    sa = space.summary().query("metric == 'sa' and update == 'finetune'").set_index("shift")["mean"]
    row = table.loc["finetune", "group"]
    assert (row["shifted"], row["control:order"]) == (sa["group"], sa["control:order[group]"])


def test_fine_tuning_is_shown_with_the_init_control_and_a_large_k_with_a_warning(tmp_path):
    shifts = {"update": {"kind": "group", "column": "region", "old": "north"}}
    config = study(shifts=shifts, updates=["finetune"], controls=["init"], top_k=4)
    loans().to_csv(tmp_path / "loans.csv", index=False)
    found = Workspace(tmp_path).write(with_table(config)).run_here().study()
    assert list(main_table(found).dropna(axis=1))[3:] == ["update shift", "control:init"]
    assert "The top 4 hold all 4 features" in warnings(found)[0]


def test_a_diverged_network_is_named_and_left_out(tmp_path):
    models = {"wild": NET | {"learning_rate": 1e6}, "calm": NET}
    space = Workspace(tmp_path).write(study(models=models)).run_here(until=None)
    pairs = space.summary().query("metric in ('sa', 'accuracy')").groupby("model")["pairs"].max()
    assert pairs.to_dict() == {"calm": 4, "wild": 0}
    expected = "Diverged, and left out of every mean: wild (base), trial 0, trial 1."
    assert warnings(space.study())[0].startswith(expected)
    assert expected in (space.results / "report.html").read_text()
    assert findings(space.study())[0].startswith("When calm is retrained")


def test_the_last_epoch_of_a_sensitivity_analysis_is_the_updated_model(tmp_path):
    config = study(sensitivity={"batch_size": [64], "epochs": [2, 4]})
    sa = Workspace(tmp_path).write(config).run_here().summary().query("metric == 'sa'")
    final = sa[sa["epoch"].isna()].set_index("model")["mean"]
    traced = sa.dropna(subset="epoch").set_index(["model", "epoch"])["mean"]
    for model, epoch in [("net[batch_size=64]", 3), ("net[epochs=2]", 2), ("net[epochs=4]", 4)]:
        assert traced[model, epoch] == pytest.approx(final[model])
    assert traced["net[epochs=2]"].index.tolist() == [1, 2, 3, 4]


def test_prune_keeps_exactly_what_the_manifests_name(tmp_path):
    space = Workspace(tmp_path).write(study(top_k=2, shifts={"zero": {"rate": 0.1}})).run_here()
    space.write(study()).run_here()
    prune(space.results / "_store")
    needed = {tmp_path / job.output for job in space.plan().jobs.values() if job.stage != "stamp"}
    assert set(space.stored()) == {path for path in needed if "_store" in path.parts}
