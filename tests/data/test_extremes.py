"""A few huge values are named, and cost a column none of its information."""

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier
from workspace import Workspace, loans, study, with_table

from xstab.data import user
from xstab.data.encoding import encoded, fit_encoding, in_units
from xstab.data.extremes import huge_cells

NORMAL = np.random.default_rng(0).standard_normal(800)
NEAR_ONE = (1 + NORMAL / 10).round(4)


def with_cells(values, *huge):
    return np.concatenate([huge, values[len(huge) :]])


AWKWARD = {
    "one code": with_cells(NEAR_ONE, 999999999),
    "beyond float32": with_cells(NEAR_ONE, 1e300),
    "both signs": with_cells(NEAR_ONE, -1e30, 99999, 1e12),
    "mostly the code": with_cells(NEAR_ONE, *[999999999] * 500),
    "a flag": with_cells((NORMAL > 0) * 1.0, 1e30),
    "other units": NEAR_ONE * np.where(np.arange(800) < 200, 1e6, 1),
    "no gap": np.exp(10 * NORMAL),
    "all tiny": NEAR_ONE * 1e-200,
    "all huge": NEAR_ONE * 1e200,
}


@pytest.mark.parametrize("values", AWKWARD.values(), ids=AWKWARD)
def test_the_encoding_keeps_a_columns_values_apart_and_in_order(values):
    table = pd.DataFrame({"x": np.sort(values)})
    (entry,) = encoding = fit_encoding(table)
    scaled = encoded(table, encoding)[:, 0]
    assert (np.diff(scaled) >= 0).all()
    assert len(np.unique(scaled)) == table["x"].nunique()
    assert (scaled.mean(), scaled.std()) == pytest.approx((0, 1), abs=1e-4)
    within = table["x"].abs() < 1e100 * table["x"].abs().median()
    np.testing.assert_allclose(in_units(scaled, entry)[within], table["x"][within], 1e-2, 1e-6)


@pytest.mark.parametrize(
    "values",
    [NEAR_ONE, np.exp(2 * NORMAL), np.where(NORMAL > 1.5, NORMAL * 1e5, 0), NORMAL > 0],
    ids=["normal", "skewed", "mostly zero", "flag"],
)
def test_an_ordinary_column_is_only_standardised(values):
    table = pd.DataFrame({"x": values * 1.0})
    expected = (table - table.mean()) / table.std(ddof=0)
    np.testing.assert_allclose(encoded(table, fit_encoding(table)), expected, atol=1e-6)
    assert not list(huge_cells(table))


def test_a_huge_value_in_a_later_row_stays_finite_and_in_order():
    encoding = fit_encoding(pd.DataFrame({"x": NEAR_ONE}))
    later = pd.DataFrame({"x": [-1.7e308, -1e50, 1, 1e9, 1e50, 1e300]})
    scaled = encoded(later, encoding)[:, 0]
    assert np.isfinite(scaled).all() and (np.diff(scaled) > 0).all()
    np.testing.assert_allclose(in_units(scaled, encoding[0])[1:-1], later["x"][1:-1], rtol=1e-4)


@pytest.mark.parametrize("huge", [999999999, -1e30])
def test_a_study_names_the_cell_and_its_tree_is_that_of_the_raw_numbers(huge, tmp_path):
    table = loans(1000)[["id", "region", "income", "debt", "status"]]
    table.loc[[16, 40, 41], "debt"] = huge
    table.to_csv(tmp_path / "loans.csv", index=False)
    models = {"tree": {"max_depth": 3}, "logistic": {}}
    config = with_table(study(models=models, explainers=["kernel_shap"], top_k=1))
    space = Workspace(tmp_path).write(config).run_here()
    assert f"Column 'debt' has {huge} in data row 17 (3 such" in " ".join(space.study().notes)

    (prepared,) = (space.results / "_store/prepare").glob("*.parquet")
    held_out = pd.read_parquet(prepared)["_held_out"]
    rows, late = table[["income", "debt"]], table["status"] == "late"
    raw = DecisionTreeClassifier(max_depth=3).fit(rows[~held_out], late[~held_out])
    expected = roc_auc_score(late[held_out], raw.predict_proba(rows[held_out])[:, 1])
    auc = space.summary().query("metric == 'base_auc'").set_index("model")["mean"]
    assert auc["tree"] == pytest.approx(expected)
    assert auc["logistic"] > expected - 0.05


@pytest.mark.parametrize("huge", [999999999, -99999.5, 1e30, 3.4028234663852886e38])
@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_the_suggested_setting_mends_the_column(huge, name, tmp_path):
    table = pd.DataFrame({"a: b": with_cells(NEAR_ONE, huge), "y": NORMAL > 0})
    (table.to_csv if name == "t.csv" else table.to_parquet)(tmp_path / name, index=False)

    def load(reading):
        return user.load(
            {"table": tmp_path / name}, label={"column": "y"}, drop=[], reading=reading
        )

    (note,) = load({}).notes
    column = load(yaml.safe_load(note.split("`")[1])).table["a: b"]
    np.testing.assert_array_equal(column, with_cells(NEAR_ONE, np.nan))
