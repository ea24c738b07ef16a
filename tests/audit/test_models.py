"""Each kind of model gets its own scores, and the Shapley values of the definition."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from lending import (
    NUMBERS,
    applications,
    in_pipeline,
    lightgbm,
    network,
    shapley_by_definition,
    xgboost,
)
from scipy.special import expit, logit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from torch import nn

import xstab

TRAIN, LABELS = applications(300, 0, gaps=True)
ROWS, REFERENCE = applications(25, 1, gaps=True)[0], applications(6, 2, gaps=True)[0]
HOMES = pd.CategoricalDtype(["rent", "own", "family"])  # not in the alphabet's order
FORMS = {
    "raw": lambda rows: rows,
    "gaps": lambda rows: rows[NUMBERS],
    "full": lambda rows: rows[NUMBERS].fillna(5),
    "categorical": lambda rows: rows.astype({"home": HOMES}),
}
SEED = {"random_state": 0}
HISTOGRAM = {"max_iter": 8, "min_samples_leaf": 10}

# name: (estimator, the form of its rows, the scale and the engine that should be chosen)
ESTIMATORS = {
    "logistic": (LogisticRegression(), "full", "log_odds additive"),
    "bayes": (GaussianNB(), "full", "probability sampled"),
    "tree": (DecisionTreeClassifier(**SEED), "gaps", "probability leaves"),
    "forest": (RandomForestClassifier(3, **SEED), "gaps", "probability leaves"),
    "extra trees": (ExtraTreesClassifier(2, max_depth=5, **SEED), "full", "probability leaves"),
    "boosting": (GradientBoostingClassifier(n_estimators=8, **SEED), "full", "log_odds leaves"),
    "half log-odds": (
        GradientBoostingClassifier(loss="exponential"),
        "full",
        "probability sampled",
    ),
    "histogram": (HistGradientBoostingClassifier(**HISTOGRAM), "categorical", "log_odds leaves"),
    "xgboost": (xgboost(), "gaps", "log_odds leaves"),
    "xgboost levels": (xgboost(enable_categorical=True), "categorical", "log_odds leaves"),
    "xgboost dart": (xgboost(booster="dart"), "gaps", "log_odds sampled"),
    "lightgbm": (lightgbm(), "gaps", "log_odds leaves"),
    "lightgbm zeros": (lightgbm(zero_as_missing=True), "gaps", "log_odds leaves"),
    "lightgbm levels": (lightgbm(), "categorical", "log_odds leaves"),
    "lightgbm linear": (lightgbm(linear_tree=True), "full", "log_odds sampled"),
    "logistic pipeline": (in_pipeline(LogisticRegression()), "raw", "log_odds additive"),
    "forest pipeline": (
        in_pipeline(RandomForestClassifier(2, **SEED)),
        "raw",
        "probability leaves",
    ),
    "sparse pipeline": (in_pipeline(xgboost(), sparse_threshold=1), "raw", "log_odds leaves"),
    "lightgbm pipeline": (in_pipeline(lightgbm()), "raw", "log_odds leaves"),
    "mixing pipeline": (in_pipeline(make_pipeline(PCA(3), xgboost())), "raw", "log_odds sampled"),
    "idle pipeline": (make_pipeline("passthrough", xgboost()), "gaps", "log_odds leaves"),
    "search": (
        in_pipeline(GridSearchCV(xgboost(), {"eta": [0.3]}, cv=2)),
        "raw",
        "log_odds leaves",
    ),
    "calibrated": (CalibratedClassifierCV(lightgbm(), cv=2), "categorical", "probability sampled"),
    "vote": (
        VotingClassifier([("a", in_pipeline(GaussianNB()))], voting="soft"),
        "raw",
        "probability sampled",
    ),
}


def check(result, probability, rows, reference, side="old", tolerance=1e-5):
    scale = logit if result.settings["target"] == "log_odds" else np.asarray
    wanted = shapley_by_definition(lambda r: scale(probability(r)), rows, reference)
    np.testing.assert_allclose(result.rows[f"{side}_score"], probability(rows), atol=1e-6)
    np.testing.assert_allclose(getattr(result, f"{side}_attributions"), wanted, atol=tolerance)


def positive(model):
    return lambda rows: model.predict_proba(rows)[:, 1].astype(float)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_an_estimator_takes_its_columns_by_name_from_raw_rows(name):
    model, form, method = ESTIMATORS[name]
    form = FORMS[form]
    model.fit(form(TRAIN), LABELS)
    # As from a file: plain text for categories, in another order, and with a column to spare.
    rows, reference = (
        form(part).astype({"home": "str"} if "home" in form(part) else {}).iloc[:, ::-1].assign(x=1)
        for part in (ROWS, REFERENCE)
    )
    result = xstab.compare(model, model, rows, adverse=1, reference=reference)
    assert f"{result.settings['target']} {result.settings['old']['engine']}" == method
    check(result, positive(model), form(ROWS), form(REFERENCE))


@pytest.mark.parametrize("make", [xgboost, lightgbm])
def test_a_bare_booster_gives_the_same_as_its_classifier(make):
    model = make().fit(TRAIN[NUMBERS], LABELS)
    booster = model.get_booster() if make is xgboost else model.booster_
    result = xstab.compare(booster, model, ROWS, adverse=1, reference=REFERENCE)
    check(result, positive(model), ROWS[NUMBERS], REFERENCE[NUMBERS])


def test_a_confident_model_in_float32_keeps_its_log_odds():
    model = xgboost(n_estimators=30, eta=1, reg_lambda=0, min_child_weight=0, max_depth=5)
    model.fit(TRAIN[NUMBERS], LABELS)
    result = xstab.compare(model, model, ROWS, adverse=1, reference=REFERENCE)
    assert (result.settings["explainer"], result.settings["target"]) == ("tree_shap", "log_odds")
    margin = partial(model.predict, output_margin=True)
    assert margin(ROWS[NUMBERS]).max() > 10
    wanted = shapley_by_definition(margin, ROWS[NUMBERS], REFERENCE[NUMBERS])
    np.testing.assert_allclose(result.old_attributions, wanted, atol=1e-4)


def test_trees_after_an_early_stop_are_left_out():
    noise = np.random.default_rng(0).permutation(LABELS)
    model = xgboost(early_stopping_rounds=4)
    model.fit(TRAIN[NUMBERS], LABELS, eval_set=[(TRAIN[NUMBERS], noise)], verbose=False)
    assert model.best_iteration + 1 < model.get_booster().num_boosted_rounds()
    result = xstab.compare(model.get_booster(), model, ROWS, adverse=1, reference=REFERENCE)
    assert result.settings["old"]["engine"] == "leaves"
    check(result, positive(model), ROWS[NUMBERS], REFERENCE[NUMBERS])


@pytest.mark.parametrize(
    ("old", "explainer", "target"),
    [
        (LogisticRegression(), "tree_shap", "log_odds"),
        (GaussianNB(), "kernel_shap", "probability"),
    ],
)
def test_unlike_models_get_one_explainer_on_one_scale(old, explainer, target):
    train, rows, reference = map(FORMS["full"], (TRAIN, ROWS, REFERENCE))
    old, new = old.fit(train, LABELS), xgboost().fit(train, LABELS)
    result = xstab.compare(old, new, rows, adverse=1, reference=reference)
    assert (result.settings["explainer"], result.settings["target"]) == (explainer, target)
    check(result, positive(old), rows, reference)
    check(result, positive(new), rows, reference, "new")


def test_boosted_trees_beside_a_forest_get_a_stated_approximation():
    train, rows, reference = map(FORMS["full"], (TRAIN, ROWS, REFERENCE))
    old, new = RandomForestClassifier(3, **SEED).fit(train, LABELS), xgboost().fit(train, LABELS)
    result = xstab.compare(old, new, rows, adverse=1, reference=reference)
    assert "tree_shap of the score (for boosted trees, shap's approximation" in str(result)
    check(result, positive(old), rows, reference)
    check(result, positive(new), rows, reference, "new", tolerance=0.03)


def test_a_function_is_handed_the_kind_of_rows_that_was_passed_in():
    def of_frame(rows):
        return expit(rows["late"] * rows["debt ratio"] - (rows["home"] == "own"))

    result = xstab.compare(of_frame, of_frame, ROWS, adverse=1, reference=REFERENCE)
    check(result, of_frame, ROWS, REFERENCE)
    assert (result.old_attributions["income"] == 0).all()

    def of_array(rows):
        return expit(rows[:, 0] * rows[:, 1] - 2)

    rows, reference = (FORMS["full"](part).to_numpy() for part in (ROWS, REFERENCE))
    result = xstab.compare(of_array, of_array, rows, adverse=1, reference=reference)
    assert result.old_attributions.columns.tolist() == ["x0", "x1", "x2"]
    frames = (pd.DataFrame(part, columns=[*"abc"]) for part in (rows, reference))
    check(result, lambda frame: of_array(frame.to_numpy()), *frames)


class Squashed(nn.Module):
    def __init__(self):
        super().__init__()
        self.last = nn.Linear(6, 1)

    def forward(self, hidden):
        return torch.sigmoid(self.last(hidden)).squeeze(1)


@pytest.mark.parametrize(
    ("last", "probability"),
    [
        ([nn.Dropout(), nn.Linear(6, 2)], lambda out: out.softmax(1)[:, 1]),
        ([nn.Linear(6, 1)], lambda out: out.sigmoid()[:, 0]),
        ([nn.Linear(6, 1), nn.Sigmoid()], lambda out: out[:, 0]),
        ([nn.Linear(6, 2), nn.LogSoftmax(1)], lambda out: out.exp()[:, 1]),
        ([Squashed()], lambda out: out),
    ],
    ids=["two logits", "one logit", "sigmoid", "log softmax", "own sigmoid"],
)
def test_a_torch_module_takes_the_listed_columns_and_is_left_as_it_was(last, probability):
    module = network(*last)
    rows, reference = FORMS["full"](ROWS), FORMS["full"](REFERENCE)
    columns = {"old_columns": NUMBERS, "new_columns": NUMBERS}
    result = xstab.compare(
        module, module, rows.iloc[:, ::-1], adverse=1, reference=reference, **columns
    )
    assert module.training
    assert all(weights.requires_grad for weights in module.parameters())

    @torch.no_grad()
    def score(rows):
        return probability(module.eval()(torch.tensor(rows.to_numpy()).float())).double().numpy()

    check(result, score, rows, reference)


def test_a_model_without_names_gets_the_tables_order_and_a_note():
    rows, reference = FORMS["full"](ROWS), FORMS["full"](REFERENCE)
    model = LogisticRegression().fit(FORMS["full"](TRAIN).to_numpy(), LABELS)
    table = rows.assign(key=range(25), home=ROWS["home"])
    result = xstab.compare(
        model, model, table, adverse=1, reference=reference, id="key", group="home"
    )
    check(result, lambda r: positive(model)(r.to_numpy()), rows, reference)
    assert "in this order: 'income', 'debt ratio', 'late'" in result.notes[0]


def test_a_level_that_is_unknown_or_misspelt_is_pointed_out():
    model = in_pipeline(LogisticRegression()).fit(TRAIN, LABELS)
    rows = ROWS[:3].assign(home=["boat", "RENT", "own"])
    result = xstab.compare(model, model, rows, adverse=1, reference=REFERENCE)
    wanted = positive(model)(rows.assign(home=["boat", "rent", "own"]))
    np.testing.assert_allclose(result.rows["old_score"], wanted)
    assert "not fitted on 'boat' in column 'home' (1 of 9 rows)." in result.warnings[0]
    assert "'RENT' in column 'home' (1 of 9 rows). It is given its own" in result.warnings[1]


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (LinearSVC(), "no predict_proba, so its scores are 0 or 1"),
        (FixedThresholdClassifier(LogisticRegression(), threshold=0.2), "a threshold of its own"),
        (
            network(nn.Linear(6, 1), nn.Sigmoid(), nn.Hardtanh()),
            "probabilities were read as logits",
        ),
    ],
)
def test_scores_that_may_not_be_what_the_user_means_get_a_warning(model, words):
    if hasattr(model, "fit"):
        model.fit(FORMS["full"](TRAIN), LABELS)
    result = xstab.compare(model, model, FORMS["full"](ROWS), adverse=1, reference="all")
    assert words in " ".join(result.warnings)
