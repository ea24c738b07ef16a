"""`plans_honoured`, against plans that are worked out by hand and the models' own predictions."""

import shutil

import joblib
import numpy as np
import pandas as pd
import pytest
from lending import applications, in_pipeline, linear, xgboost
from small_fits import stabilise

import xstab
from xstab.audit.gathering.plans import plans_of
from xstab.audit.gathering.reading import match_up
from xstab.cli.main import main
from xstab.config.audit import AuditOptions
from xstab.errors import XstabError
from xstab.stabilising.price import price_of

ACTIONS = {
    "debt ratio": {"direction": "down", "min": 0, "step": 0.05},
    "late": {"direction": "down", "min": 0},
    "home": {"to": ["own"]},
}
ROWS = applications(500, 9)[0].assign(key=[f"A{n:03}" for n in range(500)])
ASKED = {"adverse": 1, "id": "key", "progress": False}


@pytest.fixture(scope="module")
def models():
    tables = (applications(500, seed) for seed in range(4))
    return [in_pipeline(xgboost(), sparse_threshold=0).fit(*each) for each in tables]


@pytest.fixture(scope="module")
def advice(models):
    return xstab.advise(models[0], ROWS, actions=ACTIONS, **ASKED)


def approves(model, table):
    return model.predict_proba(table)[:, 1] < 0.5


def test_hand_worked_plans():
    """The old model approves a + b under 4, so each row needs a = 3 - b. The new one minds b twice
    as much, and approves a + 2b under 5.5, which is so where b is at most 2.
    """
    rows = pd.DataFrame({"a": [9, 9, 9, 9, 0], "b": [0, 2, 3, 8, 0]}, [*"pqrst"])
    old, new = linear(-3.5, a=1, b=1), linear(-5.5, a=1, b=2)
    actions = {"a": {"direction": "down", "min": 0}}
    audit = xstab.compare(old, new, rows, adverse=1, actions=actions)
    assert audit.plans["id"].tolist() == [*"pqr"]
    assert audit.plans["honoured"].tolist() == [True, True, False]
    found = audit.summary["plans_honoured"]
    assert (found.value, found.rows) == (pytest.approx(2 / 3), 3)
    (broken,) = audit.broken_plans.to_dict("records")
    assert broken["changes"] == "a from 9 to 0"
    assert broken["new_score"] == pytest.approx(1 / (1 + np.exp(-0.5)))
    assert "honours 66.7% of the plans" in audit.to_dict()["verdict"]
    assert "3 of its 4 declined rows have one" in audit.statements["Plans"]


def test_every_source_of_plans_gives_the_new_models_own_answer(models, advice, tmp_path):
    expected = approves(models[1], advice.followed)
    assert 0.2 < expected.mean() < 0.9
    advice.save(tmp_path)
    partial = advice.followed[list(ACTIONS)].reset_index().astype(object)
    for source in (
        {"actions": ACTIONS},
        {"advice": advice},
        {"advice": tmp_path},
        {"advice": str(tmp_path / "followed.csv")},
        {"advice": advice.followed.astype({"home": "category"})},
        {"advice": partial},
        {"advice": [partial[:7], partial[7:]]},
    ):
        audit = xstab.compare(*models[:2], ROWS, **ASKED, **source)
        assert audit.plans["honoured"].tolist() == expected.tolist(), source
        assert audit.plans["id"].tolist() == advice.followed.index.tolist()
        assert audit.plans["changes"].str.contains(" from ").all() and not audit.warnings


def test_an_unchanged_model_honours_every_plan_even_of_other_applicants(models):
    others = applications(200, 5)[0]
    several = xstab.advise(models[0], others, actions=ACTIONS, adverse=1, plans=3, max_changes=2)
    count = len(several.plans.groupby(["id", "plan"]))
    assert count > len(several.followed)
    same = xstab.compare(models[0], models[0], ROWS, adverse=1, advice=several)
    assert (same.summary["plans_honoured"].value, len(same.plans)) == (1, count)

    by_hand = [
        others.loc[[id]].assign(**dict(zip(own["feature"], own["target"], strict=True)))
        for (id, _), own in several.plans.groupby(["id", "plan"])
    ]
    audit = xstab.compare(*models[:2], ROWS, adverse=1, advice=several)
    expected = models[1].predict_proba(pd.concat(by_hand))[:, 1]
    np.testing.assert_allclose(np.sort(audit.plans["new_score"]), np.sort(expected), atol=1e-6)


