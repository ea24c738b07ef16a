"""Rows and attributions in any container give what they give in pandas."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from lending import NUMBERS, applications, catboost, in_pipeline, lightgbm, xgboost
from scipy import sparse
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import xstab
from xstab.explainers.engines.shap import shap

TRAIN, LABELS = applications(300, 0, gaps=True)
ROWS = applications(30, 1, gaps=True)[0]
HOLDERS = {
    "polars": pl.from_pandas,
    "lazy polars": lambda rows: pl.from_pandas(rows).lazy(),
    "arrow": pa.Table.from_pandas,
    "arrow batch": pa.RecordBatch.from_pandas,
    "nullable pandas": pd.DataFrame.convert_dtypes,
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_named_columns_reach_the_model_by_name(holder):
    old = in_pipeline(LogisticRegression()).fit(TRAIN, LABELS)
    new = lightgbm().fit(TRAIN.astype({"home": "category"}), LABELS)
    rows, background = (HOLDERS[holder](part) for part in (ROWS.iloc[:, ::-1], ROWS[:4]))
    found, wanted = (xstab.compare(old, new, each, adverse=1) for each in (rows, ROWS))
    pd.testing.assert_frame_equal(found.rows, wanted.rows)
    np.testing.assert_allclose(found.rows["old_score"], old.predict_proba(ROWS)[:, 1])

    found = xstab.explain(old, rows, method="kernel_shap", background=background)
    wanted = xstab.explain(old, ROWS, method="kernel_shap", background=ROWS[:4])
    pd.testing.assert_frame_equal(found, wanted.iloc[:, ::-1], check_column_type=False)
    surrogate = xstab.rope.PlainLinear(new).fit(rows)
    assert list(surrogate.feature_names_in_) == list(ROWS)[::-1]
    assert surrogate.score(rows) == surrogate.score(ROWS)


def test_code_that_needs_polars_gets_polars():
    def doubled(rows):
        return rows.select(pl.col("late") * 2, "debt ratio")

    def score(rows):
        return expit(rows.select(pl.col("late") - 1).to_numpy()[:, 0])

    rows = pl.from_pandas(TRAIN[["late", "debt ratio"]])
    model = make_pipeline(FunctionTransformer(doubled), LogisticRegression()).fit(rows, LABELS)
    result = xstab.compare(score, model, rows, adverse=1)
    np.testing.assert_allclose(result.rows["old_score"], score(rows))
    np.testing.assert_allclose(result.rows["new_score"], model.predict_proba(rows)[:, 1])


def test_an_encoder_that_was_fitted_on_polars_knows_its_gaps():
    model = in_pipeline(LogisticRegression()).fit(pl.from_pandas(TRAIN), LABELS)
    rows = pl.from_pandas(ROWS)
    result = xstab.compare(model, model, rows, adverse=1)
    np.testing.assert_allclose(result.rows["old_score"], model.predict_proba(rows)[:, 1])


@pytest.mark.parametrize("make", [xgboost, lightgbm, LogisticRegression, RandomForestClassifier])
@pytest.mark.parametrize("holder", [sparse.csr_matrix, sparse.csc_array])
def test_a_sparse_matrix_means_what_it_means_to_the_model(make, holder):
    """To XGBoost, an absent cell is a gap and a stored zero is a zero."""
    train = sparse.csr_matrix(TRAIN[NUMBERS].fillna(0).to_numpy())
    train.data[::5] = 0
    model = make().fit(train, LABELS)
    rows, scores = holder(train[:30]), model.predict_proba(train[:30])[:, 1]
    result = xstab.compare(model, model, rows, adverse=1, reference=train[30:35])
    np.testing.assert_allclose(result.rows["old_score"], scores, atol=1e-6)
    assert result.settings["old"]["engine"] != "sampled"
    values = xstab.explain(model, rows, method="kernel_shap", background=rows[:5])
    np.testing.assert_allclose(values.sum(axis=1), scores - scores[:5].mean(), atol=1e-6)


def test_a_model_that_takes_no_sparse_matrix_gets_it_dense():
    dense = TRAIN[NUMBERS].fillna(0).to_numpy()
    model = HistGradientBoostingClassifier(max_iter=3).fit(dense, LABELS)
    result = xstab.compare(model, model, sparse.csr_array(dense), adverse=1)
    np.testing.assert_allclose(result.rows["old_score"], model.predict_proba(dense)[:, 1])


VALUES = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 4)), columns=[*"abcd"])


def explanation(frame, classes=False):
    values = np.stack([-frame, frame], axis=-1) if classes else frame.to_numpy()
    base = np.zeros((len(frame), 2) if classes else len(frame))
    return shap.Explanation(values, base, frame.to_numpy(), feature_names=list(frame))


@pytest.mark.parametrize(
    "holder", [*HOLDERS.values(), explanation, lambda frame: explanation(frame, classes=True)]
)
def test_attributions_are_matched_by_column_name(holder):
    labelled = VALUES.set_axis(range(39, -1, -1))  # labels, which the other side does not have
    new = holder(VALUES.iloc[:, ::-1])
    for old in [VALUES] if isinstance(new, pd.DataFrame) else [VALUES, labelled]:
        assert (xstab.agreement(old, new, k=2)["l2"] == 0).all()
        assert (xstab.compare(old, new, adverse=1).rows["l2"] == 0).all()


def test_one_row_of_an_explanation_is_a_table_of_one():
    for each in (explanation(VALUES), explanation(VALUES, classes=True)):
        assert xstab.agreement(each[3], VALUES[3:4], k=2)["l2"].tolist() == [0]


@pytest.mark.parametrize("compare", [False, True])
def test_rows_with_labels_are_never_paired_by_position(compare):
    def distances(old, new):
        return (
            xstab.compare(old, new, adverse=1).rows if compare else xstab.agreement(old, new, k=2)
        )["l2"]

    assert not distances(VALUES, VALUES[::-1]).any()
    with pytest.raises(xstab.XstabError, match="share only 25 of 30"):
        distances(VALUES[:30], VALUES[5:35])
    twice = VALUES.set_axis(np.arange(40) // 2)
    assert not distances(twice, twice).any()
    with pytest.raises(xstab.XstabError, match="repeat index labels"):
        distances(twice, twice[::-1])


def test_an_array_of_attributions_goes_with_its_rows_by_position():
    data = pd.DataFrame({"g": range(40)}, index=range(39, -1, -1))
    result = xstab.compare(VALUES.to_numpy(), VALUES.to_numpy(), data, adverse=1, group="g")
    assert result.rows["g"].tolist() == list(range(40))


def test_a_background_with_numbered_columns_goes_by_name():
    rows, options = pd.DataFrame([[1.0, 2.0]]), {"method": "kernel_shap"}
    background = pd.DataFrame({1: [2.0], 0: [0.0]})
    values = xstab.explain(lambda x: x[0] + x[1], rows, background=background, **options)
    assert values.to_numpy().tolist() == [[1, 0]]


def test_catboost_takes_numbered_columns_by_their_numbers():
    rows = TRAIN[NUMBERS].set_axis(range(3), axis=1)
    model = catboost().fit(rows, LABELS)
    result = xstab.compare(model, model, rows[[2, 0, 1]], adverse=1)
    np.testing.assert_allclose(result.rows["old_score"], model.predict_proba(rows)[:, 1])


def test_narrow_nullable_and_decimal_numbers_reach_a_function_as_numbers():
    rows = pd.DataFrame({"n": np.array([1, 5], "uint8"), "x": pd.array([None, 2.5], "Float64")})
    rows["d"] = [Decimal("1.5"), Decimal("0.5")]

    def score(rows):
        return (rows["n"] - 3.0) * 100 + np.where(rows["x"] > 0, 1, 0) + 2.0 * rows["d"]

    values = xstab.explain(score, rows[:1], method="kernel_shap", background=rows[1:])
    np.testing.assert_allclose(values, [[-400, -1, 2]])


def test_a_named_background_follows_a_named_model_even_for_an_array_of_rows():
    rows = TRAIN[NUMBERS].fillna(5)
    model, options = xgboost().fit(rows, LABELS), {"method": "kernel_shap"}
    found = xstab.explain(model, rows[:3].to_numpy(), background=rows[3:9].iloc[:, ::-1], **options)
    np.testing.assert_allclose(
        found, xstab.explain(model, rows[:3], background=rows[3:9], **options)
    )


def test_scores_whose_labels_only_partly_match_come_with_a_warning():
    scores = pd.DataFrame({"s": 0.6, "t": 0.7}, range(5, 45))
    result = xstab.compare(VALUES, VALUES, scores, adverse=1, scores=["s", "t"])
    assert "were matched by position" in " ".join(result.warnings)
