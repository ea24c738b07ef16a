"""The margin that makes advice last."""

import numpy as np
import pandas as pd
import pytest
from lending import NUMBERS, applications, linear, xgboost
from scipy.special import expit
from scipy.stats import norm

import xstab

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame({"a": RNG.uniform(0, 4, 900), "b": RNG.standard_normal(900)})
ASKED = {
    "actions": {"a": {"direction": "down", "min": -20, "step": 0.001, "per": 1}},
    "adverse": 1,
    "progress": False,
}


def test_the_margin_is_the_quantile_of_what_the_last_update_moved():
    """The update added b to the log-odds, so a plan survives if its margin is above its b."""
    earlier, model = linear(a=1, b=0), linear(a=1, b=1)
    advice = xstab.advise(model, ROWS, holds=0.9, earlier=earlier, **ASKED)
    assert advice.passed
    assert advice.margin == pytest.approx(np.quantile(ROWS["b"], 0.9), abs=0.08)
    for line in advice.survival.itertuples():
        assert line.survival == pytest.approx((ROWS["b"] < line.margin).mean(), abs=0.003)
        assert line.effort == pytest.approx(ROWS["a"].mean() + line.margin, abs=0.002)
    assert model.decision_function(advice.followed) == pytest.approx(-advice.margin, abs=0.0011)
    before = model.decision_function(ROWS)
    before = before[before >= 0].mean()
    assert f"effort from {before:.2f} to {before + advice.margin:.2f}" in " ".join(advice.findings)


def test_the_earlier_model_has_its_own_threshold():
    options = {"holds": 0.99, "earlier": linear(a=1, b=0), "earlier_threshold": expit(0.5)}
    advice = xstab.advise(linear(a=1, b=0), ROWS, **options, **ASKED)
    assert 0.5 <= advice.margin < 0.53


def test_twins_judge_the_models_own_plans_and_speak_only_for_chance():
    twins = [linear(a=1, b=0.5), linear(a=1, b=-0.5)]
    advice = xstab.advise(linear(a=1, b=0), ROWS, holds=0.8, twins=twins, **ASKED)
    assert advice.margin == pytest.approx(0.5 * norm.ppf(0.8), abs=0.05)
    assert "only for chance" in " ".join(advice.findings)


def test_twins_are_made_from_the_training_rows():
    rows, labels = applications(500, 0)
    model = xgboost(subsample=0.6).fit(rows[NUMBERS], labels)
    train, actions = rows[NUMBERS].assign(bad=labels), {"debt ratio": {"direction": "down"}}
    options = {"actions": actions, "holds": 0.8, "train": train, "label": "bad", "refits": 3}
    advice = xstab.advise(model, applications(400, 1)[0][NUMBERS], **ASKED | options)
    assert advice.margin > 0
    assert "3 twins" in advice.findings[1]


def test_it_says_when_no_margin_is_enough():
    """The present model ignores a, so no plan moves it."""
    options = {"holds": 0.9, "earlier": linear(a=1, b=0)}
    advice = xstab.advise(linear(a=1e-6, b=1), ROWS, **options, **ASKED)
    assert not advice.passed
    assert "No margin is enough for 90.0%" in advice.findings[1]


def test_a_given_margin_is_judged_too():
    advice = xstab.advise(linear(a=1, b=1), ROWS, margin=0.123, earlier=linear(a=1, b=0), **ASKED)
    found = advice.survival.set_index("margin").loc[0.123, "survival"]
    assert (advice.margin, found) == (0.123, pytest.approx((ROWS["b"] < 0.123).mean(), abs=0.003))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"holds": 0.9}, "needs a retraining to learn from"),
        ({"holds": 90}, "holds: should be less than or equal to 1"),
        ({"holds": 0.9, "margin": 1}, "but not both"),
        ({"margin": -1}, "margin: should be greater than or equal to 0"),
        ({"earlier_threshold": 0.2}, "needs the `earlier` model"),
        ({"earlier": linear(a=1), "twins": [linear(a=1)]}, "but not both"),
        ({"earlier": linear(-99, a=1, b=0)}, "The earlier model declines none"),
        ({"earlier": linear(a=1, c=1)}, "Earlier model: It needs columns"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(xstab.XstabError, match=message):
        xstab.advise(linear(a=1, b=1), ROWS, **ASKED, **options)
