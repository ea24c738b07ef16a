"""What the cells of one column come to."""

import csv
import datetime
from math import inf, nan

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_series_equal

from xstab.data.levels import fold
from xstab.data.reading import read_table
from xstab.errors import XstabError

quick = settings(derandomize=True, deadline=None, max_examples=60, database=None)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("columns") / "t.csv"

    def read(cells, *, other=None, between=",", **options):
        with path.open("w", encoding="utf-8", newline="") as file:
            rows = zip(other or range(len(cells)), cells, strict=True)
            csv.writer(file, delimiter=between).writerows([("other", "x"), *rows])
        return read_table(path, **options)

    return read


def same(frame, expected):
    assert_series_equal(frame["x"], pd.Series(expected, name="x"), check_exact=True)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", " 2 ", "+3", "4.0"], [1, 2, 3, 4]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["1,234", "1,234,567", "12,34,567"], [1234, 1234567, 1234567]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1.234", "1.234,5", "1\u00a0234,5", "1'234"], [1234, 1234.5, 1234.5, 1234]),
        (["$5", "-$6", "$-7", "($1,200.50)", "8"], [5, -6, -7, -1200.5, 8]),
        (["12%", "7,5 %", "0"], [12, 7.5, 0]),
        (["36 months", "60 months"], [36, 60]),
        (["\u22123", "4-", "\uff15", "1e3"], [-3, -4, 5, 1000]),
        (["1", "inf", "-Infinity"], [1, inf, -inf]),
        (["1", "", "NA", "n/a", "?", "-", "None", "#DIV/0!"], [1, *[nan] * 7]),
        (["1", "2", "3+"], ["1", "2", "3+"]),
        (["2", "4", "more", "more"], ["2", "4", "more", "more"]),
        (["1 year", "2 years", "10+ years"], ["1 year", "2 years", "10+ years"]),
        (["02134", "10001"], ["02134", "10001"]),
        (["9007199254740993", "", "1"], ["9007199254740993", nan, "1"]),
        (["Paid", "paid", " PAID", "paid ", "late"], ["paid"] * 4 + ["late"]),
        (["aB3", "Ab3", "c4"], ["aB3", "Ab3", "c4"]),
        (["NA", "EU", "APAC"], ["NA", "EU", "APAC"]),
        (["NA", "red", "N/A", "blue"], [nan, "red", nan, "blue"]),
        (["YES", "NO", "NA"], ["YES", "NO", nan]),
        (["None", "Mild", "Na"], ["None", "Mild", "Na"]),
        (["+", "-"], ["+", "-"]),
        (["TRUE", "False", "None"], ["true", "false", nan]),
        (["2010-11", "2011-12", "2012-13"], ["2010-11", "2011-12", "2012-13"]),
    ],
)
def test_values(read, cells, expected):
    same(read(cells), expected)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["1.5", "2", "oops", "7"], r"row 4: 'oops' is not a number.*missing: \['oops'\]"),
        (["0", "1"] * 20 + ["yes"], "row 42: 'yes' is not a number"),
        (["1,234", "12,500"], "row 2: '1,234' is ambiguous.*decimal: ','"),
        (["1.5", "2.5", "3,5"], "row 4: '3,5' is not a number with a decimal point"),
        (["$1", "$2", "€3"], "row 4: '€3' is not in"),
        (["12%", "0.5"], "row 3: '0.5' is not in '%'"),
        (["03/04/2021", "05/06/2021"], "row 2: .*ambiguous.*date_order: dmy"),
        (["13/04/2021", "05/16/2021"], "row 3: .*not a date with the day first"),
        (["2021-02-03", "2021-02-30", "2021-02-04"], "row 3: '2021-02-30' is not a date"),
    ],
)
def test_refusals_name_the_cell_and_the_remedy(read, cells, cause):
    with pytest.raises(XstabError, match=f"column 'x', {cause}"):
        read(cells)


def test_settings_settle_ambiguity(read):
    same(read(["1,234"], decimal="."), [1234])
    same(read(["1,234"], decimal=","), [1.234])
    assert read(["03/04/2021"], date_order="mdy")["x"][0] == pd.Timestamp("2021-03-04")
    assert read(["21/03/04"], date_order="ymd")["x"][0] == pd.Timestamp("2021-03-04")


def test_other_columns_settle_ambiguity_with_a_note(read):
    with pytest.raises(XstabError, match="ambiguous"):
        read(["1.234"], between=";")
    frame = read(["1.234"], other=["0,5"], between=";")
    same(frame, [1234])
    assert "'1.234' as 1234" in frame.attrs["notes"][-1]
    assert read(["03/04/2021"], other=["25/04/2021"])["x"][0] == pd.Timestamp("2021-04-03")


