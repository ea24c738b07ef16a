"""A model in a file and rows in a file give the scores that the model itself gives."""

import json
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn.base
import skops.io
import statsmodels.api as sm
import xgboost as xgb
from category_encoders import OneHotEncoder, TargetEncoder
from lending import NUMBERS, applications, catboost, in_pipeline, lightgbm, xgboost
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

import xstab
from xstab.audit.result import Comparison
from xstab.cli.main import main

TRAIN, LABELS = applications(300, 0)


@pytest.fixture
def audit(tmp_path, monkeypatch):
    """The old model's scores, and all the warnings."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Comparison, "to_html", lambda _: "")

    def run(file, rows, *flags):
        rows.to_csv("rows.csv", index=False)
        if main(["compare", file, file, "rows.csv", "--adverse", "1", *flags]):
            return None, ""
        summary = json.loads(Path("comparison/summary.json").read_bytes())
        return pd.read_parquet("comparison/rows.parquet")["old_score"], " ".join(
            summary["warnings"]
        )

    return run


def by_hand(rows, levels):
    """A step that xstab cannot see into, and that takes an unknown level for nothing."""
    return rows.assign(home=rows["home"].map(dict(zip(levels, [1, 3, 2], strict=True))).fillna(0))


MODELS = {
    "encoder": lambda levels: in_pipeline(LogisticRegression()),
    "target encoder": lambda levels: make_pipeline(TargetEncoder(cols=["home"]), xgboost()),
    "their indicators": lambda levels: make_pipeline(OneHotEncoder(cols=["home"]), xgboost()),
    "own step": lambda levels: make_pipeline(
        FunctionTransformer(by_hand, kw_args={"levels": levels}), LogisticRegression()
    ),
    "catboost": lambda levels: catboost(cat_features=["home"], iterations=20),
}
LEVELS = [
    ["A", "a", "b"],
    ["10", "20", "30"],
    ["007", "7", "08"],
    ["1.1", "1.10", "2"],
    ["EU", "NA", "?"],
    ["2021-03-01", "2021-04-01", "2021-05-01"],
    ["True", "False", "False"],
    [" own", " rent", " family"],
    [10, 20, 30],
    [True, False, False],
]


@pytest.mark.parametrize("levels", LEVELS, ids=str)
@pytest.mark.parametrize("kind", MODELS)
def test_levels_reach_the_model_as_it_was_fitted_on_them(audit, kind, levels):
    rows = TRAIN.assign(
        home=TRAIN["home"].map(dict(zip(["own", "rent", "family"], levels, strict=True)))
    )
    model = MODELS[kind](levels).fit(rows, LABELS)
    joblib.dump(model, "model.joblib")
    scores, _ = audit("model.joblib", rows[:60])
    np.testing.assert_allclose(scores, model.predict_proba(rows[:60])[:, 1], atol=1e-6)


@pytest.mark.parametrize("kind", ["encoder", "own step"])
def test_padding_that_the_model_never_met_is_left_out(audit, kind):
    rows = TRAIN.assign(home=TRAIN["home"].replace("rent", "NA"))
    model = MODELS[kind](["own", "NA", "family"]).fit(rows, LABELS)
    joblib.dump(model, "model.joblib")
    scores, _ = audit("model.joblib", rows.assign(home=" " + rows["home"]))
    np.testing.assert_allclose(scores, model.predict_proba(rows)[:, 1], atol=1e-6)


def test_a_level_that_could_be_either_of_two_is_not_guessed():
    rows = TRAIN.assign(home=TRAIN["home"].map({"own": "Ab", "rent": "aB", "family": "c"}))
    model, asked = in_pipeline(LogisticRegression()).fit(rows, LABELS), rows[:9].assign(home="ab")
    result = xstab.compare(model, model, asked, adverse=1, reference="all")
    np.testing.assert_allclose(result.rows["old_score"], model.predict_proba(asked)[:, 1])
    assert "not fitted on 'ab'" in result.warnings[0]


@pytest.mark.parametrize("code", [-999, -1, 99999, -12345])
def test_an_xgboost_file_is_told_its_code_for_a_gap(audit, code):
    rows = TRAIN[NUMBERS].assign(income=TRAIN["income"].mask(np.arange(300) % 3 == 0, code))
    labels = np.where(rows["income"] == code, code > 0, LABELS)  # unlike their neighbours'
    model = xgboost(missing=code).fit(rows, labels)
    model.save_model("model.json")
    wanted = model.predict_proba(rows)[:, 1]

    scores, warnings = audit("model.json", rows)
    assert np.abs(scores - wanted).max() > 0.1
    assert f"{code} looks like one in 'income'" in warnings
    assert "--new-missing" in warnings
    scores, warnings = audit("model.json", rows, f"--old-missing={code}", f"--new-missing={code}")
    np.testing.assert_allclose(scores, wanted, atol=1e-6)
    assert "looks like one" not in warnings

    options = {"method": "kernel_shap", "background": rows[:3]}
    with pytest.warns(UserWarning, match="looks like one"):
        xstab.explain(model.get_booster(), rows[:30], **options)
    values = xstab.explain(model.get_booster(), rows[:30], missing=code, **options)
    np.testing.assert_allclose(values.sum(axis=1), wanted[:30] - wanted[:3].mean(), atol=1e-6)


def test_ordinary_rows_bring_no_word_of_a_code(audit):
    xgboost().fit(TRAIN[NUMBERS], LABELS).save_model("model.json")
    assert audit("model.json", TRAIN)[1] == ""


def test_a_code_for_a_gap_is_refused_where_it_would_be_ignored():
    model = lightgbm().fit(TRAIN[NUMBERS], LABELS)
    with pytest.raises(xstab.XstabError, match=r"New model: .* only for an XGBoost Booster"):
        xstab.compare(model, model, TRAIN, adverse=1, new_missing=-999)


@pytest.mark.parametrize("file", ["model.joblib", "model.pkl.gz", "model.skops"])
def test_a_model_from_another_scikit_learn_names_both_versions(audit, monkeypatch, file):
    model = LogisticRegression().fit(TRAIN[NUMBERS], LABELS)
    with monkeypatch.context() as earlier:
        earlier.setattr(sklearn.base, "__version__", "1.5.2")
        (skops.io.dump if file.endswith("skops") else joblib.dump)(model, file)
    said = f"saved by scikit-learn 1.5.2, and this is scikit-learn {sklearn.__version__}"
    assert said in audit(file, TRAIN)[1]


def test_a_pickle_that_no_longer_loads_names_both_versions(audit, monkeypatch, capsys):
    with monkeypatch.context() as earlier:
        earlier.setattr(sklearn.base, "__version__", "1.2.0")
        joblib.dump(DecisionTreeClassifier().fit(TRAIN[NUMBERS], LABELS), "model.joblib")
    file = Path("model.joblib")
    file.write_bytes(file.read_bytes().replace(b"\x04Tree", b"\x04Gone"))
    assert audit("model.joblib", TRAIN)[0] is None
    assert f"1.2.0, and this is scikit-learn {sklearn.__version__}" in capsys.readouterr().err


def test_a_pickle_from_another_xgboost_names_both_versions(audit, monkeypatch):
    joblib.dump(xgboost().fit(TRAIN[NUMBERS], LABELS), "model.joblib")
    said = f"saved by XGBoost {xgb.__version__}, and this is XGBoost 9.0.0"
    monkeypatch.setattr(xgb, "__version__", "9.0.0")
    assert said in audit("model.joblib", TRAIN)[1]


def test_statsmodels_results_that_were_saved_without_their_data_keep_their_names(audit):
    rows = sm.add_constant(TRAIN[NUMBERS])
    results = sm.Logit(LABELS, rows).fit(disp=0)
    wanted = expit(rows @ results.params)
    results.save("model.pickle", remove_data=True)
    np.testing.assert_allclose(audit("model.pickle", TRAIN.iloc[:, ::-1])[0], wanted)
