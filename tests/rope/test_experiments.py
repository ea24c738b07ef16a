import numpy as np
import pytest

from xstab import rope
from xstab.errors import XstabError
from xstab.rope.baselines.attributions import submodular_pick
from xstab.rope.conditions import Condition
from xstab.rope.experiments import fidelity as experiments
from xstab.rope.experiments import known_boxes
from xstab.rope.experiments.fidelity import CorrelatedRows
from xstab.rope.experiments.known_boxes import KINDS, as_problem, known_box
from xstab.rope.linear.terms import LinearModel, Term


def above(column, threshold):
    return Condition(f"x{column}", ">", threshold, column, threshold)


def sign_of(*weights):
    return LinearModel((Term("a", 0), Term("b", 1)), np.array([*weights, 0.0]), "1")


@pytest.mark.parametrize("correlation", [-0.2, 0, 0.99])
def test_gaussian_rows_have_the_stated_moments(correlation):
    gaussian = CorrelatedRows(4, correlation).shifted("mean", 2).shifted("variance", 3)
    rows = gaussian.sample(50_000, np.random.default_rng(0))
    np.testing.assert_allclose(rows.mean(axis=0), 2, atol=0.05)
    np.testing.assert_allclose(np.cov(rows.T), 4 * np.where(np.eye(4), 1, correlation), atol=0.1)


def test_an_impossible_correlation_is_refused():
    with pytest.raises(XstabError, match="cannot share"):
        CorrelatedRows(10, 0.5).shifted("correlation", 0.9)


def test_fidelity_under_a_falling_correlation_follows_the_arcsine_law():
    source = CorrelatedRows(2, 1)
    problem = as_problem(sign_of(1, 0), source.sample(10, np.random.default_rng(0)))
    found = {
        (score.metric, size): score.value
        for size in (0.5, 1)
        for score in experiments.growing_shift(
            {"other": sign_of(0, 1)}, problem, source, "correlation", size, rows=40_000, seed=0
        )
    }
    assert found["source_fidelity", 1] == 1
    assert found["shifted_fidelity", 0.5] == pytest.approx(0.5 + np.arcsin(0.5) / np.pi, abs=0.01)
    assert found["drop", 1] == pytest.approx(50, abs=1)


def test_drop_matches_the_slides_table():
    assert experiments.drop(0.79, 0.64) == pytest.approx(18.99, abs=0.005)


def test_coefficient_mismatch_ignores_scale():
    truth = np.array([[1.0, 0], [1, 0], [1, 0]])
    found = np.array([[7.0, 0], [0, 3], [-2, 0]])
    assert known_boxes.coefficient_mismatch(truth, found) == pytest.approx((0 + 2**0.5 + 2) / 3)


def test_rule_and_feature_match_by_hand():
    cuts = [above(column, cut) for column in range(5) for cut in (-1, 0, 1)]
    truth = [((above(0, 0.2), above(1, 0.9)), 1), ((above(2, -0.8),), 1)]
    found = [((above(1, 1), above(0, 0)), 1), ((above(4, 0),), 1)]
    assert known_boxes.rule_match(truth, found, cuts) == 0.5
    assert known_boxes.rule_match(truth, [((above(2, 0),), 1), ((above(2, -1),), 0)], cuts) == 0
    assert known_boxes.feature_match(truth, found) == pytest.approx(2 / 3)
    assert known_boxes.spurious_features(truth, found) == 1


@pytest.mark.parametrize("kind", KINDS)
def test_the_matching_form_recovers_a_known_box(kind):
    rng = np.random.default_rng(0)
    rows = CorrelatedRows(6, 0).sample(2000, rng)
    box = known_box(kind, rows, rng)
    method = rope.RobustLinear(None) if "linear" in kind else rope.RobustDecisionSet(None)
    method = rope.Multi(method, groups=2) if "multi" in kind else method
    problem = as_problem(box, rows)
    scores = experiments.structural_match(
        {"m": method.explain(problem)}, problem, box, cuts={"m": 7}
    )
    found = {score.metric: score.value for score in scores}
    if "linear" in kind:
        assert found["coefficient_mismatch"] < 0.1
    else:
        assert (found["feature_match"], found["spurious_features"]) == (1, 0)
        assert found["rule_match"] >= 0.5


@pytest.mark.parametrize("method", [rope.GlobalLime, rope.GlobalShap])
def test_lime_and_shap_recover_a_logistic_box(method):
    rows = np.random.default_rng(0).normal([5, 0, -1], [2, 1, 0.5], (400, 3))
    fitted = method(lambda x: x @ [0.5, -1, 2] - 0.3, pool=30).fit(rows)  # log-odds
    assert fitted.score(rows) > 0.98
    assert known_boxes.coefficient_mismatch(fitted.explanation_.parts[0].coef, [0.5, -1, 2]) < 0.06


def test_muse_recovers_a_two_level_box():
    rows = np.random.default_rng(0).integers(0, 2, (500, 4)).astype(float)
    muse = rope.Muse(lambda x: np.where(x[:, 0] > 0.5, x[:, 1], x[:, 2] * x[:, 3])).fit(rows)
    assert muse.score(rows) == 1
    assert len({rule.subgroup for rule in muse.rules_}) <= 5


def test_submodular_pick_prefers_a_row_that_covers_something_new():
    assert submodular_pick(np.array([[3.0, 3, 0], [3, 2.9, 0], [0, 0, -1]]), 2) == [0, 2]
