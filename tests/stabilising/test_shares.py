import numpy as np
from lending import before_and_after, xgboost
from small_fits import stabilise
from threadpoolctl import threadpool_limits

from xstab.stabilising.refit.shares import PackedShares


def test_both_ways_are_those_of_the_whole_matrix():
    rng = np.random.default_rng(0)
    whole = rng.normal(size=(4, 30, 50)) * np.geomspace(1e-6, 1e3, 30)[:, None]
    whole[rng.random((4, 30)) < 0.5], whole[3] = 0, 0  # (features, terms, anchors)
    reached = [np.flatnonzero(each.any(axis=1)) for each in whole]
    packed = PackedShares(
        [(which, each[which]) for which, each in zip(reached, whole, strict=True)]
    )
    terms, pull = (
        rng.normal(size=30) / np.geomspace(1e-6, 1e3, 30),
        rng.normal(size=(50, 4)).round(),
    )
    np.testing.assert_allclose(packed.attributions(terms), (terms @ whole).T, atol=1e-3)
    sizes = np.abs(whole).max(axis=(0, 2)) + 1e-30
    wanted = np.einsum("fta,af->t", whole, pull)
    np.testing.assert_allclose(packed.gradient(pull, 30) / sizes, wanted / sizes, atol=1e-3)


def test_a_result_does_not_depend_on_the_number_of_threads():
    old, new, rows = before_and_after(xgboost, count=600)
    found = []
    for threads in (1, 2):  # OpenBLAS 0.3.28 crashes if it is given more than there are cores
        with threadpool_limits(threads):
            result = stabilise(old, new, rows, adverse=1, label="bad", strength=1)
        found.append(result.model.get_booster().save_raw())
    assert found[0] == found[1]
