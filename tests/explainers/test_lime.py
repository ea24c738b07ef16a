import numpy as np
import pandas as pd
import pytest
from lime.lime_tabular import LimeTabularExplainer

import xstab

RNG = np.random.default_rng(0)
BACKGROUND = RNG.standard_normal((500, 4)) * [1, 10, 0.1, 1] + [0, 50, 0, 0]
BACKGROUND[:, 3] = RNG.choice(3, 500, p=[0.6, 0.3, 0.1])


def curved(x):
    x = np.asarray(x, dtype=float)
    return np.tanh(x[:, 0] - (x[:, 1] - 50) / 20) + 4 * x[:, 2] * x[:, 0] + 0.7 * (x[:, 3] == 1)


def by_the_package(row, categorical):
    explainer = LimeTabularExplainer(
        BACKGROUND,
        mode="regression",
        categorical_features=categorical,
        discretize_continuous=False,
        sample_around_instance=True,
        feature_selection="none",
        random_state=1,
    )
    slopes = dict(explainer.explain_instance(row, curved, num_samples=40_000).local_exp[1])
    return [slopes[column] for column in range(4)]


@pytest.mark.parametrize("engine", ["batched", "lime"])
@pytest.mark.parametrize("categorical", [[], [3]])
def test_lime_agrees_with_the_lime_package(engine, categorical):
    table = pd.DataFrame(BACKGROUND).astype(dict.fromkeys(categorical, "category"))
    rows = table.drop_duplicates(3)
    values = xstab.explain(
        curved, rows, method="lime", background=table, samples=40_000, engine=engine
    )
    expected = [by_the_package(row, categorical) for row in BACKGROUND[rows.index]]
    np.testing.assert_allclose(values, expected, atol=0.02)  # four standard errors


def test_lime_gives_a_linear_models_slope_per_standard_deviation():
    weights = np.array([2, -0.3, 0, 1])
    values = xstab.explain(
        lambda x: x @ weights, BACKGROUND[:3], method="lime", background=BACKGROUND
    )
    np.testing.assert_allclose(values, np.tile(weights * BACKGROUND.std(0), (3, 1)), atol=0.02)


def test_a_missing_number_has_no_slope():
    rows = np.array([[np.nan, 50, 0, 0], [0, 50, 0, 0]])
    values = xstab.explain(
        lambda x: np.nansum(x, axis=1), rows, method="lime", background=BACKGROUND
    )
    assert values.iloc[0, 0] == 0
    assert values.iloc[1, 0] == pytest.approx(BACKGROUND[:, 0].std(), rel=0.03)


def test_captum_lime_recovers_a_linear_models_contributions():
    weights, rows = np.array([3, -0.3, 0, 0]), np.array([[2.0, 70, 0.3, 2]])
    values = xstab.explain(lambda x: x @ weights, rows, method="captum_lime", background=BACKGROUND)
    np.testing.assert_allclose(values, weights * (rows - BACKGROUND.mean(0)), atol=0.1)
    assert (values[[2, 3]] == 0).all(axis=None)


@pytest.mark.parametrize("method", ["lime", "kernel_shap", "captum_lime"])
def test_a_constant_model_gets_exact_zeros(method):
    values = xstab.explain(
        lambda x: np.full(len(x), 0.3), BACKGROUND[:2], method=method, background=BACKGROUND[:9]
    )
    assert not values.any(axis=None)


@pytest.mark.parametrize(
    ("method", "engine"),
    [("lime", "batched"), ("lime", "lime"), ("captum_lime", None)]
    + [("kernel_shap", engine) for engine in ("batched", "shap", "captum")],
)
def test_samples_follow_the_seed_alone(method, engine):
    rows = np.random.default_rng(0).standard_normal((4, 12))

    def run(seed):
        options = {"method": method, "engine": engine, "samples": 60, "seed": seed}
        return xstab.explain(
            lambda x: 9 * np.sin(x.sum(1)), rows[:2], background=rows[2:], **options
        )

    assert run(1).equals(run(1))
    assert not run(1).equals(run(2))
