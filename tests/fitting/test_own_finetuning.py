"""`finetune` adds just the rounds or epochs that were asked for, at the rate that was."""

import json

import numpy as np
import pandas as pd
import pytest
import skorch
import torch
import xgboost as xgb
from catboost import CatBoostRegressor
from lending import NUMBERS, applications, catboost, lightgbm, xgboost
from lightgbm import LGBMClassifier
from own_code import own_study
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import SGDClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import xstab
from xstab.fitting.building import examine
from xstab.libraries.library import set_by_any_name
from xstab.libraries.recipes import trained_on

(X, Y), (LATER, LATER_Y) = ((rows[NUMBERS], y) for rows, y in map(applications, (300, 300), (0, 1)))


class Shallow(xgb.XGBClassifier):
    def __init__(self):
        super().__init__(max_depth=2, n_estimators=8, n_jobs=1)


class Small(LGBMClassifier):
    def __init__(self, leaves=4):
        self.leaves = leaves
        super().__init__(num_leaves=leaves, n_estimators=8, n_jobs=1, verbose=-1)


def margin(model, rows=X):
    if hasattr(model, "get_booster"):
        return model.predict(rows, output_margin=True)
    if hasattr(model, "booster_"):
        return model.predict(rows, raw_score=True)
    if hasattr(model, "tree_count_"):
        return model.predict(rows, "RawFormulaVal")
    return model.decision_function(rows)


def rounds(model):
    if hasattr(model, "get_booster"):
        return model.get_booster().num_boosted_rounds()
    if hasattr(model, "booster_"):
        return model.booster_.num_trees()
    return getattr(model, "tree_count_", None) or len(model.estimators_)


BOOSTERS = {
    "xgboost with eta": lambda: xgboost(eta=0.5),
    "a subclass of xgboost": Shallow,
    "a subclass of lightgbm": Small,
    "lightgbm with aliases": lambda: lightgbm(num_round=6, shrinkage_rate=0.5),
    "lightgbm with max_iter": lambda: lightgbm(max_iter=6),
    "lightgbm's dart": lambda: lightgbm(boosting_type="dart"),
    "catboost with aliases": lambda: catboost(iterations=None, num_trees=6, eta=0.5),
    "catboost from the average": lambda: CatBoostRegressor(
        iterations=5, boost_from_average=True, verbose=0, allow_writing_files=False
    ),
    "boosting that stops": lambda: GradientBoostingClassifier(n_iter_no_change=1, random_state=0),
}


@pytest.mark.parametrize("kind", BOOSTERS)
def test_the_rounds_and_the_rate_are_those_that_were_asked_for(kind):
    moved = []
    for rate in (0.001, 0.002):
        model = BOOSTERS[kind]().fit(X, Y)
        before, count = margin(model), rounds(model)
        tuned = trained_on(model, LATER, LATER_Y, n_estimators=4, learning_rate=rate)
        assert rounds(tuned) == count + 4
        moved.append(np.abs(margin(tuned) - before).mean())
    assert moved[1] / moved[0] == pytest.approx(2, rel=0.1)  # small steps add up


@pytest.mark.parametrize("kind", ["xgboost with eta", "lightgbm with aliases"])
def test_a_rate_for_retraining_replaces_its_alias(kind):
    model = BOOSTERS[kind]()
    set_by_any_name(model, learning_rate=1e-4)
    assert np.ptp(margin(model.fit(X, Y))) < 0.02


def test_catboost_keeps_the_rate_that_it_chose():
    model = catboost(iterations=60).fit(X, Y)
    tuned = trained_on(model, LATER, LATER_Y, n_estimators=3)
    assert tuned.learning_rate_ == pytest.approx(model.learning_rate_)


def test_xgboost_goes_on_from_its_best_round_and_keeps_its_rate():
    model = xgboost(n_estimators=200, early_stopping_rounds=3, learning_rate=0.7)
    model.fit(X, Y, eval_set=[(LATER, LATER_Y)], verbose=False)
    tuned = trained_on(model, LATER, LATER_Y, n_estimators=4)
    assert rounds(tuned) == model.best_iteration + 5
    every = tuned.get_booster().predict(xgb.DMatrix(X), output_margin=True)
    np.testing.assert_allclose(margin(tuned), every)
    settings = json.loads(tuned.get_booster().save_config())["learner"]["gradient_booster"]
    assert float(settings["tree_train_param"]["eta"]) == pytest.approx(0.7)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_learner_that_stopped_early_gets_its_epochs():
    last = MLPClassifier((3,), early_stopping=True, max_iter=3, random_state=0)
    trained_on(make_pipeline(StandardScaler(), last).fit(X, Y), LATER, LATER_Y, epochs=2)
    assert len(last.loss_curve_) == 5
    line = SGDClassifier(loss="log_loss", early_stopping=True, random_state=0).fit(X, Y)
    seen = line.t_
    assert trained_on(line, LATER, LATER_Y, epochs=2).t_ == seen + 2 * len(LATER)


def test_skorch_gets_its_epochs_whatever_would_stop_it():
    stop = skorch.callbacks.EarlyStopping("train_loss", patience=1, threshold=0.9)
    options = {"max_epochs": 10, "train_split": None, "verbose": 0, "callbacks": [stop]}
    net = skorch.NeuralNetClassifier(
        torch.nn.Linear(3, 2), criterion=torch.nn.CrossEntropyLoss, lr=1e-4, **options
    )
    count = len(net.fit(X.to_numpy(np.float32), Y).history)
    assert len(trained_on(net, LATER.to_numpy(np.float32), LATER_Y, epochs=4).history) == count + 4


@pytest.mark.parametrize(
    ("make", "settings"),
    [
        (xgb.XGBRFClassifier, {}),
        (LGBMClassifier, {"boosting_type": "rf"}),
        (SGDClassifier, {"class_weight": "balanced"}),
    ],
)
def test_what_cannot_go_on_is_offered_no_finetune(make, settings):
    assert examine(make, "m", settings)[0] == "estimator"


def test_a_study_takes_levels_in_any_alphabet_and_explains_a_log_link(tmp_path):
    rng = np.random.default_rng(0)
    levels = np.array(["北京", "上海", "深圳", "Zürich"])
    codes, table = rng.integers(4, size=600), pd.DataFrame({"größe": rng.normal(size=600)})
    table = table.assign(city=levels[codes], count=rng.poisson(np.exp(1 + codes / 2)))
    settings = {"n_estimators": 8, "enable_categorical": True, "objective": "count:poisson"}
    space = own_study(
        tmp_path,
        table,
        dataset={"label": {"column": "count", "task": "regression"}, "drop": []},
        shifts={"sample": {"share": 0.5}},
        models={"m": {"kind": "xgboost:XGBRegressor", **settings}},
        updates={"finetune": {"rounds": 2}},
        explainers={"tree_shap": {"target": "margin", "rows": 20, "background": 10}},
    ).run_here()
    model = xstab.load_model(space.results, "s", model="m", update="finetune", base=True)
    scores = pd.Series(np.log(model.predict(table)))
    assert scores.groupby(codes).mean().is_monotonic_increasing
    found = xstab.load_attributions(space.results, "s", model="m").query("_trial == 0")
    rest = scores[found["_row"]].to_numpy() - found[["größe", "city"]].sum(axis=1).to_numpy()
    assert np.ptp(rest) < 1e-4  # the values add up to the logarithm, less one constant
