"""`native` against each library's own call, and against `shap` for scikit-learn."""

from functools import partial

import catboost as cb
import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from lending import NUMBERS, applications, catboost, in_pipeline, lightgbm, linear, xgboost
from letters import contributions
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, KBinsDiscretizer, OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import xstab

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")
ROWS, LABELS = applications(900, 0, gaps=True)
RISK = LABELS + ROWS["late"] + 1.0
THREE = np.digitize(RISK, [1.5, 2.5])
FORMS = {
    "text": ROWS,
    "categories": ROWS.astype({"home": pd.CategoricalDtype(["rent", "own", "family"])}),
    "filled text": ROWS.fillna({"home": "unknown"}).assign(late=ROWS["late"].astype(str)),
    "gaps": ROWS[NUMBERS],
    "coded gaps": ROWS[NUMBERS].fillna(-999),
    "numbers": ROWS[NUMBERS].fillna(5),
}
XGBOOST = partial(xgboost, enable_categorical=True, max_depth=5)
CATBOOST = partial(catboost, cat_features=["late", "home"], iterations=20, depth=5)
FOREST = {"n_estimators": 6, "max_depth": 9, "random_state": 0}
BOOSTING = {"n_estimators": 8, "subsample": 0.7, "random_state": 0}
HISTOGRAM = partial(ensemble.HistGradientBoostingClassifier, max_iter=8)
QUIET = {"iterations": 8, "verbose": 0, "thread_count": 1, "allow_writing_files": False}
RANDOM_FOREST = {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1}
MODELS = {
    "xgboost": (XGBOOST, "categories", LABELS),
    "xgboost with coded gaps": (partial(XGBOOST, missing=-999), "coded gaps", LABELS),
    "xgboost of three": (XGBOOST, "categories", THREE),
    "xgboost poisson": (partial(xgb.XGBRegressor, objective="count:poisson"), "gaps", RISK),
    "lightgbm": (lightgbm, "categories", LABELS),
    "lightgbm with a slope": (partial(lightgbm, sigmoid=0.5), "gaps", LABELS),
    "lightgbm as a forest": (partial(lightgbm, **RANDOM_FOREST), "gaps", LABELS),
    "lightgbm of three": (lightgbm, "categories", THREE),
    "lightgbm regressor": (partial(lgb.LGBMRegressor, verbose=-1, n_jobs=1), "gaps", RISK),
    "catboost with combined categories": (CATBOOST, "filled text", LABELS),
    "catboost by depth": (partial(CATBOOST, grow_policy="Depthwise"), "filled text", LABELS),
    "catboost of three": (CATBOOST, "filled text", THREE),
    "catboost regressor": (partial(cb.CatBoostRegressor, **QUIET), "gaps", RISK),
    "tree": (partial(DecisionTreeClassifier, random_state=0), "gaps", LABELS),
    "forest": (partial(ensemble.RandomForestClassifier, **FOREST), "gaps", LABELS),
    "forest of three": (partial(ensemble.ExtraTreesClassifier, **FOREST), "numbers", THREE),
    "forest regressor": (partial(ensemble.RandomForestRegressor, **FOREST), "gaps", RISK),
    "boosting": (partial(ensemble.GradientBoostingClassifier, **BOOSTING), "numbers", LABELS),
    "exponential boosting": (
        partial(ensemble.GradientBoostingClassifier, loss="exponential", **BOOSTING),
        "numbers",
        LABELS,
    ),
    "histogram": (HISTOGRAM, "gaps", LABELS),
    "one-hot xgboost": (lambda: in_pipeline(xgboost(max_depth=5)), "text", LABELS),
    "sparse xgboost": (lambda: in_pipeline(xgboost(), sparse_threshold=1), "text", LABELS),
    "sparse lightgbm": (lambda: in_pipeline(lightgbm(), sparse_threshold=1), "text", LABELS),
    "one-hot catboost": (lambda: in_pipeline(catboost(depth=5)), "text", LABELS),
    "one-hot histogram": (lambda: in_pipeline(HISTOGRAM()), "text", LABELS),
    "calibrated": (lambda: CalibratedClassifierCV(in_pipeline(xgboost()), cv=2), "text", LABELS),
}


