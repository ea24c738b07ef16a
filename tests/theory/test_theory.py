import math
from itertools import permutations, product

import numpy as np
import pytest
import torch
from scipy.special import expit

from xstab.data.outcome import Outcome
from xstab.fitting.mlp import initial_layers
from xstab.theory import (
    Net,
    equal_subsamples,
    gradient_lipschitz,
    hungarian_distance,
    input_lipschitz,
    one_output,
    path_norm,
    regularised_loss,
    theorem1_bound,
    theorem2_bound,
)

RNG = np.random.default_rng(0)
ROWS = torch.tensor(RNG.standard_normal((6, 3)))


def net_of(sizes, seed, beta=2.0, scale=1):
    arrays = {}
    for i, (weight, bias) in enumerate(initial_layers(sizes, np.random.default_rng(seed))):
        arrays |= {f"weight{i}": scale * weight[None], f"bias{i}": bias[None]}
    return Net.of(arrays, beta)


def test_hungarian_distance_equals_brute_force_within_labels():
    a, b = RNG.standard_normal((2, 7, 2))
    a_labels, b_labels = np.array([0, 0, 0, 0, 1, 1, 1]), np.array([1, 0, 1, 0, 0, 1, 0])
    orders = (list(p) for p in permutations(range(7)) if (b_labels[list(p)] == a_labels).all())
    best = min(np.linalg.norm(a - b[order], axis=1).mean() for order in orders)
    assert hungarian_distance(a, a_labels, b, b_labels) == pytest.approx(best)


def test_a_translation_moves_the_data_by_its_length():
    a, labels = RNG.standard_normal((50, 2)), np.arange(50) % 2
    assert hungarian_distance(
        a, labels, (a + np.array([3, 4]))[::-1], labels[::-1]
    ) == pytest.approx(5)


def test_subsamples_have_equal_counts_of_each_label():
    a, b = (np.arange(1000) < 300).astype(int), (np.arange(400) < 20).astype(int)
    i, j = equal_subsamples(a, b, 100, RNG, aligned=False)
    assert np.bincount(a[i]).tolist() == np.bincount(b[j]).tolist() == [70, 20]
    np.testing.assert_array_equal(*equal_subsamples(a, a, 100, RNG, aligned=True))


def test_constants_of_a_linear_model_in_closed_form():
    net, labels = net_of([3, 2], 1), torch.tensor([0, 1, 0, 1, 1, 0])
    (weight,), (bias,) = net.layers()
    slope = (weight[0, 1] - weight[0, 0]).numpy()
    p, y = expit(ROWS.numpy() @ slope + float(bias[0, 1] - bias[0, 0])), labels.numpy()
    assert input_lipschitz(net, ROWS, labels, Outcome()) == pytest.approx(
        np.abs(p - y).max() * np.linalg.norm(slope)
    )
    assert gradient_lipschitz([net], ROWS) == pytest.approx(math.sqrt(2))  # the matrix is [-I, I]
    loss = -np.log(np.where(y, p, 1 - p)).mean() + 0.1 * float(
        weight.square().sum() + bias.square().sum()
    )
    assert regularised_loss(net, ROWS, labels, 0.1, Outcome()) == pytest.approx(loss)


def test_gradient_lipschitz_equals_finite_differences():
    net, row = net_of([3, 4, 3, 2], 2), ROWS[:1]

    def gradient(theta):
        return Net(theta, net.shapes, net.beta).gradient(row)[0].numpy()

    steps = 1e-6 * torch.eye(len(net.theta), dtype=torch.float64)
    mixed = np.array([gradient(net.theta + s) - gradient(net.theta - s) for s in steps]) / 2e-6
    assert gradient_lipschitz([net], row) == pytest.approx(np.linalg.norm(mixed, 2), rel=1e-6)


@pytest.mark.parametrize(("seed", "beta"), list(product(range(3), [1.0, 5.0])))
def test_lemma_1_holds_for_softplus(seed, beta):
    old, new = (net_of([3, 6, 6, 2], s, beta, scale=3) for s in (seed, seed + 10))
    gap = (old.gradient(ROWS) - new.gradient(ROWS)).norm(dim=1).mean()
    assert 0 < gap <= gradient_lipschitz(old.towards(new, 8), ROWS) * (old.theta - new.theta).norm()


def test_path_norm_and_theorem_2_by_listing_the_paths():
    net = one_output(net_of([3, 4, 2], 3))
    np.testing.assert_allclose(net.log_odds(ROWS), net_of([3, 4, 2], 3).log_odds(ROWS))
    (first, second), _ = net.layers()
    paths = [float(first[0, j, i] * second[0, 0, j]) for i, j in product(range(3), range(4))]
    assert path_norm(net) == pytest.approx(math.hypot(*paths))
    assert theorem2_bound([net], 2.0) == pytest.approx(
        math.hypot(*net.theta) + 2 * math.hypot(*paths)
    )


def test_theorem_1_by_hand():
    assert theorem1_bound(2, 0.5, 0.3, 0.4, 0.1) == pytest.approx(3)
    assert theorem1_bound(2, 0.01, 0.3, 0.4, 0.1) == 0
    assert math.isnan(theorem1_bound(2, 0.5, 0.3, 0.4, 0))
