"""`xstab export` and `xstab.load_model`."""

import shlex
import shutil
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from own_code import FEATURES, judged, own_study, with_gaps
from sklearn.metrics import log_loss, roc_auc_score

import xstab
from xstab.cli.main import main
from xstab.errors import XstabError
from xstab.report.stability.section import Section
from xstab.running.results import Results

MODELS = {
    "it's mine": {"kind": "mine.py:pipeline"},
    "bare": {"kind": "lightgbm:LGBMClassifier", "n_estimators": 8, "verbose": -1},
    "xgboost": {"n_estimators": 4, "max_depth": 2},
    "forest": {"n_estimators": 4, "max_depth": 3},
    "mlp": {"depth": 1, "width": 6, "epochs": 3},
    "logistic": {},
}


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    table = with_gaps().assign(age=lambda t: t["age"].mask(t.index % 13 == 0, -9))
    table.loc[::17, "home"] = "RENT "
    return own_study(
        tmp_path_factory.mktemp("export"),
        table,
        dataset={"missing": [-9]},
        models=MODELS,
        updates={"retrain": {}, "finetune": {"rounds": 3}},
        explainers={"kernel_shap": {"rows": 4}},
    ).run_here()


def export(space, *words):
    return main(["export", "s", "--results", str(space.results), *map(str, words)])


@pytest.mark.parametrize("model", MODELS)
def test_an_exported_model_reproduces_the_studys_scores_from_the_raw_file(space, model, tmp_path):
    rows, pairs = judged(space), space.pairs().query("update == 'retrain' and trial == 1")
    found = pairs[pairs["model"] == model].set_index("metric")["value"]
    for prefix, flags in (("", []), ("base_", ["--base"])):
        out = tmp_path / f"{prefix}model.joblib"
        assert (
            export(
                space, "--model", model, "--update", "retrain", "--trial", 1, "--out", out, *flags
            )
            == 0
        )
        fitted = joblib.load(out)
        assert fitted.classes_.tolist() == ["paid", "late"]
        late, scores = rows["status"] == "late", fitted.predict_proba(rows.iloc[:, ::-1])[:, 1]
        assert log_loss(late, scores) == pytest.approx(found[f"{prefix}log_loss"], rel=1e-9)
        assert roc_auc_score(late, scores) == pytest.approx(found[f"{prefix}auc"], rel=1e-9)


@pytest.mark.parametrize("model", ["it's mine", "bare", "xgboost"])
def test_it_goes_straight_into_compare_with_exact_tree_values(space, model):
    old, new = (
        xstab.load_model(space.results, "s", model=model, update="finetune", base=base)
        for base in (True, False)
    )
    rows = judged(space).assign(home=lambda t: t["home"].mask(t["age"] > 60, "boat"))
    result = xstab.compare(old, new, rows, adverse="late", label="status", threshold=0.4)
    assert (result.settings["explainer"], result.settings["exact"]) == ("tree_shap", True)
    np.testing.assert_allclose(result.rows["new_score"], new.predict_proba(rows)[:, 1], rtol=1e-6)
    assert any("'boat'" in warning for warning in result.warnings)


def test_the_advice_ends_with_a_command_whose_files_need_nothing_of_the_study(space, tmp_path):
    advice = Results(space.results).recommendation()
    assert str(advice).endswith(advice.command)
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures/index.json").write_text("[]")
    assert f"To export that model:\n  {advice.command}" in Section(space.study(), tmp_path).text()
    assert export(space, *shlex.split(advice.command)[3:-1], tmp_path / "chosen.joblib") == 0
    assert str(joblib.load(tmp_path / "chosen.joblib")) == str(xstab.load_model(space.results, "s"))

    own = ["--model", "it's mine", "--update", "retrain"]
    export(space, *own, "--out", tmp_path / "new.joblib")
    export(space, *own, "--base", "--out", tmp_path / "old.joblib")
    shutil.copy(space.folder / "loans.csv", tmp_path)
    command = [sys.executable, "-m", "xstab", "compare", "old.joblib", "new.joblib", "loans.csv"]
    done = subprocess.run([*command, "--adverse", "late"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr


def test_plain_gives_the_users_own_pipeline(space, tmp_path):
    names = {"model": "it's mine", "update": "retrain"}
    export(space, *(f"--{k}={v}" for k, v in names.items()), "--plain", "--out", tmp_path / "p.pkl")
    rows = xstab.read_table(space.folder / "loans.csv", missing=[-9])[FEATURES]
    plain, whole = joblib.load(tmp_path / "p.pkl"), xstab.load_model(space.results, "s", **names)
    assert type(plain).__name__ == "Pipeline"
    np.testing.assert_allclose(plain.predict_proba(rows), whole.predict_proba(rows))


def test_keep_is_the_base_model_though_the_config_does_not_list_it(space):
    kept, base = (
        xstab.load_model(space.results, "s", model="mlp", **names).predict_proba(judged(space))
        for names in ({"update": "keep"}, {"update": "retrain", "base": True})
    )
    assert kept.tolist() == base.tolist()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--model xgbost", "Did you mean 'xgboost'"),
        ("--model forest --update finetune", "no update 'finetune' for this model"),
        ("--trial 2", "run from 0 to 1"),
        ("--period 2020", "Leave it out"),
        ("--model mlp --update retrain --plain", "estimator of your own"),
        ("--out model.json", "end --out in"),
        ("--out taken.joblib", "exists, and is left as it is"),
    ],
)
def test_a_mistake_gets_a_message_and_writes_nothing(space, words, message, tmp_path, capsys):
    (tmp_path / "taken.joblib").write_text("mine")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        assert export(space, "--out", "model.joblib", *words.split()) == 2
    assert message in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows.drop(columns="debt"), "missing from the rows: 'debt'"),
        (lambda rows: rows.assign(debt="1,5"), "'debt' must hold finite numbers, but has '1,5'"),
        (pd.DataFrame.to_numpy, "give it a DataFrame"),
    ],
)
def test_rows_that_it_cannot_score_get_a_message(space, spoil, message):
    with pytest.raises(XstabError, match=message):
        xstab.load_model(space.results, "s").predict_proba(spoil(judged(space)))
