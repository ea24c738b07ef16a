"""A model gets its levels in any alphabet, and its columns in the types that they have."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import xgboost as xgb
from lending import catboost, lightgbm, shapley_by_definition, xgboost
from packaging.version import Version
from sklearn.ensemble import HistGradientBoostingClassifier
from small_fits import stabilise

import xstab
from xstab.errors import XstabError
from xstab.libraries.files import load_model, model_format

ALPHABETS = [
    ["Basel", "Bern", "Zürich"],
    ["Évora", "Faro", "Porto"],
    ["北京", "上海", "深圳"],
    ["Москва", "Омск", "🏠 Казань"],
]
CITY = "città"
MODELS = {
    "xgboost": lambda: xgboost(enable_categorical=True),
    "lightgbm": lightgbm,
    "histogram": lambda: HistGradientBoostingClassifier(max_iter=5),
}


def table(levels, seed=0, count=400, gaps=True):
    rng = np.random.default_rng(seed)
    codes = rng.integers(-1 if gaps else 0, len(levels), count)
    rows = pd.DataFrame({"收入": rng.normal(size=count), "größe": rng.normal(size=count)})
    risk = rows["收入"] + seed * rows["größe"] + 2 * (codes - 1) + rng.logistic(size=count)
    return rows.assign(**{CITY: pd.Categorical.from_codes(codes, levels)}), (risk > 0).astype(int)


def scores(model, rows):
    result = xstab.compare(model, model, rows, adverse=1, reference=rows[:10], progress=False)
    return result.rows["new_score"]


@pytest.mark.parametrize("levels", ALPHABETS)
@pytest.mark.parametrize("kind", MODELS)
def test_levels_in_any_alphabet_keep_their_scores(kind, levels):
    rows, labels = table(levels)
    model = MODELS[kind]().fit(rows, labels)
    np.testing.assert_allclose(scores(model, rows), model.predict_proba(rows)[:, 1], atol=1e-6)


def test_catboost_and_a_formula_take_any_alphabet():
    rows, labels = table(ALPHABETS[2], gaps=False)
    model = catboost(cat_features=[CITY]).fit(rows, labels)
    np.testing.assert_allclose(scores(model, rows), model.predict_proba(rows)[:, 1])
    results = smf.logit(f"y ~ 收入 + größe + {CITY}", rows.assign(y=labels)).fit(disp=0)
    np.testing.assert_allclose(scores(results, rows), results.predict(rows))


@pytest.mark.parametrize("levels", ALPHABETS)
def test_an_xgboost_file_finds_its_levels_in_plain_text(levels, tmp_path):
    rows, labels = table(sorted(levels))
    model = MODELS["xgboost"]().fit(rows, labels)
    model.save_model(path := tmp_path / "model.json")
    booster, text = load_model(path, model_format(path))[0], rows.astype({CITY: "str"})
    options = {"method": "tree_shap", "target": "log_odds", "background": text[10:40]}
    values = xstab.explain(booster, text[:10], **options)
    wanted = shapley_by_definition(
        lambda rows: model.predict(rows, output_margin=True), rows[:10], rows[10:40]
    )
    np.testing.assert_allclose(values[sorted(rows)], wanted, atol=1e-5)


@pytest.mark.parametrize("levels", ALPHABETS)
def test_rows_that_lack_a_level_get_the_models_scores_or_a_refusal(levels):
    rows, labels = table(sorted(levels))
    model = MODELS["xgboost"]().fit(rows, labels)
    for level in levels:
        some = rows[rows[CITY] != level]
        try:
            found = scores(model, some.astype({CITY: "str"}))
        except XstabError as error:
            assert levels == ALPHABETS[2] and "in that order" in str(error)
        else:
            np.testing.assert_allclose(found, model.predict_proba(some)[:, 1], atol=1e-6)


def test_text_is_refused_where_the_levels_were_in_another_order():
    rows, labels = table(["北京", "深圳", "上海"])
    model, text = MODELS["xgboost"]().fit(rows, labels), rows.astype({CITY: "str"})
    if Version(xgb.__version__) >= Version("3.5"):  # which keeps its levels whole
        np.testing.assert_allclose(scores(model, text), model.predict_proba(rows)[:, 1], atol=1e-6)
        return
    with pytest.raises(XstabError, match="in that order"):
        scores(model, text)


def test_a_stabilised_xgboost_keeps_its_levels_in_its_file(tmp_path):
    levels = ALPHABETS[2]
    old, new = (MODELS["xgboost"]().fit(*table(levels, n, 100 + 900 * n)) for n in (0, 1))
    rows, labels = table(levels, 1, 600)
    result = stabilise(old, new, rows.assign(y=labels), adverse=1, label="y", progress=False)
    path = result.save(tmp_path).with_name("model.json")
    loaded = xgb.XGBClassifier()
    loaded.load_model(path)
    np.testing.assert_allclose(scores(loaded, rows), result.model.predict_proba(rows)[:, 1], 1e-5)


class Signed:
    """Refuses any other types than those of its example, as a served model does."""

    def __init__(self, example):
        self.types = example.dtypes

    def predict(self, rows):
        pd.testing.assert_series_equal(rows.dtypes[self.types.index], self.types)
        return 1 / (1 + np.exp(-rows["x"] - (rows["typed"].astype("str").str[-1] == "1")))


NUMBERS = ["int8", "int32", "uint8", "uint64", "float32", "Int64", "Int8", "Float32", "Float64"]
OTHERS = ["bool", "boolean", "string", "object", "int32[pyarrow]", "double[pyarrow]"]
OTHERS += ["string[pyarrow]", "bool[pyarrow]", "datetime64[s]", "datetime64[ns, UTC]"]


@pytest.mark.parametrize("kind", [*NUMBERS, *OTHERS, pd.CategoricalDtype([2, 0, 1], ordered=True)])
def test_a_column_keeps_its_type(kind):
    rng = np.random.default_rng(0)
    typed = pd.Series(rng.integers(2, size=40)).astype(kind)
    rows = pd.DataFrame({"x": rng.normal(size=40), "typed": typed})
    model = Signed(rows)
    np.testing.assert_allclose(scores(model, rows), model.predict(rows))
    values = xstab.explain(model, rows[:4], method="kernel_shap", background=rows[4:9])
    np.testing.assert_allclose(
        values[sorted(rows)], shapley_by_definition(model.predict, rows[:4], rows[4:9]), atol=1e-9
    )
