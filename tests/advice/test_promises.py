"""Whatever the model, a plan obeys its actions, and holds when it is overshot."""

import numpy as np
import pandas as pd
import polars
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lending import (
    ACTIONS,
    GRADES,
    NUMBERS,
    applications,
    graded,
    in_pipeline,
    lightgbm,
    linear,
    overshot,
    xgboost,
)
from model_kinds import FORMS, KINDS, TRAIN
from scipy.special import expit, logit
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.pipeline import make_pipeline
from xgboost import XGBRegressor

import xstab
from xstab.advice import plans as planning

ROWS = applications(120, 1, gaps=True)[0]
HOME = {"home": {"to": ["own"]}}
BOOSTER = in_pipeline(xgboost(n_estimators=40, max_depth=4)).fit(*applications(500, 0, gaps=True))


def advise(model, rows, actions, **options):
    return xstab.advise(model, rows, actions=actions, **{"adverse": 1, "progress": False} | options)


@st.composite
def some_actions(draw):
    actions = {}
    for name, (low, high) in {"income": (1, 9), "debt ratio": (0, 1), "late": (0, 4)}.items():
        choices = {
            "min": st.sampled_from([low, low + (high - low) / 4]),
            "max": st.sampled_from([high, high - (high - low) / 4]),
            "step": st.sampled_from([1, 2] if name == "late" else [0.05, 0.3]),
            "by_at_most": st.sampled_from([0.45, 2, "30%"]),
            "per": st.just(2.5),
            "effort": st.sampled_from([0.5, 3]),
        }
        way = {"direction": st.sampled_from(["up", "down", "either"])}
        actions[name] = draw(st.fixed_dictionaries(way, optional=choices) | st.just("frozen"))
    return actions | {"home": {"to": draw(st.sampled_from([["own"], ["own", "family"]]))}}


@given(some_actions(), st.integers(1, 4), st.sampled_from([0, 0.5]))
def test_no_plan_breaks_an_action_or_fails_when_overshot(actions, changes, margin):
    options = {"threshold": 0.4, "max_changes": changes, "plans": 2, "margin": margin}
    advice = advise(BOOSTER, ROWS, actions, **options)
    assert advice.rows["exact"].all()
    assert (advice.plans.groupby(["id", "plan"]).size() <= changes).all()
    assert not advice.plans.duplicated(["id", "plan", "feature"]).any()
    for line in advice.plans.itertuples():
        action = actions[line.feature]
        if line.feature == "home":
            assert line.target in action["to"]
            continue
        assert line.now == ROWS.loc[line.id, line.feature]
        assert line.direction == ("up" if line.target > line.now else "down")
        assert action["direction"] in (line.direction, "either")
        most = action.get("by_at_most", np.inf)
        most = 0.3 * abs(line.now) if most == "30%" else most
        for value in (line.target, line.limit):
            assert action.get("min", -np.inf) <= value <= action.get("max", np.inf)
            assert 0 < abs(value - line.now) <= most + 1e-9
        steps = line.target / action.get("step", 1 if line.feature == "late" else 0.01)
        assert steps == pytest.approx(round(steps))
        assert line.target == round(line.target, 2)
    for plan in advice.plans["plan"].unique():
        risks = BOOSTER.predict_proba(overshot(advice, ROWS, plan=plan))[:, 1]
        assert (risks < expit(logit(0.4) - margin)).all()


@pytest.mark.filterwarnings("ignore:.*(ill-conditioned|sparse matrix|scipy sparse)")
@pytest.mark.parametrize("name", KINDS)
def test_every_kind_of_model_approves_its_plans(name):
    kind = KINDS[name]
    model, rows = kind.fit(FORMS[kind.form](TRAIN)), FORMS[kind.form](ROWS)
    actions = ACTIONS | (HOME if "home" in rows else {})
    if kind.form in ("counts", "ordered") or name.startswith(("catboost l", "catboost i", "third")):
        actions["late"] = {"to": [0]}
    if name in ("lightgbm declared levels", "catboost combinations"):
        actions["late"] = {"to": [0]}
    if name.startswith(("torch", "skorch")):  # their weights are random
        actions = {name: {"direction": "either"} for name in NUMBERS}
    threshold = float(np.quantile(kind.own(model, rows), 0.6))
    advice = advise(model, rows, actions, threshold=threshold or 0.5)
    if "leaves" in kind.method and not kind.inner:
        assert advice.settings["method"] == "trees"
    if "additive" in kind.method:
        assert advice.settings["method"] == "additive"
    assert len(advice.followed) > len(advice.rows) / 4
    pd.testing.assert_series_equal(advice.followed.dtypes, rows.dtypes)
    for points in (advice.followed, overshot(advice, rows, 10)):
        assert (kind.own(model, points) < (threshold or 0.5)).all()


