from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from xstab.data.features import Features
from xstab.data.outcome import Outcome
from xstab.errors import XstabError
from xstab.explainers.gradients import saliency
from xstab.fitting import mlp, network
from xstab.fitting import modules as own_modules
from xstab.fitting.task import Task
from xstab.fitting.training import Schedule, train
from xstab.store.weights import by_epoch

FEATURES = Features.standardised(
    [
        {"name": "a"},
        {"name": "c", "levels": ["x", "y"], "frequencies": [0.6, 0.4, 0]},
        {"name": "b"},
    ]
)
SGD = {"epochs": 3, "learning_rate": 0.2, "batch_size": 32, "weight_decay": 0.01}
SHAPE = {"depth": 3, "width": 7, "beta": None, "members": 1}
cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def rows_of(draw, outputs=2):
    rng = np.random.default_rng(draw)
    rows = rng.standard_normal((75, 3)).astype(np.float32)  # the last batch has 11 rows
    rows[:, 1] = rng.integers(2, size=75)
    risk = rows[:, 0] + rows[:, 1]
    if outputs == 1:
        return rows, 40 + 20 * risk.astype(float)
    return rows, np.digitize(risk, [0.5, 1, 2][: outputs - 1], right=True).astype(np.int8)


TASK = Task(rows=rows_of, features=FEATURES, trials=3, draws=range(2), seed=5)


def fitted(task=TASK, **settings):
    return dict(mlp.fit(task, **SHAPE | SGD | settings))


def sequential(layers, beta):
    modules = []
    for weight, bias in layers:
        linear = nn.Linear(*weight.shape[::-1])
        linear.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
        modules += [linear, nn.ReLU() if beta is None else nn.Softplus(beta)]
    return nn.Sequential(*modules[:-1])


def plain_pytorch(layers, draw, rng, beta, unit="epoch", decay=1.0, noise=0.0, outputs=2):
    model = sequential(layers, beta)
    optimiser = torch.optim.SGD(model.parameters(), lr=0.2, weight_decay=0.01)
    scheduler = torch.optim.lr_scheduler.StepLR(optimiser, step_size=2, gamma=decay)
    rows, labels = map(torch.tensor, rows_of(draw, outputs))
    for _ in range(3):
        for batch in torch.tensor(rng.permutation(75)).split(32):
            x = rows[batch]
            if noise:
                x[:, ::2] += noise * torch.tensor(rng.standard_normal(x.shape, dtype="f4"))[:, ::2]
            x = torch.cat([x[:, :1], nn.functional.one_hot(x[:, 1].long(), 3), x[:, 2:]], dim=1)
            optimiser.zero_grad()
            if outputs == 1:
                (
                    nn.functional.mse_loss(model(x)[:, 0], (labels[batch].float() - 50) / 20) / 2
                ).backward()
            else:
                nn.functional.cross_entropy(model(x), labels[batch].long()).backward()
            optimiser.step()
            if unit == "step":
                scheduler.step()
        if unit == "epoch":
            scheduler.step()
    return model


def assert_same(arrays, model, member=0):
    for (weight, bias), linear in zip(network.layers_of(arrays), model[::2], strict=True):
        np.testing.assert_allclose(weight[member], linear.weight.detach(), atol=2e-6)
        np.testing.assert_allclose(bias[member], linear.bias.detach(), atol=2e-6)


@pytest.mark.parametrize("beta", [None, 5.0])
@pytest.mark.parametrize(
    ("unit", "decay", "noise"), [("epoch", 1.0, 0.0), ("epoch", 0.5, 0.0), ("step", 0.8, 0.3)]
)
def test_each_network_of_a_stack_matches_plain_pytorch(beta, unit, decay, noise):
    schedule = {"lr_decay": decay, "lr_decay_every": 2, "lr_decay_unit": unit}
    models = fitted(beta=beta, members=2, input_noise=noise, **schedule)
    assert len(models) == 6
    for (trial, draw), arrays in models.items():
        for member in range(2):
            start = mlp.initial_layers([5, 7, 7, 7, 2], TASK.rng("init", trial, member))
            order = TASK.rng("order", trial, member)
            assert_same(arrays, plain_pytorch(start, draw, order, beta, unit, decay, noise), member)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=cuda)])
