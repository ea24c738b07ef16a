"""What the result of `stabilise` is: its file, its scores, its reasons and its constraints."""

import subprocess
import sys

import joblib
import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import torch
import xgboost as xgb
from lending import (
    NUMBERS,
    applications,
    before_and_after,
    in_pipeline,
    lightgbm,
    network,
    reasons,
    shapley_by_definition,
    xgboost,
)
from scipy.special import logit
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from small_fits import stabilise

ASKED = {"adverse": 1, "label": "bad", "max_reasons": 2, "progress": False}
LOOSE = {xgboost: {"min_child_weight": 0.1}, lightgbm: {"min_child_samples": 3}}


def with_levels(rows):
    return rows.astype({"home": "category"})


def reported_rows(result, rows):
    return rows.loc[result.audit.rows["id"]].drop(columns="bad")


@pytest.fixture(scope="module", params=["xgboost", "lightgbm"])
def saved(request, tmp_path_factory):
    """A result for two bare boosters with a category and gaps, and its file's own prediction."""
    make = {"xgboost": lambda: xgboost(enable_categorical=True), "lightgbm": lightgbm}
    old, new, rows = before_and_after(make[request.param], with_levels, gaps=True)
    reference = rows[:12].drop(columns="bad")
    result = stabilise(old, new, rows, **ASKED, reference=reference, strength=3)
    file = result.save(tmp_path_factory.mktemp("saved")).with_name(result.model_file)
    if request.param == "lightgbm":
        return result, rows, reference, file, lgb.Booster(model_file=file).predict
    loaded = xgb.XGBClassifier()
    loaded.load_model(file)
    return result, rows, reference, file, lambda rows: loaded.predict_proba(rows)[:, 1]


def test_a_saved_booster_scores_as_reported_in_its_own_library(saved):
    result, rows, _, _, predict = saved
    scores = predict(reported_rows(result, rows))
    np.testing.assert_allclose(scores, result.audit.rows["new_score"], atol=1e-6)
    labels = rows.loc[result.audit.rows["id"], "bad"]
    assert result.review["result"]["auc"].value == pytest.approx(roc_auc_score(labels, scores))


def test_a_saved_booster_loads_without_xstab(saved):
    file = saved[3]
    library = {".json": "xgboost", ".txt": "lightgbm"}[file.suffix]
    code = f"import sys; sys.modules['xstab'] = None; import {library} as library; "
    code += "library.Booster(model_file=sys.argv[1])"
    subprocess.run([sys.executable, "-c", code, str(file)], check=True)


def test_its_reasons_are_the_largest_shapley_values_by_definition(saved):
    result, rows, reference, _, predict = saved
    audited = reported_rows(result, rows)
    truth = shapley_by_definition(lambda r: logit(predict(r).astype(float)), audited, reference)
    truth = pd.DataFrame(truth, columns=sorted(audited.columns))
    np.testing.assert_allclose(result.audit.new_attributions[truth.columns], truth, atol=1e-4)
    declined = result.audit.rows["new_score"].to_numpy() >= 0.5
    largest = [[*line[line > 1e-4].nlargest(2).index] for _, line in truth[declined].iterrows()]
    assert [r for r, d in zip(reasons(result.audit, "new"), declined, strict=True) if d] == largest


def test_it_keeps_more_reasons_than_the_challenger_on_rows_that_it_never_saw(saved):
    before, after = (saved[0].review[side]["same_reasons"] for side in ("challenger", "result"))
    assert after.value > before.ci_high


@pytest.mark.parametrize("make", [xgboost, LogisticRegression, lambda: RandomForestClassifier(5)])
def test_strength_zero_is_the_challenger(make):
    old, new, rows = before_and_after(make, count=400)
    result = stabilise(old, new, rows, **ASKED, strength=0, samples=16)
    assert result.model is new
    assert result.frontier.query("chosen")["gain"].tolist() == [1]


@pytest.mark.parametrize("make", [xgboost, LogisticRegression])
def test_a_refit_tends_to_the_challenger_as_its_strength_falls(make):
    old, new, rows = before_and_after(make, count=400)
    model = stabilise(old, new, rows, **ASKED, strength=1e-7).model
    assert model is not new
    fresh = applications(300, 9)[0][NUMBERS]
    np.testing.assert_allclose(model.predict_proba(fresh), new.predict_proba(fresh), atol=2e-3)


