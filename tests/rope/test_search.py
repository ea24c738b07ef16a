from itertools import combinations

import numpy as np
import pytest

from xstab.data.features import Features
from xstab.rope.baselines.muse import MuseObjective, Weights
from xstab.rope.conditions import all_hold, quantile_cuts
from xstab.rope.problem import Problem, ShiftSet
from xstab.rope.rules import candidates as bits
from xstab.rope.rules.candidates import mine
from xstab.rope.rules.search import RobustFidelity, choose_rules


def tiny(seed, shifts=3, most=18, width=2):
    rng = np.random.default_rng(seed)
    rows, weights = rng.normal(size=(70, 3)), rng.normal(size=4)
    features = Features.measure(tuple("abc"), rows, {})
    moved = [ShiftSet(0.5, 0.5).sample(rows, features, rng) for _ in range(shifts - 1)]
    points = np.stack([rows, *moved])
    labels = points @ weights[:3] + 2 * weights[3] * points[..., 0] * points[..., 1] > 0
    tests = Problem(None, rows, features, {}).conditions(1 if most < 30 else 3)
    return points, labels, mine(tests, points, labels, max_width=width, min_support=0.05, most=most)


def by_definition(mined, chosen, default, points, labels, penalty):
    """The objective, with no bit masks."""
    said, best = np.full(labels.shape, default), np.zeros(labels.shape)
    for rule in chosen:
        wins = all_hold(mined.conditions[rule], points) & (mined.accuracy[rule] > best)
        said[wins], best[wins] = mined.positive[rule], mined.accuracy[rule]
    size = sum(len(mined.conditions[rule]) for rule in chosen)
    return (said == labels).all(axis=0).mean() - penalty * size


@pytest.mark.parametrize("seed", range(15))
def test_search_finds_the_brute_force_optimum(seed):
    points, labels, mined = tiny(seed)
    optimum = max(
        by_definition(mined, chosen, default, points, labels, 0.002)
        for size in range(4)
        for chosen in combinations(range(len(mined)), size)
        for default in (False, True)
    )
    rng = np.random.default_rng(0)
    chosen, default = choose_rules(mined, labels, max_rules=3, penalty=0.002, rng=rng)
    assert by_definition(mined, chosen, default, points, labels, 0.002) == pytest.approx(optimum)


@pytest.mark.parametrize("default", [False, True])
def test_the_value_of_every_addition_equals_the_definition(default):
    points, labels, mined = tiny(0, most=60)
    chosen = (3, 25, 50)
    others = np.setdiff1d(np.arange(len(mined)), chosen)
    expected = [
        by_definition(mined, sorted((*chosen, rule)), default, points, labels, 0.01)
        for rule in others
    ]
    found = RobustFidelity(mined, labels, default, 0.01).values_with(chosen, others)
    np.testing.assert_allclose(found, expected)


def test_candidates_are_frequent_and_know_their_accuracy():
    points, labels, mined = tiny(1, most=200, width=3)
    assert {len(each) for each in mined.conditions} == {1, 2, 3}
    for tests, positive, accuracy in zip(
        mined.conditions, mined.positive, mined.accuracy, strict=True
    ):
        covered = all_hold(tests, points)
        assert covered.mean() >= 0.05
        assert (labels[covered] == positive).mean() == pytest.approx(accuracy)


def test_muse_objective_equals_its_definition_and_caps_subgroups():
    points, labels, mined = tiny(2, shifts=1, most=60, width=3)
    objective = MuseObjective(mined, labels[0], Weights(3, 0.2, 0.01, 0.05), max_subgroups=3)

    def defined(chosen):
        rules = [objective.readings[index] for index in chosen]
        subgroups = {subgroup for _, subgroup, _ in rules}
        if len(subgroups) > 3:
            return -np.inf
        covers = [all_hold(subgroup + inner, points[0]) for _, subgroup, inner in rules]
        wrong = [labels[0] != mined.positive[rule] for rule, _, _ in rules]
        shared = sum(
            len({test.column for test in subgroup} & {test.column for test in inner})
            for subgroup in subgroups
            for _, _, inner in rules
        )
        return (
            np.any(covers, axis=0).mean()
            - 3 * sum((a & b).mean() for a, b in zip(covers, wrong, strict=True))
            - 0.2 * sum((a & b).mean() for a, b in combinations(covers, 2))
            - 0.01 * sum(len(subgroup + inner) for _, subgroup, inner in rules)
            - 0.05 * shared
        )

    everything = np.arange(len(objective.readings))
    for chosen in [(), (1, 30), (2, 20, 41)]:
        others = np.setdiff1d(everything, chosen)
        expected = [defined((*chosen, index)) for index in others]
        np.testing.assert_allclose(objective.values_with(chosen, others), expected, atol=1e-12)


def wide(features):
    """Conditions, points, and labels that are positive where the last two features both are."""
    rows = np.random.default_rng(0).normal(size=(640, features))
    measured = Features.measure(tuple(map(str, range(features))), rows, {})
    tests = Problem(None, rows, measured, {}).conditions(7)
    return tests, rows[None], (tests[-11].holds(rows) & tests[-25].holds(rows))[None]


def test_the_pairs_are_those_that_beat_both_their_parts():
    tests, points, labels = wide(3)
    expected = {(test,): labels[test.holds(points)].mean() for test in tests}
    for pair in combinations(tests, 2):
        if (covered := all_hold(pair, points)).mean() >= 0.05:
            share, parts = labels[covered].mean(), [expected[(test,)] for test in pair]
            if share > max(parts) if share > 0.5 else share < min(parts):
                expected[pair] = share
    mined = mine(tests, points, labels, max_width=2, min_support=0.05, most=5000)
    shares = np.where(mined.positive, mined.accuracy, 1 - mined.accuracy)
    assert dict(zip(mined.conditions, shares, strict=True)) == pytest.approx(expected)


def test_ten_times_the_features_take_about_ten_times_the_masks(monkeypatch):
    count, masks = bits.count, []
    monkeypatch.setattr(bits, "count", lambda sets: masks.append(len(sets)) or count(sets))
    work = []
    for features in (50, 500):
        tests, points, labels = wide(features)
        masks.clear()
        mined = mine(tests, points, labels, max_width=2, min_support=0.01, most=5000)
        work.append(sum(masks))
        assert (tests[-25], tests[-11]) in mined.conditions
    assert work[1] < 15 * work[0]  # all the pairs would be 100 times as many


def test_masks_count_rows_beyond_a_whole_word():
    members = np.random.default_rng(0).random((3, 130)) < 0.5
    assert bits.count(bits.pack(members)).tolist() == members.sum(axis=1).tolist()


@pytest.mark.parametrize(
    ("values", "cuts"),
    [
        (np.arange(8.0), [1.5, 3.5, 5.5]),
        (np.r_[np.zeros(99), 1], [0.5]),
        (np.array([np.nan, 1e6, 3e6]), [2e6]),
        (np.ones(5), []),
    ],
)
def test_cuts_fall_between_values(values, cuts):
    assert quantile_cuts(values, 3) == cuts