@pytest.mark.parametrize("beta", [None, 5.0])
@pytest.mark.parametrize(
    "outcome", [Outcome("regression", centre=50, scale=20), Outcome("multiclass", tuple("abcd"))]
)
def test_training_for_a_number_or_several_classes_matches_plain_pytorch(outcome, beta, device):
    count, features = outcome.outputs, replace(FEATURES, outcome=outcome)
    task = replace(TASK, features=features, rows=lambda draw: rows_of(draw, count), device=device)
    for (trial, draw), arrays in fitted(task, beta=beta).items():
        start = mlp.initial_layers([5, 7, 7, 7, count], TASK.rng("init", trial))
        plain = plain_pytorch(start, draw, TASK.rng("order", trial), beta, outputs=count)
        assert_same(arrays, plain)
    rows = rows_of(9)[0]
    outputs = plain(torch.tensor(FEATURES.one_hot(rows))).detach()
    expected = outputs.softmax(1) if count > 1 else 50 + 20 * outputs[:, 0]
    found = network.load(arrays, features, model={"beta": beta}).scorer("probability")(rows)
    np.testing.assert_allclose(found, expected, rtol=1e-4)


def test_a_stack_of_several_draws_gives_each_network_its_own(monkeypatch):
    apart = fitted(input_noise=0.2)
    monkeypatch.setattr(mlp, "_stack_shape", lambda task, members: (3, 2))  # as on a GPU
    for pair, arrays in fitted(input_noise=0.2).items():
        np.testing.assert_allclose(arrays["weight0"], apart[pair]["weight0"], atol=1e-6)


def test_fine_tuning_continues_from_the_final_weights():
    base = fitted()
    tuned = fitted(replace(TASK, start=lambda trial: base[trial, 0]))
    start = [(weight[0], bias[0]) for weight, bias in network.layers_of(base[2, 0])]
    assert_same(tuned[2, 1], plain_pytorch(start, 1, TASK.rng("order", 2), None))


def test_initial_weights_have_pytorchs_distribution():
    for (weight, bias), size in zip(
        mlp.initial_layers([400, 900, 500], np.random.default_rng(0)),
        pairwise([400, 900, 500]),
        strict=True,
    ):
        linear = nn.Linear(*size).requires_grad_(False)
        assert weight.std() == pytest.approx(float(linear.weight.std()), rel=0.01)
        assert np.abs(bias).max() == pytest.approx(float(linear.bias.abs().max()), rel=0.05)


@pytest.mark.parametrize("vary", ["init", "order"])
def test_a_control_changes_one_source_of_randomness(vary):
    task = replace(TASK, vary=vary)
    for purpose in ("init", "order"):
        same = task.rng(purpose, 1).random() == TASK.rng(purpose, 1).random()
        assert same == (purpose != vary)


def test_history_holds_the_weights_of_each_shorter_run():
    epochs = by_epoch(fitted(replace(TASK, history=True))[1, 1])
    assert len(epochs) == 3
    for count, arrays in enumerate(epochs, start=1):
        np.testing.assert_array_equal(arrays["weight1"], fitted(epochs=count)[1, 1]["weight1"])


def test_stopping_at_a_negligible_rate_changes_no_weight_that_matters(monkeypatch):
    settings = {"epochs": 40, "lr_decay": 0.5}
    stopped = fitted(**settings)
    monkeypatch.setattr("xstab.fitting.training.NEGLIGIBLE_RATE", 0)
    np.testing.assert_allclose(
        stopped[0, 0]["weight0"], fitted(**settings)[0, 0]["weight0"], atol=1e-7
    )


@pytest.mark.parametrize("beta", [None, 2.0])
def test_an_ensembles_log_odds_are_the_mean_of_its_members(beta):
    arrays, rows = fitted(members=3, beta=beta)[0, 0], rows_of(0)[0]
    members = [
        sequential([(w[m], b[m]) for w, b in network.layers_of(arrays)], beta) for m in range(3)
    ]
    logits = sum(member(torch.tensor(FEATURES.one_hot(rows))) for member in members).detach() / 3
    for target, expected in [
        ("probability", logits.softmax(1)[:, 1]),
        ("log_odds", logits[:, 1] - logits[:, 0]),
        ("logit_sum", logits.sum(1)),
    ]:
        scorer = network.load(arrays, FEATURES, model={"beta": beta}).scorer(target)
        np.testing.assert_allclose(scorer(rows), expected, atol=1e-6)


