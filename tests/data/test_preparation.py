"""From a user's table to labels, an encoding and the two sides of a shift."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from xstab.data import user
from xstab.data.dataset import Dataset, hold_out
from xstab.data.encoding import encoded, fit_encoding
from xstab.data.labels import binary_labels, labels_like
from xstab.errors import XstabError
from xstab.shifts.extracts import merge
from xstab.shifts.natural import group, temporal
from xstab.shifts.synthetic import gaussian, zero


@pytest.mark.parametrize(
    ("values", "rule", "expected"),
    [
        ([0, 1, 1], {}, [0, 1, 1]),
        (["Yes", "No", "No"], {}, [1, 0, 0]),
        (["yes", "no", "no"], {"positive": False}, [0, 1, 1]),  # an unquoted `no` in YAML
        (["Paid", "late", "late"], {"positive": " paid"}, [1, 0, 0]),
        ([1.0, 2.0, 2.0], {"positive": "2"}, [0, 1, 1]),
        (["a", "b", "c"], {"positive": ["a", "c"]}, [1, 0, 1]),
        ([1, 5, 9], {"above": "median"}, [0, 0, 1]),
    ],
)
def test_labels(values, rule, expected):
    assert binary_labels(pd.Series(values), rule)[0].tolist() == expected


@pytest.mark.parametrize(
    ("text", "label", "message"),
    [
        ("", {}, "empty"),
        ("x,z\n1,0\n2,1\n", {}, "no column 'y' for the label"),
        ("x,y\n1,a\n2,A \n", {}, "only one class"),
        ("x,y\n1,a\n2,b\n3,c\n", {"positive": "a"}, "more than two classes"),
        ("x,y\n1,good\n2,bad\n", {}, "Name one as `positive`"),
        ("x,y\n1,good\n2,bad\n", {"positive": "god"}, "Did you mean 'good'"),
        ("x,y\n1,5\n2,6\n", {"above": 9}, "only one class under its rule"),
        ("x,y\n1,0\ninf,1\n", {}, "column 'x' has an infinite value in data row 2"),
        ("_row,y\n1,0\n2,1\n", {}, "'_row' for its own columns"),
    ],
)
def test_a_table_that_cannot_be_used_names_the_cause(text, label, message, tmp_path):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(XstabError, match=rf"t\.csv.*{message}"):
        user.load({"table": tmp_path / "t.csv"}, label={"column": "y"} | label, drop=[], reading={})


def test_unlabelled_rows_are_counted_and_the_rest_keep_their_place(tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n1,0\n2,\n3,1\n")
    dataset = user.load({"table": tmp_path / "t.csv"}, label={"column": "y"}, drop=[], reading={})
    assert dataset.table["_row"].tolist() == [0, 2]
    assert any("missing label" in note for note in dataset.notes)


def test_each_class_is_held_out_in_proportion():
    labels = np.arange(1000) < 30
    held_out = hold_out(labels, 0.2, np.random.default_rng(0))
    assert (held_out[labels].sum(), held_out[~labels].sum()) == (6, 194)


def test_the_encoding_is_frozen():
    old = pd.DataFrame({"x": [1, np.nan, 3, 2], "c": ["b", "a", "b", None], "same": 7})
    new = pd.DataFrame({"c": ["a", "unseen", None, "b"], "x": [np.nan, 4, 2, 1]})
    scale = np.std([1, 2, 3, 2])
    expected = [[0, 1], [2 / scale, 3], [0, 2], [-1 / scale, 0]]
    np.testing.assert_allclose(encoded(new, fit_encoding(old)), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pd.DataFrame({"name": [f"n{i}" for i in range(101)]}), "identifier or free text"),
        (pd.DataFrame({"c": [f"n{i // 2}" for i in range(20_002)]}), "at most 10,000 levels"),
        (pd.DataFrame(np.eye(2, 2001)), "the limit is 2,000"),
    ],
)
def test_limits(table, message):
    with pytest.raises(XstabError, match=message):
        fit_encoding(table)


def test_synthetic_shifts_have_their_stated_size():
    ones, rng = np.ones((20_000, 5), dtype=np.float32), np.random.default_rng(0)
    noise = gaussian(ones, rng, sigma=0.3) - 1
    assert (noise.mean(), noise.std()) == pytest.approx((0, 0.3), abs=0.004)
    values, counts = np.unique(zero(ones, rng, rate=0.1), return_counts=True)
    assert values.tolist() == [0, 1]
    assert counts[0] / ones.size == pytest.approx(0.1, abs=0.004)


TABLE = pd.DataFrame(
    {"day": pd.to_datetime(["2020-12-31", "2021-01-01", None]), "site": ["A", "b", "c"]}
)


def test_the_cutoff_is_new_and_a_row_without_a_date_is_counted():
    sides = temporal(TABLE, column="day", cutoff="2021-01-01")
    assert (sides.old.tolist(), sides.new.tolist()) == ([1, 0, 0], [0, 1, 0])
    assert "neither old nor new" in sides.notes[0]


def test_every_other_group_is_new_by_default():
    assert group(TABLE, column="site", old=["a"], new=None).new.tolist() == [0, 1, 1]
    assert group(TABLE, column="site", old=["a"], new=["c"]).new.tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("shift", "settings", "message"),
    [
        (temporal, {"column": "day", "cutoff": "2030-01-01"}, "leaves the new side empty"),
        (temporal, {"column": "day", "cutoff": "2000-01-01"}, "leaves the old side empty"),
        (temporal, {"column": "day", "cutoff": "03/04/2021"}, "a date such as 2021-03-31"),
        (temporal, {"column": "site", "cutoff": 1}, "needs dates or numbers"),
        (temporal, {"column": "dya", "cutoff": 1}, "Did you mean 'day'"),
        (group, {"column": "site", "old": ["a", "b", "c"], "new": None}, "new side empty"),
        (group, {"column": "site", "old": ["a"], "new": ["a"]}, "both old and new"),
        (group, {"column": "site", "old": ["z"], "new": None}, "has no value 'z'"),
    ],
)
def test_a_shift_that_cannot_work_names_the_cause(shift, settings, message):
    with pytest.raises(XstabError, match=message):
        shift(TABLE, **settings)


def extract(rows):
    table = pd.DataFrame(rows, columns=["x", "_held_out"])
    return table.assign(id=table["x"], _row=range(len(table)), _label=0)


ROWS = st.lists(st.tuples(st.integers(0, 8), st.booleans()), min_size=1, unique_by=lambda r: r[0])


@given(old=ROWS, new=ROWS, by=st.sampled_from(["id", None]))
def test_a_row_in_both_extracts_appears_once_on_its_old_side(old, new, by):
    sides = merge(extract(old), Dataset(extract(new), ["x"]), id=by)
    table = sides.table
    assert table["x"].is_unique and table["_row"].is_unique
    assert dict(zip(table["x"], table["_held_out"], strict=True)) == dict(new) | dict(old)
    assert (set(table["x"][sides.old]), set(table["x"][sides.new])) == ({*dict(old)}, {*dict(new)})


def test_different_rows_with_the_same_features_are_not_merged():
    old = extract([(1, True), (1, False)]).assign(id=["a", "b"])
    new = extract([(1, True), (1, True)]).assign(id=["b", "c"])
    sides = merge(old, Dataset(new, ["x"]), id=None)
    assert (sides.old.tolist(), sides.new.tolist()) == ([1, 1, 0], [0, 1, 1])
    assert sides.table["_held_out"].tolist()[:2] == [True, False]


def test_a_later_extract_may_lack_a_class_but_not_add_an_unknown_one():
    _, listed = binary_labels(pd.Series(["late", "lost", "paid"]), {"positive": ["late", "lost"]})
    assert labels_like(pd.Series(["Late", "paid", "open"]), listed).tolist() == [1, 0, 0]
    _, single = binary_labels(pd.Series(["late", "paid"]), {"positive": "late"})
    assert labels_like(pd.Series(["paid"]), single).tolist() == [0]
    with pytest.raises(XstabError, match="the old extract lacks: 'open'"):
        labels_like(pd.Series(["open"]), single)


def test_an_id_must_be_unique():
    with pytest.raises(XstabError, match="repeats '1' in the new extract"):
        merge(extract([(1, True)]), Dataset(extract([(1, True), (1, False)]), ["x"]), id="id")
