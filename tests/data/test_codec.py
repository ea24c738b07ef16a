"""Levels get their numbers in one way, whichever encoding asks."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from xstab.data.codec import Codec, level_numbers
from xstab.data.conforming import conformed
from xstab.data.encoding import fit_encoding
from xstab.data.raw import decoded, extended, fit_raw, matrix_of
from xstab.errors import XstabError

OLD = pd.DataFrame({"job": ["nurse", "clerk", "nurse", None], "age": [20.0, 40.0, np.nan, 30.0]})
NEW = pd.DataFrame({"job": ["pilot", None, "clerk"], "age": [30.0, np.nan, 50.0]})


@pytest.mark.parametrize("dtype", [object, "str", "string", "category"])
def test_any_gap_is_one_level_and_an_unknown_value_comes_last(dtype):
    column = pd.Series(["b", None, "z", np.nan, "a"], dtype=dtype)
    assert level_numbers(column, ["a", None, "b"]).tolist() == [2, 1, 3, 1, 0]
    assert level_numbers(column, ["a", "b"]).tolist() == [1, 2, 2, 2, 0]


def test_a_codec_refuses_a_new_level_until_it_is_added():
    codec = Codec.fit(OLD)
    with pytest.raises(XstabError, match="'job' has levels not seen before: 'pilot'"):
        codec.encode(NEW)
    longer = codec.with_new_levels(NEW)
    assert longer.encode(NEW)[:, 0].tolist() == [3, 1, 0]  # clerk, a gap, nurse, and then pilot
    pd.testing.assert_frame_equal(longer.decode(longer.encode(NEW)), NEW)


def test_decimals_stay_numbers_and_text_does_not():
    rows = pd.DataFrame({"debt": [Decimal("1.5"), Decimal("2")]})
    codec = Codec.fit(rows)
    assert codec.with_new_levels(rows).encode(rows).tolist() == [[1.5], [2.0]]
    with pytest.raises(XstabError, match="'debt' held numbers when fitted"):
        codec.with_new_levels(rows.astype("str"))


def test_a_standardised_encoding_imputes_scales_and_pools_new_levels():
    encoding = fit_encoding(OLD)
    matrix = matrix_of(NEW, encoding)
    np.testing.assert_allclose(matrix, [[3, 0], [2, 0], [1, 20 / np.sqrt(50)]], rtol=1e-6)
    wanted = pd.DataFrame({"job": ["(other)", None, "clerk"], "age": [30.0, 30.0, 50.0]})
    pd.testing.assert_frame_equal(decoded(matrix, encoding), wanted)


def test_a_raw_encoding_loses_nothing():
    encoding = extended(fit_raw(OLD), NEW)
    np.testing.assert_array_equal(matrix_of(NEW, encoding), [[3, 30], [2, np.nan], [1, 50]])
    pd.testing.assert_frame_equal(decoded(matrix_of(NEW, encoding), encoding), NEW)


def test_a_callers_rows_take_the_studys_spellings_and_gaps():
    rows = pd.DataFrame({"job": ["pilot", "?", " CLERK"], "age": [30, -9, 50]}, index=[7, 7, 3])
    pd.testing.assert_frame_equal(conformed(rows, fit_raw(OLD), {"job": ["?"], "age": [-9]}), NEW)
