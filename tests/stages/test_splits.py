"""A study over several held-out splits."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from workspace import Workspace, loans, study, with_table

from xstab.errors import XstabError
from xstab.metrics.intervals import across_splits, against_spread, difference, estimate
from xstab.store.scores import Margins

SMALL = {"models": {"logistic": {}}, "explainers": {"saliency": {}}, "trials": 2, "draws": 2}


def test_each_split_is_the_study_under_another_seed(tmp_path):
    loans(300).to_csv(tmp_path / "loans.csv", index=False)
    space, alone = Workspace(tmp_path), []
    for seed in (4, 5, 6):
        space.write(with_table(study(**SMALL, controls=["rounding"])) | {"seed": seed}).run_here()
        alone.append(space.pairs("s"))
    before = space.stored()
    config = with_table(study(**SMALL, controls=["rounding"], splits=3)) | {"seed": 4}
    pairs = space.write(config).run_here(None).pairs("s")
    assert space.stored() == before
    for split, expected in enumerate(alone):
        own = pairs[pairs["split"] == split].drop(columns="split").reset_index(drop=True)
        pd.testing.assert_frame_equal(own, expected)

    chosen = "metric == 'auc' and shift == 'gaussian'"
    means = [each.query(chosen)["value"].mean() for each in alone]
    found = space.summary().query(chosen).iloc[0]
    wanted = stats.ttest_1samp(means, 0).confidence_interval()
    assert [found["ci_low"], found["ci_high"]] == pytest.approx(list(wanted))


def test_in_simulation_only_the_interval_over_splits_covers_their_mean():
    rng, covered = np.random.default_rng(0), {"one": [], "five": [], "a difference": []}

    def measured(split, trials):
        noise = rng.normal(0, 0.02, (trials, 1)) + rng.normal(0, 0.01, (trials, 3))
        return Margins(split + noise, rng.normal(split, 0.2, 400))

    for _ in range(1000):
        effects = rng.normal(0, 0.05, 5)
        five, other = (across_splits([measured(each, n) for each in effects]) for n in (4, 6))
        cases = measured(effects[0], 4), five, difference(five, other)
        for flags, found in zip(covered.values(), map(estimate, cases), strict=True):
            flags.append(found.ci_low <= 0 <= found.ci_high)
    one, *several = map(np.mean, covered.values())
    assert one < 0.7 and several == pytest.approx([0.95, 0.95], abs=0.02)


@pytest.mark.parametrize(("shift", "least", "most"), [(0, 0.02, 0.07), (0.05, 0.98, 1)])
def test_what_a_split_adds_to_every_deal_hides_no_shift(shift, least, most):
    rng, found, nothing = np.random.default_rng(0), [], np.zeros(0)
    for _ in range(500):
        effects, real = rng.normal(0, 0.05, 5), rng.normal(shift, 0.01)
        one = across_splits([Margins(np.full((5, 1), real + each), nothing) for each in effects])
        deals = across_splits([Margins(rng.normal(e, 0.01, (10, 1)), nothing) for e in effects])
        found.append(against_spread(one, deals).sign != 0)
    assert least <= np.mean(found) <= most


def test_a_rolling_shift_that_holds_nothing_out_has_no_splits(tmp_path):
    rolling = {"rolling": {"column": "date", "every": "year"}}
    config = with_table(study(**SMALL, shifts=rolling, splits=3))
    with pytest.raises(XstabError, match="every split would be the same"):
        Workspace(tmp_path).write(config).plan()
