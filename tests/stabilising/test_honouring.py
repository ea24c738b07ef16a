"""Issued plans are honoured by the saved model, those of others survive, and fewer rows flip."""

import json

import joblib
import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import torch
from lending import (
    ACTIONS,
    NUMBERS,
    applications,
    before_and_after,
    graded,
    in_pipeline,
    lightgbm,
    overshot,
    xgboost,
)
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer
from small_fits import stabilise
from xgboost import XGBRegressor

import xstab
from xstab.cli.main import main
from xstab.stabilising.pledges import Cut, Pledges

ASKED = {"adverse": 1, "label": "bad", "max_reasons": 2, "progress": False}
OLD, NEW, ROWS = before_and_after(lambda: xgboost(n_estimators=25), count=3000)
EARLIER, LATER = (applications(count, seed)[0] for count, seed in ((500, 7), (1500, 8)))


def advise(model, rows, **options):
    options = {"actions": ACTIONS, "adverse": 1, "progress": False} | options
    return xstab.advise(model, rows, **options)


def risk(model, rows):
    return model.predict_proba(rows)[:, 1]


def as_strict(old, new, rows, score=risk):
    """The challenger's threshold that declines as many of the rows as the old model's 0.5."""
    rows = rows.drop(columns="bad")
    return {"new_threshold": float(np.quantile(score(new, rows), (score(old, rows) < 0.5).mean()))}


def loaded(result, folder):
    return joblib.load(result.save(folder).parent / "model.joblib")


ISSUED = advise(OLD, EARLIER[NUMBERS])


@pytest.fixture(scope="module")
def result():
    return stabilise(OLD, NEW, ROWS, **ASKED, advice=ISSUED, gain=0.3)


def test_the_saved_model_approves_every_issued_plan_at_its_targets_and_beyond(result, tmp_path):
    points, count = overshot(ISSUED, EARLIER[NUMBERS]), len(ISSUED.followed)
    assert (risk(NEW, ISSUED.followed) >= 0.5).mean() > 0.2
    assert risk(loaded(result, tmp_path), points).max() < result.threshold == 0.5
    assert result.passed
    assert {name: n for name, n in result.plans.items() if n} == dict.fromkeys(
        ["issued", "honoured"], count
    ) | {"at_targets": result.plans["at_targets"]}
    assert pd.read_csv(tmp_path / "exceptions.csv").empty
    assert f"honours all {count} issued plans at the targets and beyond them" in " ".join(
        str(result).split()
    )


def test_it_does_not_get_there_by_approving_more(result):
    """The share is set on 750 rows, so on others it is off by their paired standard error."""
    chose = result.frontier.query("chosen or method == 'challenger'")["declined"]
    assert np.ptp(chose) <= np.sqrt(chose.iloc[0] / 750)
    rows = applications(20_000, 10)[0][NUMBERS]
    before, after = ((risk(model, rows) >= 0.5) * 1 for model in (NEW, result.model))
    assert abs(np.mean(after - before)) < np.ptp(chose) + 2 * np.std(after - before) / 750**0.5


def test_the_plans_of_other_applicants_survive_too(result):
    others = advise(OLD, LATER[NUMBERS]).followed
    before, after = ((risk(model, others) < 0.5).mean() for model in (NEW, result.model))
    assert before + 0.15 < after
    rows, seen = ROWS.loc[result.audit.rows["id"], NUMBERS], [EARLIER, ISSUED.followed]
    seen = pd.MultiIndex.from_frame(pd.concat(seen)[NUMBERS].astype("float32"))
    unseen = rows.index[~pd.MultiIndex.from_frame(rows.astype("float32")).isin(seen)]
    reported = advise(OLD, rows).followed.filter(items=unseen, axis=0)
    for side, model in {"challenger": NEW, "result": result.model}.items():
        expected = (risk(model, reported) < 0.5).mean()
        assert result.review[side]["other_plans_honoured"].value == pytest.approx(expected)
    loosely = [side["loose_plans_honoured"].value for side in result.review.values()]
    assert loosely[0] < loosely[1] < 1


def test_the_price_is_the_challengers_estimate_for_the_plans_that_it_would_break(result):
    risks = risk(NEW, ISSUED.followed).astype(float)
    risks = risks[risks >= 0.5]
    price = result.to_dict()["stabilise"]["price"]
    assert price["rescued"] == len(risks)
    assert price["expected"] == pytest.approx(risks.sum())
    assert price["extra"] == pytest.approx((risks - 0.5).sum())


def test_the_page_charts_reasons_and_plans(result):
    page = result.to_html()
    assert 'alt="Sets of reasons kept, against' in page
    assert 'alt="Plans honoured that no fit saw, against' in page


