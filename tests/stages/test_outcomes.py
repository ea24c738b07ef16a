"""Whole studies of several classes and of a number, against scikit-learn and brute force."""

import numpy as np
import pandas as pd
import pytest
import yaml
from lending import GRADES, graded, shapley_by_definition
from matplotlib.figure import Figure
from sklearn import metrics
from workspace import Workspace, study

import xstab
from xstab.cli.main import main
from xstab.config.load import parse_config
from xstab.stages.explain import some_rows
from xstab.store.manifest import read_manifest
from xstab.store.versions import Version

FEATURES = ["debt ratio", "home", "income", "late"]
OWN = """
import torch
from lightgbm import LGBMClassifier, LGBMRegressor


def booster(outputs):
    kind = LGBMRegressor if outputs == 1 else LGBMClassifier
    return kind(n_estimators=5, num_leaves=4, verbose=-1)


def module(inputs, outputs):
    return torch.nn.Linear(inputs, outputs)
"""
MODELS = {
    "xgboost": {"n_estimators": 6, "max_depth": 2, "subsample": 0.8, "members": 2},
    "lightgbm": {"n_estimators": 6, "num_leaves": 4},
    "net": {"kind": "mlp", "depth": 1, "width": 6, "epochs": 8, "activation": "softplus"},
    "logistic": {},
    "forest": {"n_estimators": 3, "max_depth": 3},
    "booster": {"kind": "own.py:booster"},
    "module": {"kind": "own.py:module", "training": {"epochs": 3}},
}
LABELS = {"multiclass": "grade", "regression": "loss"}
ADVERSE = {
    "multiclass": {"adverse": ["poor", "bad"], "decline_rate": 0.3},
    "regression": {"adverse": "low"},
}


def table():
    rows, grade, loss = graded(900, 0)
    days = pd.Timestamp("2020") + pd.to_timedelta(np.arange(900) * 0.4, "D").floor("D")
    return rows.assign(day=days, grade=grade, loss=loss.round(2))


def config_of(task, **changes):
    label = {"column": LABELS[task], "task": task}
    dataset = {
        "path": "rows.csv",
        "label": label,
        "drop": list({*LABELS.values()} - {LABELS[task]}),
    }
    return study(**{"dataset": "rows", "trials": 1, "top_k": [2]} | changes) | {
        "datasets": {"rows": dataset}
    }


@pytest.fixture(scope="module", params=list(LABELS))
def run(request, tmp_path_factory):
    task, folder = request.param, tmp_path_factory.mktemp(request.param)
    table().to_csv(folder / "rows.csv", index=False)
    (folder / "own.py").write_text(OWN)
    config = config_of(
        task,
        shifts={"temporal": {"column": "day", "cutoff": "2020-03-01"}},
        models=MODELS,
        updates={"retrain": {}, "finetune": {"rounds": 2, "epochs": 2}},
        explainers={
            "kernel_shap": {"rows": 6, "background": 3},
            "tree_shap": {"rows": 6, "background": 3},
            "saliency": {"rows": 6},
        },
        theory={"rows": 4, "points": 2, "matched_rows": 50},
    )
    few = {name: MODELS[name] for name in ("lightgbm", "net", "booster", "module")}
    config["studies"]["reasons"] = config["studies"]["s"] | {
        "models": few,
        "updates": {"stabilise": {"strength": [0, 10]}, "retrain": {}, "refresh": {}},
        "explainers": {"tree_shap": {"rows": 3}, "saliency": {"rows": 3}},
        "reasons": ADVERSE[task] | {"max_reasons": 2, "background": 4, "rows": 150},
        "theory": False,
    }
    config["studies"]["chain"] = config["studies"]["s"] | {
        "shifts": {"rolling": {"column": "day", "every": "quarter"}},
        "models": {"lightgbm": MODELS["lightgbm"]},
        "explainers": {"tree_shap": {"rows": 6}},
        "controls": ["resample"],
        "theory": False,
    }
    return task, Workspace(folder).write(config).run_here()


def held_out(space):
    manifest = read_manifest(space.results, "s")
    return table().iloc[Version(space.results / manifest["data"][1]).held_out().ids]


