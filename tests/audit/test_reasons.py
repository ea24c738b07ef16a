"""What the audit concludes, on cases whose answer is known."""

import numpy as np
import pandas as pd
import pytest
from lending import applications, hand_worked, in_pipeline, linear, reasons, xgboost
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

import xstab
from xstab.metrics.intervals import mean, share

ZEROS = pd.DataFrame({"a": [0.0], "b": [0.0], "c": [0.0]})


def by_hand(**options):
    return xstab.compare(*hand_worked(), **{"adverse": 1, "reference": ZEROS} | options)


def test_two_linear_models_give_the_reasons_worked_out_by_hand():
    result = by_hand(k=2)
    assert result.old_attributions.loc["p"].tolist() == [6, 1, -1]
    assert result.new_attributions.loc["r"].tolist() == [-1, 8, 0]
    assert reasons(result, "old") == [["a", "b"], ["a", "b", "c"], ["b"], ["a"], []]
    assert reasons(result, "new") == [["a", "b"], ["b", "a", "c"], ["b"], [], []]

    rows = result.rows
    assert rows["id"].tolist() == [*"pqrst"]
    np.testing.assert_allclose(rows["old_score"], expit([5, 3, 1, 1, -8]))
    np.testing.assert_allclose(rows["new_score"], expit([3, 3, 6, -2, -7]))
    assert rows["new_decision"].tolist() == ["declined"] * 3 + ["approved"] * 2
    assert rows["main_reason_changed"].tolist() == [False, True, False, pd.NA, pd.NA]
    assert rows["reasons_changed"].tolist() == [False, False, False, pd.NA, pd.NA]
    assert rows["decision_changed"].tolist() == [False, False, False, True, False]
    assert rows["ra"].tolist() == [1, 0, 1, 1, 1]
    assert result.counts == {
        "rows": 5,
        "declined_by_both": 3,
        "newly_declined": 0,
        "newly_approved": 1,
        "approved_by_both": 1,
    }
    assert result.summary["main_reason_changed"].value == pytest.approx(1 / 3)
    assert result.replacements.to_numpy().tolist() == [["main", "a", "b", 1, 1 / 3]]
    assert result.reasons.set_index("feature").loc["a"].tolist() == [2 / 3, 2 / 3, 1 / 3, 2 / 3]
    assert "samples nothing, so it agrees with itself exactly" in str(result)


def test_the_largest_attribution_is_no_reason_if_it_helps_the_row():
    model, row = linear(9, a=-8, b=1, c=2), ZEROS + 1
    result = xstab.compare(model, model, row, adverse=1, reference=ZEROS)
    assert result.old_attributions.abs().idxmax(axis=1).item() == "a"
    assert reasons(result, "old") == [["c", "b"]]


@pytest.mark.parametrize(("options", "wanted"), [({}, "fedc"), ({"max_reasons": 2}, "fe")])
def test_a_row_gets_at_most_four_reasons_by_default(options, wanted):
    model = linear(a=1, b=2, c=3, d=4, e=5, f=6)
    row = pd.DataFrame(1.0, [0], [*"abcdef"])
    result = xstab.compare(model, model, row, adverse=1, reference=row * 0, **options)
    assert reasons(result, "new") == [[*wanted]]


def test_the_other_adverse_class_turns_decisions_and_reasons_round():
    result = by_hand(adverse=0)
    np.testing.assert_allclose(result.rows["old_score"], expit([-5, -3, -1, -1, 8]))
    assert reasons(result, "new") == [[], [], [], ["b", "c"], ["c", "a"]]


def test_models_may_name_their_classes_differently():
    old, _, rows = hand_worked()
    mirror = linear(1, a=-2, b=-1, c=1)
    mirror.classes_ = np.array(["default", "paid"])
    result = xstab.compare(old, mirror, rows, adverse=1, new_adverse="default", reference=ZEROS)
    pd.testing.assert_frame_equal(result.old_attributions, result.new_attributions)
    assert not result.rows["decision_changed"].any()


