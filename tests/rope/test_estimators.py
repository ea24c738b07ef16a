import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from xstab import rope
from xstab.errors import XstabError

METHODS = {
    "linear": rope.RobustLinear,
    "lp": lambda box: rope.RobustLinear(box, solver="lp", samples=3),
    "set": rope.RobustDecisionSet,
    "muse": rope.Muse,
    "lime": lambda box: rope.GlobalLime(box, pool=20, samples=200),
    "shap": lambda box: rope.GlobalShap(box, pool=20, samples=200),
    "multi": lambda box: rope.Multi(rope.RobustLinear(box, samples=2), groups=2),
}


def loans(count=300, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "income": rng.normal(50_000, 10_000, count).round(),
            "job": rng.choice(["clerk", "nurse", "pilot"], count),
            "age": rng.integers(20, 70, count).astype(float),
            "owner": rng.random(count) < 0.5,
        }
    )
    frame.loc[::9, "age"] = np.nan
    frame.loc[::17, "job"] = None
    return frame


def approves(frame):
    return expit((frame["income"] - 55_000) / 2000 + 4 * (frame["job"] == "pilot")).to_numpy()


@pytest.fixture(scope="module")
def classifier():
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["income", "age"]),
        (OneHotEncoder(handle_unknown="ignore"), ["job"]),
    )
    labels = np.where(approves(loans()) > 0.5, "paid", "late")
    return make_pipeline(columns, LogisticRegression()).fit(loans(), labels)


@pytest.mark.parametrize("method", METHODS)
def test_imitates_a_pipeline_on_text_gaps_and_new_levels(method, classifier):
    fitted = clone(METHODS[method](classifier)).fit(loans())
    fresh = loans(seed=1)[["owner", "age", "job", "income"]]
    fresh.loc[::10, "job"] = "poet"
    agreement = np.mean(fitted.predict(fresh) == classifier.predict(fresh))
    assert agreement > 0.88
    assert fitted.score(fresh) == agreement
    assert "income" in str(fitted)
    assert "paid" in str(fitted)


def test_weights_are_in_the_users_units():
    fitted = rope.RobustLinear(approves, l2=1e-9).fit(loans())
    weights = dict(zip(fitted.terms_, fitted.coef_, strict=True))
    assert weights["income"] == pytest.approx(1 / 2000, rel=0.01)
    assert weights["job = pilot"] - weights["job = clerk"] == pytest.approx(4, rel=0.01)
    assert weights["age"] == pytest.approx(0, abs=1e-3)
    assert weights["age is missing"] == pytest.approx(0, abs=1e-2)


def test_coef_and_intercept_give_the_decision_function():
    rows = np.random.default_rng(0).normal([10, -3], [5, 0.1], (200, 2))
    fitted = rope.RobustLinear(lambda x: x[:, 0] + 50 * x[:, 1] + 140).fit(rows)  # log-odds
    np.testing.assert_allclose(fitted.coef_, [1, 50], rtol=0.02)
    expected = rows @ fitted.coef_ + fitted.intercept_
    np.testing.assert_allclose(fitted.decision_function(rows), expected, atol=1e-9)


def test_rules_print_in_the_users_words():
    frame = pd.DataFrame({"age": [20, 30, 40, 50] * 30, "job": ["clerk", "nurse", "pilot"] * 40})
    fitted = rope.RobustDecisionSet(lambda f: (f["age"] > 35) & (f["job"] == "nurse")).fit(frame)
    assert [str(rule) for rule in fitted.rules_] in (
        ["if age > 35 and job = nurse then 1"],
        ["if job != nurse then 0", "if age <= 35 then 0"],
        ["if age <= 35 then 0", "if job != nurse then 0"],
    )
    assert fitted.score(frame) == 1


def test_a_stand_in_for_the_real_feature_is_not_printed():
    income = np.random.default_rng(0).normal(50_000, 10_000, 2000).round()
    frame = pd.DataFrame({"rent": 0.3 * income, "income": income})
    plain, robust = (
        str(method(lambda f: f["income"] > 50_000).fit(frame))
        for method in (rope.PlainLinear, rope.RobustLinear)
    )
    assert "rent" in plain
    assert "income" in robust
    assert "rent" not in robust


def test_an_array_of_objects_may_mix_numbers_and_text():
    rows = loans()[["income", "job"]].to_numpy()
    fitted = rope.RobustDecisionSet(lambda x: x[:, 1] == "nurse", samples=2).fit(rows)
    assert fitted.predict(np.array([[1.0, "nurse"], [2.0, "poet"]], object)).tolist() == [1, 0]