@pytest.mark.parametrize("name", MODELS)
def test_values_equal_the_librarys_own(name):
    make, form, labels = MODELS[name]
    model, rows, output = make().fit(FORMS[form], labels), FORMS[form][:80], None
    if labels is THREE:
        output = 2
    found = xstab.explain(model, rows, method="native", output=output)
    expected = contributions(model, rows, output)
    assert found.attrs["exact"] and (expected.abs().max() > 1e-3).sum() >= 2
    np.testing.assert_allclose(found, expected, atol=1e-5)
    assert "by depth" in name or not any("add up" in note for note in found.attrs["notes"])


def test_a_library_whose_values_do_not_add_up_gets_a_note(monkeypatch):
    model, own = lightgbm().fit(FORMS["gaps"], LABELS), lgb.Booster.predict

    def predict(*arguments, pred_contrib=False, **how):
        return own(*arguments, pred_contrib=pred_contrib, **how) * (2 if pred_contrib else 1)

    monkeypatch.setattr(lgb.Booster, "predict", predict)
    found = xstab.explain(model, FORMS["gaps"][1:3], method="native")
    assert any("do not add up" in note for note in found.attrs["notes"])
    np.testing.assert_allclose(found, contributions(model, FORMS["gaps"][1:3]))


def test_a_model_that_stopped_early_is_explained_with_the_rounds_that_it_predicts_with():
    rows, noise = FORMS["gaps"], np.random.default_rng(0).permutation(LABELS)
    model = xgboost(n_estimators=40, early_stopping_rounds=5)
    model.fit(rows, LABELS, eval_set=[(rows, noise)], verbose=False)
    assert model.best_iteration + 1 < model.get_booster().num_boosted_rounds()
    found = xstab.explain(model, rows, method="native")
    np.testing.assert_allclose(found, contributions(model, rows), atol=1e-5)


def test_the_first_of_two_classes_has_the_other_sign():
    model, rows = xgboost().fit(FORMS["gaps"], LABELS), FORMS["gaps"][:20]
    found = xstab.explain(model, rows, method="native", output=0)
    np.testing.assert_allclose(found, -contributions(model, rows), atol=1e-5)


@pytest.mark.parametrize("last", [xgboost, HISTOGRAM])
def test_one_row_gets_the_values_of_levels_bins_and_gaps_that_it_does_not_have(last):
    """Not being in a bin has a path-dependent value too, and one row cannot show whose it is."""
    columns = make_column_transformer(
        (SimpleImputer(add_indicator=True), ["income"]),
        (KBinsDiscretizer(6, encode="onehot-dense", strategy="uniform"), ["debt ratio"]),
        (OneHotEncoder(sparse_output=False), ["home", "late"]),
    )
    labels = LABELS | ROWS["income"].isna()
    model = make_pipeline(columns, last(max_depth=6)).fit(ROWS, labels)
    row = ROWS.dropna()[:1]
    found = xstab.explain(model, row, method="native")
    np.testing.assert_allclose(found, contributions(model, row), atol=1e-5)


def test_an_input_that_cannot_be_traced_is_left_out_with_a_note():
    rows = FORMS["numbers"]
    flagged = FunctionTransformer(lambda rows: rows.assign(flag=rows["debt ratio"] == 0.37))
    model = make_pipeline(flagged, xgboost()).fit(rows, LABELS | (rows["debt ratio"] == 0.37))
    found = xstab.explain(model, rows[:1], method="native")
    theirs = contributions(model[-1], flagged.transform(rows[:1]))
    assert theirs["flag"].item() and any("could not trace" in n for n in found.attrs["notes"])
    np.testing.assert_allclose(found, theirs[NUMBERS], atol=1e-5)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (linear(**dict.fromkeys(NUMBERS, 1)), {}, "finds no trees"),
        (make_pipeline(PCA(2), xgboost()), {}, "combines columns"),
        (xgboost(), {"samples": 5}, "native has no `samples`"),
        (xgboost(), {"target": "logit_sum"}, "are of the log-odds"),
        (xgboost(), {"method": "tree_shap"}, "needs a `background`"),
        (xgboost(), {"method": "nativ"}, "Did you mean 'native'"),
    ],
)
def test_what_has_no_such_values_is_refused(model, options, message):
    model = model if hasattr(model, "coef_") else model.fit(FORMS["numbers"], LABELS)
    with pytest.raises(xstab.XstabError, match=message):
        xstab.explain(model, FORMS["numbers"][:50], **{"method": "native"} | options)
