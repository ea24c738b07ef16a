"""The audit's explainers against `shap` and closed forms, and their agreement with themselves."""

import numpy as np
import pandas as pd
import pytest
import torch
from lending import lightgbm, linear, xgboost
from scipy.special import expit
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier

import xstab
from xstab.audit.gathering import explaining
from xstab.explainers.backgrounds import sample_background
from xstab.explainers.engines.shap import shap

RNG = np.random.default_rng(0)
# Eighths are exact in float32, in which shap keeps its thresholds.
TABLE = pd.DataFrame(RNG.normal(0, 8, (600, 12)).round() / 8, columns=[*"abcdefghijkl"])
WEIGHTS = np.linspace(1, -1, 12)
LABELS = TABLE @ WEIGHTS + TABLE["a"] * TABLE["b"] + RNG.logistic(size=600) > 0
ROWS, REFERENCE = TABLE[:40], TABLE[40:70]


def tangled(rows):
    values = rows[[*"abcdefghijkl"]].to_numpy()
    return expit(np.sin(3 * values @ WEIGHTS) + values[:, :3].prod(axis=1))


@pytest.mark.parametrize(
    "model",
    [
        xgboost(max_depth=6),
        lightgbm(num_leaves=25, min_child_samples=5),
        GradientBoostingClassifier(n_estimators=8, random_state=0),
        RandomForestClassifier(3, random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_our_tree_values_are_those_of_shap(model):
    model.fit(TABLE, LABELS)
    # Off the grid, no value lies on a threshold.
    rows, reference = ROWS + 0.01, REFERENCE + 0.01
    result = xstab.compare(model, model, rows, adverse=1, reference=reference)
    assert result.settings["old"]["engine"] == "leaves"
    explainer = shap.TreeExplainer(model, reference, feature_perturbation="interventional")
    wanted = explainer.shap_values(rows).reshape(*rows.shape, -1)[..., -1]
    np.testing.assert_allclose(result.old_attributions, wanted, atol=1e-5)


def test_deep_trees_get_a_drawn_background_whose_noise_is_measured(monkeypatch):
    model = RandomForestClassifier(3, random_state=0).fit(TABLE, LABELS)
    whole = xstab.compare(model, model, ROWS, adverse=1, reference=TABLE)
    monkeypatch.setattr(explaining, "LEAF_PAIRS", 0)
    drawn = xstab.compare(model, model, ROWS, adverse=1, reference=TABLE)
    assert (whole.settings["background"], drawn.settings["background"]) == (600, 100)
    np.testing.assert_allclose(drawn.old_attributions, whole.old_attributions, atol=0.05)
    assert 0.7 < drawn.self_agreement["old"]["sa"].value < 1


def test_our_additive_values_are_those_of_shap():
    model = linear(**dict(zip(TABLE, WEIGHTS, strict=True)))
    result = xstab.compare(model, model, ROWS, adverse=1, reference=REFERENCE)
    assert result.settings["old"]["engine"] == "additive"
    wanted = shap.LinearExplainer(model, REFERENCE).shap_values(ROWS)
    np.testing.assert_allclose(result.old_attributions, wanted, atol=1e-10)


def test_a_rare_interaction_is_not_taken_for_a_sum():
    def almost(rows):
        return 0.3 + 0.0001 * rows["a"] + 0.5 * ((rows["a"] == 777) & (rows["b"] == 777))

    rows = pd.DataFrame({"a": np.arange(2000.0), "b": np.arange(2000.0)})
    result = xstab.compare(almost, almost, rows, adverse=1, reference=rows[:1])
    assert result.old_attributions.loc[777].tolist() == pytest.approx([0.0777 + 0.25, 0.25])


@pytest.mark.parametrize("explainer", ["integrated_gradients", "saliency", "smoothgrad", "lime"])
def test_every_explainer_gives_a_linear_model_its_weight_times_distance(explainer):
    module = torch.nn.Linear(12, 1)
    module.weight.data = torch.tensor(WEIGHTS[None]).float()
    result = xstab.compare(
        module, module, ROWS, adverse=1, reference=REFERENCE, explainer=explainer
    )
    wanted = (ROWS - REFERENCE.mean()) * WEIGHTS
    np.testing.assert_allclose(result.old_attributions, wanted, rtol=0.02, atol=0.002)


def test_too_few_samples_bring_a_warning_though_shared_samples_agree():
    options = {"adverse": 1, "reference": REFERENCE[:4], "fail_under": {"self_agreement": 0.9}}
    noisy = xstab.compare(tangled, tangled, ROWS, samples=24, **options)
    assert noisy.summary["sa"].value == 1
    assert noisy.self_agreement["old"]["sa"].value < 0.7
    assert "too low to trust a single row's reasons" in noisy.warnings[0]
    assert not noisy.passed

    exact = xstab.compare(tangled, tangled, ROWS, samples=2**12, **options)
    assert exact.self_agreement["old"]["sa"].value == 1
    assert "agrees with itself at sa 1.000 (old) and 1.000 (new)" in " ".join(str(exact).split())
    assert "too low" not in str(exact)
    assert exact.passed


def test_self_agreement_is_about_what_another_seed_gives():
    first, second = (
        xstab.compare(tangled, tangled, TABLE[:300], adverse=1, samples=100, background=8, seed=s)
        for s in (0, 1)
    )
    across = xstab.agreement(first.old_attributions, second.old_attributions, k=4)["sa"].mean()
    assert across < 0.8
    assert first.self_agreement["old"]["sa"].value == pytest.approx(across, abs=0.1)


def test_a_column_that_a_function_ignores_is_never_a_reason():
    rows = TABLE[:60].assign(ignored=np.arange(60))
    result = xstab.compare(tangled, tangled, rows, adverse=1, samples=30, background=3)
    assert (result.old_attributions["ignored"] == 0).all()


def test_a_drawn_background_is_closer_to_its_group_than_a_plain_sample():
    rng, group = np.random.default_rng(0), TABLE.to_numpy()

    def error(draw):
        return np.mean([np.abs(draw().mean(axis=0) - group.mean(axis=0)) for _ in range(10)])

    plain = error(lambda: rng.choice(group, 32, replace=False))
    assert error(lambda: sample_background(group, 32, rng)) < 0.6 * plain


@pytest.mark.parametrize("progress", [True, False])
def test_a_long_run_shows_its_progress(progress, monkeypatch, capsys):
    monkeypatch.setattr(explaining, "QUIET_SECONDS", 0)
    xstab.compare(tangled, tangled, ROWS, adverse=1, samples=24, background=2, progress=progress)
    shown = capsys.readouterr()
    assert ("kernel_shap: 100%" in shown.err) is progress
    assert not shown.out


@pytest.mark.parametrize("explainer", ["kernel_shap", "lime", "smoothgrad"])
def test_a_sampled_audit_does_not_depend_on_the_order_of_the_rows(explainer):
    torch.manual_seed(0)
    layers = (torch.nn.Linear(12, 8), torch.nn.Tanh(), torch.nn.Linear(8, 1))
    model, rows = torch.nn.Sequential(*layers).double(), TABLE[:350]
    options = {"adverse": 1, "explainer": explainer, "samples": 24, "background": 3}
    first, second = (xstab.compare(model, model, each, **options) for each in (rows, rows[::-1]))
    np.testing.assert_allclose(first.old_attributions, second.old_attributions[::-1], atol=1e-12)
    assert first.to_dict()["self_agreement"] == second.to_dict()["self_agreement"]
    assert first.statements["Explainer"].endswith("The values are estimates.")