def test_the_seed_alone_decides_the_result():
    def curved(f):
        return f["income"] * f["age"].fillna(40) > 2e6

    first, again, other = (rope.RobustLinear(curved, seed=s).fit(loans()).coef_ for s in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_settings_round_trip_and_a_clone_keeps_the_black_box(classifier):
    multi = rope.Multi(rope.RobustDecisionSet(classifier, s0=3))
    copy = clone(multi).set_params(method__delta_max=0.5)
    assert copy.method.black_box is classifier
    assert (copy.get_params()["method__s0"], multi.method.delta_max) == (3, 1)
    with pytest.raises(NotFittedError):
        copy.predict(loans())


def test_local_weights_are_the_gradient_at_the_row():
    rows = np.random.default_rng(0).normal(size=(300, 2))
    method = rope.RobustLinear(lambda x: expit(x[:, 0] ** 2 - x[:, 1]), s0=0.05, delta_max=0.05)
    for first in (-1.0, 0.5):
        local = rope.Local(method, np.array([first, 0]), radius=0.05).fit(rows)
        np.testing.assert_allclose(local.coef_, [2 * first, -1], atol=0.03)


def test_local_rules_use_only_the_feature_that_decides_near_the_row():
    rows = np.random.default_rng(0).normal(size=(300, 2))
    method = rope.RobustDecisionSet(lambda x: (x[:, 0] > 0) & (x[:, 1] > 0), s0=0.2)
    for row, feature in (([0.0, 3.0], "x0"), ([3.0, 0.0], "x1")):
        local = rope.Local(method, np.array(row)).fit(rows)
        assert {test.feature for rule in local.rules_ for test in rule.conditions} == {feature}


def test_local_takes_a_row_of_a_frame():
    frame = loans()
    for row in (frame.iloc[0], frame.iloc[[0]]):
        assert "income" in str(rope.Local(rope.RobustLinear(approves, samples=2), row).fit(frame))


def test_multi_finds_the_subgroups_of_a_piecewise_box():
    rows = np.random.default_rng(0).normal(size=(1000, 3))
    rows[::20, 2] = np.nan

    def box(x):
        return np.where(x[:, 2] > 0, x[:, 0], -x[:, 1]) > 0

    multi = rope.Multi(rope.RobustLinear(box), groups=2).fit(rows)
    ((below,), low), ((above,), high) = multi.subgroups_
    assert (above.feature, below.or_missing) == ("x2", True)
    assert abs(above.value) < 0.1
    assert (np.argmin(low.coef), np.argmax(high.coef)) == (1, 0)
    assert multi.score(rows) > 0.95 > 0.85 > rope.RobustLinear(box).fit(rows).score(rows)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("box", "message"),
    [
        (lambda x: np.zeros((len(x), 3)), "probability of one"),
        (lambda x: x[:5, 0], "shape"),
        (lambda x: np.where(x[:, 0] > 1, np.nan, 0.7), "NaN"),
        (lambda x: np.full(len(x), 0.9), "single class"),
        (DummyClassifier().fit([[0, 0]], ["a"]), "single class"),
        ("model.pkl", "not a model"),
    ],
)
def test_a_faulty_black_box_gets_a_clear_error(method, box, message):
    with pytest.raises(XstabError, match=message):
        METHODS[method](box).fit(np.random.default_rng(0).normal(size=(50, 2)))


def test_nan_only_at_shifted_rows_is_an_error_too():
    rows = np.random.default_rng(0).random((50, 2))
    with pytest.raises(XstabError, match="NaN"):
        rope.RobustLinear(lambda x: np.where(x[:, 0] < 0, np.nan, x[:, 0])).fit(rows)


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (rope.RobustLinear(approves, s0=-1), "s0 must be"),
        (rope.RobustLinear(approves, delta_max=0), "delta_max must be"),
        (rope.RobustLinear(approves, solver="LP"), "Did you mean 'lp'"),
        (rope.RobustDecisionSet(approves, s0=np.nan), "s0 must be"),
        (rope.RobustDecisionSet(approves, max_rules=2.5), "max_rules must be"),
        (rope.Multi(approves), "wraps a method"),
        (rope.Local(rope.RobustLinear(approves), loans()), "one row"),
    ],
)
def test_a_bad_setting_gets_a_clear_error(method, message):
    with pytest.raises(XstabError, match=message):
        method.fit(loans())


def test_rows_that_do_not_match_the_fit_get_a_clear_error():
    fitted = rope.PlainLinear(approves).fit(loans())
    with pytest.raises(XstabError, match="lacks the columns 'age'"):
        fitted.predict(loans().drop(columns="age"))
    with pytest.raises(XstabError, match="'income' held numbers"):
        fitted.predict(loans().assign(income="high"))


def test_a_likely_code_for_a_gap_comes_with_a_remedy_that_rope_offers():
    xgboost = pytest.importorskip("xgboost")
    rows = loans()[["income", "age"]].fillna(-999)
    labels = (rows["age"] == -999) | (rows["age"] > 50)
    model = xgboost.XGBClassifier(n_estimators=5, missing=-999).fit(rows, labels)
    with pytest.warns(
        UserWarning, match=r"-999 looks like one.* scores\. If it is one, make it NaN"
    ):
        rope.PlainLinear(model.get_booster()).fit(rows)
