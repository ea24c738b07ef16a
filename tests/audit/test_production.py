"""Audits of the reasons that production gives: a library's own, or a function's."""

import json
import random

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost as xgb
from lending import (
    NUMBERS,
    applications,
    hand_worked,
    in_pipeline,
    lightgbm,
    linear,
    reasons,
    xgboost,
)
from letters import contributions, sets_of, share_alike
from sklearn.ensemble import RandomForestClassifier

import xstab
from xstab.audit.gathering import native
from xstab.cli.main import main
from xstab.explainers.engines.shap import shap

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")
ROWS = applications(400, 9, gaps=True)[0]
ASKED = {"adverse": 1, "max_reasons": 2}


def fitted(make, columns=slice(None)):
    tables = (applications(500, seed, gaps=True) for seed in (0, 1))
    return [make().fit(rows.loc[:, columns], labels) for rows, labels in tables]


@pytest.fixture(scope="module")
def boosters():
    return fitted(lambda: xgboost(max_depth=5), NUMBERS)


def declined_by_both(audit):
    return (audit.rows[["old_decision", "new_decision"]] == "declined").all(axis=1).to_numpy()


@pytest.mark.parametrize("adverse", [0, 1])
def test_a_native_audit_gives_the_librarys_letters(adverse):
    old, new = fitted(lambda: in_pipeline(xgboost()))[0], fitted(lambda: in_pipeline(lightgbm()))[1]
    audit = xstab.compare(old, new, ROWS, **ASKED | {"adverse": adverse}, explainer="native")
    both = declined_by_both(audit)
    theirs = [(2 * adverse - 1) * contributions(model, ROWS)[both] for model in (old, new)]
    for side, values in zip(("old", "new"), theirs, strict=True):
        ours = [frozenset(each) for each, on in zip(reasons(audit, side), both, strict=True) if on]
        assert ours == sets_of(values, 2)
    assert audit.summary["reasons_changed"].value == pytest.approx(1 - share_alike(*theirs, 2))
    assert audit.settings["exact"] and "These reasons need none" in audit.to_html()


def test_a_table_of_only_declined_rows_needs_no_reference_group(boosters):
    risks = [model.predict_proba(ROWS[NUMBERS])[:, 1] for model in boosters]
    rows = ROWS[np.minimum(*risks) > 0.5]
    audit = xstab.compare(*boosters, rows, **ASKED, explainer="native")
    expected = contributions(boosters[0], rows[NUMBERS])
    np.testing.assert_allclose(audit.old_attributions[NUMBERS], expected, atol=1e-5)
    with pytest.raises(xstab.XstabError, match="no reference group"):
        xstab.compare(*boosters, rows, **ASKED)


def test_a_forest_and_a_booster_each_get_their_own_scale(boosters):
    forest = fitted(lambda: RandomForestClassifier(5, max_depth=4, random_state=0), NUMBERS)[0]
    audit = xstab.compare(forest, boosters[1], ROWS, **ASKED, explainer="native")
    for model, found in ((forest, audit.old_attributions), (boosters[1], audit.new_attributions)):
        np.testing.assert_allclose(found[NUMBERS], contributions(model, ROWS[NUMBERS]), atol=1e-5)
    assert any("different scales" in note for note in audit.notes)


def test_an_audit_of_trees_says_how_far_the_librarys_reasons_agree(boosters, tmp_path):
    audit = xstab.compare(*boosters, ROWS, **ASKED, fail_under={"same_native_reasons": 0.99})
    both = declined_by_both(audit)
    old, new = (contributions(model, ROWS[NUMBERS])[both] for model in boosters)
    agreement, kept = share_alike(old, audit.old_attributions[both], 2), share_alike(old, new, 2)
    assert agreement < 0.95 and kept < 0.95
    assert audit.summary["native_agreement"].value == pytest.approx(agreement)
    assert audit.gates[0].value == pytest.approx(kept) and not audit.passed
    line = f"same set as here for {agreement:.1%} of {both.sum()} rows, and {1 - kept:.1%}"
    assert line in " ".join(str(audit).split())
    audit.save(tmp_path)
    assert xstab.load_audit(tmp_path).summary == audit.summary


def test_that_line_rests_on_a_sample_and_is_absent_without_trees(boosters, monkeypatch):
    monkeypatch.setattr(native, "MOST_ROWS", 100)
    assert xstab.compare(*boosters, ROWS, **ASKED).summary["native_agreement"].rows == 100
    audit = xstab.compare(*hand_worked(), adverse=1)
    assert "native_agreement" not in audit.summary and "native" not in str(audit)


def with_its_constant(model, rows):
    return model.get_booster().predict(xgb.DMatrix(rows), pred_contribs=True)


@pytest.mark.parametrize(
    "function",
    [
        with_its_constant,
        lambda model, rows: shap.TreeExplainer(model)(rows),
        lambda model, rows: contributions(model, rows).iloc[::-1, ::-1].assign(other=1),
        lambda model, rows: pl.from_pandas(contributions(model, rows).iloc[:, ::-1]),
        lambda model, rows: shap.TreeExplainer(model)(rows)[:, ::-1],
        lambda score, rows, background, model: contributions(model, rows),
        lambda model, rows, *, unused=3: np.stack([0 * (v := contributions(model, rows)), v], 2),
    ],
)
def test_a_function_is_audited_as_it_is(boosters, function):
    audit = xstab.compare(*boosters, ROWS, **ASKED, explainer=function)
    expected = contributions(boosters[1], ROWS[NUMBERS])
    np.testing.assert_allclose(audit.new_attributions[NUMBERS], expected, atol=1e-6)
    assert audit.summary["native_agreement"].value == 1 and not audit.warnings
    assert not audit.settings["sampled"] and "your own function" in str(audit)


