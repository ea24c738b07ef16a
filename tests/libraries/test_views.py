"""Models of several classes and regressors, each against Shapley values by their definition."""

import json
from functools import partial

import catboost as cb
import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import torch
import xgboost as xgb
from lending import (
    GRADES,
    NUMBERS,
    catboost,
    graded,
    in_pipeline,
    lightgbm,
    network,
    shapley_by_definition,
    xgboost,
)
from scipy.special import logit
from sklearn import ensemble, metrics
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor
from torch import nn

import xstab
from xstab.cli.main import main

TABLE, GRADE, LOSS = graded(300, 0)
TRAIN, CODES = TABLE[NUMBERS], pd.Categorical(GRADE, GRADES).codes
ROWS, BACKGROUND = graded(8, 1)[0], graded(5, 2)[0]
SMALL = {"n_estimators": 5, "n_jobs": 1}
CAT = {"iterations": 5, "depth": 3, "verbose": 0, "thread_count": 1, "allow_writing_files": False}


def fitted(model, labels, rows=TRAIN):
    return lambda: model.fit(rows, labels)


def booster(library, labels, **settings):
    data = xgb.DMatrix if library is xgb else lgb.Dataset
    quiet = {"nthread": 1} if library is xgb else {"verbose": -1, "num_threads": 1}
    return lambda: library.train(settings | quiet, data(TRAIN, label=labels), 5)


def predictions(model, rows):
    if isinstance(model, xgb.Booster):
        margin = model.predict(xgb.DMatrix(rows), output_margin=True)
        return (
            torch.tensor(margin).softmax(1).numpy()
            if margin.ndim > 1
            else model.predict(xgb.DMatrix(rows))
        )
    if isinstance(model, nn.Module):
        out = model(torch.tensor(rows.to_numpy()).float()).detach()
        return (out if isinstance(model[-1], nn.Softmax) else out.softmax(1)).numpy()
    return np.asarray(getattr(model, "predict_proba", getattr(model, "predict", model))(rows))


def margins(model, rows):
    if hasattr(model, "steps"):
        return margins(model[-1], model[:-1].transform(rows))
    library = type(model).__module__.partition(".")[0]
    if library == "sklearn":
        return model.decision_function(rows)
    rows = xgb.DMatrix(rows) if isinstance(model, xgb.Booster) else rows
    raw = {"xgboost": {"output_margin": True}, "lightgbm": {"raw_score": True}}
    return model.predict(rows, **raw.get(library, {"prediction_type": "RawFormulaVal"}))


BOOSTED = {
    "xgboost": fitted(xgboost(), CODES),
    "xgboost forest": fitted(xgboost(num_parallel_tree=2, subsample=0.7), CODES),
    "xgboost booster": booster(xgb, CODES, objective="multi:softmax", num_class=4),
    "lightgbm": fitted(lightgbm(), CODES),
    "lightgbm booster": booster(lgb, CODES, objective="multiclass", num_class=4),
    "lightgbm pipeline": fitted(in_pipeline(lightgbm()), CODES, TABLE),
    "catboost": fitted(catboost(), CODES),
    "catboost levels": fitted(
        catboost(cat_features=["home"], grow_policy="Depthwise"), CODES, TABLE
    ),
    "boosting": fitted(ensemble.GradientBoostingClassifier(n_estimators=4), CODES),
    "histogram": fitted(ensemble.HistGradientBoostingClassifier(max_iter=4), CODES),
}
CLASSIFIERS = BOOSTED | {
    "forest": fitted(ensemble.RandomForestClassifier(3, max_depth=4), CODES),
    "logistic": fitted(LogisticRegression(max_iter=500), CODES),
    "one against one": fitted(CalibratedClassifierCV(SVC(), cv=2), CODES),
    "vector leaves": fitted(xgboost(multi_strategy="multi_output_tree"), CODES),
    "torch": lambda: network(nn.Linear(6, 4)),
    "torch softmax": lambda: network(nn.Linear(6, 4), nn.Softmax(1)),
    "function": lambda: LogisticRegression(max_iter=500).fit(TRAIN, CODES).predict_proba.__call__,
    "statsmodels": lambda: sm.MNLogit(CODES, TRAIN).fit(disp=0),
}
SUMS_OF_LEAVES = {
    "xgboost": fitted(xgb.XGBRegressor(**SMALL), LOSS),
    "xgboost booster": booster(xgb, LOSS, objective="reg:absoluteerror"),
    "lightgbm": fitted(lgb.LGBMRegressor(**SMALL, verbose=-1), LOSS),
    "lightgbm booster": booster(lgb, LOSS, objective="quantile"),
    "catboost": fitted(cb.CatBoostRegressor(**CAT), LOSS),
    "tree": fitted(DecisionTreeRegressor(max_depth=4), LOSS),
    "forest pipeline": fitted(in_pipeline(ensemble.RandomForestRegressor(3)), LOSS, TABLE),
    "boosting": fitted(ensemble.GradientBoostingRegressor(n_estimators=4), LOSS),
    "histogram": fitted(ensemble.HistGradientBoostingRegressor(max_iter=4), LOSS),
    "search": fitted(GridSearchCV(DecisionTreeRegressor(), {"max_depth": [3]}, cv=2), LOSS),
}
LOG_LINKS = {
    "xgboost poisson": fitted(xgb.XGBRegressor(**SMALL, objective="count:poisson"), LOSS),
    "lightgbm tweedie": fitted(lgb.LGBMRegressor(**SMALL, objective="tweedie", verbose=-1), LOSS),
    "catboost poisson": fitted(cb.CatBoostRegressor(**CAT, loss_function="Poisson"), LOSS / 1000),
    "histogram gamma": fitted(ensemble.HistGradientBoostingRegressor("gamma", max_iter=4), LOSS),
}
REGRESSORS = SUMS_OF_LEAVES | LOG_LINKS
REGRESSORS |= {
    "linear": fitted(LinearRegression(), LOSS),
    "poisson": fitted(PoissonRegressor(), LOSS),
    "logged": fitted(
        TransformedTargetRegressor(DecisionTreeRegressor(), func=np.log, inverse_func=np.exp), LOSS
    ),
    "statsmodels": lambda: sm.OLS(LOSS, TRAIN).fit(),
}


