"""`stabilise` keeps the reasons of the explainer that was asked for."""

from functools import partial

import joblib
import numpy as np
import pandas as pd
import pytest
from lending import NUMBERS, applications, catboost, in_pipeline, lightgbm, xgboost
from letters import contributions, share_alike
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder
from small_fits import stabilise

import xstab

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")
ASKED = {"adverse": 1, "max_reasons": 2, "progress": False, "samples": 16}
HOMES = pd.CategoricalDtype(["rent", "own", "family"])
FORMS = {
    "text": lambda rows: rows,
    "categories": lambda rows: rows.astype({"home": HOMES}),
    "filled": lambda rows: rows.fillna({"home": "unknown"}),
    "gaps": lambda rows: rows[NUMBERS],
    "numbers": lambda rows: rows[NUMBERS].fillna(5),
}
KINDS = {
    "xgboost": (partial(xgboost, enable_categorical=True), "categories"),
    "lightgbm": (lightgbm, "categories"),
    "catboost": (partial(catboost, cat_features=["home"], max_ctr_complexity=1), "filled"),
    "histogram": (partial(ensemble.HistGradientBoostingClassifier, max_iter=8), "gaps"),
    "boosting": (partial(ensemble.GradientBoostingClassifier, n_estimators=8), "numbers"),
    "one-hot": (lambda: in_pipeline(xgboost(), sparse_threshold=0), "text"),
    "calibrated": (lambda: CalibratedClassifierCV(xgboost(), cv=2, ensemble=False), "gaps"),
}


def problem(make, form="gaps", gaps=True):
    """The old model has seen few rows, and the world has since come to mind debt more."""
    (first, before), (second, after), (rows, _), (fresh, _) = (
        applications(count, seed, gaps=gaps) for seed, count in enumerate((250, 1500, 1200, 1500))
    )
    after = (after | (second["debt ratio"] > 0.8)) & (second["debt ratio"] > 0.15)
    shaped = FORMS[form]
    models = [
        make().fit(shaped(x), np.asarray(y, int)) for x, y in ((first, before), (second, after))
    ]
    return *models, shaped(rows), shaped(fresh)


def kept(old, model, rows):
    """By the library's own call, on rows that both decline."""
    rows = rows[np.minimum(*(each.predict_proba(rows)[:, 1] for each in (old, model))) >= 0.5]
    return share_alike(contributions(old, rows), contributions(model, rows), 2)


@pytest.mark.parametrize(
    ("kind", "max_trees"), [*((kind, None) for kind in KINDS), ("xgboost", 8), ("catboost", 8)]
)
def test_the_saved_file_keeps_the_librarys_own_reasons(kind, max_trees, tmp_path):
    old, new, rows, fresh = problem(*KINDS[kind])
    result = stabilise(old, new, rows, **ASKED, explainer="native", strength=3, max_trees=max_trees)
    result.save(tmp_path)
    saved = joblib.load(tmp_path / "model.joblib")
    assert kept(old, saved, fresh) > (1 + kept(old, new, fresh)) / 2
    assert not any("cannot be fitted" in note for note in result.notes)

    audited = rows.loc[result.audit.rows["id"]]
    theirs = contributions(saved, audited)
    np.testing.assert_allclose(result.audit.new_attributions[list(rows)], theirs, atol=1e-5)
    assert result.review["result"]["same_reasons"].value == pytest.approx(kept(old, saved, audited))
    assert not any("add up" in note for note in result.audit.notes)


@pytest.fixture(scope="module")
def deep():
    """Trees whose two kinds of values differ much."""
    return problem(
        partial(xgboost, max_depth=6, n_estimators=15, enable_categorical=True), "categories"
    )


def test_each_kind_is_kept_best_by_its_own_fit_and_keep_also_serves_both(deep):
    old, new, rows, fresh = deep

    def shares(**options):
        model = stabilise(old, new, rows, **ASKED, strength=10, **options).model
        changed = xstab.compare(old, model, fresh, **ASKED).summary["reasons_changed"]
        return np.array([1 - changed.value, kept(old, model, fresh)])

    plain, native, both = shares(), shares(explainer="native"), shares(keep_also="native")
    assert plain[0] > native[0] and native[1] > plain[1]
    assert (both > [native[0], plain[1]]).all()


