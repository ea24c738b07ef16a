"""Weights, exposure and offsets, and models with a log link, against each library's own scores."""

import joblib
import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from catboost import CatBoostRegressor
from claims import RATED, RECIPES, glm, lightgbm, pipeline, policies, xgboost_of_counts
from hypothesis import given
from hypothesis import strategies as st
from lending import NUMBERS, applications, shapley_by_definition, xgboost
from lightgbm import LGBMRegressor
from sklearn import metrics
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import GammaRegressor, LinearRegression, TweedieRegressor
from xgboost import XGBRegressor

import xstab
from xstab.audit.api import settled
from xstab.audit.gathering.reading import match_up
from xstab.audit.gathering.twins import refit_twins
from xstab.cli.main import main
from xstab.errors import XstabError
from xstab.metrics import performance

FEW, MANY, ROWS = (policies(count, seed) for seed, count in enumerate((500, 4000, 600)))
ASKED = {"adverse": "high", "label": "claims", "exposure": "years", "progress": False}
OLD, OLD_COUNTS = glm(FEW)


def outcomes(result):
    return result.outcomes.set_index("metric")


@pytest.mark.parametrize("recipe", RECIPES)
def test_scores_are_for_one_unit_and_quality_is_of_the_expected_count(recipe):
    new, counts = recipe(MANY)
    result = xstab.compare(OLD, new, ROWS, **ASKED, weight="weight", reference=ROWS[:20])
    np.testing.assert_allclose(result.rows["new_score"], counts(new, ROWS.assign(years=1)), 1e-5)
    measures = {
        "deviance": metrics.mean_poisson_deviance,
        "r2": metrics.r2_score,
        "rmse": metrics.root_mean_squared_error,
        "mae": metrics.mean_absolute_error,
    }
    for side, own in {"old": OLD_COUNTS(OLD, ROWS), "new": counts(new, ROWS)}.items():
        for name, measure in measures.items():
            expected = measure(ROWS["claims"], own, sample_weight=ROWS["weight"])
            assert outcomes(result).loc[name, side] == pytest.approx(expected, rel=1e-5)
    assert not [warning for warning in result.warnings if "exposure" in warning]

    def log_rate(rows):
        return np.log(counts(new, rows.assign(years=1)))

    features = result.new_attributions.columns
    values = shapley_by_definition(log_rate, ROWS[features][:5], ROWS[features][:20])
    assert not result.settings["sampled"] and result.settings["target"] == "margin"
    np.testing.assert_allclose(result.new_attributions[:5], values, atol=1e-5)


@pytest.mark.parametrize("recipe", RECIPES[1:3])
def test_without_a_label_it_still_tells_how_xgboost_was_given_the_exposure(recipe):
    model, counts = recipe(MANY)
    actions = {"power": {"direction": "down"}}
    advice = xstab.advise(
        model, ROWS[:60], actions=actions, adverse="high", threshold=2, exposure="years"
    )
    rates = counts(model, ROWS.assign(years=1))
    np.testing.assert_allclose(advice.rows["score"], rates[advice.rows["id"]], 1e-5)
    assert counts(model, advice.followed.assign(years=1)).max() < 2
    assert "Say which, as `base_margin`" in " ".join(advice.warnings)

    # Neither the rows that are passed nor the form of the exposure changes the reading.
    riskiest = ROWS.iloc[np.argsort(rates)[-20:]]
    asked = {"adverse": "high", "exposure": "years"}
    told = {"base_margin": recipe is xgboost_of_counts}
    by_outcomes = {"adverse": "high", "offset": "log_years", "label": "claims"}
    for rows, options in ((riskiest, asked), (riskiest, asked | told), (ROWS, by_outcomes)):
        rows = rows.assign(log_years=np.log(rows["years"]))
        result = xstab.compare(model, model, rows, **options)
        np.testing.assert_allclose(result.rows["new_score"], rates[rows.index], 1e-5)
        assert ("Say which" in " ".join(result.warnings)) == (options is asked)


