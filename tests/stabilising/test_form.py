"""The result has the challenger's size, scale and tools."""

import json
import pickle

import catboost as cb
import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from lending import (
    FEATURES,
    NUMBERS,
    applications,
    before_and_after,
    catboost,
    graded,
    in_pipeline,
    lightgbm,
    xgboost,
)
from scipy.special import logit
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.inspection import partial_dependence
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer, roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from small_fits import SMALL, stabilise

import xstab
from xstab.audit.api import settled
from xstab.audit.gathering.reading import match_up
from xstab.errors import XstabError
from xstab.stabilising.methods import methods_for

ASKED = {"adverse": 1, "label": "bad", "max_reasons": 2, "progress": False}
FRESH, OUTCOMES = applications(1000, 9)
FRESH = FRESH[NUMBERS]


def odds(model, rows=FRESH):
    return logit(model.predict_proba(rows)[:, 1].astype(float))


def test_a_chain_stops_growing_and_keeps_the_challengers_own_steps():
    rows, model = applications(800, 0)[0], in_pipeline(lightgbm()).fit(*applications(200, 1))
    many = applications(6000, 9)[0]  # the rows that report are too few to tell the two apart
    for seed in (2, 3, 4):
        challenger = in_pipeline(lightgbm()).fit(*applications(400, seed))
        result = stabilise(model, challenger, rows, adverse=1, max_reasons=2, strength=3)
        before, after = (
            xstab.compare(model, each, many, adverse=1, max_reasons=2).summary["reasons_changed"]
            for each in (challenger, result.model)
        )
        assert after.value < before.value
        model = result.model
        assert model[-1].booster_.num_trees() == result.costs["result"]["trees"] <= 16
        np.testing.assert_array_equal(model[0].transform(rows), challenger[0].transform(rows))


@pytest.mark.parametrize("most", [3, 8, 11])
def test_every_candidate_is_within_max_trees(most):
    old, new, rows = before_and_after(xgboost, count=600)
    matchup = match_up((old, new), rows, settled(ASKED)[0])
    methods = methods_for(matchup, rows["bad"].to_numpy(float), SMALL, max_trees=most)
    models = [each.build() for each in methods.candidates(None, SMALL.blends, labelled=True)]
    assert max(model.get_booster().num_boosted_rounds() for model in models) == most
    assert np.corrcoef(odds(models[0]), odds(new))[0, 1] > 0.85


def test_a_level_and_a_gap_that_the_rows_lack_are_scored_as_the_two_models_do():
    old, new, rows = before_and_after(
        lambda: lightgbm(n_estimators=15), lambda r: r.astype({"home": "category"}), gaps=True
    )
    seen = rows[rows["home"] != "rent"].dropna()
    model = stabilise(old, new, seen, **ASKED, strength=0.3, max_trees=15).model
    for unseen in (rows[rows["home"] == "rent"], rows[rows["income"].isna()]):
        before, after, own = (odds(each, unseen[FEATURES]).mean() for each in (old, new, model))
        assert min(before, after) - 0.1 < own < max(before, after) + 0.1


def test_several_classes_need_room_beside_their_own_trees():
    old, new = (lightgbm().fit(graded(300, n)[0][NUMBERS], graded(300, n)[1]) for n in (0, 1))
    asked = {"adverse": "bad", "threshold": 0.3, "strength": 1, "background": 4, "samples": 8}
    with pytest.raises(XstabError, match="at least 36"):
        stabilise(old, new, FRESH, **asked, max_trees=32)
    assert stabilise(old, new, FRESH, **asked, max_trees=43).model.booster_.num_trees() == 40


