"""Which point of the frontier is chosen, on which rows, and what the command says of it."""

import json
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from lending import NUMBERS, applications, before_and_after, xgboost
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from small_fits import stabilise

import xstab
from xstab.audit.api import settled
from xstab.audit.gathering.reading import match_up
from xstab.cli.main import main
from xstab.errors import XstabError
from xstab.stabilising.judge import gains_beyond_noise
from xstab.stabilising.parts import outcomes, split
from xstab.stabilising.penalties import PENALTIES

ASKED = {"adverse": 1, "label": "bad", "max_reasons": 2, "progress": False}
OLD, NEW, ROWS = before_and_after(xgboost, count=4000)


@pytest.fixture(scope="module")
def result():
    """With the budget that is shipped."""
    return xstab.stabilise(OLD, NEW, ROWS, **ASKED)


def parts_of(rows, **options):
    setting = match_up((OLD, NEW), rows, settled(ASKED | options)[0])
    return split(setting, outcomes(setting), None)


def test_by_default_it_keeps_most_with_nine_tenths_of_the_gain(result):
    points = result.frontier
    refits = {"refit", "refit with labels", "refit of a blend"}
    remedies = {"old model", "challenger", "recalibrated", "blend", "more rounds"}
    assert set(points["method"]) == refits | remedies
    assert points.query("chosen").index == points.query("gain >= 0.9")["kept"].idxmax()


def test_the_frontiers_figures_are_those_of_sklearn_and_of_an_audit(result):
    rows = ROWS.iloc[parts_of(ROWS)["choose"].positions]
    old, new, own = (
        roc_auc_score(rows["bad"], model.predict_proba(rows[NUMBERS])[:, 1])
        for model in (OLD, NEW, result.model)
    )
    (point,) = result.frontier.query("chosen").itertuples()
    assert (result.gain_by, point.gain) == ("auc", pytest.approx((own - old) / (new - old)))
    approved = rows[(OLD.predict(rows[NUMBERS]) == 0) & (NEW.predict(rows[NUMBERS]) == 0)]
    audit = xstab.compare(OLD, result.model, rows, **ASKED, reference=approved)
    assert point.kept == pytest.approx(1 - audit.summary["reasons_changed"].value)


def test_with_keep_it_is_the_most_accurate_that_keeps_so_much():
    points = stabilise(OLD, NEW, ROWS, **ASKED, keep=0.9).frontier
    assert points.query("chosen").index == points.query("kept >= 0.9")["gain"].idxmax()


def test_rows_fit_choose_or_report_and_none_does_two(result):
    parts = {name: set(part.positions) for name, part in parts_of(ROWS).items()}
    assert sorted(at for each in parts.values() for at in each) == [*range(len(ROWS))]
    assert set(result.audit.rows["id"]) == parts["report"]
    assert result.parts == {"fit": 2000, "choose": 1000, "report": 1000}


def test_the_rows_of_one_id_stay_together_and_their_order_changes_nothing():
    rows = ROWS.assign(customer=ROWS.index // 4)

    def customers(rows):
        parts = parts_of(rows, id="customer")
        return [set(rows["customer"].iloc[part.positions]) for part in parts.values()]

    assert sum(map(len, customers(rows))) == 1000
    assert customers(rows[::-1]) == customers(rows)


def test_a_challenger_that_differs_only_by_chance_rarely_gains():
    def gains(seed):
        train, labels = applications(500, seed)
        pair = (xgboost(subsample=0.5, random_state=n).fit(train[NUMBERS], labels) for n in (0, 1))
        rows = ROWS.sample(500, random_state=seed)
        setting = match_up(pair, rows, settled(ASKED)[0])
        return gains_beyond_noise(setting, outcomes(setting))[0]

    assert sum(map(gains, range(20))) <= 4


@pytest.mark.parametrize("asked", [ASKED, {"adverse": 1}])
def test_without_a_gain_the_advice_is_to_keep_the_old_model(asked, tmp_path):
    other = OLD if "label" in asked else NEW
    result = stabilise(NEW, other, ROWS[:600], **asked)
    assert (result.model, result.passed) == (NEW, True)
    assert str(result).startswith("Keep the old model.")
    assert not list(result.save(tmp_path).parent.glob("model.*"))


def test_any_other_pair_is_blended_and_needs_no_labels_or_names():
    old, new, rows = before_and_after(
        lambda: RandomForestClassifier(10, max_depth=4, random_state=0), count=600
    )
    matrix = rows[NUMBERS].to_numpy()

    def as_function(model):
        return lambda rows: model.predict_proba(pd.DataFrame(rows, columns=NUMBERS))[:, 1]

    old, new = as_function(old), as_function(new)
    result = stabilise(old, new, matrix, adverse=1, max_reasons=1, gain=0.5, progress=False)
    assert (result.method, result.gain_by) == ("blend", "closeness")
    blend = old(matrix) + result.setting * (new(matrix) - old(matrix))
    np.testing.assert_allclose(result.model.predict_proba(matrix)[:, 1], blend)
    np.testing.assert_allclose(result.audit.rows["new_score"], blend[result.audit.rows["id"]])


def test_with_the_other_class_adverse_and_reason_codes_it_keeps_those_reasons():
    codes = {"Money": ["income", "debt ratio"]}
    asked = ASKED | {"adverse": 0, "reasons": codes, "max_reasons": 1}
    review = stabilise(OLD, NEW, ROWS[:2000], **asked, strength=10).review
    assert review["result"]["same_reasons"].value > review["challenger"]["same_reasons"].ci_high


@pytest.mark.parametrize("name", PENALTIES)
def test_a_penalty_has_its_gradient_and_costs_nothing_at_the_old_values(name):
    rng = np.random.default_rng(0)
    old = rng.permuted(np.tile([0.9, 0.6, 0.3, -0.3, -0.6], (30, 1)), axis=1)
    penalty, step = PENALTIES[name](old, 4), 1e-3 * rng.normal(size=old.shape)
    assert penalty(old, slice(None))[0] == pytest.approx(0, abs=1e-12)
    values = old + rng.normal(size=old.shape)
    up, down = (penalty(values + each, slice(None))[0] for each in (step, -step))
    assert (up - down) / 2 == pytest.approx((penalty(values, slice(None))[1] * step).sum(), 0.01)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"keep": 80}, "`keep` must be from 0 to 1"),
        ({"keep": 0.8, "strength": 1}, "not both"),
        ({"max_loss": 0.01, "keep": 0.8}, "not both"),
        ({"max_loss": 0.01, "label": None}, "`max_loss` needs the outcomes"),
        ({"max_trees": 2.5}, "`max_trees` must be a whole number"),
        ({"max_trees": 4, "strength": 0}, "8 trees are over"),
        ({"treshold": 0.3}, "Did you mean"),
        ({"adverse": None}, "Say which class is adverse"),
        ({"threshold": 0.999, "reference": "all"}, "too few to fit"),
    ],
)
def test_a_mistake_is_named(changes, message):
    with pytest.raises(XstabError, match=message):
        stabilise(OLD, NEW, ROWS[:300], **ASKED | changes)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    OLD.save_model("old.json")
    joblib.dump(NEW, "new.joblib")
    ROWS[:2000].to_csv("rows.csv", index=False)

    def run(words):
        status = main(f"{words} rows.csv --adverse 1 --max-reasons 2 --quiet".split())
        return status, " ".join("".join(capsys.readouterr()).split())

    return run