@pytest.mark.parametrize(
    ("make", "function"),
    [
        (xgboost, with_its_constant),
        (xgboost, lambda model, rows: shap.TreeExplainer(model)(rows)),
        (lightgbm, lambda model, rows: model.predict(rows, pred_contrib=True)),
    ],
)
def test_the_adverse_class_is_found_among_as_many_classes_as_columns(make, function):
    rows = ROWS[NUMBERS]
    model = make().fit(rows, rows["late"].clip(upper=1) + (rows["debt ratio"] > 0.6))
    audit = xstab.compare(model, model, rows, adverse=2, explainer=function)
    np.testing.assert_allclose(
        audit.old_attributions[NUMBERS], contributions(model, rows, 2), atol=1e-6
    )
    with pytest.raises(xstab.XstabError, match="unclear which are which"):
        xstab.compare(
            model, model, rows, adverse=2, explainer=lambda model, rows: np.ones((len(rows), 3, 3))
        )


def test_that_line_is_doubted_where_a_subclass_changes_its_rows(boosters):
    class Rescaled(xgb.XGBClassifier):
        def predict(self, rows, **how):
            return super().predict(2 * rows, **how)

        def predict_proba(self, rows):
            return super().predict_proba(2 * rows)

    model = Rescaled(n_estimators=8).fit(ROWS[NUMBERS] * 2, ROWS["debt ratio"] > 0.4)
    audit = xstab.compare(boosters[0], model, ROWS, **ASKED, samples=16)
    assert "native values that do not add up" in " ".join(audit.notes)


def test_a_function_of_the_score_gets_each_models_own_columns_and_the_whole_group():
    def occlusion(score, rows, background):
        swapped = (rows.assign(**{name: background[name].mean()}) for name in rows)
        return np.transpose([score(rows) - score(each) for each in swapped])

    rows, reference = hand_worked()[2], pd.DataFrame({"a": [0, 2], "b": [1, 3], "c": [0, 0]})
    old, new = linear(b=1, a=2), linear(c=-1, a=1)
    audit = xstab.compare(old, new, rows, adverse=0, reference=reference, explainer=occlusion)
    apart = rows - reference.mean()
    np.testing.assert_allclose(audit.old_attributions, -apart * [2, 1, 0], atol=1e-12)
    np.testing.assert_allclose(audit.new_attributions, -apart * [1, 0, -1], atol=1e-12)


def test_a_function_that_samples_is_found_out_and_leaves_the_callers_generators_alone(boosters):
    def noisy(model, rows):
        return [[random.gauss(0, 1) for _ in line] for line in rows.to_numpy()]

    random.seed(5)
    state, audit = random.getstate(), xstab.compare(*boosters, ROWS, **ASKED, explainer=noisy)
    assert random.getstate() == state
    assert audit.summary["reasons_changed"].value == 0  # both models get the same samples
    assert not audit.settings["exact"] and "agrees with itself at only" in audit.warnings[0]


def test_values_of_the_wrong_sign_get_a_warning(boosters):
    audit = xstab.compare(
        *boosters, ROWS, **ASKED, explainer=lambda model, rows: -with_its_constant(model, rows)
    )
    assert "Return them with the other sign" in audit.warnings[0]


@pytest.mark.parametrize(
    ("explainer", "message"),
    [
        (lambda rows: rows, r"must take \(model, rows\)"),
        (lambda model, rows: rows[NUMBERS[:2]], "no attributions for 'late'"),
        (lambda model, rows: np.ones((len(rows), 2)), "returned the shape"),
        (lambda model, rows: 1 / 0, "raised an error:(?s:.*)ZeroDivisionError"),
        (lambda score, rows: score(rows[NUMBERS[:2]]), "called `score`"),
        (lambda model, rows: rows * np.nan, "Return 0 for what is no reason"),
        (lambda model, rows: [[1], [1, 2]], "raised an error"),
        (lambda clf, rows: clf.get_booster(), "call that parameter `model`"),
        ("absent.py:reasons", r"absent\.py"),
        ("nativ", "Choose from: .* FILE.py:NAME"),
    ],
)
def test_a_mistake_in_the_function_is_named(boosters, explainer, message):
    with pytest.raises(xstab.XstabError, match=message):
        xstab.compare(*boosters, ROWS, **ASKED, explainer=explainer)


def test_the_command_runs_a_file_and_records_its_checksum(boosters, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, model in zip(("old", "new"), boosters, strict=True):
        joblib.dump(model, f"{name}.joblib")
    ROWS.to_csv("rows.csv", index=False)
    (tmp_path / "production.py").write_text(
        "import xgboost\n"
        "def reasons(model, rows):\n"
        "    return model.get_booster().predict(xgboost.DMatrix(rows), pred_contribs=True)\n"
    )
    given = ["old.joblib", "new.joblib", "rows.csv", "--adverse", "1"]
    assert main(["compare", *given, "--explainer", "production.py:reasons"]) == 0
    found = xstab.load_audit("comparison").old_attributions[NUMBERS]
    np.testing.assert_allclose(found, contributions(boosters[0], ROWS[NUMBERS]), atol=1e-6)
    summary = json.loads((tmp_path / "comparison/summary.json").read_text())
    assert summary["settings"]["explainer"] == "production.py:reasons"
    assert "production.py (explainer)" in summary["provenance"]["checksums"]