def test_an_offset_is_refused_where_the_link_is_unknown():
    rows = ROWS.assign(size=ROWS["claims"] + 0.5, log_years=np.log(ROWS["years"]))
    with pytest.warns(sm.tools.sm_exceptions.DomainWarning):
        inverse = smf.glm("size ~ age", rows, family=sm.families.Gamma()).fit()
    for model in (inverse, lambda rows: rows["age"] / 50):
        with pytest.raises(XstabError, match="For a rate, give `exposure`"):
            xstab.compare(model, model, rows, adverse="high", label="size", offset="log_years")
    with pytest.raises(XstabError, match="no column 'yeers' to use as the exposure"):
        xstab.compare(OLD, OLD, ROWS, adverse="high", exposure="yeers")


def test_an_offset_is_added_to_whatever_goes_into_the_link():
    rows, bad = applications(800, 0)
    rows = rows[NUMBERS].assign(bad=bad, prior=np.random.default_rng(0).normal(size=800))
    logit = smf.logit("bad ~ income + late", rows, offset=rows["prior"]).fit(disp=0)
    booster = xgboost().fit(rows[NUMBERS], bad, base_margin=rows["prior"])
    own = (
        logit.predict(rows, offset=rows["prior"]),
        booster.predict_proba(rows[NUMBERS], base_margin=rows["prior"])[:, 1],
    )
    for adverse in (0, 1):
        result = xstab.compare(logit, booster, rows, adverse=adverse, label="bad", offset="prior")
        expected = [metrics.log_loss(bad, each) for each in own]
        np.testing.assert_allclose(outcomes(result).loc["log_loss", ["old", "new"]], expected, 1e-5)

    line = LinearRegression().fit(rows[["late"]], rows["income"] - rows["prior"])
    trees = XGBRegressor(n_estimators=5).fit(
        rows[["late"]], rows["income"], base_margin=rows["prior"]
    )
    own = (
        line.predict(rows[["late"]]) + rows["prior"],
        trees.predict(rows[["late"]], base_margin=rows["prior"]),
    )
    result = xstab.compare(line, trees, rows, adverse="low", label="income", offset="prior")
    expected = [metrics.r2_score(rows["income"], each) for each in own]
    np.testing.assert_allclose(outcomes(result).loc["r2", ["old", "new"]], expected, 1e-4)


QUIET = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}
OF_SIZES = [
    (2, GammaRegressor()),
    (1.4, TweedieRegressor(power=1.4)),
    (2, HistGradientBoostingRegressor(loss="gamma", max_iter=5)),
    (1.3, XGBRegressor(objective="reg:tweedie", tweedie_variance_power=1.3, n_estimators=5)),
    (2, XGBRegressor(objective="reg:gamma", n_estimators=5)),
    (
        1.7,
        LGBMRegressor(objective="tweedie", tweedie_variance_power=1.7, n_estimators=5, verbose=-1),
    ),
    (1.6, CatBoostRegressor(5, loss_function="Tweedie:variance_power=1.6", **QUIET)),
    (1, CatBoostRegressor(5, loss_function="Poisson", **QUIET)),
    (2, sm.families.Gamma(sm.families.links.Log())),
    (1.2, sm.families.Tweedie(var_power=1.2)),
]


@pytest.mark.parametrize(("power", "recipe"), OF_SIZES, ids=lambda each: type(each).__name__)
def test_each_library_is_judged_by_its_own_deviance(power, recipe):
    rows = ROWS[RATED][:200].assign(size=ROWS["claims"] + 0.5)
    if hasattr(recipe, "fit"):
        model = recipe.fit(rows[RATED], rows["size"])
    else:
        model = smf.glm("size ~ age + power", rows, family=recipe).fit()
    gate = {"fail_under": {"deviance_gain": 0}}
    result = xstab.compare(model, model, rows, adverse="low", label="size", **gate)
    expected = metrics.mean_tweedie_deviance(rows["size"], model.predict(rows[RATED]), power=power)
    assert outcomes(result).loc["deviance", "old"] == pytest.approx(expected, rel=1e-5)
    assert result.settings["target"] == "margin" and not result.passed


