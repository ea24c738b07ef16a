"""Two tables of attributions in place of models."""

import numpy as np
import pandas as pd
import pytest
from lending import applications, in_pipeline, reasons, xgboost

import xstab

OLD = pd.DataFrame({"key": [*"pqr"], "a": [3.0, -5.0, 1.0], "b": [1.0, 2.0, -1.0]})
NEW = pd.DataFrame({"b": [-2.0, 2.0, 4.0], "key": [*"rqp"], "a": [1.0, -5.0, 3.0]})
DATA = pd.DataFrame(
    {"key": [*"zrqp"], "s0": [0.9, 0.1, 0.6, 0.7], "s1": [0.9, 0.8, 0.6, 0.7], "g": [*"xxyy"]}
)


def test_rows_are_matched_by_id_and_columns_by_name():
    result = xstab.compare(OLD, NEW, adverse=1, id="key")
    assert result.rows["id"].tolist() == [*"pqr"]
    assert reasons(result, "old") == [["a", "b"], ["b"], ["a"]]
    assert reasons(result, "new") == [["b", "a"], ["b"], ["a"]]
    assert result.summary["main_reason_changed"].value == pytest.approx(1 / 3)
    assert result.rows["old_decision"].isna().all()
    assert "every row has reasons" in result.statements["Decision"]
    assert "cannot be measured from tables" in result.warnings[0]


def test_without_an_id_rows_are_matched_by_index():
    result = xstab.compare(OLD.set_index("key"), NEW.set_index("key"), adverse=0)
    assert reasons(result, "new") == [[], ["a"], ["b"]]


def test_scores_and_groups_come_from_a_third_table():
    result = xstab.compare(OLD, NEW, DATA, adverse=1, id="key", scores=["s0", "s1"], group="g")
    assert result.rows["old_score"].tolist() == [0.7, 0.6, 0.1]
    assert reasons(result, "old") == [["a", "b"], ["b"], []]
    assert result.counts["newly_declined"] == 1
    assert result.groups.set_index("group").loc["y", "main_reason_changed"] == 0.5


def test_a_column_in_one_table_counts_as_zero_in_the_other():
    result = xstab.compare(OLD, NEW.assign(c=[9.0, -1, 0]), adverse=1, id="key")
    assert reasons(result, "new")[2] == ["c", "a"]
    assert (result.old_attributions["c"] == 0).all()
    assert "Only the new table has 'c'" in result.notes[0]


def test_a_row_with_a_gap_is_left_out_and_counted():
    result = xstab.compare(OLD.assign(a=[np.nan, -5, 1]), NEW, adverse=1, id="key")
    assert result.summary["main_reason_changed"].rows == 2
    assert "undefined for 1 of 3 rows" in " ".join(result.warnings)


def test_the_pipelines_keys_are_no_features():
    old, new = (
        table.assign(_trial=3, _draw=draw, _row=table["key"].map(ord)).drop(columns="key")
        for draw, table in enumerate((OLD, NEW))
    )
    result = xstab.compare(old, new, adverse=1)
    assert result.rows["id"].tolist() == [ord(key) for key in "pqr"]
    assert reasons(result, "new") == [["b", "a"], ["b"], ["a"]]
    with pytest.raises(xstab.XstabError, match=r"New table: .* several models"):
        xstab.compare(old, pd.concat([new, new.assign(_draw=2)]), adverse=1)


def test_the_tables_of_an_audit_give_that_audit_again():
    old, new = (in_pipeline(xgboost()).fit(*applications(200, seed)) for seed in (0, 1))
    first = xstab.compare(old, new, applications(80, 2)[0], adverse=1)
    tables, scores = (first.old_attributions, first.new_attributions), ["old_score", "new_score"]
    again = xstab.compare(*tables, first.rows, adverse=1, scores=scores)
    pd.testing.assert_frame_equal(again.rows, first.rows)
    wanted = xstab.agreement(*tables, k=4)
    np.testing.assert_allclose(first.rows[wanted.columns], wanted)


@pytest.mark.parametrize(
    ("new", "options", "words"),
    [
        (NEW[:2], {}, "New table: These ids of the old table are missing: 'p'"),
        (NEW.assign(key=[*"ppq"]), {}, "these repeat: 'p'"),
        (NEW.rename(columns=str.upper), {}, "New table: It has no id column 'key'. Did you mean"),
        (NEW.rename(columns={"a": "A"}), {}, "old table has 'a' where the new one has 'A'"),
        (NEW, {"id": None}, "must be numbers, but these columns are not: 'key'"),
        (NEW[:2], {"id": None}, "It has 2 rows, and the old table 3"),
        (NEW.rename(columns={"a": "x", "b": "y"}), {}, "share no column"),
        (NEW, {"threshold": 0.3}, "A threshold needs scores"),
        (NEW, {"explainer": "lime"}, "explained already. Leave out 'explainer'"),
        (NEW, {"rows": DATA.assign(s1=np.nan), "scores": ["s0", "s1"]}, "'s1' are NaN"),
        (len, {}, "Give two models, or two tables"),
    ],
)
def test_tables_that_do_not_fit_are_refused(new, options, words):
    with pytest.raises(xstab.XstabError, match=words):
        xstab.compare(OLD, new, **{"adverse": 1, "id": "key"} | options)


def test_a_row_number_is_not_taken_for_an_attribution():
    table = pd.DataFrame({"number": range(10), "a": np.linspace(-1, 1, 10)})
    with pytest.raises(xstab.XstabError, match="'number' looks like an id"):
        xstab.compare(table, table, adverse=1)