@pytest.mark.parametrize(
    ("make", "weights"),
    [
        (lightgbm, {"scale_pos_weight": 8, "n_estimators": 30}),
        (LogisticRegression, {"class_weight": {0: 1, 1: 8}}),
        (GaussianNB, {"priors": [0.1, 0.9]}),
    ],
)
def test_every_candidate_declines_about_the_challengers_share(make, weights):
    old, _, rows = before_and_after(make, count=4000)
    train, labels = applications(2500, 1)
    new = make(**weights).fit(train[NUMBERS], labels)
    cut = float(np.quantile(new.predict_proba(FRESH)[:, 1], 0.7))
    result = stabilise(old, new, rows, **ASKED, threshold=0.7, new_threshold=cut, max_loss=0.01)
    declined = result.frontier["declined"][1:]
    np.testing.assert_allclose(declined, declined.iloc[0], atol=0.04)
    own = result.model.predict_proba(FRESH)[:, 1]
    assert (own >= result.threshold).mean() == pytest.approx(0.3, abs=0.05)
    if make is not GaussianNB:
        assert result.threshold == cut


def test_an_old_model_of_another_kind_still_gives_the_challengers_class():
    old, _, rows = before_and_after(LogisticRegression, count=2000)
    new = before_and_after(lambda: xgboost(n_estimators=20))[1]
    result = stabilise(old, new, rows, **ASKED, strength=30, budget=SMALL)
    assert type(result.model) is xgb.XGBClassifier
    kept = result.frontier.set_index(["method", "setting"])["kept"]
    assert kept["blend", 0.2] > kept["blend", 0.9]
    assert kept["refit", 30] > kept["challenger"].item()


@pytest.mark.parametrize("make", [RandomForestClassifier, GaussianNB])
def test_where_only_a_blend_is_possible_strength_is_the_old_models_weight(make):
    old, new, rows = before_and_after(make, count=400)
    for strength in (0.25, 4):
        result = stabilise(old, new, rows, **ASKED, strength=strength, background=4)
        share = 1 / (1 + strength)
        assert (result.method, result.setting) == ("blend", pytest.approx(share))
        ours, before, after = (m.predict_proba(FRESH)[:, 1] for m in (result.model, old, new))
        np.testing.assert_allclose(ours, before + share * (after - before), atol=0.2)


def stopped(make, **fitting):
    train, labels = applications(2500, 1)
    rows, known = applications(100, 5)
    return make.fit(train[NUMBERS], labels, eval_set=[(rows[NUMBERS], known)], **fitting)


def test_xgboosts_own_tools_work():
    old, _, rows = before_and_after(xgboost)
    new = stopped(xgboost(n_estimators=200, early_stopping_rounds=2), verbose=0)
    model = stabilise(old, new, rows, **ASKED, strength=3).model
    before, booster = odds(model), model.get_booster()
    assert model.best_iteration + 1 == booster.num_boosted_rounds()
    values = booster.predict(xgb.DMatrix(FRESH), pred_contribs=True)
    np.testing.assert_allclose(values.sum(axis=1), before, atol=1e-4)
    np.testing.assert_allclose(odds(model.set_params(n_jobs=2)), before)
    np.testing.assert_allclose(model.feature_importances_, new.feature_importances_, atol=0.15)


@pytest.mark.filterwarnings("ignore:The argument 'eval_set' is deprecated")
def test_lightgbms_own_tools_work():
    old, _, rows = before_and_after(lightgbm)
    new = stopped(lightgbm(n_estimators=200, learning_rate=0.4, early_stopping_round=2))
    model = stabilise(old, new, rows, **ASKED, strength=3).model
    assert model.best_iteration_ == model.booster_.num_trees() > new.best_iteration_
    values = model.predict(FRESH, pred_contrib=True, num_iteration=model.best_iteration_)
    np.testing.assert_allclose(values.sum(axis=1), odds(model), atol=1e-9)
    ours, theirs = (each.booster_.feature_importance("gain") for each in (model, new))
    assert ours.sum() == pytest.approx(theirs.sum(), 1e-4) and ours.min() > 0


def test_catboosts_own_tools_work():
    old, new, rows = before_and_after(lambda: catboost(cat_features=["home"]), lambda rows: rows)
    model, rows = stabilise(old, new, rows, **ASKED, strength=3).model, rows[FEATURES]
    values = model.get_feature_importance(cb.Pool(rows, cat_features=["home"]), type="ShapValues")
    np.testing.assert_allclose(values.sum(axis=1), odds(model, rows), atol=1e-6)
    np.testing.assert_allclose(model.feature_importances_, new.feature_importances_, atol=15)