@pytest.mark.parametrize("source", ["actions", "advice"])
def test_groups_are_those_that_applicants_were_in_and_twins_are_judged_too(models, advice, source):
    given = {source: ACTIONS if source == "actions" else advice, "twins": models[2:]}
    gates = {"plans_honoured": 0.05, "worst_group_plans_honoured": 0.99}
    audit = xstab.compare(
        *models[:2], ROWS, **ASKED, **given, group=["home", "income"], fail_under=gates
    )
    before = ROWS.set_index("key").loc[advice.followed.index]
    assert (before["home"] != advice.followed["home"]).any()
    honoured = pd.Series(approves(models[1], advice.followed), before.index)
    cuts = ROWS["income"].quantile([0.25, 0.5, 0.75], interpolation="lower")
    bands = np.searchsorted(cuts, before["income"])
    expected = [*honoured.groupby(before["home"]).mean(), *honoured.groupby(bands).mean()]
    np.testing.assert_allclose(audit.groups["plans_honoured"], expected)
    assert [gate.passed for gate in audit.gates] == [True, False]
    assert audit.gates[1].value == pytest.approx(min(expected))
    shares = [approves(model, advice.followed).mean() for model in models[1:]]
    np.testing.assert_allclose(audit.twins["plans_honoured"], shares)


def test_row_numbers_join_nothing_and_plans_that_never_worked_are_named(models, advice):
    table = advice.followed.reset_index(drop=True)
    with pytest.raises(xstab.XstabError, match="lacks the columns 'income'"):
        xstab.compare(*models[:2], ROWS, adverse=1, advice=table.drop(columns="income"))
    declined = ROWS[~approves(models[0], ROWS)][:5]
    audit = xstab.compare(*models[:2], ROWS, adverse=1, advice=[table, declined], group="key")
    assert f"does not approve 5 of the {len(table) + 5} plans" in " ".join(audit.warnings)
    assert "not split by 'key'" in " ".join(audit.warnings)


def test_advice_by_row_number_is_never_joined_to_a_column_called_id(models):
    rows = ROWS.assign(id=ROWS.index[::-1], extra=ROWS["late"])
    new = linear(income=-1, extra=1)
    advice = xstab.advise(models[0], ROWS, actions=ACTIONS, adverse=1)
    for given in (advice, advice.followed):
        with pytest.raises(xstab.XstabError, match="lacks the columns 'extra'"):
            xstab.compare(models[0], new, rows, adverse=1, id="id", advice=given)


@pytest.mark.parametrize("level", ["NA", "+own"])
def test_a_file_of_plans_keeps_levels_that_look_like_gaps_or_formulas(level, tmp_path):
    tables = (applications(500, seed) for seed in (0, 1))
    both = [
        in_pipeline(xgboost(), sparse_threshold=0).fit(x.replace({"rent": level}), y)
        for x, y in tables
    ]
    rows = ROWS.replace({"rent": level})
    advice = xstab.advise(both[0], rows, actions={"late": ACTIONS["late"]}, **ASKED)
    advice.save(tmp_path / "advice")
    copy = shutil.copy(tmp_path / "advice/followed.csv", tmp_path)
    expected = both[1].predict_proba(advice.followed)[:, 1]
    for file in (copy, tmp_path / "advice/followed.csv", tmp_path / "advice/followed.parquet"):
        audit = xstab.compare(*both, rows, **ASKED, advice=file)
        np.testing.assert_allclose(audit.plans["new_score"], expected, atol=1e-6)
    with pytest.raises(xstab.XstabError, match="Give its folder"):
        xstab.compare(*both, rows, **ASKED, advice=tmp_path / "advice/plans.csv")
    audit = xstab.compare(*both, rows, **ASKED, advice=advice.followed.assign(home="OWNER"))
    assert "'OWNER' in column 'home', which is no known level" in " ".join(audit.warnings)


