"""`points_below_max` against tables of points that are read off the models by hand."""

import numpy as np
import pandas as pd
import pytest
from lending import NUMBERS, applications, linear, xgboost
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder

import xstab

ROWS, LABELS = applications(1500, 0)
POINTS = {"method": "points_below_max"}


def scorecard(rows):
    """The best band of income is 9 and more. Age has no bins, and higher is better."""
    income = np.array([10, 35, 20, 50])[np.digitize(rows["income"], [3, 5, 9])]
    return income + rows["home"].map({"own": 30, "rent": 5}).to_numpy(float) + rows["age"] / 2


def test_a_scorecard_counts_from_its_best_bin_and_a_plain_number_from_the_references_best():
    rows = pd.DataFrame(
        {"income": [2, 4.0, 6], "home": ["rent", "own", "rent"], "age": [30, 70, 50]}
    )
    reference = pd.DataFrame({"income": [4.0, 6], "home": ["own", "own"], "age": [20, 60]})
    found = xstab.explain(
        scorecard, rows, **POINTS, background=reference, adverse="low", task="regression"
    )
    assert found.to_numpy().tolist() == [[-40, -25, -15], [-15, 0, 5], [-30, -25, -5]]


def test_a_functions_default_is_no_bin_and_a_best_that_no_row_has_is_named():
    def penalties(rows):
        age = np.select([rows["age"] >= 50, rows["age"] >= 30, rows["age"] >= 18], [20, 30, 50])
        return age + np.where(rows["income"] < 9, 15, 5)

    rows = pd.DataFrame({"age": [20, 35, 60], "income": [2, 3, 4]})
    found = xstab.explain(penalties, rows, **POINTS, background=rows, task="regression")
    assert found.to_numpy().tolist() == [[30, 10], [10, 10], [0, 10]]
    assert "best for 'income' in a bin or level that no row has" in " ".join(found.attrs["notes"])


@pytest.mark.parametrize("adverse", [0, 1])
def test_bins_and_levels_that_no_row_has_still_count(adverse):
    columns = make_column_transformer(
        (KBinsDiscretizer(8, strategy="uniform"), ["income", "debt ratio"]),
        (OneHotEncoder(), ["home", "late"]),
    )
    model = make_pipeline(columns, LogisticRegression()).fit(ROWS, LABELS)
    rows = ROWS.query("4 < income < 5 and home == 'rent' and late == 1")[:5]
    found = xstab.explain(model, rows, **POINTS, background=rows, output=adverse)

    points, cells = (2 * adverse - 1) * model[-1].coef_[0], columns.transform(rows).toarray()
    for name in ROWS:
        own = [each.partition("__")[2].startswith(name) for each in columns.get_feature_names_out()]
        expected = cells[:, own] @ points[own] - points[own].min()
        np.testing.assert_allclose(found[name], expected, atol=1e-9)
    assert (found[NUMBERS] > 0.1).any().all()


def test_a_sum_of_stumps_counts_from_the_best_side_of_its_splits():
    model = xgboost(max_depth=1, n_estimators=60).fit(ROWS[NUMBERS], LABELS)
    rows = ROWS[NUMBERS][:4]
    found = xstab.explain(model, rows, **POINTS, background=rows)
    for name in NUMBERS:
        every = rows.iloc[[0] * len(ROWS)].assign(**{name: ROWS[name].to_numpy()})
        own = rows.iloc[[0] * 4].assign(**{name: rows[name].to_numpy()})
        scores, best = (model.predict(each, output_margin=True) for each in (own, every))
        np.testing.assert_allclose(found[name], scores - best.min(), atol=1e-5)


def test_an_audit_takes_each_models_own_best():
    """The old model likes a low `a` and a high `b`, and the new one likes both low."""
    rows = pd.DataFrame({"a": [3.0, 1], "b": [1.0, 4]})
    reference = pd.DataFrame({"a": [0.0, 2], "b": [0.0, 5]})
    models = linear(9, a=1, b=-1), linear(9, a=1, b=2)
    audit = xstab.compare(
        *models, rows, adverse=1, reference=reference, explainer="points_below_max", max_reasons=1
    )
    np.testing.assert_allclose(audit.old_attributions, [[3, 4], [1, 1]])
    np.testing.assert_allclose(audit.new_attributions, [[3, 2], [1, 8]])
    assert audit.rows["new_reason_1"].tolist() == ["a", "b"]
    assert audit.settings["exact"] and "best value among" in str(audit)


def test_a_model_with_interactions_is_refused():
    model = xgboost().fit(ROWS[NUMBERS], LABELS)
    with pytest.raises(xstab.XstabError, match="sum of one term for each feature"):
        xstab.explain(model, ROWS[NUMBERS], **POINTS, background=ROWS[NUMBERS])