def test_each_model_is_cut_at_its_threshold_and_a_score_on_it_is_declined():
    result = by_hand(threshold=0.99, new_threshold=0.1)
    assert (result.rows["old_decision"] == "declined").tolist() == [1, 0, 0, 0, 0]
    assert (result.rows["new_decision"] == "declined").tolist() == [1, 1, 1, 1, 0]

    rows = pd.DataFrame({"repays": [0.9, 0.95]})
    edge = xstab.compare(*[lambda r: r["repays"]] * 2, rows, adverse=0, threshold=0.1)
    assert edge.rows["old_decision"].tolist() == ["declined", "approved"]


def test_a_scorecard_declines_low_points():
    def points(rows):
        return 600 + 10 * rows["a"] - 20 * rows["b"]

    rows = hand_worked()[2]
    result = xstab.compare(points, points, rows, adverse="low", threshold=590, reference=ZEROS)
    assert result.rows["old_score"].tolist() == [610, 590, 510, 640, 590]
    assert reasons(result, "old") == [[], ["b"], ["b", "a"], [], ["a"]]


@pytest.mark.parametrize(
    ("reference", "members", "words"),
    [("approved", ["t"], "1 row that both models approve"), ("all", [*"pqrst"], "all 5 rows")],
)
def test_reasons_are_measured_against_the_stated_group(reference, members, words):
    result, rows = by_hand(reference=reference), hand_worked()[2]
    np.testing.assert_allclose(
        result.old_attributions, (rows - rows.loc[members].mean()) * [2, 1, -1], atol=1e-12
    )
    assert words in result.statements["Reference group"]


def test_the_new_model_may_add_and_drop_columns():
    rows = pd.DataFrame({"c": [1.0], "unused": ["x"], "b": [2.0], "a": [3.0]})
    result = xstab.compare(linear(a=1, b=1), linear(c=5, b=1), rows, adverse=1, reference=ZEROS)
    assert result.old_attributions.to_dict("records") == [{"a": 3, "b": 2, "c": 0}]
    assert result.new_attributions.to_dict("records") == [{"a": 0, "b": 2, "c": 5}]
    assert result.replacements.to_numpy().tolist() == [
        ["main", "a", "c", 1, 1.0],
        ["set", "a", "c", 1, 1.0],
    ]
    assert result.notes == ["Only the old model takes 'a'.", "Only the new model takes 'c'."]


@pytest.mark.parametrize(
    ("classifier", "explainer"),
    [(xgboost, "auto"), (LogisticRegression, "auto"), (GaussianNB, "auto"), (GaussianNB, "lime")],
)
def test_a_model_agrees_fully_with_itself_and_column_order_changes_nothing(classifier, explainer):
    old, new = (in_pipeline(classifier()).fit(*applications(200, s, gaps=True)) for s in (0, 1))
    rows = applications(60, 2, gaps=True)[0]
    options = {"adverse": 1, "explainer": explainer, "samples": 8, "background": 10}

    same = xstab.compare(old, old, rows, **options)
    assert same.counts["declined_by_both"] > 10
    assert (same.rows[["sa", "cdc", "ssa", "fa", "ra", "sra", "pra"]] == 1).all(axis=None)
    assert (same.rows["l2"] == 0).all()
    for name in ("main_reason_changed", "reasons_changed", "decision_changed"):
        assert same.summary[name].value == 0
    assert same.replacements.empty

    first, shuffled = (xstab.compare(old, new, r, **options) for r in (rows, rows.iloc[:, ::-1]))
    assert first.summary["l2"].value > 0
    pd.testing.assert_frame_equal(first.rows, shuffled.rows, check_exact=True)
    assert first.to_json() == shuffled.to_json()


def test_column_order_does_not_settle_a_tie():
    rows = ZEROS + 1
    for order, weights in ((rows, {"a": 1, "b": 1}), (rows.iloc[:, ::-1], {"b": 1, "a": 1})):
        model = linear(**weights)
        result = xstab.compare(model, model, order, adverse=1, reference=ZEROS)
        assert reasons(result, "old") == [["a", "b"]]


