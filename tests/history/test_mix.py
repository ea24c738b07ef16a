import numpy as np
import pandas as pd
import pytest
from scipy.stats import hypergeom

from xstab.history.mix import split

SHARES = np.array([0.5, 0.3, 0.15, 0.04, 0.01])


def counts(**given):
    return pd.Series(given, dtype=int)


def test_a_hand_worked_split():
    found = split(
        counts(a=60, b=40), counts(a=100, b=100), counts(b=30, c=20), np.random.default_rng(0)
    )
    expected = {
        "change": [-0.6, 0.2, 0.4],
        "from_model": [-0.5, 0.1, 0.4],
        "from_rows": [-0.1, 0.1, 0],
    }
    np.testing.assert_allclose(found.parts[list(expected)].T, list(expected.values()), atol=1e-12)
    assert (found.size("from_model"), found.size("from_rows")) == pytest.approx((0.5, 0.1))
    # With two reasons a deal is hypergeometric, and one row moves the size by 1/100 + 1/200.
    deals = hypergeom(300, 160, 100)
    assert found.noise == pytest.approx((deals.ppf(1 - 1 / 80) - deals.mean()) * 0.015, abs=0.015)
    assert found.cause == "model"


@pytest.mark.parametrize("rows", [12, 2000])
def test_sampling_alone_seldom_raises_an_alarm(rows):
    rng, causes = np.random.default_rng(rows), []
    for _ in range(300):
        last, now = (pd.Series(rng.multinomial(n, SHARES)) for n in (rows, 2 * rows))
        causes.append(split(last, now, now, rng).cause)
    assert set(causes) <= {"neither", "rows"} and causes.count("rows") <= 15


def test_a_period_without_declines_has_no_cause():
    some, rng = counts(a=3, b=4), np.random.default_rng(0)
    for each in ((counts(), some, some), (some, some, counts()), (counts(),) * 3):
        assert split(*each, rng).cause == "unknown"
