from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import cosine
from scipy.stats import spearmanr

import xstab

TOP_K = ["sa", "cdc", "ssa", "fa", "ra", "sra"]


def scores(old, new, k):
    return xstab.agreement(np.array([old], float), np.array([new], float), k=k).iloc[0]


@pytest.mark.parametrize(
    ("old", "new", "k", "expected"),
    [
        ([4, -3, 2, 1], [4, -3, 2, 1], 2, [1, 1, 1, 1, 1, 1]),
        ([4, -3, 2, 1], [3, -4, 2, 1], 2, [1, 1, 1, 1, 0, 0]),  # the top two swap
        ([4, -3, 2, 1], [4, 3, 2, 1], 2, [0.5, 0, 0, 1, 1, 0.5]),  # one changes sign
        ([4, -3, 2, 1], [4, -1, 3, 2], 2, [0.5, 1, 0, 0.5, 0.5, 0.5]),  # one is replaced
        ([4, 3, 2, -1], [4, 1, 2, 3], 2, [0.5, 0, 0, 0.5, 0.5, 0.5]),  # by one that changed sign
        ([1, 1, 1, 1], [1, 2, 2, 2], 2, [0.5, 1, 0, 0.5, 0, 0]),  # ties go by column order
        ([5, 0, 0, 0], [2, 0, 0, 0], 3, [1, 1, 1, 1, 1, 1]),  # a zero is never in the top k
        ([5, 0, 0, 0], [2, 0, 1, 0], 3, [0.5, 0, 0, 0.5, 0.5, 0.5]),  # m is the larger set
        ([5, 1, 0, 0], [0, 0, 0, 0], 3, [0, 0, 0, 0, 0, 0]),
        ([1, -2], [1, -2], 5, [1, 1, 1, 1, 1, 1]),  # k beyond the features
    ],
)
def test_top_k_metrics_by_hand(old, new, k, expected):
    assert scores(old, new, k)[TOP_K].tolist() == expected


def test_vector_metrics_by_hand():
    row = scores([3, 0, -4], [4, 0, -3], 1)
    expected = {"l2": 2**0.5, "cosine": 24 / 25, "rank_correlation": 0.5, "pra": 2 / 3}
    assert row[list(expected)].to_dict() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("old", "new"), [([0, 0], [0, 0]), ([1, np.nan], [1, 2]), ([1, 2], [np.inf, 2])]
)
def test_agreement_is_undefined_and_never_1(old, new):
    assert scores(old, new, 1).isna().all()


def test_tiny_attributions_of_a_saturated_model_still_count():
    row = scores([2e-200, -1e-200], [4e-190, -2e-190], 2)
    assert row[[*TOP_K, "cosine"]].tolist() == [1] * 7


def by_sets(old, new, k):
    def top(values):
        return [i for i in sorted(range(len(values)), key=lambda i: -abs(values[i])) if values[i]][
            :k
        ]

    a, b = top(old), top(new)
    same = {i for i in range(len(old)) if np.sign(old[i]) == np.sign(new[i])}
    both, level = set(a) & set(b), {i for i, j in zip(a, b, strict=False) if i == j}
    m = max(len(a), len(b))
    sa = len(both & same) / m
    return [sa, {*a, *b} <= same, sa == 1, len(both) / m, len(level) / m, len(level & same) / m]


@given(
    arrays(float, (2, 6), elements=st.integers(-3, 3), fill=st.nothing()).filter(np.any),
    st.integers(1, 7),
)
def test_every_metric_matches_an_independent_definition(pair, k):
    old, new = pair
    row = scores(old, new, k)
    assert row[TOP_K].tolist() == by_sets(old, new, k)
    assert row.equals(scores(new, old, k))
    a, b = np.abs(pair)
    alike = [np.sign(a[i] - a[j]) == np.sign(b[i] - b[j]) for i, j in combinations(range(6), 2)]
    assert row["pra"] == pytest.approx(np.mean(alike))
    if np.ptp(a) and np.ptp(b):
        assert row["rank_correlation"] == pytest.approx(spearmanr(a, b).statistic)
        assert row["cosine"] == pytest.approx(1 - cosine(old, new))


def test_frames_are_matched_by_column_and_index():
    old = pd.DataFrame({"a": [3.0, 1], "b": [1.0, -3]}, index=["x", "y"])
    result = xstab.agreement(old, old.iloc[::-1, ::-1], k=1)
    assert result["sa"].to_dict() == {"x": 1, "y": 1}


@pytest.mark.parametrize(
    ("new", "k", "message"),
    [
        (pd.DataFrame({"b": [1.0]}), 1, "only one of the tables"),
        (pd.DataFrame({"a": [1.0, 2]}), 1, "shape"),
        (pd.DataFrame({"a": ["x"]}), 1, "must be numbers"),
        (pd.DataFrame({"a": [1.0]}), 0, "at least 1"),
    ],
)
def test_a_mistake_names_its_cause(new, k, message):
    with pytest.raises(xstab.XstabError, match=message):
        xstab.agreement(pd.DataFrame({"a": [1.0]}), new, k=k)


OLD, NEW = (
    pd.DataFrame(values, columns=["debt", "income"])
    for values in np.random.default_rng(0).normal(size=(2, 8, 2))
)
WOBBLY = np.float32(-1.3) + np.float32(1e-7) * (np.arange(8) % 2)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (OLD.assign(x=-1.3), NEW.assign(x=0.2), "'x' is constant"),
        (OLD.assign(x=WOBBLY), NEW.assign(x=WOBBLY), "'x' is constant"),
        (OLD.assign(x=1.0).to_numpy(), NEW.assign(x=1.0).to_numpy(), "2' is constant"),
        *(
            (*(table[:2].assign(**{name: [1.0, 2.0]}) for table in (OLD, NEW)), "named like a base")
            for name in ("BIAS", "<BIAS>", "base_values", "Expected value", "(Intercept)")
        ),
    ],
)
def test_a_base_value_gets_the_warning_that_an_audit_gives(old, new, words):
    with pytest.warns(UserWarning, match=words) as caught:
        xstab.agreement(old, new, k=2)
    assert len(caught) == 1
    assert words in " ".join(xstab.compare(old, new, adverse=1).warnings)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (OLD.assign(unused=0.0), NEW.assign(unused=0.0)),
        (OLD.assign(x=1.0), NEW.assign(x=NEW["debt"])),
        (OLD * 0 + [1, 2], NEW * 0 + [2, 1]),  # the slopes of two linear models
        (OLD.assign(bias_score=NEW["debt"]), NEW.assign(bias_score=NEW["debt"])),
    ],
)
def test_a_feature_is_not_taken_for_a_base_value(old, new, recwarn):
    xstab.agreement(old, new, k=2)
    assert not recwarn


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (OLD.assign(key=range(8)), NEW.assign(key=range(7, -1, -1)), "'key' looks like an id"),
        (OLD, NEW.rename(columns={"debt": "Debt "}), "'debt' where the new one has 'Debt '"),
        (OLD, NEW.set_axis(range(4, 12)), "share only 4 of 8 index labels"),
        (OLD.set_axis([0, 1] * 4), NEW.set_axis([1, 0] * 4), "repeat index labels"),
    ],
)
def test_what_an_audit_refuses_is_refused(old, new, words):
    with pytest.raises(xstab.XstabError, match=words):
        xstab.agreement(old, new, k=2)
    with pytest.raises(xstab.XstabError, match=words):
        xstab.compare(old, new, adverse=1)