def test_a_hand_worked_line():
    """The log-odds are 2a + b - 1. Lowering a by 1 costs 3, and lowering b by 1 costs 1."""
    rows = pd.DataFrame({"a": [2.0, 0, 9, -3], "b": [1.0, 2, 1, 0]}, [*"pqrs"])
    actions = {
        "a": {"direction": "down", "min": 0, "step": 0.5, "per": 1, "effort": 3, "by_at_most": 4},
        "b": {"direction": "down", "min": -2, "step": 0.1, "per": 1},
    }
    advice = advise(linear(-1, a=2, b=1), rows, actions, plans=2)
    assert advice.rows["status"].tolist() == ["plan", "plan", "none exists"]
    assert advice.rows["effort"].tolist()[:2] == pytest.approx([3 + 2.1, 1.1])
    assert advice.followed.to_dict("index") == {"p": {"a": 1, "b": -1.1}, "q": {"a": 0, "b": 0.9}}
    assert advice.rows["score_after"][1] == pytest.approx(expit(-0.1))
    assert "- bring b from 2 to 0.9 or less, as far as -2" in advice.letter("q")
    assert "No plan exists" in advice.letter("r")
    with pytest.raises(xstab.XstabError, match="No declined row has the id 's'"):
        advice.letter("s")


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (in_pipeline(XGBRegressor(n_estimators=20, max_depth=3)), "trees"),
        (in_pipeline(XGBRegressor(n_estimators=20, objective="reg:gamma")), "trees"),
        (in_pipeline(PoissonRegressor()), "additive"),
    ],
)
@pytest.mark.parametrize("adverse", ["high", "low"])
def test_a_regressors_margin_is_in_its_own_units(model, method, adverse):
    (train, _, loss), rows = graded(400, 0), graded(80, 1)[0]
    actions = {name: {"direction": "either"} for name in NUMBERS}
    advice = advise(
        model.fit(train, loss), rows, actions, adverse=adverse, threshold=950, margin=60
    )
    assert advice.settings["method"] == method
    assert len(advice.followed) > 20
    predicted = model.predict(overshot(advice, rows))
    assert (predicted < 890).all() if adverse == "high" else (predicted > 1010).all()


@pytest.mark.parametrize(
    ("last", "method"),
    [
        (RandomForestClassifier(8, max_depth=5, random_state=0), "trees"),
        (lightgbm(n_estimators=15), "bounded"),
        (LogisticRegression(), "bounded"),
    ],
)
@pytest.mark.parametrize("adverse", [["bad"], ["poor", "bad"]])
def test_several_classes(last, method, adverse):
    (train, grades, _), rows = graded(500, 0), graded(100, 1)[0]
    model = in_pipeline(last).fit(train, grades)
    advice = advise(model, rows, ACTIONS | HOME, adverse=adverse, threshold=0.4)
    assert set(model.classes_) == set(GRADES)
    assert advice.settings["method"] == method
    assert (advice.rows["exact"] == (method == "trees")).all()
    assert len(advice.followed) > 0.8 * len(advice.rows)
    risks = model.predict_proba(overshot(advice, rows))[:, np.isin(model.classes_, adverse)]
    assert (risks.sum(axis=1) < 0.4).all()


def test_the_good_class_may_come_second():
    rows, labels = applications(400, 0, gaps=True)
    turned = in_pipeline(LogisticRegression()).fit(rows, 1 - labels)
    plain = in_pipeline(LogisticRegression()).fit(rows, labels)
    found = advise(turned, ROWS, ACTIONS, adverse=0, threshold=0.3, margin=0.2)
    pd.testing.assert_frame_equal(
        found.plans, advise(plain, ROWS, ACTIONS, threshold=0.3, margin=0.2).plans
    )


def test_the_bounded_search_comes_near_the_exact_one_and_says_that_it_is_not_exact():
    model = in_pipeline(LogisticRegression()).fit(*applications(500, 0, gaps=True))
    exact = advise(model, ROWS, ACTIONS | HOME)
    bent = advise(
        lambda rows: model.predict_proba(rows)[:, 1] ** 2, ROWS, ACTIONS | HOME, threshold=0.25
    )
    assert "Not exact" in str(bent)
    assert "none exists" not in set(bent.rows["status"])
    assert bent.followed.index.equals(exact.followed.index)
    ratios = (bent.rows["effort"] / exact.rows["effort"]).dropna()
    assert ratios.min() > 1 - 1e-9
    assert ratios.mean() < 1.1


def test_the_bounded_search_steps_over_a_bump():
    """Approved from 3, declined again between 6 and 7: only 7 or more is a promise."""
    rows = pd.DataFrame({"x": [0.0, 10], "z": [0.0, 1]})

    def risk(rows):
        return np.where((rows.x < 3) | rows.x.between(6, 6.99), 0.9, 0.1) * (
            1 - rows.x * rows.z / 99
        )

    advice = advise(risk, rows, {"x": {"direction": "up", "step": 0.5}})
    assert advice.settings["method"] == "bounded"
    assert advice.plans["target"].tolist() == [7]