def test_missing_codes(read):
    frame = read(["1", "-9", "-9.0", "Refused"], missing=[-9, "refused"])
    same(frame, [1, nan, nan, nan])
    assert "3 cells as missing" in frame.attrs["notes"][0]
    same(read(["a", "-9", "-9.0"], missing=["-9"]), ["a", nan, nan])
    frame = read(["1", "5"], missing={"x": [1]})
    assert frame.isna().sum().tolist() == [0, 1]


def test_types(read):
    same(read(["007", "8"], types={"x": "number"}), [7, 8])
    same(read(["1", "2", "oops"], types={"x": "category"}), ["1", "2", "oops"])
    cells = [" a", "A", "NA", "-9"]
    same(read([*cells, ""], types={"x": "text"}, missing=[-9]), [*cells, nan])
    dates = read(["44286", "20210331"], types={"x": "date"})["x"]
    assert dates.tolist() == [pd.Timestamp("2021-03-31")] * 2


@quick
@given(
    st.lists(st.integers(-(10**12), 10**12), min_size=1, max_size=6),
    st.sampled_from([".,", ",.", ", ", ".'"]),
    st.sampled_from(["{}", "{} €", "{}%"]),
)
def test_amounts_survive_any_locale(read, cents, marks, dress):
    local = str.maketrans(".,", marks)
    cells = [dress.format(f"{amount / 100:,.2f}".translate(local)) for amount in cents]
    assert read(cells, between=";")["x"].tolist() == [amount / 100 for amount in cents]


@quick
@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=6))
def test_floats_survive_to_the_last_bit(read, numbers):
    assert read([repr(number) for number in numbers])["x"].tolist() == numbers


@quick
@given(
    st.lists(
        st.datetimes(datetime.datetime(1970, 1, 1), datetime.datetime(2060, 1, 1)), max_size=4
    ),
    st.sampled_from(
        [
            *("%Y-%m-%d", "%Y/%m/%d", "%Y-%m-%dT%H:%M:%S.%fZ", "%d/%m/%Y", "%d.%m.%y", "%Y-%m"),
            *("%m/%d/%Y %I:%M %p", "%d %b %Y", "%d-%b-%y", "%A, %B %d, %Y", "%d%b%Y", "%b-%Y"),
        ]
    ),
)
def test_dates_agree_with_strptime(read, moments, spelling):
    cells = [moment.strftime(spelling) for moment in [*moments, datetime.date(2021, 3, 25)]]
    expected = [datetime.datetime.strptime(cell, spelling) for cell in cells]
    assert read(cells)["x"].tolist() == expected


@quick
@given(st.lists(st.text('0123456789,.;-/$%()e "aA\n\t', max_size=8), min_size=1, max_size=5))
def test_any_cells_are_read_or_refused_cleanly(read, cells):
    try:
        frame = read(cells)
    except XstabError:
        return
    assert len(frame) == len(cells) or frame.attrs["notes"]


def test_times_and_months_in_other_languages(read):
    cells = {
        "2021-03-04T01:00+02:00": "2021-03-03T23:00",
        "2021-03-04 01:00:05.25 -0530": "2021-03-04T06:30:05.25",
        "3 März 2021": "2021-03-03",
        "3 août 21 12:15 AM": "2021-08-03T00:15",
        "March 25th, 2021 at 12:15 pm": "2021-03-25T12:15",
        "25MAR2021:24:00:00": "2021-03-26",
        "1 dic 69": "1969-12-01",
        "1 dic 68": "2068-12-01",
        "2021年3月25日": "2021-03-25",
    }
    same(read(list(cells)), np.array(list(cells.values()), "datetime64[us]"))


@pytest.mark.parametrize(
    "cells",
    [["10:30", "11:45"], ["March", "May"], ["1.2.21", "1.3.22"], ["2021-03-0400"], ["12-34"]],
)
def test_what_only_looks_like_a_date_stays_text(read, cells):
    same(read(cells), cells)


@pytest.mark.parametrize("between", "-/")
@pytest.mark.parametrize("first", range(1997, 2013))
def test_seasons_stay_text_in_whichever_year_they_start(read, first, between):
    cells = [f"{year}{between}{(year + 1) % 100:02}" for year in range(first, first + 3)]
    same(read(cells), cells)


def test_months_are_not_seasons_and_a_type_settles_it(read):
    assert read(["2009-10", "2009-11"])["x"].dt.month.tolist() == [10, 11]
    assert "If these are months, set types" in read(["2009-10", "2010-11"]).attrs["notes"][0]
    assert read(["2009-10", "2010-11"], types={"x": "date"})["x"].dt.month.tolist() == [10, 11]


@pytest.mark.parametrize("codes", [-9, "-9", (-9,), {-9.0}, np.array([-9]), {"X": np.int64(-9)}])
def test_missing_codes_may_come_in_any_container(read, codes):
    same(read(["1", "-9"], missing=codes), [1, nan])


def test_fold():
    assert fold("  New\u00a0 YORK ") == fold("new york") != fold("newyork")
    assert fold("Cafe\u0301") == fold("CAFÉ")
    assert fold(True) == "true"