class Devices(TorchDispatchMode):
    """Records the operations that take tensors from two devices."""

    def __init__(self):
        super().__init__()
        self.mixed, self.count = [], 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        devices = {tensor.device.type for tensor in tensors}
        self.count += devices == {"meta"}
        if len(devices) > 1:
            self.mixed.append(func)
        return func(*args, **(kwargs or {}))


@pytest.mark.parametrize("beta", [None, 5.0])
def test_no_tensor_strays_from_the_chosen_device(beta):
    rng = np.random.default_rng(0)
    stack = mlp.stack_of([mlp.initial_layers([5, 4, 2], rng)] * 2, beta, "meta")
    rows, labels = map(np.stack, zip(rows_of(0), rows_of(1), strict=True))
    arrays = fitted(beta=beta)[0, 0]
    with Devices() as seen:
        schedule = Schedule(**SGD | {"epochs": 1}, input_noise=0.1)
        list(train(stack, rows, labels, FEATURES, schedule, [rng]))
        scorer = network.load(arrays, FEATURES, model={"beta": beta}, device="meta").scorer(
            "log_odds"
        )
        scores = scorer.module(torch.zeros(4, 5, device="meta"))
    assert not seen.mixed
    assert seen.count > 100
    assert {tensor.device.type for tensor in [*stack.weights, *stack.biases, scores]} == {"meta"}


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_asking_for_a_missing_gpu_is_a_clear_error():
    with pytest.raises(XstabError, match="A GPU was asked for"):
        fitted(replace(TASK, device="cuda"))


@cuda
@pytest.mark.parametrize("beta", [None, 5.0])
def test_cuda_graphs_give_the_weights_of_the_cpu(beta):
    settings = {"beta": beta, "input_noise": 0.1, "lr_decay": 0.9, "lr_decay_unit": "step"}
    on_cpu = fitted(**settings)
    for pair, arrays in fitted(replace(TASK, device="cuda"), **settings).items():
        np.testing.assert_allclose(arrays["weight0"], on_cpu[pair]["weight0"], atol=1e-4)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=cuda)])
def test_a_users_module_trains_on_its_device_as_the_built_in_network_does(device):
    settings = {"epochs": 3, "learning_rate": 0.1, "batch_size": 32, "weight_decay": 0.01}
    sizes, seen = [len(TASK.features.owner), 6, 2], set()

    def own(inputs, outputs):
        layers = [torch.nn.Linear(inputs, 6), torch.nn.Softplus(5), torch.nn.Linear(6, outputs)]
        start = mlp.initial_layers(sizes, TASK.rng("init", 0))
        for layer, (weight, bias) in zip(layers[::2], start, strict=True):
            layer.weight.data, layer.bias.data = torch.tensor(weight), torch.tensor(bias)
        return torch.nn.Sequential(*layers)

    task = replace(TASK, trials=1, draws=range(1))
    hook = torch.nn.modules.module.register_module_forward_hook
    with hook(lambda module, rows, out: seen.add(out.device.type)):
        ((_, found),) = own_modules.fit(
            replace(task, device=device), own=own, kind="own", arguments={}, **settings
        )
    ((_, wanted),) = mlp.fit(task, depth=1, width=6, beta=5.0, members=1, **settings)
    assert seen == {device}

    rows, given = task.rows(0)[0], {"model": {"kind": "own", "beta": 5.0}}
    ours = own_modules.load(found, task.features, device=device, **given).scorer("log_odds")
    theirs = network.load(wanted, task.features, **given).scorer("log_odds")
    np.testing.assert_allclose(ours(rows), theirs(rows), atol=1e-4)
    slopes = [saliency(scorer, rows, task.features) for scorer in (ours, theirs)]
    np.testing.assert_allclose(*slopes, atol=1e-4)