@pytest.mark.parametrize("kind", ["linear", "trees"])
def test_equal_predictions_from_different_correlated_features_are_caught(kind):
    rng = np.random.default_rng(0)
    yearly = rng.integers(-8, 9, 400) * 12.0
    rows = pd.DataFrame({"yearly": yearly, "monthly": yearly / 12})
    if kind == "linear":
        old, new = linear(yearly=-1 / 12, monthly=0), linear(yearly=0, monthly=-1)
    else:
        labels = yearly + rng.normal(0, 20, 400) < 0
        old, new = (xgboost().fit(rows.assign(**{n: 0.0}), labels) for n in ("monthly", "yearly"))
    result = xstab.compare(old, new, rows, adverse=1, fail_under={"sa": 0.8})
    np.testing.assert_allclose(result.rows["old_score"], result.rows["new_score"], atol=1e-12)
    assert result.summary["decision_changed"].value == 0
    assert result.summary["main_reason_changed"].value == 1
    assert result.summary["sa"].value == 0
    assert result.replacements.iloc[0].tolist()[:3] == ["main", "yearly", "monthly"]
    assert not result.passed


@pytest.mark.parametrize(("hits", "count"), [(0, 7), (1, 3), (40, 300), (12, 12)])
def test_a_share_has_wilsons_interval(hits, count):
    found = share(pd.array([True] * hits + [False] * (count - hits) + [None], dtype="boolean"))
    wanted = stats.binomtest(hits, count).proportion_ci(method="wilson")
    assert (found.value, found.rows) == (hits / count, count)
    assert (found.ci_low, found.ci_high) == pytest.approx(tuple(wanted))


def test_a_mean_has_a_t_interval_within_the_metrics_range():
    values = np.random.default_rng(0).random(20)
    found = mean(np.append(values, np.nan))
    wanted = stats.ttest_1samp(values, 0).confidence_interval()
    assert (found.ci_low, found.ci_high) == pytest.approx(tuple(wanted))
    assert mean(np.array([1, 1, 0.5])).ci_high == 1


def test_groups_are_counted_apart_and_gaps_are_a_group():
    old, new, rows = hand_worked()
    rows["region"] = ["north", "south", "south", None, "north"]
    groups = xstab.compare(old, new, rows, adverse=1, reference=ZEROS, group="region").groups
    assert groups["group"].tolist() == ["north", "south", "(missing)"]
    assert groups["rows"].tolist() == [2, 2, 1]
    assert groups["declined_by_both"].tolist() == [1, 2, 0]
    np.testing.assert_equal(groups["main_reason_changed"].to_numpy(), [0, 0.5, np.nan])
    assert groups["decision_changed"].tolist() == [0, 0, 1]
    wanted = stats.binomtest(1, 2).proportion_ci(method="wilson")
    assert groups.loc[1, "main_reason_changed_ci_low"] == pytest.approx(wanted.low)


def test_replacements_are_counted_by_group_too():
    old, new, rows = hand_worked()
    rows["region"] = ["north", "south", "south", None, "north"]
    result = xstab.compare(old, new, rows, adverse=1, reference=ZEROS, group="region")
    assert result.group_replacements.to_numpy().tolist() == [
        ["region", "south", "main", "a", "b", 1, 0.5]
    ]


def test_a_feature_with_many_values_is_grouped_by_quartile():
    rows = pd.DataFrame({"age": np.arange(1, 101)})
    model = linear(-50.5, age=1)
    groups = xstab.compare(model, model, rows, adverse=1, group="age").groups
    assert groups["group"].tolist() == ["1 to 25", "26 to 50", "51 to 75", "76 to 100"]
    assert groups["declined_by_both"].tolist() == [0, 0, 25, 25]


@pytest.mark.parametrize(
    ("limits", "passed"),
    [
        ({"ra": 0.8}, True),
        ({"ra": 0.81}, False),
        ({"same_main_reason": 0.66, "same_decision": 0.8, "same_reasons": 1}, True),
        ({"same_main_reason": 0.67, "same_reasons": 1}, False),
        ({"self_agreement": 1}, True),
    ],
)
def test_a_gate_passes_from_its_limit_up(limits, passed):
    assert by_hand(k=2, fail_under=limits).passed is passed


def test_an_undefined_value_misses_its_gate_and_is_never_full_agreement():
    flat = linear(-1, a=0)
    result = xstab.compare(flat, flat, hand_worked()[2], adverse=1, fail_under={"sa": 0})
    assert result.rows["sa"].isna().all()
    assert not result.passed
    assert result.to_dict()["summary"]["sa"]["value"] is None
    assert "undefined for 5 of 5 rows" in " ".join(result.warnings)
