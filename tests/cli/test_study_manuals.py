"""The examples of the manuals on a user's own code run as they are written."""

import shlex
from pathlib import Path

import joblib
import pandas as pd
import yaml
from manuals import blocks, get_bank
from sklearn.metrics import roc_auc_score
from workspace import Workspace

from xstab.cli.main import main


def test_the_examples_of_each_kind(tmp_path):
    code = [*blocks("extending.md"), blocks("tutorial.md")[2]]  # which has the Pipeline
    (config,) = [yaml.safe_load(text) for kind, text in code if kind == "yaml"]
    space = Workspace(tmp_path).write(config | {"trials": 1, "draws": 1})
    (tmp_path / "mine.py").write_text("\n".join(text for kind, text in code if kind == "python"))
    space.run_here()
    for study, cells in (("mine", 7), ("recent", 1)):
        summary = space.summary(study).query("not shift.str.startswith('control')")
        assert (summary.query("metric == 'l2'")["mean"] > 0).tolist() == [True] * cells
        assert (summary.query("metric == 'auc'")["mean"] > 0.75).all()


def test_the_tutorial_leads_from_a_table_to_an_audit(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    get_bank(tmp_path)
    _, table, model, init, studies, _, _, audit = (text for _, text in blocks("tutorial.md"))
    exec(table, {})
    Path("bank.py").write_text(model)
    assert main(shlex.split(init)[1:]) == 0
    assert "kind: rolling, column: date, every: quarter" in capsys.readouterr().out

    space = Workspace(tmp_path)
    config = yaml.safe_load(space.config.read_text().partition("studies:")[0] + studies)
    space.write(config | {"trials": 1}).run_here()  # its five trials would take minutes
    periods = pd.read_parquet("results/bank/periods.parquet")
    assert set(periods["judged_on"]) == {"2010Q2", "2010Q3", "2010Q4"}
    assert set(periods["update"]) == {"retrain", "keep", "finetune", "stabilise"}

    for command in audit.splitlines():
        assert main(shlex.split(command)[1:]) == 0
    latest = pd.read_csv("latest.csv")
    old, new = (
        roc_auc_score(latest["y"], joblib.load(f"{name}.joblib").predict_proba(latest)[:, 1])
        for name in ("old", "new")
    )
    assert f"AUC goes from {old:.3f} to {new:.3f}" in capsys.readouterr().out
