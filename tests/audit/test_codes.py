"""Reason codes, reference groups and the advice, on cases that are worked by hand."""

import numpy as np
import pandas as pd
import pytest
import torch
from lending import applications, hand_worked, in_pipeline, linear, reasons, xgboost
from sklearn.linear_model import LogisticRegression

import xstab

OLD, NEW, ROWS = hand_worked()
ZEROS = ROWS[:1] * 0


def audit(**options):
    return xstab.compare(OLD, NEW, ROWS, **{"adverse": 1, "reference": ZEROS} | options)


def test_a_reason_is_worth_the_sum_of_its_features():
    result = audit(reasons={"Both": ["a", "b"]})
    assert result.old_attributions.to_dict("list") == {
        "Both": [7, 3, 2, 3, -2],
        "c": [-1, 1, 0, -1, -5],
    }
    assert reasons(result, "new") == [["Both"], ["Both", "c"], ["Both"], [], []]
    assert result.summary["main_reason_changed"].value == 0  # by feature it is a third
    assert "stand for themselves: 'c'" in result.notes[0]
    tables = audit().old_attributions, audit().new_attributions
    again = xstab.compare(*tables, adverse=1, reasons={"Both": ["a", "b"]})
    pd.testing.assert_frame_equal(again.old_attributions, result.old_attributions)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("r.yaml", "01: [a, b]\nno: [c]\n"),
        ("r.yml", "01:\n  - a\n  - b\nno: c\n"),
        ("r.yaml", "a: 01\nb: 01\nc: no\n"),
        ("r.json", '{"01": ["a", "b"], "no": ["c"]}'),
        ("r.csv", "feature,reason\na,01\nb,01\nc,no\n"),
        ("r.csv", "Reason;Note;Feature\n01;x;a\n01;y; b\nno;;c\n"),
        ("r.csv", "code,column\n01,a\n01,b\nno,c\n"),
    ],
)
def test_a_file_may_map_either_way_and_its_codes_stay_text(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert audit(reasons=tmp_path / name).settings["reasons"] == {"01": ["a", "b"], "no": ["c"]}


def test_a_table_without_a_header_loses_no_line(tmp_path):
    (tmp_path / "r.csv").write_text("a,Debt\nb,Debt\nc,Age\n")
    assert audit(reasons=tmp_path / "r.csv").settings["reasons"] == {
        "Age": ["c"],
        "Debt": ["a", "b"],
    }


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"X": ["a", "B"]}, "'B' is no feature of either model. Did you mean 'b'"),
        ({"X": ["a"], "Y": ["a"]}, "'a' is under both 'X' and 'Y'"),
        ({"c": ["a"]}, "'c' is both a reason and a feature"),
        ({"a": "b"}, "unclear which names are features"),
        ({"X": []}, "must have a list of features"),
        ({}, "There are none"),
        (["a"], "Give each reason its features"),
        ("X: [a]\nX: [b]\n", "the key 'X' appears twice"),
        ("X: [a\n", "cannot be read"),
    ],
)
def test_a_bad_mapping_is_refused(tmp_path, given, words):
    if isinstance(given, str):
        (tmp_path / "r.yaml").write_text(given)
        given = tmp_path / "r.yaml"
    with pytest.raises(xstab.XstabError, match=words):
        audit(reasons=given)


def test_advice_by_hand():
    """The old model gives p, q, r and s the reason a, b or both, and approves each without them.

    The new one weighs c the other way and more, so it still declines p and s, whose c is 1.
    """
    result = xstab.compare(OLD, linear(-1, a=1, b=1, c=3), ROWS, adverse=1, reference=ZEROS)
    assert result.advice.tolist() == [False, True, True, False, pd.NA]
    assert (result.summary["advice_holds"].value, result.summary["advice_holds"].rows) == (0.5, 4)
    # With one reason, q keeps b = 1 and c = -1, so the old model's own advice fails for it.
    assert audit(max_reasons=1).advice.isna().tolist() == [False, True, False, False, True]


