"""Scorecards, EBMs and GLMs: exact values and plans, and a refit in their own class."""

import subprocess
import sys
from functools import cache

import glum
import joblib
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from claims import glm, policies
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from lending import ACTIONS, FEATURES, applications, overshot, shapley_by_definition
from optbinning import BinningProcess, Scorecard
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from small_fits import stabilise

import xstab
from xstab.libraries import optbinning

ODDS = {
    "scaling_method": "pdo_odds",
    "scaling_method_params": {"pdo": 20, "odds": 1, "scorecard_points": 600},
}
SMALL = {"outer_bags": 1, "max_rounds": 60, "max_bins": 32, "max_interaction_bins": 8, "n_jobs": 1}
SMALL |= {"learning_rate": 0.1, "interactions": 2, "smoothing_rounds": 0}
FEW, MANY, (ROWS, BAD) = (
    applications(n, seed, gaps=False) for seed, n in enumerate((200, 2500, 1600))
)
ROWS = ROWS.assign(bad=BAD)


def scorecard(rows, bad, **scaling):
    binning = BinningProcess(FEATURES, categorical_variables=["home"], max_n_prebins=8)
    return Scorecard(binning, LogisticRegression(), **scaling or ODDS).fit(rows, bad)


def by_formula(rows, bad):
    return smf.logit("bad ~ income + Q('debt ratio') + late + home", rows.assign(bad=bad)).fit(
        disp=0
    )


def by_glum(rows, bad):
    model = glum.GeneralizedLinearRegressor(family="binomial", alpha=1e-3)
    return model.fit(rows.astype({"home": "category"}), bad)


KINDS = {
    "scorecard": scorecard,
    "ebm": lambda rows, bad: ExplainableBoostingClassifier(**SMALL).fit(rows, bad),
    "glum": by_glum,
    "statsmodels": by_formula,
}


@cache
def pair(kind):
    return KINDS[kind](*FEW), KINDS[kind](*MANY)


def risk(model, rows):
    rows = rows[FEATURES]
    if hasattr(model, "predict_proba"):
        return model.predict_proba(rows)[:, 1]
    return np.asarray(model.predict(rows.astype({"home": "category"})))


@pytest.mark.parametrize("kind", KINDS)
def test_scores_are_the_librarys_and_values_are_those_of_every_coalition(kind):
    old, new = pair(kind)
    rows, group = ROWS[FEATURES][:40], ROWS[FEATURES][40:55]
    result = xstab.compare(old, new, rows, adverse=1, reference=group)
    np.testing.assert_allclose(result.rows["new_score"], risk(new, rows), atol=1e-12)
    expected = shapley_by_definition(lambda rows: logit(risk(new, rows)), rows[:6], group)
    assert not result.settings["sampled"]
    np.testing.assert_allclose(result.new_attributions[:6], expected, atol=1e-8)