@pytest.mark.parametrize(
    "make",
    [xgboost, lightgbm, lambda: HistGradientBoostingClassifier(max_iter=8), LogisticRegression],
)
def test_a_dropped_column_stays_dropped(make):
    old, _, rows = before_and_after(make, count=600)
    train, labels = applications(2500, 1)
    new = make().fit(train[["income", "debt ratio"]], labels)
    result = stabilise(old, new, rows, **ASKED, strength=10)
    assert result.audit.settings["new"]["columns"] == ["income", "debt ratio"]
    assert not result.audit.new_attributions["late"].any()
    scores = result.model.predict_proba(reported_rows(result, rows).drop(columns="late"))[:, 1]
    np.testing.assert_allclose(scores, result.audit.rows["new_score"], atol=1e-6)
    assert "does not read 'late'" in str(result)


@pytest.mark.parametrize("make", [xgboost, lightgbm])
def test_the_challengers_monotone_constraints_survive_an_old_model_that_breaks_them(make):
    old, _, rows = before_and_after(lambda: make(n_estimators=30, **LOOSE[make]), count=600)
    train, labels = applications(2500, 1)
    new = make(monotone_constraints=(-1, 1, 0), n_estimators=30).fit(train[NUMBERS], labels)
    model = stabilise(old, new, rows, **ASKED, strength=30).model

    def worst_step(model, name, sign):
        grid = np.linspace(rows[name].min(), rows[name].max(), 60)
        swept = rows[NUMBERS][:100].merge(pd.Series(grid, name="value"), "cross")
        scores = model.predict_proba(swept.assign(**{name: swept["value"]})[NUMBERS])[:, 1]
        return (sign * np.diff(scores.reshape(100, -1))).min()

    for name, sign in (("income", -1), ("debt ratio", 1)):
        assert worst_step(model, name, sign) > -1e-6
    assert min(worst_step(old, "income", -1), worst_step(old, "debt ratio", 1)) < -1e-3


def test_a_pipeline_gives_a_classifier_of_raw_columns_that_compare_explains_exactly(tmp_path):
    old, new, rows = before_and_after(lambda: in_pipeline(lightgbm()), lambda r: r, 600, gaps=True)
    result = stabilise(old, new, rows, **ASKED, strength=3)
    model = joblib.load(result.save(tmp_path).with_name(result.model_file))
    audited = reported_rows(result, rows)
    np.testing.assert_allclose(model.predict_proba(audited)[:, 1], result.audit.rows["new_score"])
    np.testing.assert_allclose(model.predict_proba(audited[:1]), model.predict_proba(audited)[:1])
    assert model.predict(audited).tolist() == (result.audit.rows["new_score"] >= 0.5).tolist()
    assert result.audit.settings["explainer"] == "tree_shap"
    assert result.audit.settings["exact"]


@pytest.mark.parametrize(
    "device",
    [
        "cpu",
        pytest.param(
            "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
        ),
    ],
)
def test_a_network_is_fine_tuned_in_a_copy_and_exported(device, tmp_path):
    rows = applications(600, 2)[0][NUMBERS]
    rows = (rows - rows.mean()) / rows.std()
    old, new = (network(torch.nn.Linear(6, 1), seed=seed).to(device) for seed in (0, 0))
    new[0].weight.data += 0.4 * torch.eye(6, 3, device=device)
    before = [weights.clone() for model in (old, new) for weights in model.parameters()]

    def scores(model, table):
        inputs = torch.tensor(table.to_numpy(), dtype=torch.float32, device=device)
        return model(inputs).sigmoid().detach().cpu().numpy()[:, 0]

    asked = {"adverse": 1, "threshold": float(np.median(scores(old, rows))), "max_reasons": 1}
    result = stabilise(old, new, rows, **asked, strength=30, progress=False)
    assert result.method == "fine-tune"
    assert result.review["result"]["same_reasons"].value > (
        result.review["challenger"]["same_reasons"].value
    )
    assert all(map(torch.equal, before, [*old.parameters(), *new.parameters()]))
    with result.save(tmp_path).with_name("model.pt2").open("rb") as file:
        loaded = torch.export.load(file).module()
    found = scores(loaded, rows.loc[result.audit.rows["id"]])
    np.testing.assert_allclose(found, result.audit.rows["new_score"], atol=1e-6)
