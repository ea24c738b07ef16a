import math

import numpy as np
import pandas as pd
import pytest
import torch
from captum.attr import NoiseTunnel, Saliency
from sklearn.linear_model import LinearRegression, LogisticRegression
from torch import nn

import xstab
from xstab.data.features import Features
from xstab.explainers.gradients import integrated_gradients, saliency, smoothgrad
from xstab.fitting import network
from xstab.model import networks
from xstab.model.scorer import Scorer

ROWS = np.random.default_rng(0).standard_normal((300, 3)) * [1, 2, 0.5]


@pytest.fixture(scope="module")
def net():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(3, 16), nn.Softplus(3), nn.Linear(16, 2)).double()


def probability(net, rows):
    return net(torch.tensor(rows)).softmax(1)[:, 1].detach().numpy()


def linear(weights, bias):
    layer = nn.Linear(len(weights), 1)
    layer.load_state_dict({"weight": torch.tensor([weights]), "bias": torch.tensor([bias])})
    return layer


def test_saliency_is_the_signed_slope_per_standard_deviation(net):
    steps = 1e-6 * np.diag(ROWS.std(0))
    expected = np.transpose(
        [probability(net, ROWS + s) - probability(net, ROWS - s) for s in steps]
    )
    values = xstab.explain(net, ROWS, method="saliency", background=ROWS)
    np.testing.assert_allclose(values, expected / 2e-6, atol=1e-8)
    assert (values < 0).any(axis=None)


def test_smoothgrad_is_nonzero_on_every_row_and_tends_to_saliency(net):
    exact = xstab.explain(net, ROWS, method="saliency", background=ROWS)
    gaps = []
    for sigma in (1, 0.1, 0.01, 0):
        smooth = xstab.explain(net, ROWS, method="smoothgrad", background=ROWS, sigma=sigma)
        assert (smooth != 0).all(axis=None)
        gaps.append(np.abs(smooth - exact).mean(axis=None))
    assert gaps[0] > 5 * gaps[1] > 25 * gaps[2]
    assert gaps[3] < 1e-12


def test_smoothgrad_matches_the_closed_form_for_a_cubic():
    class Cubic(nn.Module):
        def forward(self, x):
            return (x**3).sum(1)

    options = {"method": "smoothgrad", "samples": 50_000, "target": "log_odds"}
    values = xstab.explain(Cubic(), ROWS[:2], background=ROWS, **options)
    scale = ROWS.std(0)  # the mean of 3 (x + noise)^2, per standard deviation
    np.testing.assert_allclose(values, 3 * (ROWS[:2] ** 2 + (0.5 * scale) ** 2) * scale, rtol=0.03)


def test_integrated_gradients_sum_to_the_difference_from_the_mean_row(net):
    values = xstab.explain(net, ROWS, method="integrated_gradients", background=ROWS)
    expected = probability(net, ROWS) - probability(net, ROWS.mean(0)[None])
    np.testing.assert_allclose(values.sum(axis=1), expected, atol=1e-6)


@pytest.mark.parametrize("log_odds", [40.0, -40.0, 200.0])
def test_saliency_survives_a_saturated_probability(log_odds):
    model, background = linear([2.0, -1.0], log_odds), np.array([[1.0, 1], [-1, -1]])
    values = xstab.explain(model, np.zeros((1, 2)), method="saliency", background=background)
    np.testing.assert_allclose(values, [np.array([2, -1]) * math.exp(-abs(log_odds))], rtol=1e-6)


@pytest.mark.parametrize("method", ["smoothgrad", "integrated_gradients", "lime", "kernel_shap"])
def test_other_explainers_keep_their_signs_at_log_odds_of_40(method):
    background = np.array([[0.2, 0.2], [-0.2, -0.2]])
    values = xstab.explain(
        linear([2.0, -1.0], 40.0), np.ones((1, 2)), method=method, background=background
    )
    assert np.sign(values).to_numpy().tolist() == [[1, -1]]


def test_a_module_may_end_in_a_probability():
    class Squashed(nn.Module):
        def __init__(self):
            super().__init__()
            self.inner, self.dropout = linear([2.0, -1.0, 0.5], 0.1), nn.Dropout()

        def forward(self, x):
            return self.inner(self.dropout(x)).sigmoid().squeeze(1)

    plain = Squashed().inner
    expected = xstab.explain(plain, ROWS, method="saliency", background=ROWS)
    for model in (Squashed(), nn.Sequential(plain, nn.Sigmoid())):
        values = xstab.explain(model, ROWS, method="saliency", background=ROWS)
        np.testing.assert_allclose(values, expected, atol=1e-5)
        assert model.training  # the caller's module is untouched


def test_a_categorys_attributions_by_hand():
    encoding = [{"name": "c", "levels": [*"xyz"], "frequencies": [0.5, 0.3, 0.2, 0]}, {"name": "n"}]
    features = Features.standardised(encoding)
    weights = np.array([[[0, 0, 0, 0, 0], [1, 2, 7, 99, -3]]], dtype=np.float32)
    arrays = {"weight0": weights, "bias0": np.zeros((1, 2), dtype=np.float32)}
    scorer = network.load(arrays, features, model={}).scorer("log_odds")
    rows = np.array([[0, 2], [1, -1]], dtype=np.float32)

    slopes = [[1 - (0.3 * 2 + 0.2 * 7) / 0.5, -3], [2 - (0.5 * 1 + 0.2 * 7) / 0.7, -3]]
    np.testing.assert_allclose(saliency(scorer, rows, features), slopes, rtol=1e-6)
    contributions = integrated_gradients(scorer, rows, features, samples=10)
    np.testing.assert_allclose(contributions, [[0, -6], [1, 3]], rtol=1e-6)


