"""The recommendation, the claims and the finding, on scores whose answer is known."""

import re

import numpy as np
import pytest

from xstab.report.stability.claims import claims
from xstab.report.stability.findings import findings
from xstab.report.stability.recommendation import recommend
from xstab.report.stability.results import Cell, StudyResults
from xstab.report.stability.section import reasons_table
from xstab.store.scores import Margins, Quantity


def scores(values, trials, rng):
    """Each value with noise of 0.002, unless it is 0."""
    return {
        Quantity(name, 3 if name in ("sa", "ssa") else None): Margins(
            value + bool(value) * rng.normal(0, 0.002, (trials, 1)), np.zeros(0)
        )
        for name, value in values.items()
    }


def study(*models, trials=6, natural=False, seed=0, metric="sa"):
    """Each model is its name, its settings, and the scores that are not the usual ones.

    A name such as `net finetune` has another update than `retrain`.
    """
    cells, rng = [], np.random.default_rng(seed)
    null = "resample" if natural else "rounding"
    for names, settings, given in models:
        name, update, *_ = *names.split(), "retrain"
        usual = dict.fromkeys(["one_class", "base_one_class", "diverged"], 0)
        usual |= {"auc": 0.8, "accuracy": 0.7, "prediction_flips": 0.05, "sa": 0.7, "ssa": 0.4}
        if natural:
            usual |= {"base_auc": 0.8, "log_loss": 0.5, "base_log_loss": 0.5, "score_change": 0.3}
        rows = [(None, None, usual | given), ("lime", None, usual | given)]
        if "null" in given:
            rows.append(("lime", null, {"sa": given["null"]}))
        for explainer, control, values in rows:
            axes = {
                "model": {"kind": "mlp", "batch_size": 128, **settings},
                "shift": {"kind": "gaussian", "sigma": 0.1},
                "update": {"kind": update},
                "explainer": {"kind": explainer},
            }
            labels = (name, "gaussian", 0.1, update, explainer, None, "", control, null)
            cells.append(Cell(*labels, None, axes, (name,), scores(values, trials, rng), {}))
    recommend = {"metric": metric, "k": None, "explainer": None, "tolerance": 0.01}
    return StudyResults("s", {"dataset": "d", "top_k": [3], "recommend": recommend}, cells, "", [])


def test_the_steadiest_accurate_model_is_recommended_with_its_gain():
    recommended = recommend(
        study(
            ("today", {}, {}),
            ("steady", {}, {"sa": 0.85, "auc": 0.795}),
            ("weak", {}, {"sa": 0.95, "auc": 0.78}),
        )
    )
    assert recommended.chosen.model == "steady"
    assert "top-3 sign agreement (sa) under lime is 0.85" in recommended.text
    gain = float(recommended.text.partition("steadiness over today with retrain is ")[2].split()[0])
    assert gain == pytest.approx(0.15, abs=0.004)
    assert "within noise" not in recommended.text


@pytest.mark.parametrize("flaw", ["one_class", "base_one_class", "diverged"])
def test_a_flawed_model_is_never_recommended(flaw):
    flawed = ("flat", {}, {"sa": 0.99, "auc": 0.9, flaw: 1})
    recommended = recommend(study(("today", {}, {}), flawed))
    assert recommended.chosen.model == "today"
    assert "flat with retrain is ruled out" in recommended.text
    assert recommend(study(flawed)).chosen is None


def test_a_model_that_never_reaches_one_half_comes_with_advice_on_the_threshold():
    for share, said in ((0, True), (0.02, False)):
        text = recommend(study(("rare", {}, {"predicted_positive": share}))).text
        assert ("one side of 0.5" in text) == said


def test_a_difference_within_noise_is_said_to_be():
    assert "which is within noise" in recommend(study(("a", {}, {}), ("b", {}, {}))).text
    few = study(("a", {}, {}), ("b", {}, {"sa": 0.9}), trials=4)
    assert "a verdict needs 5 trials" in recommend(few).text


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