def test_the_spread_of_the_changes_in_a_price():
    new, counts = pipeline(MANY)
    result = xstab.compare(OLD, new, ROWS, **ASKED, fail_over={"moved_over_20": 0})
    moves = np.abs(counts(new, ROWS) / OLD_COUNTS(OLD, ROWS) - 1)
    for percent in (5, 10, 20):
        assert result.summary[f"moved_over_{percent}"].value == (moves > percent / 100).mean()
    assert not result.passed


@given(st.integers(0, 10_000))
def test_whole_weights_are_as_many_copies_of_a_row(seed):
    rng = np.random.default_rng(seed)
    scores, weights = rng.integers(1, 9, 30) / 10, np.append(rng.integers(0, 4, 28), [1, 2])
    labels = np.append(rng.integers(0, 2, 28), [0, 1])
    copies = np.repeat(scores, weights), np.repeat(labels, weights)
    for name in ("auc", "log_loss", "r2", "rmse", "mae"):
        measure = getattr(performance, name)
        assert measure(scores, labels, weights).mean() == pytest.approx(measure(*copies).mean())
    expected = metrics.d2_tweedie_score(labels, scores, sample_weight=weights, power=1.5)
    assert performance.d2(scores, labels, weights, 1.5).mean() == pytest.approx(expected)


def test_a_weighted_interval_is_as_wide_as_the_figure_varies():
    def draw(seed):
        rng = np.random.default_rng(seed)
        scores = rng.normal(size=400)
        return performance.auc(
            scores, scores + rng.logistic(size=400) > 0, rng.exponential(size=400)
        )

    rows = np.array([draw(seed) for seed in range(300)])
    assert rows.std(axis=1).mean() / 20 == pytest.approx(rows.mean(axis=1).std(), rel=0.15)


@pytest.mark.parametrize("recipe", [xgboost_of_counts, lightgbm, pipeline])
def test_twins_are_fitted_with_the_exposure(recipe):
    old, counts = recipe(MANY)
    options = settled(ASKED | {"train": MANY, "refits": 2})[0]
    twins = refit_twins(match_up((old, old), ROWS, options))
    for twin in twins.models:
        assert counts(twin, MANY).sum() == pytest.approx(counts(old, MANY).sum(), rel=0.08)
    assert not twins.warnings


def test_a_model_that_records_an_exposure_is_refused_without_one(tmp_path, capsys):
    joblib.dump(OLD, model := tmp_path / "glm.joblib")
    ROWS[:100].to_csv(rows := tmp_path / "rows.csv", index=False)
    command = [
        "compare",
        str(model),
        str(model),
        str(rows),
        "--adverse=high",
        f"--out={tmp_path / 'a'}",
    ]
    assert main(command) == 2
    assert "--exposure or --offset, or else set --ignore-offset" in " ".join(
        capsys.readouterr().err.split()
    )
    assert main([*command, "--ignore-offset"]) == 0
    assert "for an exposure of 1" in " ".join(capsys.readouterr().out.split())
    assert main([*command, "--exposure=years", "--label=claims", "--weight=weight"]) == 0


@pytest.mark.parametrize(
    ("changes", "cells", "message"),
    [
        ({}, {"years": 0}, "exposure 'years' is '0.0' in row 3"),
        ({}, {"years": np.nan}, "exposure 'years' is empty in row 3"),
        ({"weight": "weight"}, {"weight": -1}, "must be a number from 0 up"),
        ({"weight": "wieght"}, {}, "no column 'wieght'"),
        ({"offset": "years"}, {}, "but not both"),
        ({"weight": "weight", "label": None}, {}, "Name their column as `label`"),
    ],
)
def test_mistakes(changes, cells, message):
    rows = ROWS[:50].copy()
    for name, value in cells.items():
        rows.loc[3, name] = value
    with pytest.raises(XstabError, match=message):
        xstab.compare(OLD, OLD, rows, **ASKED | changes)