def test_applicants_who_were_issued_a_plan_do_not_count_as_unseen():
    own = advise(OLD, ROWS[NUMBERS][:800])
    found = stabilise(OLD, NEW, ROWS[:800], **ASKED, advice=own, strength=0)
    assert "other_plans_honoured" not in found.review["challenger"]
    assert "plans" not in found.frontier


def test_where_the_aim_forbids_it_the_command_lists_the_rest_and_exits_1(tmp_path, capsys):
    """Strength 0 is the challenger, so the list is of the plans that it breaks."""
    for name, model in {"old": OLD, "new": NEW}.items():
        joblib.dump(model, tmp_path / f"{name}.joblib")
    ROWS[:600].to_csv(tmp_path / "rows.csv", index=False)
    periods = [advise(OLD, part) for part in (EARLIER[NUMBERS][:250], EARLIER[NUMBERS][250:])]
    folders = [f"--advice={each.save(tmp_path / str(n)).parent}" for n, each in enumerate(periods)]
    files = [str(tmp_path / name) for name in ("old.joblib", "new.joblib", "rows.csv")]
    flags = ["--adverse=1", "--strength=0", f"--out={tmp_path / 'out'}"]
    assert main(["stabilise", *files, *folders, *flags]) == 1

    listed = pd.read_csv(tmp_path / "out/exceptions.csv").set_index("id")
    assert f"lists the other {len(listed)}" in " ".join(capsys.readouterr().out.split())
    for advice in periods:
        worst = risk(NEW, overshot(advice, EARLIER[NUMBERS], 200)).reshape(-1, 200).max(axis=1)
        at_targets = advice.followed.index[risk(NEW, advice.followed) >= 0.5]
        assert set(advice.followed.index[worst >= 0.5]) <= set(listed.index)
        assert (listed.loc[at_targets, "declined"] == "at the targets").all()
    assert (listed["advice"] == 1 + (listed.index >= 250)).all()
    assert listed["worst_score"].min() >= 0.5
    assert listed["challenger_score"].is_monotonic_decreasing
    assert not json.loads((tmp_path / "out/summary.json").read_text("utf-8"))["passed"]


def test_an_aim_that_is_too_high_gives_the_model_that_honours_most():
    found = stabilise(OLD, NEW, ROWS, **ASKED | {"label": None}, advice=ISSUED, gain=0.93)
    point = found.frontier.query("chosen").iloc[0]
    assert point["gain"] >= 0.93
    assert not found.passed
    assert 0 < found.plans["broken"] < (risk(NEW, ISSUED.followed) >= 0.5).sum()
    broken = ISSUED.followed.index[risk(found.model, ISSUED.followed) >= 0.5]
    assert set(found.exceptions.query("declined == 'at the targets'")["id"]) == set(broken)
    assert "To honour by exception" in found.to_html()
    assert any("With a `new_threshold` of 0.5" in note for note in found.notes)


def test_plans_that_the_old_model_declines_or_that_change_a_dropped_column_are_set_aside():
    kept = ["income", "late"]
    new = xgboost().fit(applications(2500, 1)[0][kept], applications(2500, 1)[1])
    stale = advise(NEW, EARLIER[NUMBERS])
    found = stabilise(OLD, new, ROWS[:600], **ASKED, advice=stale, strength=0)
    dropped = set(stale.plans.query("feature == 'debt ratio'")["id"])
    declined = set(stale.followed.index[risk(OLD, stale.followed) >= 0.5]) - dropped
    assert dropped and declined
    assert found.set_aside.groupby("why")["id"].agg(set).to_dict() == {
        "changes a dropped column": dropped,
        "declined by the old model": declined,
    }
    left = stale.followed.drop(index=[*dropped, *declined])
    assert found.plans["honoured"] + found.plans["broken"] == len(left) > 0
    assert set(found.exceptions["id"]) <= set(left.index)
    assert found.audit.summary["plans_honoured"].rows == len(left)


def test_it_claims_no_more_than_was_checked():
    def said(new, advice):
        found = stabilise(OLD, new, ROWS[:600], **ASKED, advice=advice, strength=0)
        return " ".join(str(found).split())

    assert "Nothing beyond those was promised or checked" in said(OLD, ISSUED.followed)
    assert "every point that was tried beyond them" in said(lambda rows: risk(OLD, rows), ISSUED)


def test_with_every_plan_set_aside_it_says_so_and_misses_a_gate_on_them():
    declined = EARLIER[NUMBERS][risk(OLD, EARLIER[NUMBERS]) >= 0.5]
    gate = {"fail_under": {"plans_honoured": 0.1}}
    found = stabilise(OLD, NEW, ROWS[:600], **ASKED, **gate, advice=declined, strength=0)
    assert (found.plans["set_aside"], len(found.exceptions)) == (len(declined), 0)
    assert "held to none of the issued plans" in " ".join(str(found).split())
    assert not found.passed