def chosen(*models, **options):
    recommended = recommend(study(*models, **options))
    return recommended.chosen.name, recommended.text


def test_among_many_equal_choices_the_first_rarely_loses():
    models = [(f"m{n}", {}, {}) for n in range(10)]
    losses = sum(recommend(study(*models, seed=seed)).chosen.model != "m0" for seed in range(100))
    assert losses <= 5


def test_updates_that_gain_nothing_are_rarely_recommended():
    models = [(f"net {update}", {}, {}) for update in ("retrain", "finetune", "refresh")]
    recommended = [recommend(study(*models, natural=True, seed=seed)) for seed in range(100)]
    assert sum(each.chosen.update != "keep" for each in recommended) <= 5
    assert recommended[0].text.startswith("Keep the base model, net, as it is.")
    assert "No update of it gains beyond noise" in recommended[0].text


def test_with_too_few_trials_the_advice_is_to_stay_with_the_first():
    for natural in (False, True):
        name, text = chosen(("a", {}, {}), ("b", {}, {"sa": 0.9}), trials=4, natural=natural)
        assert name == "a with retrain"
        assert "stay with it" in text


def test_of_two_that_beat_the_first_alike_the_earlier_is_chosen():
    rivals = ("simple", {}, {"sa": 0.9}), ("ensemble", {}, {"sa": 0.9005})
    assert chosen(("today", {}, {}), *rivals)[0] == "simple with retrain"


def test_a_first_choice_that_predicts_worse_is_left_even_for_a_less_steady_one():
    name, text = chosen(("today", {}, {}), ("sharp", {}, {"sa": 0.6, "auc": 0.85}))
    assert name == "sharp with retrain"
    steadier, auc, needed = re.search(
        r"today with retrain is steadier by (\S+) .* changes the AUC by (\S+) .* to (\S+)\.$", text
    ).groups()
    assert [float(steadier), float(auc)] == pytest.approx([0.1, -0.05], abs=0.004)
    assert float(needed) == pytest.approx(0.05, abs=0.004)


@pytest.mark.parametrize("natural", [False, True])
@pytest.mark.parametrize("order", [1, -1])
def test_an_update_that_leaves_the_model_as_it_was_is_named_and_never_wins(natural, order):
    gain = {"auc": 0.85} if natural else {}
    models = [("net", {}, gain), ("net finetune", {}, {"sa": 1, "score_change": 0})][::order]
    name, text = chosen(*models, natural=natural)
    assert name == "net with retrain"
    assert "as it was, and so are no update: net with finetune" in text
    found = study(*models, natural=natural)
    assert findings(found)[0].startswith("When net is retrained")
    assert claims([found]).empty


@pytest.mark.parametrize(
    ("given", "update", "words"),
    [
        ({"auc": 0.85}, "retrain", "Against the base model left alone, it gains an AUC of +0.0"),
        ({"auc": 0.75}, "keep", "No update of it gains beyond noise"),
        ({"log_loss": 0.4}, "keep", "or if the probabilities themselves matter"),
    ],
)
def test_an_update_is_set_against_the_base_model_left_alone(given, update, words):
    name, text = chosen(("net", {}, given), natural=True)
    assert name == f"net with {update}"
    assert words in text


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"null": 0.9}, "more than noise: dealing the same rows at random"),
        ({"null": 0.7}, "cannot be told from noise"),
        ({}, "nothing can be said about the shift itself without the control 'resample'"),
    ],
)
def test_a_natural_shift_is_judged_only_by_its_deals(given, words):
    assert words in findings(study(("net", {}, given), natural=True))[0]


def test_the_metric_can_be_a_figure_of_the_audit():
    models = ("a", {}, {"sa": 0.9, "same_reasons": 0.3}), ("b", {}, {"same_reasons": 0.6})
    assert chosen(*models)[0] == "a with retrain"
    assert chosen(*models, metric="same_reasons")[0] == "b with retrain"


def test_a_study_without_reasons_has_no_table_of_them():
    found = study(("net", {}, {}))
    found.settings["reasons"] = None
    assert reasons_table(found) is None