@pytest.mark.parametrize("model", [BOOSTER, lambda rows: BOOSTER.predict_proba(rows)[:, 1]])
def test_plans_do_not_depend_on_threads_or_order(model, monkeypatch):
    first = advise(model, ROWS, ACTIONS | HOME, plans=2, threads=1)
    monkeypatch.setattr(planning, "ROWS_A_THREAD", 3)
    shuffled = ROWS.sample(frac=1, random_state=0)[ROWS.columns[::-1]]
    shuffled = shuffled if model is BOOSTER else shuffled[ROWS.columns]
    second = advise(model, shuffled, HOME | ACTIONS, plans=2, threads=4)
    ordered = second.plans.sort_values("id", kind="stable", ignore_index=True)
    pd.testing.assert_frame_equal(first.plans, ordered)


def test_one_row_gets_the_plan_that_it_has_among_the_reference_rows():
    whole = advise(BOOSTER, ROWS, ACTIONS | HOME)
    for at in whole.followed.index[:5]:
        alone = advise(BOOSTER, ROWS.loc[[at]], ACTIONS | HOME, reference=ROWS)
        assert alone.letter(at) == whole.letter(at)
    with pytest.raises(xstab.XstabError, match="Give more rows as `reference`"):
        advise(BOOSTER, ROWS.loc[[at]], ACTIONS)


def test_a_level_that_only_the_model_knows_can_be_a_target():
    renting = ROWS.assign(home="rent")
    advice = advise(BOOSTER, renting, HOME)
    after = BOOSTER.predict_proba(renting.assign(home="own"))[:, 1]
    wanted = (BOOSTER.predict_proba(renting)[:, 1] >= 0.5) & (after < 0.5)
    assert advice.followed.index.tolist() == np.flatnonzero(wanted).tolist() != []
    assert set(advice.followed["home"]) == {"own"}


def test_a_search_that_runs_out_of_patience_says_so_and_still_keeps_its_promises():
    advice = advise(BOOSTER, ROWS, ACTIONS, patience=1e-9)
    assert not advice.rows["exact"].any()
    assert set(advice.rows["status"]) == {"plan", "search ended"}
    assert "Raise `patience`" in advice.warnings[0]
    assert (BOOSTER.predict_proba(overshot(advice, ROWS))[:, 1] < 0.5).all()


def test_a_regressor_needs_a_threshold():
    train, _, loss = graded(100, 0)
    with pytest.raises(xstab.XstabError, match="Without a `threshold`"):
        advise(in_pipeline(PoissonRegressor()).fit(train, loss), train, ACTIONS, adverse="high")


def test_flags_listed_values_and_a_constant_column():
    rows = polars.DataFrame({"flag": [True, True, False], "term": [60, 48, 60], "same": [1.0] * 3})
    model = linear(-4.5, flag=2, term=0.1, same=0)
    actions = {
        "flag": {"to": ["false"]},
        "term": {"direction": "down", "to": [24, 36, 72], "per": 48},
        "same": {"direction": "up"},
    }
    advice = advise(model, rows, actions)
    assert advice.followed.to_dict("list") == {
        "flag": [True, True, False],
        "term": [24, 24, 36],
        "same": [1, 1, 1],
    }
    assert advice.rows["effort"].tolist() == [0.75, 0.5, 0.5]
    dearer = advise(model, rows, actions | {"flag": {"to": [False], "effort": 0.1}})
    assert "change flag from 'True' to 'False'" in dearer.letter(0)
    assert "bring term from 60 to 36 or less, as far as 24" in dearer.letter(0)


def test_an_array_has_columns_by_position():
    rows, labels = applications(400, 0)
    array = rows[NUMBERS].to_numpy(np.float32)
    model = xgboost().fit(array, labels)
    advice = advise(model, array, {"x1": {"direction": "down"}, "x2": {"direction": "down"}})
    assert len(advice.followed) > 50
    assert not model.predict(advice.followed.to_numpy()).any()


@pytest.mark.parametrize("direction", ["up", "down"])
def test_a_zero_that_is_taken_for_a_gap_ends_the_promise(direction):
    """The model declines on one side of 1 or -1, and at exactly 0, which no row has."""
    sign, rng = 1 if direction == "down" else -1, np.random.default_rng(0)
    train = pd.DataFrame({"a": rng.integers(-30, 31, 2000) / 10})
    labels = (sign * train["a"] > 1) | (train["a"] == 0)
    model = make_pipeline(SimpleImputer(missing_values=0, add_indicator=True), xgboost()).fit(
        train, labels
    )
    rows, limits = pd.DataFrame({"a": sign * np.array([2.05, 2.5])}), {"min": -2.7, "max": 2.7}
    actions = {"a": {"direction": direction, "step": 0.1} | limits}
    advice = xstab.advise(model, rows, actions=actions, adverse=True)
    assert advice.plans["target"].tolist() == [-0.1 * sign] * 2