@pytest.mark.parametrize("kind", KINDS)
def test_a_refit_is_of_the_same_class_and_honours_exact_plans(kind, tmp_path):
    old, new = pair(kind)
    applicants = applications(80, 5)[0]
    advice = xstab.advise(old, applicants, actions=ACTIONS, adverse=1, margin=0.3)
    assert advice.rows["exact"].all()
    asked = {"adverse": 1, "label": "bad", "max_reasons": 1, "advice": advice, "progress": False}
    result = stabilise(old, new, ROWS, **asked, strength=3)
    model = joblib.load(result.save(tmp_path).parent / "model.joblib")
    assert (type(model), result.method) == (type(new), "refit")
    rows = ROWS.loc[result.audit.rows["id"]]
    np.testing.assert_allclose(risk(model, rows), result.audit.rows["new_score"], atol=1e-12)
    kept = [side["same_reasons"].value for side in result.review.values()]
    points = overshot(advice, applicants, count=40)
    worst = pd.Series(risk(model, points)).groupby(np.arange(len(points)) // 40)
    assert (worst.max() >= result.threshold).sum() == result.plans["broken"]
    # With only one number a column to move, a scorecard cannot do both in full.
    assert (kept[0] < kept[1] and not result.plans["broken"]) or kind == "scorecard"
    assert result.qualities["result"].value > result.qualities["old"].value - 0.01
    assert b"xstab" not in (tmp_path / "model.joblib").read_bytes()
    if kind == "ebm":
        told = model.explain_local(rows[FEATURES][:1]).data(0)
        total = sum(told["scores"]) + told["extra"]["scores"][0]
        assert total == pytest.approx(logit(risk(model, rows[:1]))[0])
        assert model.explain_global().data(0)["scores"] is not None
    if kind == "statsmodels":
        assert model.bse.isna().all() and model.llf < new.llf


RANGE = {"scaling_method": "min_max", "scaling_method_params": {"min": 300, "max": 850}}


@pytest.mark.parametrize(
    "scaling",
    [
        ODDS | {"rounding": True},
        ODDS | {"intercept_based": True},
        RANGE | {"reverse_scorecard": True},
    ],
    ids=["rounded", "with a base", "reversed"],
)
def test_a_scorecard_in_points_keeps_its_bins_order_and_its_table_tells_the_truth(
    scaling, tmp_path
):
    old, new = (scorecard(*rows, **scaling) for rows in (FEW, MANY))
    adverse = "high" if new.reverse_scorecard else "low"
    cuts = [float(np.median(each.score(ROWS))) for each in (old, new)]
    asked = {"adverse": adverse, "threshold": cuts[0], "new_threshold": cuts[1], "label": "bad"}
    result = stabilise(old, new, ROWS, **asked, max_reasons=1, strength=3, progress=False)
    card, rows = (
        joblib.load(result.save(tmp_path).parent / "model.joblib"),
        ROWS.loc[result.audit.rows["id"]],
    )
    assert result.method == "refit" and result.files[0].call.endswith(".score(rows)")
    np.testing.assert_allclose(card.score(rows), result.audit.rows["new_score"])
    declined = (
        card.score(rows) >= result.threshold
        if adverse == "high"
        else card.score(rows) <= result.threshold
    )
    assert (declined == (result.audit.rows["new_decision"] == "declined")).all()
    kept = [side["same_reasons"].value for side in result.review.values()]
    assert result.qualities["challenger"].value > 0.75 and kept[0] < kept[1]

    # So many points mean the odds that they meant, but for rounding.
    line = np.polyfit(new.decision_function(rows), new.score(rows), 1)
    rounding = 3 if new.rounding else 1e-6
    np.testing.assert_allclose(
        card.score(rows), np.polyval(line, card.decision_function(rows)), atol=rounding
    )
    saved = pd.read_csv(tmp_path / "points.csv")
    np.testing.assert_allclose(saved["Points"][-len(card.table()) :], card.table()["Points"])
    for name, bins in card.table().groupby("Variable"):
        before = new.table().set_index("Variable").loc[name, "Points"].to_numpy()
        assert (
            np.subtract.outer(*[bins["Points"].to_numpy()] * 2) * np.subtract.outer(before, before)
            >= 0
        ).all()


def test_an_ebm_stays_monotone():
    old, new = (
        ExplainableBoostingClassifier(
            **SMALL | {"interactions": 0}, monotone_constraints=[-1, 1, 0, 0]
        ).fit(*rows)
        for rows in (FEW, MANY)
    )
    model = stabilise(old, new, ROWS, adverse=1, label="bad", max_reasons=1, strength=3).model
    assert not np.allclose(model.term_scores_[0], new.term_scores_[0])
    assert (
        np.diff(model.term_scores_[0][1:-1]).max()
        <= 1e-12
        >= -np.diff(model.term_scores_[1][1:-1]).min()
    )


def test_models_of_claims_are_refitted_on_the_logarithm():
    few, many, rows = (policies(count, seed) for seed, count in enumerate((300, 3000, 1200)))
    old, taken, offsets = glm(few)[0], ["age", "power", "density", "zone"], np.log(many["years"])
    formula = "age + power + density + C(zone)"
    ebm = ExplainableBoostingRegressor(objective="poisson_deviance", **SMALL)
    for new in (
        smf.glm(f"claims ~ {formula}", many, family=sm.families.Poisson(), offset=offsets).fit(),
        smf.glm(
            f"claims ~ 0 + {formula}", many, family=sm.families.Poisson(), offset=offsets
        ).fit(),
        glum.GeneralizedLinearRegressor(family="poisson", formula=formula, alpha=1e-4).fit(
            many, many["claims"], offset=offsets
        ),
        ebm.fit(many[taken], many["claims"] / many["years"], sample_weight=many["years"]),
    ):
        asked = {"adverse": "high", "label": "claims", "exposure": "years", "max_reasons": 1}
        result = stabilise(old, new, rows, **asked, strength=1, progress=False)
        assert (type(result.model), result.method, result.quality) == (type(new), "refit", "d2")
        own = result.model.predict(rows.loc[result.audit.rows["id"], taken])
        np.testing.assert_allclose(own, result.audit.rows["new_score"], 1e-10)
        assert result.audit.settings["new"]["engine"] != "sampled"


def test_an_offset_multiplies_a_blend_of_rates():
    few, many, rows = (policies(count, seed) for seed, count in enumerate((300, 3000, 600)))
    bounded = glum.GeneralizedLinearRegressor(family="poisson", alpha=1e-4, lower_bounds=[-9, -9])
    new = bounded.fit(many[["age", "power"]], many["claims"], offset=np.log(many["years"]))
    asked = {"adverse": "high", "label": "claims", "offset": "log_years", "strength": 1}
    result = stabilise(glm(few)[0], new, rows.assign(log_years=np.log(rows["years"])), **asked)
    own = rows.loc[result.audit.rows["id"]]
    counts = result.model.predict(own[["age", "power"]]) * own["years"]
    rmse = result.audit.outcomes.set_index("metric").loc["rmse", "new"]
    assert (result.method, rmse) == (
        "blend",
        pytest.approx(np.sqrt(np.mean((counts - own["claims"]) ** 2))),
    )


def test_a_threshold_that_could_be_a_probability_brings_a_warning():
    result = xstab.compare(*pair("scorecard"), ROWS[:60], adverse="low", threshold=0.3)
    assert "taken for the probability of '1', and not for points" in " ".join(result.warnings)


def test_the_private_parts_that_are_used():
    assert all(hasattr(pair("scorecard")[0], part) for part in optbinning.PRIVATE_PARTS)
    assert hasattr(pair("glum")[0], "_convert_from_df")
    results = pair("statsmodels")[0]
    assert results.llf == results.predict.__self__._cache["llf"]


def test_none_of_these_libraries_is_imported_until_it_is_used():
    code = "import sys, xstab.stabilising.api; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"optbinning", "interpret", "glum", "mlflow", "onnx", "onnxruntime"} & set(loaded)
