from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from xstab.config.study import BY_REASONS, Recommend
from xstab.metrics.intervals import Estimate, Measure
from xstab.metrics.table import METRICS, TOP_K, row_scores
from xstab.metrics.words import with_interval


def test_the_config_offers_the_tables_top_k_metrics():
    assert get_args(Recommend.model_fields["metric"].annotation) == (*TOP_K, *BY_REASONS)


@given(st.integers(0, 1000))
def test_scores_lie_in_the_range_that_the_table_gives(seed):
    old, new = np.random.default_rng(seed).integers(-2, 3, (2, 30, 5)).astype(float)
    for (name, _), values in row_scores(old, new, [2]).items():
        known, metric = values[~np.isnan(values)], METRICS[name]
        assert ((known >= metric.low) & (known <= metric.high)).all()
        assert not metric.yes_or_no or set(known) <= {0, 1}


@pytest.mark.parametrize(
    ("result", "options", "text"),
    [
        (Measure(0.125, 0.0001, 0.9999, 9), ("%", "ends"), "12.5% (<0.1% to >99.9%)"),
        (Estimate(0.87, 0, 1, 0.85, 0.89, 9, 9), (), "0.87 (95% interval 0.85 to 0.89)"),
        (Estimate(0.5, 0, 1, 0.25, 0.75, 9, 9), ("+.2f", "half"), "+0.50 ± 0.25"),
        (Measure(0.5, np.nan, np.nan, 1), (), "0.50"),
        (Measure(np.nan, np.nan, np.nan, 0), (), "undefined"),
    ],
)
def test_an_interval_in_words(result, options, text):
    assert with_interval(result, *options) == text