def test_scikit_learns_own_tools_work():
    old, new, rows = before_and_after(lambda: GradientBoostingClassifier(n_estimators=10))
    model = stabilise(old, new, rows, **ASKED, strength=3).model
    *_, last = model.staged_decision_function(FRESH)
    np.testing.assert_allclose(last[:, 0], odds(model))
    np.testing.assert_allclose(model.feature_importances_, new.feature_importances_, atol=0.15)
    assert clone(model).n_estimators == len(model.estimators_) == 20


def test_a_rewritten_model_keeps_its_covers_and_so_its_librarys_reasons():
    old, new, rows = before_and_after(xgboost, count=600)
    matchup = match_up((old, new), rows, settled(ASKED)[0])
    (same,) = methods_for(matchup, None, SMALL).mixer.recalibrated()
    ours, theirs = (
        each.get_booster().predict(xgb.DMatrix(FRESH), pred_contribs=True)[:, :-1]
        for each in (same.build(), old)
    )
    np.testing.assert_allclose(ours / ours.std(), theirs / theirs.std(), atol=1e-3)


def test_a_calibrated_line_stays_one():
    old, new, rows = before_and_after(lambda: CalibratedClassifierCV(LogisticRegression()))
    model = stabilise(old, new, rows[:400], **ASKED, strength=1e-6, background=4).model
    assert (type(model), len(model.calibrated_classifiers_)) == (CalibratedClassifierCV, 1)
    np.testing.assert_allclose(model.predict_proba(FRESH), new.predict_proba(FRESH), atol=0.01)


def test_the_wrapper_is_an_estimator_and_the_verdict_says_that_it_needs_xstab():
    old, new, rows = before_and_after(GaussianNB, count=400)
    result = stabilise(old, new, rows, **ASKED, strength=1, background=4)
    assert "needs xstab" in result.to_dict()["verdict"]
    assert "xstab" in result.files[0].packages
    model = pickle.loads(pickle.dumps(result.model))
    risks = model.predict_proba(FRESH)[:, 1]
    assert is_classifier(model)
    assert get_scorer("roc_auc")(model, FRESH, OUTCOMES) == roc_auc_score(OUTCOMES, risks)
    assert make_pipeline(model).score(FRESH, OUTCOMES) == ((risks > 0.5) == OUTCOMES).mean()
    CalibratedClassifierCV(FrozenEstimator(model)).fit(FRESH, OUTCOMES)
    curve = partial_dependence(model, FRESH, ["income"], custom_values={"income": [2.0]})
    assert curve["average"].item() == pytest.approx(
        model.predict_proba(FRESH.assign(income=2.0))[:, 1].mean()
    )
    with pytest.raises(XstabError, match="does not keep its recipe"):
        xstab.compare(model, new, rows, **ASKED, train=rows, background=4)


def test_the_summary_has_each_files_rule_size_and_time(tmp_path):
    train, labels = applications(1500, 1)
    names = np.where(labels, "default", "paid")
    old, new = (lightgbm().fit(train[NUMBERS][:count], names[:count]) for count in (200, 1500))
    stabilise(old, new, FRESH, adverse="default", threshold=0.55, strength=1).save(tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_bytes())["stabilise"]
    files = pd.DataFrame(summary["files"]).set_index("name")
    rules = files[["classes", "decline", "threshold"]].to_numpy().tolist()
    assert rules == [[["paid"], "at most", 0.45], [["default"], "at least", 0.55]]
    assert files["columns"].tolist() == [NUMBERS, NUMBERS]
    assert files["bytes"].tolist() == [(tmp_path / name).stat().st_size for name in files.index]
    assert all(each in (tmp_path / "report.html").read_text() for each in files["sha256"])
    trees = lgb.Booster(model_file=tmp_path / "model.txt").num_trees()
    assert [cost["trees"] for cost in summary["costs"].values()] == [8, trees]
    assert all(cost["seconds_a_row"] > 0 for cost in summary["costs"].values())