def tables(name):
    return [
        each if "pipeline" in name or "levels" in name else each[NUMBERS]
        for each in (ROWS, BACKGROUND)
    ]


def assert_shapley(found, score, rows, background):
    truth = shapley_by_definition(score, rows, background)
    np.testing.assert_allclose(found[sorted(rows)], truth, atol=3e-5 * np.abs(truth).max() + 1e-6)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_several_adverse_classes_are_explained_together(name):
    model, (rows, background) = CLASSIFIERS[name](), tables(name)
    result = xstab.compare(model, model, rows, adverse=[1, 3], reference=background)

    def score(rows):
        share = predictions(model, rows)[:, [1, 3]].astype(float).sum(axis=1)
        return logit(share) if result.settings["target"] == "log_odds" else share

    assert_shapley(result.new_attributions, score, rows, background)
    expected = predictions(model, rows)[:, [1, 3]].sum(axis=1)
    np.testing.assert_allclose(result.rows["new_score"], expected, atol=1e-6)
    assert result.settings["explainer"] == ("tree_shap" if name == "forest" else "kernel_shap")
    assert result.settings["target"] == "log_odds" or name not in BOOSTED


@pytest.mark.parametrize("name", BOOSTED)
def test_a_boosted_class_has_exact_values_of_its_margin(name):
    model, (rows, background) = BOOSTED[name](), tables(name)
    asked = {"background": background, "output": 2, "target": "margin"}
    found = xstab.explain(model, rows, method="tree_shap", **asked)
    assert found.attrs["exact"]
    assert_shapley(found, lambda rows: margins(model, rows)[:, 2], rows, background)
    audit = xstab.compare(model, model, rows, adverse=2, reference=background, target="margin")
    assert audit.settings["explainer"] == "tree_shap"
    np.testing.assert_allclose(audit.old_attributions[list(rows)], found, atol=1e-6)


@pytest.mark.parametrize("name", REGRESSORS)
def test_a_regressor_is_explained_in_its_targets_units(name):
    model, (rows, background) = REGRESSORS[name](), tables(name)
    is_logged = name in (*LOG_LINKS, "poisson", "logged")  # whose default is the logarithm
    target = "probability" if is_logged else "auto"
    result = xstab.compare(model, model, rows, adverse="low", reference=background, target=target)
    assert_shapley(-result.new_attributions, partial(predictions, model), rows, background)
    assert (result.settings["explainer"] == "tree_shap") == (name in SUMS_OF_LEAVES)
    if name in LOG_LINKS:
        found = xstab.explain(
            model, rows, method="tree_shap", background=background, target="margin"
        )
        assert_shapley(found, lambda rows: np.log(predictions(model, rows)), rows, background)


def test_each_row_can_have_its_own_class_and_none_is_guessed():
    model = LogisticRegression(max_iter=500).fit(TRAIN, GRADE)
    rows, background = tables("")
    explain = partial(xstab.explain, model, rows, method="kernel_shap", background=background)
    classes = np.resize(["poor", "fair"], len(rows))
    found = explain(output=classes)
    for name in ("poor", "fair"):
        at = list(model.classes_).index(name)
        own = rows[classes == name]
        assert_shapley(
            found.loc[own.index], lambda r, at=at: model.predict_proba(r)[:, at], own, background
        )
    with pytest.raises(xstab.XstabError, match=r"4 classes: .* Name one as `output`"):
        explain()
    with pytest.raises(xstab.XstabError, match="no class 'awful'"):
        explain(output="awful")


def test_tree_shap_of_a_boosted_class_says_that_its_probability_is_no_sum_of_leaves():
    model, (rows, background) = BOOSTED["lightgbm"](), tables("")
    with pytest.warns(UserWarning, match="set `target` to margin"):
        found = xstab.explain(model, rows, method="tree_shap", background=background, output=0)
    assert_shapley(found, lambda rows: model.predict_proba(rows)[:, 0], rows, background)


