from itertools import combinations
from math import factorial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import xstab
from xstab.explainers.engines.shap import shap
from xstab.explainers.shapley.sampled import coalitions

RNG = np.random.default_rng(0)
ROWS, BACKGROUND = RNG.standard_normal((4, 6)), RNG.standard_normal((3, 6))


def tangled(x):
    return np.tanh(x[:, 0] * x[:, 1] - x[:, 2]) + x[:, 3] * x[:, 4] * x[:, 0] + np.sin(x.sum(1))


def shapley(score, row, background):
    """By the definition."""
    count = len(row)

    def worth(members):
        return score(np.where(np.isin(range(count), members), row, background)).mean()

    values = np.zeros(count)
    for player in range(count):
        for size in range(count):
            weight = factorial(size) * factorial(count - size - 1) / factorial(count)
            for others in combinations(set(range(count)) - {player}, size):
                values[player] += weight * (worth([*others, player]) - worth(list(others)))
    return values


def kernel_shap(model, rows, background, **options):
    return xstab.explain(model, rows, method="kernel_shap", background=background, **options)


@pytest.mark.parametrize("count", [1, 2, 3, 5, 6])
def test_kernel_shap_equals_brute_force_when_all_coalitions_fit(count):
    def score(x):
        return tangled(np.pad(x, ((0, 0), (0, 6 - count)), constant_values=0.5))

    rows, background = ROWS[:, :count], BACKGROUND[:, :count]
    values = kernel_shap(score, rows, background, samples=max(2, 2**count - 2))
    np.testing.assert_allclose(values, [shapley(score, row, background) for row in rows], atol=1e-9)


def test_kernel_shap_equals_the_shap_package():
    expected = shap.KernelExplainer(tangled, BACKGROUND).shap_values(
        ROWS, l1_reg=False, silent=True
    )
    np.testing.assert_allclose(kernel_shap(tangled, ROWS, BACKGROUND), expected, atol=1e-9)


@pytest.mark.parametrize(("engine", "error"), [("batched", 0.02), ("shap", 0.02), ("captum", 0.1)])
def test_every_engine_approaches_the_exact_values_by_sampling(engine, error):
    rng = np.random.default_rng(1)
    rows, background = rng.standard_normal((2, 13)) / 2, np.zeros((1, 13))
    exact = kernel_shap(tangled, rows, background, samples=2**13)
    sampled = kernel_shap(tangled, rows, background, samples=2000, engine=engine)
    assert np.abs(sampled - exact).max(axis=None) < error
    assert (sampled != 0).all(axis=None)  # shap's default would keep ten


@given(st.integers(2, 40), st.integers(2, 600), st.integers(0, 100))
def test_contributions_sum_to_the_difference_in_score(count, samples, seed):
    rng = np.random.default_rng(seed)
    rows, background = rng.standard_normal((2, count)), rng.standard_normal((2, count))

    def score(x):
        return np.tanh(x.sum(1)) + x[:, 0] * x[:, 1]

    values = kernel_shap(score, rows, background, samples=samples, seed=seed)
    np.testing.assert_allclose(
        values.sum(axis=1), score(rows) - score(background).mean(), atol=1e-7
    )


@given(st.integers(2, 14), st.integers(2, 3000), st.integers(0, 100))
def test_coalitions_are_distinct_proper_paired_and_within_the_budget(players, budget, seed):
    masks, weights = coalitions(players, budget, np.random.default_rng(seed))
    found = {mask.tobytes() for mask in masks}
    assert len(found) == len(masks) == len(weights) <= budget
    assert found == {mask.tobytes() for mask in ~masks}
    assert masks.any(axis=1).all()
    assert len(masks) >= 0.8 * min(budget - 1, 2**players - 2)


def test_a_feature_at_its_reference_value_contributes_exactly_nothing():
    rows = np.random.default_rng(2).standard_normal((3, 20))
    rows[:, 7] = 0
    values = kernel_shap(tangled, rows, np.zeros(20), samples=200)
    assert (values[7] == 0).all()
    assert (values.drop(columns=7) != 0).all(axis=None)


@pytest.mark.parametrize("engine", ["batched", "shap"])
def test_features_that_a_small_tree_ignores_get_exact_zeros(engine):
    x = np.random.default_rng(3).standard_normal((300, 12))
    tree = DecisionTreeClassifier(max_depth=2, random_state=0).fit(x, (x[:, 0] > 0) & (x[:, 5] < 1))
    values = kernel_shap(tree, x[:10], x[10:12], engine=engine)
    assert set(values.columns[values.any()]) <= {0, 5}
    assert values[0].any()


def test_a_category_is_one_player():
    rows = pd.DataFrame({"city": ["Oslo", None], "size": [2.0, np.nan]}, index=["p", "q"])
    background = pd.DataFrame({"size": [1.0], "city": ["Rome"]})

    def score(frame):
        return frame["city"].map({"Oslo": 5, "Rome": 1}).fillna(0) + 3 * frame["size"].fillna(10)

    expected = pd.DataFrame({"city": [4.0, -1.0], "size": [3.0, 27.0]}, index=["p", "q"])
    pd.testing.assert_frame_equal(kernel_shap(score, rows, background), expected)


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (RandomForestClassifier(5, max_depth=4, random_state=0), "probability"),
        (GradientBoostingClassifier(n_estimators=5, random_state=0), "log_odds"),
    ],
)
def test_tree_shap_equals_brute_force_against_the_background(model, target):
    x = np.random.default_rng(4).standard_normal((200, 6))
    model.fit(x, tangled(x) > 0)
    score = getattr(model, "decision_function", lambda rows: model.predict_proba(rows)[:, 1])
    values = xstab.explain(model, x[:2], method="tree_shap", background=BACKGROUND, target=target)
    np.testing.assert_allclose(values, [shapley(score, r, BACKGROUND) for r in x[:2]], atol=1e-6)