def explained(space, model, explainer):
    """Both exported models, the updated one's stored attributions, and their background."""
    names = {"model": model, "update": "retrain"}
    old, new = (xstab.load_model(space.results, "s", **names, base=base) for base in (True, False))
    found = xstab.load_attributions(space.results, "s", **names, explainer=explainer)
    data = Version(space.results / read_manifest(space.results, "s")["data"][0]).training()
    return old, new, found, table().iloc[some_rows(data, 3, 0, "background").ids][FEATURES]


@pytest.mark.parametrize("name", MODELS)
def test_the_quality_is_sklearns_for_the_exported_model(run, name):
    task, space = run
    model, rows = (
        xstab.load_model(space.results, "s", model=name, update="retrain"),
        held_out(space),
    )
    found = (
        space.summary()
        .query("model == @name and update == 'retrain'")
        .groupby("metric")["mean"]
        .first()
    )
    if task == "regression":
        peers = {
            "r2": metrics.r2_score,
            "rmse": metrics.root_mean_squared_error,
            "mae": metrics.mean_absolute_error,
        }
        expected = {key: peer(rows["loss"], model.predict(rows)) for key, peer in peers.items()}
    else:
        odds = model.predict_proba(rows)
        assert model.classes_.tolist() == sorted(GRADES)
        expected = {
            "auc": metrics.roc_auc_score(rows["grade"], odds, multi_class="ovr"),
            "log_loss": metrics.log_loss(rows["grade"], odds / odds.sum(axis=1, keepdims=True)),
            "accuracy": metrics.accuracy_score(rows["grade"], model.predict(rows)),
        }
    assert found[list(expected)].to_dict() == pytest.approx(expected, rel=1e-4)
    assert next(iter(expected.values())) > (0.1 if task == "regression" else 0.7)


@pytest.mark.parametrize("name", MODELS)
def test_both_models_explain_the_base_models_class_or_the_number_in_its_units(run, name):
    task, space = run
    old, new, found, background = explained(space, name, "kernel_shap")
    for _, line in found.iterrows():
        row = table().iloc[[int(line["_row"])]][FEATURES]
        score = new.predict
        if task == "multiclass":
            at = old.predict_proba(row).argmax()
            score = lambda rows, at=at: new.predict_proba(rows)[:, at]  # noqa: E731
        truth = shapley_by_definition(score, row, background)[0]
        np.testing.assert_allclose(line[FEATURES], truth, atol=1e-3 * np.abs(truth).max() + 1e-6)


@pytest.mark.parametrize("name", ["xgboost", "lightgbm", "forest", "booster"])
def test_tree_values_are_those_of_explain_for_the_exported_model(run, name):
    task, space = run
    old, new, found, background = explained(space, name, "tree_shap")
    rows, asked = table().iloc[found["_row"]][FEATURES], {}
    if task == "multiclass":
        asked = {
            "output": old.predict(rows),
            "target": "probability" if name == "forest" else "margin",
        }
    for method in ("tree_shap", "kernel_shap"):
        expected = xstab.explain(new, rows, method=method, background=background, **asked)
        np.testing.assert_allclose(
            found[FEATURES], expected, atol=1e-4 * expected.abs().max(axis=None)
        )


def test_lemma_1_holds_for_a_smooth_network(run):
    found = run[1].summary().query("model == 'net'").pivot_table("mean", "update", "metric")
    assert (found["gradient_distance"] <= found["lemma1_bound"]).all()
    assert (found["gradient_distance"] > 0).all()


def test_stabilise_is_the_challenger_at_zero_and_then_keeps_more_reasons(run):
    task, space = run
    lines = space.summary("reasons").pivot_table("mean", ["metric", "model"], "update")
    for metric in ("r2" if task == "regression" else "log_loss", "same_reasons"):
        found = lines.loc[metric]
        np.testing.assert_allclose(found["stabilise[strength=0]"], found["retrain"], atol=1e-5)
    assert (found["stabilise[strength=10]"] >= found["retrain"]).all(), found
    assert found["stabilise[strength=10]"].mean() > found["retrain"].mean()


