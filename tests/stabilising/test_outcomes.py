"""`stabilise` of regressors, and of models of several classes."""

import joblib
import lightgbm as lgb
import numpy as np
import pytest
import torch
import xgboost as xgb
from lending import NUMBERS, graded, in_pipeline, lightgbm, network
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import r2_score
from sklearn.neighbors import KNeighborsRegressor
from small_fits import stabilise

SETS = [graded(count, seed) for seed, count in enumerate((40, 2000, 1200))]
ASKED = {"label": "y", "max_reasons": 2, "progress": False}
TREES = {"n_estimators": 10, "learning_rate": 0.3, "max_depth": 3, "n_jobs": 1}


def pair_and_rows(make, label, columns=NUMBERS, scale=None):
    """`label` is 1 for the grade and 2 for the loss."""
    labels = [each[label] if scale is None else scale * each[label] for each in SETS]
    old, new = (make().fit(each[0][columns], y) for each, y in zip(SETS[:2], labels, strict=False))
    return old, new, SETS[2][0][columns].assign(y=labels[2])


def kept(result):
    return [result.review[side]["same_reasons"].value for side in ("challenger", "result")]


@pytest.mark.parametrize(
    ("make", "kind"),
    [
        (lambda: xgb.XGBRegressor(**TREES), "XGBRegressor"),
        (lambda: lgb.LGBMRegressor(**TREES, min_child_samples=3, verbose=-1), "LGBMRegressor"),
        (lambda: RandomForestRegressor(5, max_depth=4, random_state=0), "RandomForestRegressor"),
        (LinearRegression, "LinearRegression"),
    ],
)
def test_a_regressor_is_refitted_and_predicts_as_reported(make, kind, tmp_path):
    old, new, rows = pair_and_rows(make, 2)
    result = stabilise(old, new, rows, adverse="low", **ASKED, strength=10)
    assert type(result.model).__name__ == kind
    audited = rows.loc[result.audit.rows["id"]]
    predicted = result.model.predict(audited[NUMBERS])
    np.testing.assert_allclose(predicted, result.audit.rows["new_score"], rtol=1e-6)
    assert result.review["result"]["r2"].value == pytest.approx(r2_score(audited["y"], predicted))
    assert kept(result)[1] > kept(result)[0]
    assert result.review["result"]["gain"].value > 0
    assert "declin" not in (str(result) + result.save(tmp_path).read_text()).lower()


def test_a_regressors_frontier_does_not_depend_on_its_units():
    def frontier(scale):
        old, new, rows = pair_and_rows(lambda: xgb.XGBRegressor(**TREES), 2, scale=scale)
        return stabilise(old, new, rows, adverse="high", **ASKED).frontier

    small, large = frontier(2**-10), frontier(2**10)
    assert {"refit", "recalibrated", "blend", "more rounds"} < set(small["method"])
    np.testing.assert_allclose(small[["gain", "kept"]], large[["gain", "kept"]], atol=0.03)


def test_any_other_regressor_is_blended_with_its_threshold():
    old, new, rows = pair_and_rows(KNeighborsRegressor, 2)
    asked = ASKED | {"threshold": 1000, "gain": 0.5, "background": 4}
    result = stabilise(old, new, rows[:400], adverse="high", **asked)
    before, after = (model.predict(rows[NUMBERS]) for model in (old, new))
    expected = before + result.setting * (after - before)
    np.testing.assert_allclose(result.model.predict(rows), expected)
    assert (result.method, result.threshold) == ("blend", 1000)


@pytest.mark.parametrize(
    ("make", "method"),
    [
        (lambda: in_pipeline(lightgbm(min_child_samples=3, n_estimators=15)), "refit"),
        (lambda: in_pipeline(LogisticRegression()), "blend"),
    ],
)
def test_a_result_has_every_class_and_the_challengers_odds_within_each_side(make, method, tmp_path):
    old, new, rows = pair_and_rows(make, 1, [*NUMBERS, "home"])
    adverse = np.isin(new.classes_, ["bad", "poor"])
    asked = ASKED | {"adverse": ["bad", "poor"], "background": 8, "strength": 10}
    result = stabilise(old, new, rows, **asked)
    model = joblib.load(result.save(tmp_path).with_name("model.joblib"))
    audited = rows.loc[result.audit.rows["id"]].drop(columns="y")
    ours, theirs = model.predict_proba(audited), new.predict_proba(audited)
    assert (result.method, model.classes_.tolist()) == (method, new.classes_.tolist())
    np.testing.assert_allclose(ours.sum(axis=1), 1)
    np.testing.assert_allclose(ours[:, adverse].sum(axis=1), result.audit.rows["new_score"])
    for side in (adverse, ~adverse):
        (a, b), (c, d) = ours[:, side].T, theirs[:, side].T
        np.testing.assert_allclose(a * d, b * c, atol=1e-9)
    assert kept(result)[1] > kept(result)[0]


@pytest.mark.parametrize(("outputs", "adverse"), [(1, "high"), (4, [0, 2])])
def test_a_network_is_fine_tuned_with_all_its_outputs(outputs, adverse):
    rows = SETS[2][0][NUMBERS]
    rows = (rows - rows.mean()) / rows.std()
    old, new = (network(torch.nn.Linear(6, outputs)) for _ in range(2))
    new[0].weight.data += 0.5 * torch.eye(6, 3)
    x = torch.tensor(rows.to_numpy()).float()

    def given(model):
        return (model(x) if outputs == 1 else model(x).softmax(1)).detach().numpy()

    cut = None if outputs == 1 else float(np.median(given(old)[:, adverse].sum(axis=1)))
    asked = {"adverse": adverse, "threshold": cut, "max_reasons": 1, "progress": False}
    loose, firm = (stabilise(old, new, rows, **asked, strength=s) for s in (1e-4, 30))
    apart = [np.abs(given(model) - given(new)).mean() for model in (loose.model, old)]
    assert apart[0] < apart[1] / 2
    assert kept(firm)[1] > kept(firm)[0]
