import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from xstab.metrics import performance
from xstab.metrics.intervals import against_spread, difference, estimate
from xstab.metrics.tally import Tally
from xstab.store.scores import Margins, Quantity

NO_ROWS = np.zeros(0)


@pytest.mark.parametrize(("trials", "draws"), [(3, 2), (5, 2), (5, 1), (10, 10)])
@pytest.mark.parametrize(
    "spreads",  # of trials, draws, pairs and rows
    [(1, 0, 0.3, 1), (0, 1, 0.3, 1), (0, 0, 1, 1), (1, 1, 1, 5), (0, 0, 0.1, 5)],
)
def test_the_interval_covers_the_true_mean_about_95_times_in_100(trials, draws, spreads):
    rng = np.random.default_rng(0)
    trial, draw, pair, row = spreads
    shapes = [(trials, 1, 1), (1, draws, 1), (trials, draws, 1), (1, 1, 40), (trials, draws, 40)]
    sizes = [trial, draw * (draws > 1), pair, row, 1]
    covered = []
    for _ in range(500):
        values = sum(
            size * rng.standard_normal(shape) for size, shape in zip(sizes, shapes, strict=True)
        )
        result = estimate(Margins(values.mean(axis=2), values.mean(axis=(0, 1))))
        covered.append(result.ci_low < 0 < result.ci_high)
    # Two draws say little about the variance of draws, which costs coverage where it dominates.
    assert (0.85 if draws == 2 else 0.92) <= np.mean(covered) <= 0.995


def test_with_one_draw_it_is_students_interval():
    values = np.array([0.7, 0.9, 0.8, 0.65, 0.85])
    result = estimate(Margins(values[:, None], NO_ROWS))
    assert (result.ci_low, result.ci_high) == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval()
    )
    assert (result.mean, result.q25, result.q75, result.pairs) == pytest.approx(
        (0.78, 0.7, 0.85, 5)
    )


def test_diverged_pairs_are_left_out_and_not_counted():
    result = estimate(Margins(np.array([[1, np.nan], [np.nan, np.nan], [2, 6]]), NO_ROWS))
    assert (result.mean, result.pairs, result.trials) == (3, 3, 2)


def test_pairing_cancels_what_trials_share():
    trials = np.array([[0.1], [0.9], [0.5], [0.3], [0.7]])
    shifted = Margins(trials + np.array([0.02, 0.02]), NO_ROWS)
    effect = estimate(difference(shifted, Margins(trials, NO_ROWS)))
    assert (effect.ci_low, effect.ci_high, effect.sign) == pytest.approx((0.02, 0.02, 1))


def test_fewer_than_five_trials_give_no_verdict():
    assert estimate(Margins(np.ones((4, 3)), NO_ROWS)).sign == 0


def test_unmatched_rows_add_their_variances():
    rng = np.random.default_rng(0)
    a, b = (Margins(np.zeros((5, 1)), rng.standard_normal(n)) for n in (400, 2000))
    error = np.sqrt(a.rows.var() / 400 + b.rows.var() / 2000)
    assert estimate(difference(a, b)).ci_high == pytest.approx(1.96 * error, rel=0.01)


def test_a_tally_keeps_both_margins():
    tally = Tally(2, 1)
    tally.add((0, 0), Quantity("sa"), np.array([1, 0, np.nan]))
    tally.add((1, 0), Quantity("sa"), np.array([1, 1, 0.25]))
    pairs, rows, _ = tally.margins()[Quantity("sa")]
    assert (pairs.tolist(), rows.tolist()) == ([[0.5], [0.75]], [1, 0.5, 0.25])


def test_performance_matches_scikit_learn():
    rng = np.random.default_rng(0)
    probability = rng.uniform(0.06, 0.94, 300).round(1)  # with ties
    labels = (rng.random(300) < probability / 2).astype(np.int8)
    assert performance.auc(probability, labels).mean() == pytest.approx(
        metrics.roc_auc_score(labels, probability)
    )
    assert performance.log_loss(probability, labels).mean() == pytest.approx(
        metrics.log_loss(labels, probability)
    )
    assert performance.accuracy(probability, labels).mean() == metrics.accuracy_score(
        labels, probability > 0.5
    )


def test_the_rows_of_the_auc_give_its_sampling_error():
    rng, labels = np.random.default_rng(0), np.arange(1000) < 30
    samples = [performance.auc(labels + rng.standard_normal(1000), labels) for _ in range(400)]
    claimed = np.mean([rows.std() / np.sqrt(1000) for rows in samples])
    assert claimed == pytest.approx(np.std([rows.mean() for rows in samples]), rel=0.12)


@pytest.mark.parametrize(
    ("probabilities", "rate", "expected"),
    [
        ([0.1, 0.4], 0.4, True),
        ([0.1, 0.6], 0.4, False),
        ([0.01, 0.3], 0.03, False),
        ([0.029, 0.031], 0.03, True),
        ([0.7, 0.99], 0.97, False),
    ],
)
def test_one_class_allows_for_a_rare_class(probabilities, rate, expected):
    assert performance.predicts_one_class(np.array(probabilities), rate) is expected


def test_one_more_deal_falls_within_the_spread_of_the_others_95_times_in_100():
    rng, nothing = np.random.default_rng(0), np.zeros(0)
    signs = [
        against_spread(
            Margins(np.full((5, 1), rng.normal()), nothing),
            Margins(rng.normal(size=(6, 1)), nothing),
        ).sign
        for _ in range(2000)
    ]
    assert np.mean(np.abs(signs)) == pytest.approx(0.05, abs=0.015)


def test_deals_that_agree_by_luck_leave_the_rows_own_error():
    one_row_differs = Margins(np.full((5, 1), 0.99), np.r_[0.0, np.ones(99)])
    found = against_spread(one_row_differs, Margins(np.ones((10, 1)), np.ones(100)))
    assert found.ci_high - found.mean == pytest.approx(2.262 * 0.01 * 1.1**0.5, rel=1e-3)