def test_the_report_speaks_of_the_tasks_own_quality(run, monkeypatch):
    task, space = run
    monkeypatch.setattr(Figure, "savefig", lambda figure, path, **_: path.touch())  # which is slow
    space.run_here(until=None)
    text = (space.results / "summary.txt").read_text()
    assert ("macro AUC" in text, "R²" in text) == (task == "multiclass", task == "regression")
    assert task == "multiclass" or not [word for word in ("AUC", "declin", "class") if word in text]
    assert "control:resample" not in (space.results / "report.html").read_text()


@pytest.mark.parametrize(
    ("label", "flags", "rule"),
    [
        ("grade", "", {"task": "multiclass"}),
        ("loss", "", {"task": "regression"}),
        ("late", "", {"task": "multiclass"}),
        ("late", "--task regression", {"task": "regression"}),
        ("loss", "--above median", {"above": "median"}),
        ("grade", "--positive bad", {"positive": ["bad"]}),
    ],
)
def test_init_works_out_the_task_and_says_so(label, flags, rule, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table().to_csv("rows.csv", index=False)
    assert main(f"init rows.csv --label {label} {flags}".split()) == 0
    config = yaml.safe_load((tmp_path / "config.yaml").read_bytes())
    assert config["datasets"]["rows"]["label"] == {"column": label} | rule
    assert parse_config(config, tmp_path).studies[0].task == rule.get("task", "binary")
    assert (f"So the task is {rule.get('task')}" in capsys.readouterr().out) == (not flags)


@pytest.mark.parametrize(
    ("task", "changes", "message"),
    [
        ("regression", {"reasons": {"adverse": "bad"}}, "must be high or low"),
        ("regression", {"explainers": {"lime": {"output": 1}}}, "leave out `output`"),
        (
            "regression",
            {"models": {"own": {"kind": "lightgbm:LGBMClassifier"}}, "explainers": ["lime"]},
            "needs a regressor",
        ),
        ("multiclass", {"reasons": {"adverse": "bad"}}, "give either `threshold`"),
    ],
)
def test_a_setting_that_does_not_suit_the_task_stops_the_run(task, changes, message, tmp_path):
    with pytest.raises(xstab.XstabError, match=message):
        parse_config(config_of(task, **changes), tmp_path)


def test_init_names_a_stray_class(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table().assign(grade=lambda t: t["grade"].mask(t.index < 2, "X")).to_csv(
        "rows.csv", index=False
    )
    assert main(["init", "rows.csv", "--label", "grade"]) == 0
    assert "count fully in the macro AUC: 'X'." in capsys.readouterr().out


def test_a_base_model_that_saw_two_of_the_classes_is_scored_and_stabilised(tmp_path):
    rows = table()
    early = rows["day"] < "2020-06-01"
    rows = rows[~early | rows["grade"].isin(["bad", "good"])]
    rows.to_csv(tmp_path / "rows.csv", index=False)
    forest = "from sklearn.ensemble import RandomForestClassifier as Forest\n"
    forest += "def forest(): return Forest(3, max_depth=3)\n"
    (tmp_path / "own.py").write_text(OWN + forest)
    config = config_of(
        "multiclass",
        shifts={"temporal": {"column": "day", "cutoff": "2020-06-01"}},
        models={"booster": MODELS["booster"], "forest": {"kind": "own.py:forest"}},
        updates={"retrain": {}, "stabilise": {"strength": 30}},
        explainers={"kernel_shap": {"rows": 2}},
        reasons=ADVERSE["multiclass"] | {"max_reasons": 1, "background": 8},
    )
    config["datasets"]["rows"]["drop"].append("home")
    found = Workspace(tmp_path).write(config).run_here().summary()
    found = found.pivot_table("mean", ["metric", "model"], "update")
    # Probabilities lie within 1 of each other, and logits need not.
    assert (found.loc["score_change"] < 5).all(axis=None)
    kept = found.loc["same_reasons"]
    assert (kept["stabilise"] >= kept["retrain"]).all()