def test_a_missed_gate_names_the_command_whose_model_then_passes_it(command):
    gate = "--fail-under same_reasons=0.85"
    status, text = command(f"compare old.json new.joblib {gate}")
    assert status == 1
    assert "xstab stabilise" in text
    assert command("stabilise old.json new.joblib --label bad --keep 0.9")[0] == 0
    summary = json.loads(Path("stabilised/summary.json").read_bytes())["stabilise"]
    assert len(pd.read_csv("stabilised/frontier.csv")) == len(summary["frontier"])
    assert "The frontier" in Path("stabilised/report.html").read_text()
    assert command(f"compare old.json stabilised/model.json {gate} --out stabilised")[0] == 0
    assert Path("stabilised/model.json").exists()


def test_if_no_point_qualifies_it_says_so_and_names_the_earlier_model_that_stays(command):
    assert command("stabilise old.json new.joblib --strength 1")[0] == 0
    earlier = Path("stabilised/model.json").read_bytes()
    # Without labels the gain is closeness to the challenger, so no other model has all of it.
    status, text = command("stabilise old.json new.joblib --gain 1")
    assert (status, "No model was made." in text) == (1, True), text
    assert "still holds 'model.joblib', 'model.json' of an earlier run" in text
    assert Path("stabilised/model.json").read_bytes() == earlier
    assert command("stabilise old.json new.joblib --strength 9 --max-trees 8")[0] == 0
    assert Path("stabilised/model.json").read_bytes() != earlier


def test_where_the_old_model_stays_the_gates_judge_it(command):
    worse = "stabilise new.joblib old.json --label bad --fail-under"
    status, text = command(f"{worse} same_reasons=0.99")
    assert (status, "Gate passed: same_reasons is 1.000" in text) == (0, True)
    assert "is worse than the old model" in text
    status, text = command(f"{worse} auc_gain=0.01")
    assert (status, "Gate missed: auc_gain is 0.000" in text) == (1, True)


def test_max_loss_takes_the_steadiest_within_it_even_if_the_challenger_is_no_better():
    train, labels = applications(2500, 7)
    twin = xgboost().fit(train[NUMBERS], labels)
    assert not stabilise(NEW, twin, ROWS, **ASKED).is_new
    result = stabilise(NEW, twin, ROWS, **ASKED, max_loss=0.002)
    points = result.frontier.query("method not in ('old model', 'recalibrated')")
    within = points[points["auc"] >= points["auc"].iloc[0] - 0.002]
    assert points.query("chosen")["kept"].item() == within["kept"].max() > points["kept"].iloc[0]

    rows = ROWS.loc[result.audit.rows["id"]]
    old, new, own = (
        roc_auc_score(rows["bad"], model.predict_proba(rows[NUMBERS])[:, 1])
        for model in (NEW, twin, result.model)
    )
    verdict = result.to_dict()["verdict"]
    assert f"AUC is {old:.3f}, the challenger's {new:.3f} and the result's {own:.3f}" in verdict
    assert f"by {own - new:+z.3f}" in verdict
    assert "gain" not in verdict
    assert "<h2>The frontier</h2>" in result.to_html()


def test_a_gate_steers_the_choice():
    gate = {"fail_under": {"same_reasons": 0.9}}
    free, steered = (stabilise(OLD, NEW, ROWS, **ASKED, keep=0.3, **more) for more in ({}, gate))
    assert free.review.get("result", free.review["challenger"])["same_reasons"].value < 0.9
    assert steered.frontier.query("chosen")["kept"].item() >= 0.9
    assert steered.passed == (steered.review["result"]["same_reasons"].value >= 0.9)  # other rows
    assert any("gates steered" in note for note in steered.notes)
