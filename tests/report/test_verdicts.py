"""The recommendation, the claims and the finding, on scores whose answer is known."""

import numpy as np
import pytest

from xstab.report.stability.advice import advise
from xstab.report.stability.claims import claims
from xstab.report.stability.findings import findings
from xstab.report.stability.results import Cell, StudyResults
from xstab.store.scores import Margins, Quantity


def scores(values, trials, rng):
    """Each value with noise of 0.002, unless it is 0."""
    return {
        Quantity(name, 3 if name in ("sa", "ssa") else None): Margins(
            value + bool(value) * rng.normal(0, 0.002, (trials, 1)), np.zeros(0)
        )
        for name, value in values.items()
    }


def study(*models, trials=6):
    """Each model is its name, its settings, and the scores that are not the usual ones."""
    cells, rng = [], np.random.default_rng(0)
    for name, settings, given in models:
        usual = dict.fromkeys(["one_class", "base_one_class", "diverged"], 0)
        usual |= {"auc": 0.8, "accuracy": 0.7, "prediction_flips": 0.05, "sa": 0.7, "ssa": 0.4}
        rows = [(None, None, usual | given), ("lime", None, usual | given)]
        if "null" in given:
            rows.append(("lime", "rounding", {"sa": given["null"]}))
        for explainer, control, values in rows:
            axes = {
                "model": {"kind": "mlp", **settings},
                "shift": {"kind": "gaussian", "sigma": 0.1},
                "update": {"kind": "retrain"},
                "explainer": {"kind": explainer},
            }
            names = (name, "gaussian", 0.1, "retrain", explainer, None, "", control, "rounding")
            cells.append(Cell(*names, None, axes, (name,), scores(values, trials, rng), {}))
    recommend = {"metric": "sa", "k": None, "explainer": None, "tolerance": 0.01}
    return StudyResults("s", {"dataset": "d", "top_k": [3], "recommend": recommend}, cells, "", [])


def test_the_steadiest_accurate_model_is_recommended_with_its_gain():
    advice = advise(
        study(
            ("today", {}, {}),
            ("steady", {}, {"sa": 0.85, "auc": 0.795}),
            ("weak", {}, {"sa": 0.95, "auc": 0.78}),
        )
    )
    assert advice.chosen.model == "steady"
    assert "top-3 sign agreement (sa) under lime is 0.85" in advice.text
    gain = float(advice.text.partition("The gain over today with retrain is ")[2].split()[0])
    assert gain == pytest.approx(0.15, abs=0.004)
    assert "within noise" not in advice.text


@pytest.mark.parametrize("flaw", ["one_class", "base_one_class", "diverged"])
def test_a_flawed_model_is_never_recommended(flaw):
    flawed = ("flat", {}, {"sa": 0.99, "auc": 0.9, flaw: 1})
    advice = advise(study(("today", {}, {}), flawed))
    assert advice.chosen.model == "today"
    assert "flat with retrain is ruled out" in advice.text
    assert advise(study(flawed)).chosen is None


def test_a_model_that_never_reaches_one_half_comes_with_advice_on_the_threshold():
    for share, said in ((0, True), (0.02, False)):
        text = advise(study(("rare", {}, {"predicted_positive": share}))).text
        assert ("one side of 0.5" in text) == said


def test_a_difference_within_noise_is_said_to_be():
    assert "which is within noise" in advise(study(("a", {}, {}), ("b", {}, {}))).text
    few = study(("a", {}, {}), ("b", {}, {"sa": 0.9}), trials=4)
    assert "a verdict needs 5 trials" in advise(few).text


@pytest.mark.parametrize(
    ("decayed", "trials", "stability", "accuracy"),
    [
        ({"sa": 0.8}, 6, "holds", "holds"),
        ({"sa": 0.6, "accuracy": 0.65}, 6, "does not hold", "does not hold"),
        ({"accuracy": 0.69}, 6, "unclear", "unclear"),
        ({"sa": 0.8}, 4, "unclear", "unclear"),
    ],
)
def test_a_verdict_follows_the_paired_interval(decayed, trials, stability, accuracy):
    models = ("more", {"weight_decay": 0.01}, decayed), ("less", {"weight_decay": 0}, {})
    assert claims([study(*models, trials=trials)]).set_index("claim")["verdict"].to_dict() == {
        "More weight decay is more stable": stability,
        "Accuracy is unaffected": accuracy,
    }


def test_a_model_that_learnt_nothing_is_no_evidence_of_stability():
    dead = ("dead", {"weight_decay": 1}, {"sa": 1, "accuracy": 0.5, "one_class": 1})
    models = dead, ("some", {"weight_decay": 0.1}, {"sa": 0.6}), ("none", {"weight_decay": 0}, {})
    found = claims([study(*models)])["mean"]  # of stability, then of accuracy
    assert found.tolist() == pytest.approx([-0.1, -0.2], abs=0.004)


def test_a_small_study_does_not_erase_a_verdict():
    def pair(name, trials):
        more, less = (name, {"weight_decay": 1}, {"sa": 0.8}), (f"{name}0", {"weight_decay": 0}, {})
        return study(more, less, trials=trials)

    first = claims([pair("a", 6), pair("b", 2)]).iloc[0]
    assert (first["verdict"], first["pairs"]) == ("holds", 6)


def test_models_that_differ_in_two_settings_test_no_claim():
    models = [(f"m{n}", {"weight_decay": n, "batch_size": n}, {}) for n in (1, 2)]
    assert claims([study(*models)]).empty


@pytest.mark.parametrize(
    ("given", "trials", "words"),
    [
        ({"null": 0.9}, 6, "more than noise: noise as small as a rounding error alone gives 0.90"),
        ({"null": 0.7}, 6, "cannot be told from noise"),
        ({"null": 0.9}, 3, "With fewer than 5 trials"),
        ({}, 6, "Add the control 'rounding'"),
    ],
)
def test_the_finding_says_whether_a_change_is_more_than_noise(given, trials, words):
    (finding,) = findings(study(("net", {}, given), trials=trials))
    assert "change for 60% of held-out rows" in finding
    assert words in finding
