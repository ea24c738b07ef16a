import numpy as np
import pytest
from scipy.optimize import linprog

from xstab.data.features import Features
from xstab.rope.problem import ShiftSet

BUDGETS = [(2, 1), (2.5, 1), (0.4, 1), (0.3, 0.1), (100, 0.5), (0, 1)]


def mixed_rows(rng):
    rows = np.column_stack([rng.normal(5, [1, 30, 0.01], (400, 3)), rng.integers(0, 4, (400, 2))])
    rows[::7, 1] = np.nan
    return rows, Features.measure(tuple("abcde"), rows, {3: 4, 4: 5})  # one level is never seen


@pytest.mark.parametrize(("s0", "delta_max"), BUDGETS)
def test_closed_form_equals_linprog(s0, delta_max):
    gradients = np.random.default_rng(0).normal(size=(10, 6))
    found = ShiftSet(s0, delta_max).steepest(gradients, np.ones(6, bool))
    for gradient, d in zip(gradients, found, strict=True):
        # d = up - down, both of them non-negative
        best = linprog(np.r_[-gradient, gradient], np.ones((1, 12)), [s0], bounds=(0, delta_max))
        np.testing.assert_allclose(d, best.x[:6] - best.x[6:], atol=1e-9)


def test_steepest_changes_a_level_only_whole_and_only_for_a_gain():
    numeric = np.array([False, False, False, True])
    d = ShiftSet(1.5, 1).steepest(np.array([[5.0, 4.0, -9.0, -0.1]]), numeric)
    assert d.tolist() == [[1, 0, 0, -0.5]]


@pytest.mark.parametrize(("s0", "delta_max"), BUDGETS)
def test_every_sampled_shift_lies_in_the_set(s0, delta_max):
    rng = np.random.default_rng(1)
    rows, features = mixed_rows(rng)
    moved = ShiftSet(s0, delta_max).sample(rows, features, rng)
    numbers = np.nan_to_num(np.abs(moved - rows)[:, :3] / np.nanstd(rows[:, :3], axis=0))
    cost = np.column_stack([numbers, delta_max * (moved != rows)[:, 3:]])
    assert cost.max() <= delta_max + 1e-9
    assert cost.sum(axis=1).max() <= s0 + 1e-9
    assert np.array_equal(np.isnan(moved), np.isnan(rows))
    assert set(moved[:, 3:].ravel()) == {0, 1, 2, 3}


def test_samples_are_uniform_over_the_vertices():
    rng = np.random.default_rng(2)
    features = Features(tuple("abc"), np.ones(3), np.zeros(3), {})
    moved = ShiftSet(1.5, 1).sample(np.zeros((24_000, 3)), features, rng)
    vertices, counts = np.unique(moved, axis=0, return_counts=True)
    assert (np.sort(np.abs(vertices)) == [0, 0.5, 1]).all()
    assert len(vertices) == 3 * 2 * 2 * 2
    np.testing.assert_allclose(counts, 1000, rtol=0.15)