@pytest.mark.parametrize(("explainer", "other"), [("auto", "native"), ("native", "tree_shap")])
def test_a_result_shows_both_kinds(deep, explainer, other):
    old, new, rows, _ = deep
    result = stabilise(old, new, rows, **ASKED, strength=1, explainer=explainer)
    audited = rows.loc[result.audit.rows["id"]]
    by_library = "same_reasons" if explainer == "native" else "same_reasons_by_native"
    for side, model in (("challenger", new), ("result", result.model)):
        assert result.review[side][by_library].value == pytest.approx(kept(old, model, audited))
    assert f"Same set by {other}" in str(result) and f"Same set by {other}" in result.to_html()


def test_a_function_is_served_by_the_kind_that_is_nearest_to_it(deep):
    old, new, rows, fresh = deep
    own, native = (
        stabilise(old, new, rows, **ASKED, strength=3, explainer=each)
        for each in (lambda model, rows: contributions(model, rows), "native")
    )
    np.testing.assert_allclose(own.model.predict_proba(fresh), native.model.predict_proba(fresh))
    assert "keeps the library's own contributions, which give its set" in " ".join(own.notes)


@pytest.mark.parametrize("adverse", [0, 1])
def test_a_scorecard_keeps_its_points_below_max(adverse):
    def scorecard():
        bins = KBinsDiscretizer(5, strategy="uniform")
        columns = make_column_transformer((bins, NUMBERS), (OneHotEncoder(), ["home"]))
        return make_pipeline(columns, LogisticRegression())

    old, new, rows, fresh = problem(scorecard, "text", gaps=False)
    asked = ASKED | {"adverse": adverse, "max_reasons": 1}

    def changed(model):
        audit = xstab.compare(old, model, fresh, **asked, explainer="points_below_max")
        return audit.summary["reasons_changed"].value

    own, plain = (
        stabilise(old, new, rows, **asked, strength=3, explainer=each).model
        for each in ("points_below_max", "auto")
    )
    assert changed(own) < min(changed(new) / 2, changed(plain))


def test_what_cannot_be_fitted_is_said_and_still_judges():
    rows, labels = applications(1600, 0)
    rows, labels = rows[NUMBERS], labels + (rows["late"] > 1)
    old, new = (xgboost().fit(rows[part], labels[part]) for part in (slice(200), slice(800)))
    result = stabilise(
        old, new, rows[800:], **ASKED | {"adverse": 2}, explainer="native", strength=1
    )
    assert "The explainer native cannot be fitted here" in " ".join(result.notes)
    theirs = contributions(result.model, rows.loc[result.audit.rows["id"]], of_class=2)
    np.testing.assert_allclose(result.audit.new_attributions[NUMBERS], theirs, atol=1e-5)


def test_candidates_that_the_explainer_fails_on_are_left_out(deep):
    def of_the_two(model, rows):
        if model is not deep[0] and model is not deep[1]:
            raise ValueError("an unknown model")
        return contributions(model, rows)

    result = stabilise(*deep[:3], **ASKED, explainer=of_the_two)
    assert result.model is None and len(result.frontier) == 2
    assert "an unknown model" in " ".join(result.notes)
    with pytest.raises(xstab.XstabError, match="an unknown model"):
        stabilise(*deep[:3], **ASKED, explainer=of_the_two, strength=1)


@pytest.mark.parametrize(
    ("also", "message"), [("lime", "must be native or"), ("native", "no trees")]
)
def test_a_kind_that_cannot_be_kept_too_is_refused_at_once(also, message):
    with pytest.raises(xstab.XstabError, match=message):
        stabilise(*problem(LogisticRegression, "numbers")[:3], **ASKED, keep_also=also)
