"""Models from MLflow, and results logged to it, with a store in a folder."""

import json
import sys

import mlflow
import numpy as np
import pytest
from lending import ACTIONS, NUMBERS, before_and_after, in_pipeline, lightgbm, xgboost
from small_fits import stabilise
from workspace import Workspace

import xstab
from xstab.cli.main import main
from xstab.errors import XstabError

pytestmark = pytest.mark.filterwarnings("ignore:::mlflow")
OLD, NEW, ROWS = before_and_after(xgboost, count=600)
PLAIN = {"name": "model", "pip_requirements": []}


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "store").as_uri())


def test_the_command_takes_a_version_and_a_folder_and_logs_a_run(tmp_path):
    with mlflow.start_run():
        for model in (NEW, OLD):
            mlflow.xgboost.log_model(model, **PLAIN, registered_model_name="cards")
    mlflow.MlflowClient().set_registered_model_alias("cards", "champion", 2)
    mlflow.xgboost.save_model(NEW, "challenger", pip_requirements=[])
    ROWS.to_csv("rows.csv", index=False)
    flags = ["--adverse=1", "--label=bad", "--fail-under=same_reasons=0.999", "--mlflow"]
    assert main(["compare", "models:/cards@champion", "challenger", "rows.csv", *flags]) == 1

    saved, plain = xstab.load_audit("comparison"), xstab.compare(OLD, NEW, ROWS, adverse=1)
    np.testing.assert_allclose(saved.old_attributions, plain.old_attributions)
    assert saved.settings["mlflow"]["old"]["version"] == "2"
    assert "Old: cards, version 2" in saved.statements["MLflow"]
    (run,) = mlflow.search_runs(filter_string="tags.xstab.passed = 'False'", output_format="list")
    assert run.data.metrics["auc_gain"] == pytest.approx(saved.summary["auc_gain"].value)
    assert run.data.metrics["gate_same_reasons"] == 0
    logged = mlflow.artifacts.load_text(f"{run.info.artifact_uri}/xstab/summary.json")
    assert json.loads(logged)["passed"] is False

    advice = xstab.advise("models:/cards/latest", ROWS[NUMBERS][:20], actions=ACTIONS, adverse=1)
    assert advice.settings["mlflow"]["model"]["version"] == "2"


@pytest.mark.parametrize("flavour", ["xgboost", "sklearn"])
def test_a_stabilised_model_is_logged_in_its_flavour(flavour):
    old, new, rows = OLD, NEW, ROWS
    if flavour == "sklearn":
        old, new, rows = before_and_after(lambda: in_pipeline(lightgbm()), lambda rows: rows, 600)
    with mlflow.start_run() as run:
        result = stabilise(old, new, rows, adverse=1, label="bad", strength=1, mlflow=True)
    model = getattr(mlflow, flavour).load_model(f"runs:/{run.info.run_id}/model")
    own = rows.loc[result.audit.rows["id"]].drop(columns="bad")
    np.testing.assert_allclose(model.predict_proba(own)[:, 1], result.audit.rows["new_score"], 1e-6)


def test_a_history_keeps_a_model_by_its_content(tmp_path):
    with mlflow.start_run():
        for model in (OLD, NEW):
            mlflow.xgboost.log_model(model, **PLAIN, registered_model_name="cards")
    ROWS.to_csv("rows.csv", index=False)
    uris = {"a": "models:/cards/1", "b": "models:/cards@champion"}
    versions = {name: {"model": uri, "rows": "rows.csv"} for name, uri in uris.items()}
    space = Workspace(tmp_path).write({"histories": {"h": {"adverse": 1, "versions": versions}}})
    for version in (1, 2):
        mlflow.MlflowClient().set_registered_model_alias("cards", "champion", version)
        assert sum(job.rule == "model" for job in space.plan().jobs.values()) == version
    saved = xstab.load_audit(space.run_here().results / "h/audits/b/previous")
    np.testing.assert_allclose(
        saved.rows["new_score"], NEW.predict_proba(ROWS[NUMBERS])[:, 1], 1e-6
    )
    assert "New: cards, version 2 (models:/cards@champion)" in saved.statements["MLflow"]


def test_mistakes(monkeypatch):
    with pytest.raises(XstabError, match="models:/absent/1: MLflow cannot load it"):
        xstab.compare("models:/absent/1", NEW, ROWS, adverse=1)
    monkeypatch.setitem(sys.modules, "mlflow", None)
    with pytest.raises(XstabError, match=r"pip install 'xstab\[mlflow\]'"):
        xstab.compare(OLD, NEW, ROWS, adverse=1, mlflow=True)