def test_noise_never_touches_an_indicator():
    features = Features.standardised(
        [{"name": "c", "levels": ["x"], "frequencies": [1, 0]}, {"name": "n"}]
    )
    seen = []

    def module(rows):
        seen.append(rows.detach().numpy())
        return rows.sum(1)

    scorer = Scorer(raw=None, module=module)
    smoothgrad(
        scorer, np.zeros((1, 2)), features, samples=20, sigma=1, rng=np.random.default_rng(0)
    )
    assert (seen[0][:, :2] == [1, 0]).all()
    assert seen[0][:, 2].std() > 0.5


def test_the_result_is_labelled_like_the_rows():
    rows = pd.DataFrame(ROWS, columns=["b", "a", "c"], index=range(900, 600, -1))
    model = LogisticRegression().fit(rows[["a", "b", "c"]], rows["a"] > rows["b"])
    values = xstab.explain(
        model, rows[:5], method="kernel_shap", background=rows[5:9], target="log_odds"
    )
    expected = (rows[:5] - rows[5:9].mean()) * pd.Series(model.coef_[0], index=["a", "b", "c"])
    pd.testing.assert_frame_equal(values, expected[["b", "a", "c"]])


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (lambda x: x[:, 0], {"method": "lim"}, "Did you mean 'lime'"),
        (lambda x: x[:, 0], {"method": "saliency"}, "need a torch module"),
        (lambda x: x[:, 0], {"method": "tree_shap"}, "needs a tree model"),
        (lambda x: x[:, 0], {"method": "lime", "samples": 0}, "samples"),
        (lambda x: x[:2], {"method": "lime"}, "shape"),
        (lambda x: x[:, 0] * np.nan, {"method": "lime"}, "NaN"),
        (LogisticRegression(), {"method": "lime"}, "not fitted"),
        (LinearRegression().fit(ROWS, ROWS[:, 0]), {"method": "lime", "output": 1}, "regressor"),
    ],
)
def test_a_mistake_names_its_cause(model, options, message):
    with pytest.raises(xstab.XstabError, match=message):
        xstab.explain(model, ROWS[:4], background=ROWS, **options)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize(
    "method", ["saliency", "smoothgrad", "integrated_gradients", "lime", "kernel_shap"]
)
def test_cuda_gives_the_attributions_of_the_cpu(method):
    model, options = linear([2.0, -1.0, 0.5], 0.1), {"method": method, "background": ROWS[:9]}
    expected = xstab.explain(model, ROWS, **options)
    np.testing.assert_allclose(xstab.explain(model.cuda(), ROWS, **options), expected, atol=1e-5)


@pytest.mark.parametrize("method", ["saliency", "smoothgrad", "integrated_gradients"])
@pytest.mark.parametrize("target", ["probability", "log_odds"])
def test_the_batched_engine_gives_captums_values(net, method, target):
    options = {"method": method, "background": ROWS, "target": target}
    ours, theirs = (xstab.explain(net, ROWS, engine=e, **options) for e in ("batched", "captum"))
    np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-8)


def test_smoothgrad_tends_to_captums_noise_tunnel(net):
    torch.manual_seed(0)
    scale = torch.tensor(ROWS.std(0))
    tunnel = NoiseTunnel(Saliency(lambda x: net(x * scale).softmax(1)[:, 1]))
    rows = (torch.tensor(ROWS[:3]) / scale).requires_grad_()
    expected = tunnel.attribute(rows, nt_samples=20_000, stdevs=0.5, abs=False)
    values = xstab.explain(net, ROWS[:3], method="smoothgrad", background=ROWS, samples=20_000)
    np.testing.assert_allclose(values, expected, atol=0.002)


@pytest.mark.parametrize("engine", ["batched", "captum"])
@pytest.mark.parametrize("at_once", [7, 262_144])
def test_smoothgrads_noise_does_not_follow_the_devices_chunks(net, monkeypatch, engine, at_once):
    options = {"method": "smoothgrad", "background": ROWS, "engine": engine}
    expected = xstab.explain(net, ROWS, **options)
    monkeypatch.setitem(networks.ROWS_AT_ONCE, "cpu", at_once)
    np.testing.assert_allclose(xstab.explain(net, ROWS, **options), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("method", "engine"),
    [
        ("smoothgrad", None),
        ("lime", "batched"),
        ("lime", "lime"),
        ("captum_lime", None),
        *(("kernel_shap", engine) for engine in ("batched", "shap", "captum")),
    ],
)
def test_a_rows_samples_depend_on_the_seed_and_on_no_other_row(method, engine):
    torch.manual_seed(0)
    wide = nn.Sequential(nn.Linear(9, 8), nn.Tanh(), nn.Linear(8, 1)).double()
    rows = np.random.default_rng(0).normal(0, 3, (6, 9))
    options = {"method": method, "engine": engine, "background": rows[:2] / 2, "samples": 40}
    options["target"] = "log_odds"
    every = xstab.explain(wide, rows, **options)
    assert every.attrs == {"exact": False, "notes": ["The values are estimates from 40 samples."]}
    np.testing.assert_allclose(xstab.explain(wide, rows[:2:-1], **options), every[:2:-1], atol=1e-6)
    assert not np.allclose(xstab.explain(wide, rows, seed=1, **options), every, atol=1e-6)
