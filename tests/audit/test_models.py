"""How an audit explains a pair of models, and what it says about them."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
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
from sklearn.ensemble import (
    RandomForestClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC
from torch import nn

import xstab

TRAIN, LABELS = applications(300, 0, gaps=True)
ROWS, REFERENCE = applications(25, 1, gaps=True)[0], applications(6, 2, gaps=True)[0]
SEED = {"random_state": 0}


def full(rows):
    return rows[NUMBERS].fillna(5)


def check(result, probability, rows, reference, side="old", tolerance=1e-5):
    scale = logit if result.settings["target"] == "log_odds" else np.asarray
    wanted = shapley_by_definition(lambda r: scale(probability(r)), rows, reference)
    np.testing.assert_allclose(result.rows[f"{side}_score"], probability(rows), atol=1e-6)
    np.testing.assert_allclose(getattr(result, f"{side}_attributions"), wanted, atol=tolerance)


def positive(model):
    return lambda rows: model.predict_proba(rows)[:, 1].astype(float)


def test_a_confident_model_in_float32_keeps_its_log_odds():
    model = xgboost(n_estimators=30, eta=1, reg_lambda=0, min_child_weight=0, max_depth=5)
    model.fit(TRAIN[NUMBERS], LABELS)
    result = xstab.compare(model, model, ROWS, adverse=1, reference=REFERENCE)
    assert (result.settings["explainer"], result.settings["target"]) == ("tree_shap", "log_odds")
    margin = partial(model.predict, output_margin=True)
    assert margin(ROWS[NUMBERS]).max() > 10
    wanted = shapley_by_definition(margin, ROWS[NUMBERS], REFERENCE[NUMBERS])
    np.testing.assert_allclose(result.old_attributions, wanted, atol=1e-4)


@pytest.mark.parametrize(
    ("old", "explainer", "target"),
    [
        (LogisticRegression(), "tree_shap", "log_odds"),
        (GaussianNB(), "kernel_shap", "probability"),
    ],
)
def test_unlike_models_get_one_explainer_on_one_scale(old, explainer, target):
    train, rows, reference = map(full, (TRAIN, ROWS, REFERENCE))
    old, new = old.fit(train, LABELS), xgboost().fit(train, LABELS)
    result = xstab.compare(old, new, rows, adverse=1, reference=reference)
    assert (result.settings["explainer"], result.settings["target"]) == (explainer, target)
    check(result, positive(old), rows, reference)
    check(result, positive(new), rows, reference, "new")


def test_boosted_trees_beside_a_forest_get_a_stated_approximation():
    train, rows, reference = map(full, (TRAIN, ROWS, REFERENCE))
    old, new = RandomForestClassifier(3, **SEED).fit(train, LABELS), xgboost().fit(train, LABELS)
    result = xstab.compare(old, new, rows, adverse=1, reference=reference)
    assert "tree_shap of the score (for boosted trees, shap's approximation" in str(result)
    assert result.statements["Explainer"].endswith("The values are estimates.")
    assert result.settings["exact"] is False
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

    rows, reference = (full(part).to_numpy() for part in (ROWS, REFERENCE))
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
    rows, reference = full(ROWS), full(REFERENCE)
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
    rows, reference = full(ROWS), full(REFERENCE)
    model = LogisticRegression().fit(full(TRAIN).to_numpy(), LABELS)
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
        model.fit(full(TRAIN), LABELS)
    result = xstab.compare(model, model, full(ROWS), adverse=1, reference="all")
    assert words in " ".join(result.warnings)


def test_a_calibration_that_turns_the_order_round_is_not_seen_through():
    inner = FrozenEstimator(xgboost().fit(full(TRAIN), LABELS))
    model = CalibratedClassifierCV(inner).fit(full(TRAIN), 1 - LABELS)
    result = xstab.compare(model, model, full(ROWS), adverse=1, reference=full(REFERENCE))
    assert result.settings["explainer"] == "kernel_shap"
    check(result, positive(model), full(ROWS), full(REFERENCE))


def test_the_calibrated_probability_is_explained_when_it_is_asked_for():
    model = CalibratedClassifierCV(xgboost(), cv=2).fit(full(TRAIN), LABELS)
    options = {"adverse": 1, "reference": full(REFERENCE), "target": "probability"}
    result = xstab.compare(model, model, full(ROWS), **options)
    check(result, positive(model), full(ROWS), full(REFERENCE))


def test_trees_that_fail_their_check_are_sampled_with_a_word_in_both_entry_points():
    model, rows = lightgbm(linear_tree=True).fit(full(TRAIN), LABELS), full(ROWS)
    result = xstab.compare(model, model, rows, adverse=1, reference=rows[:4])
    assert "the old model: its leaves hold linear models" in result.notes[0]
    with pytest.warns(UserWarning, match="linear models. It got kernel_shap"):
        values = xstab.explain(
            model, rows, method="tree_shap", background=rows[:4], target="log_odds"
        )
    check(result, positive(model), rows, rows[:4])
    np.testing.assert_allclose(values[sorted(values)], result.old_attributions, atol=1e-9)


def test_a_subclass_that_changes_the_prediction_is_not_explained_by_its_trees():
    class Tilted(RandomForestClassifier):
        def predict_proba(self, rows):
            return super().predict_proba(rows) * (1 - 0.5 * rows[["debt ratio"]].to_numpy())

    model = Tilted(3, **SEED).fit(full(TRAIN), LABELS)
    result = xstab.compare(model, model, full(ROWS), adverse=1, reference=full(REFERENCE))
    assert "the sum of its leaves misses its score" in result.notes[0]
    check(result, positive(model), full(ROWS), full(REFERENCE))


def flagged(rows):
    return rows.assign(flag=((rows["income"] > 6) & (rows["late"] > 1)).astype(float))


@pytest.mark.filterwarnings("ignore:tree_shap cannot be trusted")
def test_a_combination_that_only_mixtures_of_the_rows_have_is_found():
    labels = LABELS | flagged(full(TRAIN))["flag"].astype(int)
    model = make_pipeline(FunctionTransformer(flagged), xgboost()).fit(full(TRAIN), labels)
    rows = pd.DataFrame([[7.0, 0.1, 0], [4.0, 0.1, 3]], columns=NUMBERS)
    result = xstab.compare(model, model, rows[:1], adverse=1, reference=rows[1:])
    assert "combines columns" in result.notes[0]
    check(result, positive(model), rows[:1], rows[1:])


def test_a_wrappers_own_prediction_outranks_what_is_inside_it():
    class Halved:
        best_estimator_ = xgboost().fit(full(TRAIN), LABELS)

        def predict_proba(self, rows):
            return self.best_estimator_.predict_proba(rows) / 2

    result = xstab.compare(Halved(), Halved(), full(ROWS), adverse=1, reference=full(REFERENCE))
    check(result, positive(Halved()), full(ROWS), full(REFERENCE))


@pytest.mark.parametrize("classes", [[False, True], ["bad", "good"]])
def test_a_glm_on_an_outcome_that_is_no_number_predicts_its_first_level(classes):
    rows = full(TRAIN).assign(y=np.array(classes)[LABELS])
    model = smf.glm("y ~ income + late", rows, family=sm.families.Binomial()).fit()
    result = xstab.compare(model, model, rows, adverse=classes[1], label="y")
    np.testing.assert_allclose(result.rows["old_score"], 1 - model.predict(rows))
    assert result.outcomes["old"][0] == pytest.approx(roc_auc_score(LABELS, -model.predict(rows)))