def test_an_applicant_who_has_changed_since_is_not_taken_to_have_been_told_to():
    kept, rows = ["income", "late"], ROWS[:600].assign(loan=range(600))
    new = xgboost().fit(applications(2500, 1)[0][kept], applications(2500, 1)[1])
    plans = advise(OLD, EARLIER[NUMBERS], actions={"late": ACTIONS["late"]}).followed
    plans = plans.reset_index(names="loan")
    found = stabilise(OLD, new, rows, **ASKED, id="loan", advice=plans, strength=0)
    assert not found.plans["set_aside"]
    assert any("does not say what was changed" in note for note in found.notes)


def test_the_exceptions_stay_with_the_model_that_they_are_of(tmp_path):
    stabilise(OLD, NEW, ROWS[:600], **ASKED, advice=ISSUED, strength=0).save(tmp_path)
    listed = (tmp_path / "exceptions.csv").read_bytes()
    kept = stabilise(OLD, OLD, ROWS[:600], **ASKED, advice=ISSUED)
    assert str(kept).startswith("Keep the old model. It honours all")
    kept.save(tmp_path)
    assert (tmp_path / "exceptions.csv").read_bytes() == listed


def test_the_order_of_the_plans_changes_nothing():
    def scores(step):
        advice = advise(OLD, EARLIER[NUMBERS][:150][::step])
        found = stabilise(OLD, NEW, ROWS[:800], **ASKED, advice=advice, strength=0.3)
        return risk(found.model, LATER[NUMBERS])

    np.testing.assert_allclose(scores(1), scores(-1), atol=1e-6)


def test_with_actions_alone_it_keeps_the_plans_of_applicants_whom_it_has_not_seen():
    others = advise(OLD, LATER[NUMBERS], margin=0.1).followed
    plain, found = (
        stabilise(OLD, NEW, ROWS, **ASKED, strength=0.5, **more)
        for more in ({}, {"actions": ACTIONS, "margin": 0.1})
    )
    before, after = ((risk(each.model, others) < 0.5).mean() for each in (plain, found))
    assert before + 0.1 < after
    assert found.passed and found.plans is None
    assert found.review["result"]["plans_honoured"] == found.audit.summary["plans_honoured"]