def test_the_gradient_of_a_class_and_of_a_number_is_autograds():
    rows, background = tables("")
    explain = partial(xstab.explain, rows=rows, method="saliency", background=background)
    x = torch.tensor(rows.to_numpy(), dtype=torch.float32, requires_grad=True)
    classes, number = network(nn.Linear(6, 4)), network(nn.Linear(6, 1))
    for found, score in (
        (explain(classes, output=2), classes(x).softmax(1)[:, 2]),
        (explain(classes, output=2, target="margin"), classes(x)[:, 2]),
        (explain(number, task="regression"), number(x)),
    ):
        slopes = torch.autograd.grad(score.sum(), x)[0].numpy() * background.std(ddof=0).to_numpy()
        np.testing.assert_allclose(found, slopes, atol=1e-5)


def test_the_quality_of_several_classes_is_sklearns():
    old, new = (LogisticRegression(max_iter=500).fit(TRAIN[:n], GRADE[:n]) for n in (60, None))
    rows, grade, _ = graded(200, 5)
    asked = {"adverse": ["bad", "poor"], "label": "grade", "train": TRAIN.assign(grade=GRADE)}
    result = xstab.compare(
        old, new, rows[NUMBERS].assign(grade=grade), **asked, refits=2, samples=8
    )
    found, odds = result.outcomes.set_index("metric")["new"], new.predict_proba(rows[NUMBERS])
    adverse = odds[:, np.isin(new.classes_, asked["adverse"])].sum(axis=1)
    assert found["auc"] == pytest.approx(
        metrics.roc_auc_score(np.isin(grade, asked["adverse"]), adverse)
    )
    assert found["macro_auc"] == pytest.approx(
        metrics.roc_auc_score(grade, odds, multi_class="ovr")
    )
    assert found["multiclass_log_loss"] == pytest.approx(metrics.log_loss(grade, odds))
    assert len(result.twins) == 3


def test_without_a_threshold_every_row_has_reasons_and_nothing_speaks_of_declines(tmp_path):
    old, new = (
        xgb.XGBRegressor(**SMALL, subsample=0.6, max_depth=d).fit(TRAIN, LOSS) for d in (1, 3)
    )
    rows, _, loss = graded(200, 5)
    asked = {"label": "loss", "group": "home", "train": TRAIN.assign(loss=LOSS), "refits": 2}
    result = xstab.compare(old, new, rows.assign(loss=loss), adverse="low", **asked)
    assert result.summary["reasons_changed"].rows == 200
    found, predicted = result.outcomes.set_index("metric")["new"], new.predict(rows[NUMBERS])
    peers = (metrics.r2_score, metrics.root_mean_squared_error, metrics.mean_absolute_error)
    assert found.tolist() == pytest.approx([peer(loss, predicted) for peer in peers])
    assert "predicts outcomes better" in " ".join(str(result).split())
    files = [path for path in result.save(tmp_path).parent.iterdir() if path.suffix != ".parquet"]
    assert [path.name for path in files if "declin" in path.read_text().lower()] == []
    assert "declin" not in str(result).lower()

    cut = float(np.median(predicted))
    decided = xstab.compare(old, new, rows, adverse="high", threshold=cut)
    assert (decided.rows["new_decision"] == "declined").tolist() == (predicted >= cut).tolist()


@pytest.mark.parametrize("flags", ["--adverse 1,3", "--adverse 1 --adverse 3"])
def test_the_command_takes_several_classes(flags, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    BOOSTED["xgboost"]().save_model("model.json")
    TRAIN[:30].to_csv("rows.csv", index=False)
    assert main(f"compare model.json model.json rows.csv {flags} --quiet".split()) == 0
    summary = json.loads((tmp_path / "comparison/summary.json").read_bytes())
    assert summary["settings"]["old"]["adverse"] == "1 or 3"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (CLASSIFIERS["logistic"], r"predict_proba\(rows\)\[:, 2\]"),
        (REGRESSORS["linear"], "regressor"),
    ],
)
def test_rope_says_how_to_pass_one_class(make, message):
    with pytest.raises(xstab.XstabError, match=message):
        xstab.rope.RobustLinear(make()).fit(TRAIN)


def test_a_model_that_cannot_score_mixed_rows_is_explained_where_none_are_needed():
    class Gap(torch.nn.Module):
        def forward(self, rows):
            return (rows[:, 0] - rows[:, 1]).log()

    low = np.linspace(0, 50, 40)
    rows = np.column_stack([low + 4, low])
    values = xstab.explain(Gap(), rows, method="saliency", background=rows, target="log_odds")
    np.testing.assert_allclose(values, np.tile([0.25, -0.25] * rows.std(axis=0), (40, 1)), 1e-4)


@pytest.mark.parametrize("outputs", [1, 3])
def test_only_two_logits_have_a_sum_to_explain(outputs):
    rows, module = np.eye(3), torch.nn.Linear(3, outputs)
    with pytest.raises(xstab.XstabError, match="needs a torch module with two logits"):
        xstab.explain(
            module, rows, method="saliency", background=rows, target="logit_sum", output=0
        )