def test_advice_sets_every_feature_of_a_reason_to_its_median_or_commonest_level():
    old, new = (in_pipeline(xgboost()).fit(*applications(300, seed)) for seed in (0, 1))
    rows, reference = applications(200, 2)[0], applications(31, 3)[0]
    codes = {"Money": ["income", "debt ratio"], "late": ["late"], "Home": ["home"]}
    result = xstab.compare(
        old, new, rows, adverse=1, reference=reference, reasons=codes, max_reasons=1
    )
    typical = dict(reference.median(numeric_only=True), home=reference["home"].mode()[0])
    followed = rows.copy()
    for row, reason in result.rows["old_reason_1"].dropna().items():
        for name in codes[reason]:
            followed.loc[row, name] = typical[name]
    works = (old.predict(rows) == 1) & (old.predict(followed) == 0)
    assert result.advice.notna().tolist() == works.tolist()
    assert result.summary["advice_holds"].value == (new.predict(followed) == 0)[works].mean() < 1


MANY = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 3)), columns=[*"abc"])


@pytest.mark.parametrize("adverse", [0, 1])
@pytest.mark.parametrize("reference", ["old", "cutoff"])
def test_these_reference_groups_do_not_depend_on_the_challenger(reference, adverse):
    risk = pd.Series(OLD.predict_proba(MANY)[:, adverse])
    group = risk[risk < 0.5]
    group = group.nlargest(round(len(group) / 10)) if reference == "cutoff" else group
    wanted = (MANY - MANY.loc[group.index].mean()) * OLD.coef_[0] * (2 * adverse - 1)
    for new in (NEW, linear(2, a=-1, b=0, c=1)):
        result = xstab.compare(OLD, new, MANY, adverse=adverse, reference=reference)
        np.testing.assert_allclose(result.old_attributions, wanted, atol=1e-9)


def dominance(result):
    return [warning for warning in result.warnings if "dominated" in warning]


@pytest.mark.parametrize("code", [-999999, -9999])
def test_a_far_out_cell_in_the_reference_is_named(code):
    dirty = MANY.copy()
    dirty.loc[[7, 70], "b"] = code
    (warning,) = dominance(xstab.compare(OLD, NEW, dirty, adverse=1))
    assert "column 'b', the reference group is dominated by 2 of its" in warning
    assert f"{code} in row '7', {code} in row '70'" in warning
    (warning,) = dominance(xstab.compare(OLD, NEW, MANY, adverse=1, reference=dirty))
    assert "row 8 of its table" in warning
    (warning,) = dominance(xstab.compare(OLD, NEW, dirty, adverse=1, page_rows=False))
    assert "'7'" not in warning and str(code) not in warning

    module = torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.Tanh(), torch.nn.Linear(2, 1))
    options = {"adverse": 1, "reference": "all", "explainer": "saliency"}
    assert dominance(xstab.compare(module, module, dirty, **options))


def test_long_tails_and_cells_that_trees_shrug_off_bring_no_warning():
    skewed = np.exp(MANY)
    labels = skewed["a"] > skewed["b"] + np.random.default_rng(0).logistic(size=1000)
    model = LogisticRegression().fit(skewed, labels)
    assert not dominance(xstab.compare(model, model, skewed, adverse=True))
    trees = xgboost().fit(skewed, labels)
    skewed.loc[0, "a"] = -999999
    assert not dominance(xstab.compare(trees, trees, skewed, adverse=1))


@pytest.mark.parametrize(("count", "cells"), [(1000, 1), (1000, 60), (60, 2)])
@pytest.mark.parametrize("flag", [False, True])
def test_a_code_is_found_in_a_flag_in_a_small_group_and_in_many_cells(count, cells, flag):
    dirty = MANY[:count].assign(b=0.0 if flag else MANY["b"])
    dirty.loc[: cells - 1, "b"] = -999999
    (warning,) = dominance(xstab.compare(OLD, NEW, dirty, adverse=1))
    assert f"dominated by {cells} of" in warning