KINDS = {
    "a Pipeline with text": (lambda: in_pipeline(lightgbm(n_estimators=25)), lambda rows: rows),
    "calibrated": (lambda: CalibratedClassifierCV(xgboost(), cv=2), lambda rows: rows[NUMBERS]),
    "additive": (
        lambda: make_pipeline(SplineTransformer(4), LogisticRegression(C=10)),
        lambda rows: rows[NUMBERS],
    ),
    "a forest": (
        lambda: RandomForestClassifier(20, max_depth=5, random_state=0),
        lambda rows: rows[NUMBERS],
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_honours_its_plans_in_its_own_class(kind, tmp_path):
    make, form = KINDS[kind]
    old, new, rows = before_and_after(make, form)
    applicants = form(EARLIER[:200])
    actions = ACTIONS | ({"home": {"to": ["own"]}} if "home" in rows else {})
    advice = advise(old, applicants, actions=actions)
    points = overshot(advice, applicants)
    asked = ASKED | as_strict(old, new, rows)
    assert risk(new, points).max() >= asked["new_threshold"]
    found = stabilise(old, new, rows, **asked, advice=advice, strength=0.3)
    model = loaded(found, tmp_path)
    assert type(model) is type(new)
    assert risk(model, points).max() < found.threshold
    assert found.passed


def test_where_the_first_class_is_adverse_the_librarys_own_file_honours_them(tmp_path):
    old, new, rows = before_and_after(lambda: lightgbm(n_estimators=25))
    flipped = {n: {"direction": "either"} for n in ("income", "late")}
    rows, applicants = (each.rename(columns=str) for each in (rows, EARLIER[NUMBERS][:200]))
    advice = advise(old, applicants, actions=flipped, adverse=0, threshold=0.6)
    found = stabilise(
        old, new, rows, **ASKED | {"adverse": 0}, threshold=0.6, advice=advice, strength=0.3
    )
    booster = lgb.Booster(model_file=found.save(tmp_path).parent / "model.txt")
    points = overshot(advice, applicants)
    assert (1 - risk(new, points)).max() >= 0.6 > (1 - booster.predict(points)).max()


def test_a_regressor_and_a_model_of_several_classes_honour_them():
    few, many, recent = (graded(count, seed) for seed, count in enumerate((150, 2500, 1200)))
    applicants, codes = EARLIER[NUMBERS][:150], {"good": 0, "fair": 1, "poor": 2, "bad": 3}
    ways = [
        (
            lambda rows: XGBRegressor(n_estimators=20, max_depth=3).fit(rows[0][NUMBERS], rows[2]),
            {"adverse": "high", "threshold": 1100},
            lambda model, rows: model.predict(rows),
        ),
        (
            lambda rows: xgboost().fit(rows[0][NUMBERS], pd.Series(rows[1]).map(codes)),
            {"adverse": [2, 3], "threshold": 0.5},
            lambda model, rows: model.predict_proba(rows)[:, 2:].sum(axis=1),
        ),
    ]
    for fit, asked, score in ways:
        old, new = fit(few), fit(many)
        advice = advise(old, applicants, **asked)
        found = stabilise(old, new, recent[0][NUMBERS], **asked, advice=advice, strength=0.3)
        points = overshot(advice, applicants)
        assert score(new, points).max() >= found.threshold > score(found.model, points).max()


@pytest.mark.parametrize(
    "device",
    [
        "cpu",
        pytest.param(
            "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
        ),
    ],
)
def test_a_network_honours_them_and_declines_the_challengers_share(device):
    def tensor(table):
        return torch.tensor(np.array(table, dtype=np.float32), device=device)

    def scores(model, table):
        return model(tensor(table)).sigmoid().detach().cpu().numpy()[:, 0]

    def trained(count, seed):
        torch.manual_seed(seed)
        layers = torch.nn.Linear(3, 16), torch.nn.Tanh(), torch.nn.Linear(16, 1)
        model, (rows, labels) = torch.nn.Sequential(*layers).to(device), applications(count, seed)
        optimiser, loss = torch.optim.Adam(model.parameters(), 0.05), torch.nn.BCEWithLogitsLoss()
        for _ in range(100):
            optimiser.zero_grad()
            loss(model(tensor(rows[NUMBERS]))[:, 0], tensor(labels)).backward()
            optimiser.step()
        return model

    old, new, applicants = trained(120, 0), trained(2500, 1), EARLIER[NUMBERS][:150]
    advice = advise(old, applicants)
    asked = ASKED | as_strict(old, new, ROWS, scores)
    found = stabilise(old, new, ROWS[:1200], **asked, advice=advice, strength=0.3)
    points = overshot(advice, applicants)
    assert scores(new, points).max() >= found.threshold > scores(found.model, points).max()
    cut = asked["new_threshold"]
    assert found.threshold == cut
    shares = [(scores(model, LATER[NUMBERS]) >= cut).mean() for model in (new, found.model)]
    assert shares[1] == pytest.approx(shares[0], abs=0.04)


@pytest.mark.parametrize(
    ("name", "limit"), [("newly_declined", 0.045), ("negative_flip_rate", 0.033)]
)
def test_a_penalty_holds_flips_under_a_limit_that_no_other_candidate_keeps(name, limit):
    """The old model never saw how much late payments count."""
    rows, bad = applications(1500, 3)
    old = xgboost(n_estimators=25).fit(rows[NUMBERS].assign(late=0), bad)
    asked = ASKED | as_strict(old, NEW, ROWS) | {"gain": 0.8}
    found = stabilise(old, NEW, ROWS, **asked, fail_over={name: limit})
    points = found.frontier.query("gain >= 0.8")
    assert points.loc[~points["method"].str.contains("against flips"), name].min() > limit
    assert points.query("chosen")[name].item() <= limit

    rows, bad = applications(5000, 9)
    before, after = (
        risk(old, rows[NUMBERS]) >= 0.5,
        risk(found.model, rows[NUMBERS]) >= found.threshold,
    )
    flips = ~before & after if name == "newly_declined" else (before == bad) & (after != bad)
    assert flips.mean() < limit + 0.015


def test_the_slopes_of_the_pledges_cost_are_its_derivatives():
    rng = np.random.default_rng(0)
    cut = Cut(rng.normal(size=40), 0.3, -2.0, 0.3, offset=0.05)
    pledges = Pledges.of(np.zeros((9, 1)), rng.random(9), 0.15, rng.choice([-1, 1], 9))
    scores = rng.normal(size=49)

    def cost(scores):
        return cut.cost(pledges, scores[:9], scores[9:])

    steps = [(cost(scores + 1e-7 * way)[0] - cost(scores)[0]) / 1e-7 for way in np.eye(49)]
    np.testing.assert_allclose(np.concatenate(cost(scores)[1:]), steps, atol=1e-4)
