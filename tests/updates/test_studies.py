"""Updates in a study: what they are given, what their jobs are named by, and what is skipped."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from workspace import Workspace, study

from xstab.config.load import parse_config
from xstab.config.updates import UPDATES, Update
from xstab.errors import XstabError
from xstab.store.manifest import read_manifest
from xstab.store.weights import StoredModels

NET = {"kind": "mlp", "depth": 1, "width": 6, "epochs": 2}
TREES = {"n_estimators": 4, "max_depth": 2, "subsample": 0.8}
COMMON = {"explainers": {"kernel_shap": {"rows": 5, "samples": 20}}}
QUARTER = {"sample": {"share": 0.25}}


class Blend(Update):
    function = "xstab.updates.plain:blend"
    needs = ("base", "challenger")
    weight: float = 0.5


def blend(updating, *, weight):
    base, challenger = updating.models["base"], updating.models["challenger"]
    for draw in updating.task.draws:
        for trial in range(updating.task.trials):
            old, new = base.arrays(trial), challenger.arrays(trial, draw)
            yield (
                (trial, draw),
                {name: (1 - weight) * old[name] + weight * new[name] for name in old},
            )


def weights(space, model, update, side="updated"):
    cells = read_manifest(space.results, "s")["cells"]
    cell = next(
        c for c in cells if (c["model"], c["update"], c["explainer"]) == (model, update, None)
    )
    return StoredModels(space.results / cell["weights"][side])


def skipped(**changes):
    return parse_config(study(**COMMON, **changes), Path()).studies[0].skipped


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    updates = {
        "keep": {},
        "retrain": {},
        "slow": {"kind": "retrain", "learning_rate": 0.01, "epochs": 1},
        "averaged": {"kind": "retrain", "members": 2},
        "finetune": {"rounds": 3, "learning_rate": 0.02},
        "refresh": {},
    }
    slow = TREES | {"kind": "xgboost", "learning_rate": 0.01}
    models = {"net": NET, "xgboost": TREES, "slow": slow, "lightgbm": TREES}
    config = study(**COMMON, shifts=QUARTER, models=models, updates=updates)
    return Workspace(tmp_path_factory.mktemp("updates")).write(config).run_here()


def test_retraining_boosted_trees_takes_the_updates_learning_rate(space):
    asked, slow, usual = (
        weights(space, *names)[0, 0]["booster"].tobytes()
        for names in (("xgboost", "slow"), ("slow", "retrain"), ("xgboost", "retrain"))
    )
    assert asked == slow != usual


def test_fine_tuning_adds_its_rounds_to_the_base_trees(space):
    before, after = (weights(space, "lightgbm", "finetune", side) for side in ("base", "updated"))
    counts = [each[0, 0]["booster"].tobytes().count(b"\nTree=") for each in (before, after)]
    assert counts == [4, 7]


def test_a_kept_model_is_the_base_model_and_is_not_explained_again(space):
    kept = space.pairs().query("update == 'keep'").groupby("metric")["value"]
    assert set(kept.get_group("sa")) == {1}
    assert kept.get_group("auc").tolist() == kept.get_group("base_auc").tolist()
    assert not [job for job in space.plan().jobs.values() if "keep-kernel" in job.name]


def test_networks_with_other_members_have_no_parameter_distance(space):
    measured = space.summary().query("metric == 'parameter_distance'")
    assert set(measured["update"]) == {"keep", "retrain", "slow", "finetune"}


def test_a_random_share_is_old_and_then_all_rows_are_used(space):
    (job,) = [job for job in space.plan().jobs.values() if job.stage == "shift:divide"]
    rows, base = (pd.read_parquet(space.folder / p) for p in (job.output, job.inputs["base"]))
    assert (len(rows), rows["_old"].sum(), rows["_new"].sum()) == (2000, 500, 1500)
    assert set(base["_row"]) == set(rows.query("_old == 1")["_row"])
    assert base["_row"].mean() == pytest.approx(1000, abs=100)


def test_a_registered_update_gets_the_base_and_the_challenger_in_a_job_for_each_setting(
    tmp_path, monkeypatch
):
    monkeypatch.setitem(UPDATES, "blend", Blend)
    monkeypatch.setattr("xstab.updates.plain.blend", blend, raising=False)
    config = study(models={"net": NET}, updates={"retrain": {}, "blend": {"weight": [0.25, 1]}})
    space = Workspace(tmp_path).write(config).run_here()
    assert sum(job.stage == "train" for job in space.plan().jobs.values()) == 4
    old, new = (weights(space, "net", "retrain", side) for side in ("base", "updated"))
    for weight in (0.25, 1):
        expected = (1 - weight) * old[1, 0]["bias0"] + weight * new[1, 1]["bias0"]
        found = weights(space, "net", f"blend[weight={weight}]")[1, 1]["bias0"]
        np.testing.assert_allclose(found, expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("model", "update", "setting", "why"),
    [
        ("xgboost", "retrain", {"epochs": 5}, "nothing to a model of kind xgboost"),
        ("forest", "retrain", {"learning_rate": 0.1}, "nothing to a model of kind forest"),
        ("logistic", "retrain", {"members": 2}, "nothing to a model of kind logistic"),
        ("lightgbm", "retrain", {"members": 2}, "unless subsample"),
        ("mlp", "finetune", {"rounds": 5}, "nothing to a model of kind mlp"),
        ("mlp", "finetune", {"lr_decay_every": 5}, "while lr_decay is 1"),
        ("xgboost", "refresh", {"decay_rate": 0.5}, "nothing to a model of kind xgboost"),
    ],
)
def test_a_setting_that_a_model_ignores_is_listed(model, update, setting, why):
    (line,) = skipped(models=[model], updates={update: setting})
    assert line.startswith(f"the setting {next(iter(setting))} of {update} for {model}: ")
    assert why in line


def test_only_what_is_ignored_is_listed():
    updates = {"retrain": {"learning_rate": 0.01, "members": 2}, "finetune": {}, "keep": {}}
    assert skipped(models={"net": NET, "xgboost": TREES}, updates=updates) == []
    assert skipped(models={"xgboost": {"members": 3}})[0].startswith("the setting members of xgb")


def test_a_missing_lightgbm_stops_the_run_before_any_job(monkeypatch):
    monkeypatch.setattr("xstab.config.models.find_spec", lambda name: None)
    with pytest.raises(XstabError, match=r"models\.lightgbm: LightGBM is not installed. Run: pip"):
        skipped(models=["lightgbm"])
