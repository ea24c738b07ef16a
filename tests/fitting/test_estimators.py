"""The models that are stored as arrays predict what their libraries predict."""

from dataclasses import replace

import numpy as np
import pytest
import xgboost
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from xstab.data.features import Features
from xstab.explainers.shapley.sampled import kernel_shap
from xstab.explainers.shapley.trees import tree_shap
from xstab.fitting import forest, logistic, network
from xstab.fitting import xgboost as boosting
from xstab.fitting.task import Task

RNG = np.random.default_rng(0)
ROWS = RNG.standard_normal((400, 5)).round(1).astype(np.float32)
ROWS[:, 4] = RNG.integers(4, size=400)
LABELS = (ROWS[:, 0] * ROWS[:, 1] + 2 * (ROWS[:, 4] % 2) + RNG.normal(size=400) > 1).astype(np.int8)
NUMBERS = Features.standardised([{"name": name} for name in "abcde"])
MIXED = replace(NUMBERS, frequencies={4: np.array([0.25, 0.25, 0.25, 0.25, 0])})
TASK = Task(rows=lambda draw: (ROWS, LABELS), features=NUMBERS, trials=1, draws=range(1), seed=0)
ORDER, SEED = TASK.rng("order", 0).permutation(400), int(TASK.rng("init", 0).integers(2**31))

TREE, FOREST = {"max_depth": 4}, {"max_depth": 4, "n_estimators": 7}
BOOSTED = {"max_depth": 3, "n_estimators": 7, "learning_rate": 0.5, "reg_lambda": 3.0}


def scorer_of(fit, load, settings, features=NUMBERS, target="probability"):
    ((_, arrays),) = fit(replace(TASK, features=features), **settings)
    return load(arrays, features, model=settings).scorer(target)


@pytest.mark.parametrize(
    ("fit", "load", "settings", "library"),
    [
        (forest.fit_tree, forest.load, TREE, DecisionTreeClassifier),
        (forest.fit_forest, forest.load, FOREST, RandomForestClassifier),
        (boosting.fit, boosting.load, BOOSTED, xgboost.XGBClassifier),
    ],
)
def test_stored_trees_predict_like_their_library(fit, load, settings, library):
    model = library(**settings, random_state=SEED).fit(ROWS[ORDER], LABELS[ORDER])
    rows = RNG.standard_normal((200, 5))
    expected = model.predict_proba(rows)[:, 1]
    np.testing.assert_allclose(scorer_of(fit, load, settings)(rows), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("fit", "load", "settings", "target"),
    [
        (forest.fit_tree, forest.load, TREE, "probability"),
        (forest.fit_forest, forest.load, FOREST, "probability"),
        (boosting.fit, boosting.load, BOOSTED, "log_odds"),
    ],
)
def test_tree_shap_equals_exact_kernel_shap_with_a_category(fit, load, settings, target):
    scorer = scorer_of(fit, load, settings, MIXED, target)
    for background in (MIXED.reference[None], ROWS[-5:]):
        exact = kernel_shap(scorer, ROWS[:60], MIXED, background=background, samples=30, rng=RNG)
        values = tree_shap(scorer, ROWS[:60], MIXED, background=background)
        np.testing.assert_allclose(values, exact, atol=2e-6)


def test_boosted_tree_shap_of_the_probability_sums_to_its_difference():
    scorer, background = scorer_of(boosting.fit, boosting.load, BOOSTED), NUMBERS.reference[None]
    values = tree_shap(scorer, ROWS, NUMBERS, background=background)
    np.testing.assert_allclose(values.sum(axis=1), scorer(ROWS) - scorer(background), atol=1e-5)


def test_one_split_can_part_any_levels_from_the_rest():
    scorer = scorer_of(forest.fit_tree, forest.load, {"max_depth": 1}, MIXED)
    rows = np.zeros((4, 5))
    rows[:, 4] = range(4)
    odd = ROWS[:, 4] % 2 == 1
    np.testing.assert_allclose(scorer(rows), [LABELS[~odd].mean(), LABELS[odd].mean()] * 2)


@pytest.mark.parametrize("weight_decay", [0.0, 0.1])
def test_logistic_regression_is_at_the_minimum_of_its_objective(weight_decay):
    ((_, arrays),) = logistic.fit(TASK, weight_decay=weight_decay)
    probability = network.load(arrays, NUMBERS, model={}).scorer("probability")(ROWS)
    gradient = (probability - LABELS) @ ROWS / 400 + weight_decay * arrays["weight0"][0, 1]
    np.testing.assert_allclose(gradient, 0, atol=1e-4)
