"""What ROPE is for: fidelity after collinear features come apart."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, rel_entr
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from xstab.fitting.logistic import penalty
from xstab.rope import PlainDecisionSet, PlainLinear, RobustDecisionSet, RobustLinear
from xstab.rope.experiments.fidelity import CorrelatedRows, draw_labels
from xstab.rope.linear.adversarial import minimax
from xstab.seeds import stream


def slides_example(seed, used):
    """Two features that are equal in training, and a black box that reads only one."""
    rng = stream(seed, "slides")
    rows, independent = (
        CorrelatedRows(2, 1).sample(2000, rng),
        CorrelatedRows(2, 0).sample(5000, rng),
    )
    return (lambda x: x[:, used] >= 0), rows, independent


@pytest.mark.parametrize("used", [0, 1])
@pytest.mark.parametrize("solver", ["sample", "lp"])
def test_slides_example_linear(solver, used):
    box, rows, independent = slides_example(used, used)
    robust = RobustLinear(box, solver=solver).fit(rows)
    assert robust.score(independent) >= 0.98
    assert abs(robust.coef_[used]) >= 0.95 * np.abs(robust.coef_).sum()
    assert PlainLinear(box).fit(rows).score(independent) < 0.80


@pytest.mark.parametrize("used", [0, 1])
def test_slides_example_decision_set(used):
    box, rows, independent = slides_example(used, used)
    robust = RobustDecisionSet(box).fit(rows)
    assert robust.score(independent) >= 0.95
    assert {test.feature for rule in robust.rules_ for test in rule.conditions} == {f"x{used}"}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "model",
    [MLPClassifier((32, 32)), GradientBoostingClassifier(n_estimators=60), LogisticRegression()],
    ids=["mlp", "boosted", "logistic"],
)
def test_robust_set_beats_plain_set_when_correlation_falls(model):
    source, scores = CorrelatedRows(10, 0.99), []
    for seed in range(10):
        rng = stream(seed, "collinear")
        rows = source.sample(2000, rng)
        box = model.set_params(random_state=seed).fit(rows, draw_labels(rows, 0.99, rng))
        shifted = source.shifted("correlation", 0.9).sample(2000, rng)
        methods = PlainDecisionSet(box, seed=seed), RobustDecisionSet(box, seed=seed)
        scores.append([method.fit(rows).score(shifted) for method in methods])
    plain, robust = np.mean(scores, axis=0)
    assert robust - plain >= 0.04


def test_plain_linear_is_logistic_regression():
    rng = np.random.default_rng(0)
    rows = rng.normal([3, -40, 0], [1, 20, 0.1], (500, 3))

    def box(x):
        return x[:, 0] + (x[:, 1] / 40) ** 2 > 4

    standard = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    with_bias = np.column_stack([standard, np.ones(500)])
    peer = LogisticRegression(**penalty(0.01 * 500), fit_intercept=False, tol=1e-10)
    peer.fit(with_bias, box(rows))
    plain = PlainLinear(box, l2=0.01).fit(rows)
    np.testing.assert_allclose(plain.standardised_coef_, peer.coef_[0, :3], atol=1e-3)
    np.testing.assert_allclose(plain.predict_proba(rows), peer.predict_proba(with_bias), atol=1e-3)


def test_minimax_reaches_the_optimum_of_a_solver_without_gradients():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(1, 200, 2)) + 0.5 * rng.normal(size=(4, 200, 2))
    targets = expit(2 * inputs[..., 0] + inputs[..., 1] ** 2)

    def worst_case(theta):
        fitted = expit(inputs @ theta)
        losses = rel_entr(targets, fitted) + rel_entr(1 - targets, 1 - fitted)
        return losses.max(axis=0).mean()

    best = minimize(worst_case, [0, 0], method="Nelder-Mead", options={"fatol": 1e-10})
    assert worst_case(minimax(inputs, targets, np.zeros(2), 0)) == pytest.approx(best.fun, abs=1e-6)