def test_without_plans_the_audit_says_so_and_advice_holds_is_no_headline(models):
    audit = xstab.compare(*models[:2], ROWS, **ASKED, group="late")
    assert "Advice was not measured" in str(audit) and "typical values" not in str(audit)
    assert "not measured</strong>" in audit.to_html() and audit.summary["advice_holds"].rows
    assert audit.plans is None and not audit.groups.filter(like="plans").size


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fail_under": {"plans_honoured": 0.9}}, "needs plans"),
        ({"actions": {"dept ratio": {"direction": "down"}}}, "Did you mean 'debt ratio'"),
        ({"actions": ACTIONS, "max_changes": 0}, "from 1 to 10"),
        ({"advice": ROWS.assign(late="-")}, "'late' holds '-', which is no number"),
        ({"advice": ROWS.rename(columns={"debt ratio": "Debt_Ratio"})}, "is called 'debt ratio'"),
        ({"advice": ROWS[:0]}, "Advice: The table is empty"),
    ],
)
def test_mistakes_are_named(models, options, message):
    with pytest.raises(xstab.XstabError, match=message):
        xstab.compare(*models[:2], ROWS, **ASKED, **options)


def test_the_command_lists_the_broken_plans_and_the_audit_loads_again(
    models, advice, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for name, model in zip(("old", "new"), models, strict=False):
        joblib.dump(model, f"{name}.joblib")
    ROWS.to_csv("rows.csv", index=False)
    advice.save("advice")
    (tmp_path / "actions.yaml").write_text("late: {direction: down, min: 0}\n")
    command = ["compare", "old.joblib", "new.joblib", "rows.csv", "--adverse=1", "--id=key"]
    gate = ["--fail-under", "plans_honoured=0.99"]
    assert main([*command, "--advice", "advice", "--advice", "advice/followed.csv", *gate]) == 1

    risks = pd.Series(models[1].predict_proba(advice.followed)[:, 1], advice.followed.index)
    broken, loaded = pd.read_csv("comparison/broken_plans.csv"), xstab.load_audit("comparison")
    np.testing.assert_allclose(
        broken["new_score"], np.repeat(np.sort(risks[risks >= 0.5])[::-1], 2), atol=1e-6
    )
    assert loaded.broken_plans["id"].tolist() == broken["id"].tolist()
    assert broken["changes"][0] in loaded.to_html()
    assert any(name.endswith("(advice 1)") for name in loaded.provenance["checksums"])

    assert main([*command, "--actions", "actions.yaml", "--no-page-rows"]) == 0
    assert "The plans that are broken" not in (tmp_path / "comparison/report.html").read_text()
    assert main(command) == 0 and not (tmp_path / "comparison/broken_plans.csv").exists()


def test_a_stabilised_result_shows_the_plans_that_it_and_the_challenger_honour(models, advice):
    partial = advice.followed[list(ACTIONS)].reset_index()
    result = stabilise(*models[:2], ROWS, **ASKED, advice=partial, strength=1, samples=16)
    for side, model in (("challenger", models[1]), ("result", result.model)):
        expected = approves(model, advice.followed).mean()
        assert result.review[side]["plans_honoured"].value == pytest.approx(expected)
    assert "Plans honoured" in str(result)


def test_advice_is_not_judged_at_another_threshold_unawares(models):
    strict = xstab.advise(models[0], ROWS, actions=ACTIONS, threshold=0.3, **ASKED)
    for verb in (xstab.compare, stabilise):
        with pytest.raises(XstabError, match=r"issued at a threshold of 0\.3, and the default"):
            verb(*models[:2], ROWS, advice=strict, **ASKED)
    for threshold in (0.3, 0.5):
        audit = xstab.compare(*models[:2], ROWS, advice=strict, threshold=threshold, **ASKED)
        assert any("issued at a threshold" in each for each in audit.warnings) == (threshold > 0.3)


def test_the_price_counts_an_applicant_once_by_their_riskiest_plan(models):
    advice = xstab.advise(models[0], ROWS, actions=ACTIONS, plans=3, **ASKED)
    options = AuditOptions.of(ASKED | {"advice": advice})
    challenger, result = (match_up((models[0], m), ROWS, options) for m in models[1::-1])
    plans = plans_of(challenger)
    risks = pd.Series(models[1].predict_proba(plans.followed)[:, 1], plans.ids)
    refused = risks[risks >= 0.5]
    worst = refused.groupby(level=0).max()
    price = price_of(plans, challenger, result)
    assert price.rescued == len(refused) > len(worst)
    assert (price.expected, price.extra) == pytest.approx((worst.sum(), (worst - 0.5).sum()))
