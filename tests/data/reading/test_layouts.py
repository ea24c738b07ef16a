"""Row names, column numbers, headings, subtotals and short years, as people save them."""

import csv
import datetime

import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from xstab.data.reading import read_table
from xstab.errors import XstabError

NAMES = ["Ann", "Bo", "Cy", "Di", "Ed", "Flo", "Gus", "Hal"]
FIRST_COLUMNS = {
    "numbers": list(range(11, 19)),
    "codes": [f"C0{i}" for i in range(8)],
    "dates": [f"2021-03-2{i}" for i in range(8)],
    "levels": ["North"] * 4 + ["South"] * 4,
    "names": NAMES,
}
HEADER = ["key", "grade", "amount", "bad"]


def body(first="numbers"):
    return [[key, "AB"[i % 2], 10.5 + i, i % 2] for i, key in enumerate(FIRST_COLUMNS[first])]


@pytest.fixture
def read(tmp_path):
    def read(rows, form=",", quoting=csv.QUOTE_MINIMAL, **settings):
        path = tmp_path / "table"
        if form == "excel":
            book = openpyxl.Workbook()
            for row in rows:
                book.active.append(row)
            book.save(path)
        else:
            with path.open("w", newline="", encoding="utf-8") as file:
                csv.writer(file, delimiter=form, quoting=quoting).writerows(rows)
        return read_table(path, **settings)

    return read


def notes(frame):
    return " ".join(frame.attrs["notes"])


@pytest.mark.parametrize("delimiter", ",\t ")
@pytest.mark.parametrize("first", ["numbers", "names"])
def test_row_names_of_r(read, delimiter, first):
    rows = [[str(key), *rest] for key, *rest in body(first)]
    expected = [row[1:] for row in rows]
    frame = read([HEADER[1:], *rows], delimiter, csv.QUOTE_NONNUMERIC)
    assert frame[HEADER[1:]].to_numpy().tolist() == expected
    with pytest.raises(XstabError, match=r"row names.*add a name such as 'row' before the first"):
        read([HEADER[1:], *rows], delimiter)
    assert read([["row", *HEADER[1:]], *rows], delimiter).iloc[:, 1:].equals(frame.iloc[:, 1:])


def test_row_names_that_went_through_a_spreadsheet(read):
    assert "one cell to the right" in notes(read([HEADER[1:], *body()], "excel"))
    assert read([[None, *HEADER[1:]], *body()], "excel")["amount"][0] == 10.5


@pytest.mark.parametrize("form", [",", "excel"])
@pytest.mark.parametrize(
    "numbers", [[0, 1, 2, 3], [1, 2, 3, 4], ["", 1, 2, 3], ["(1)", "(2)", "(3)", "(5)"]]
)
def test_column_numbers_above_the_names(read, form, numbers):
    assert_frame_equal(read([["Loans"], numbers, HEADER, *body()], form), read([HEADER, *body()]))


def test_other_figures_above_the_names(read):
    rows = [[40, 7, 12, 3], HEADER, *body()]
    with pytest.raises(XstabError, match="header_row: 2 for 'key, grade"):
        read(rows)
    assert list(read(rows, header_row=2)) == HEADER
    assert list(read([[0, 1, 2], [5, 6, 7], [8, 9, 4]])) == ["0", "1", "2"]


@pytest.mark.parametrize("first", FIRST_COLUMNS)
@pytest.mark.parametrize(
    ("one", "two"),
    [
        (["Total", "", 48, 2], ["Total", "", 64, 2]),
        (["Subtotal North", "", "", ""], ["Subtotal South", "", "", ""]),
        (["", "North total", 48, ""], ["", "South total", 64, ""]),
    ],
)
def test_headings_and_subtotals(read, first, one, two):
    rows = body(first)
    upper, lower = ([f"The {name} half", "", "", ""] for name in ("upper", "lower"))
    frame = read([HEADER, upper, *rows[:4], one, lower, *rows[4:], two], "\t")
    assert_frame_equal(frame, read([HEADER, *rows]))
    assert "Skipped headings or subtotals" in notes(frame)


def test_a_full_row_is_a_subtotal_if_it_adds_up(read):
    rows = [["firm", "sales"], ["Eni", 3], ["BP", 4], ["Total", 7], ["Shell", 5], ["Esso", 1]]
    assert read(rows, "excel")["sales"].tolist() == [3, 4, 5, 1]
    rows[3][1] = 6
    assert read(rows, "excel")["sales"].tolist() == [3, 4, 6, 5, 1]


def test_a_heading_without_delimiters(read):
    rows = [HEADER, *body()]
    with pytest.raises(XstabError, match=r"row 4 has 1 cell.*Delete any heading"):
        read([*rows[:3], ["South"], *rows[3:]])
    assert len(read(rows)) == 8


@pytest.mark.parametrize("first", FIRST_COLUMNS)
def test_a_sparse_row_is_data(read, first):
    rows = body(first)
    rows[2][1:] = ["", "", ""]
    frame = read([HEADER, *rows])
    assert len(frame) == 8
    assert ("Kept as data" in notes(frame)) == (first in ("levels", "names"))


@pytest.mark.parametrize("level", ["Total", "Total loss"])
@pytest.mark.parametrize("position", [0, 1])
def test_a_level_called_total_is_data(read, level, position):
    rows = body("levels")
    rows[1][position] = rows[4][position] = rows[7][position] = level
    rows[4][2] = ""
    frame = read([HEADER, *rows])
    assert (len(frame), notes(frame)) == (8, "")
    alone = [level if p == position else "" for p in range(4)]
    assert len(read([HEADER, *rows[:6], alone, *rows[6:], *body("levels")])) == 17


def test_total_among_bands_is_a_level(read):
    rows = [[band, sex, 7] for sex in "FM" for band in ("18-24", "Total", "25-34")]
    assert read([["age", "sex", "n"], *rows], types={"age": "category"}).shape == (6, 3)


def column(name, cells):
    return [[name, "n"], *([cell, 1] for cell in cells)]


def test_months_with_short_years(read):
    frame = read(column("issued", ["Dec-11", "Jan-12", "", "Mar-99"]))
    expected = pd.to_datetime(["2011-12-01", "2012-01-01", "1999-03-01"])
    assert frame["issued"].dropna().tolist() == expected.tolist()
    assert "a month and a year" in notes(frame)


@pytest.mark.parametrize(
    "cells", [["Dec-11", "Dec-12"], ["Dec-11", "Jan-31"], ["Dec 11", "May 12"]]
)
def test_what_may_be_days_stays_text_until_typed(read, cells):
    frame = read(column("x", cells))
    assert frame["x"].tolist() == cells
    assert "set types: {'x': date}" in notes(frame)
    assert read(column("x", cells), types={"x": "date"})["x"][0] == pd.Timestamp("2011-12-01")


@pytest.mark.parametrize("spelling", ["%d-%b-%y", "%m/%d/%y", "%d.%m.%y %H:%M"])
def test_no_birth_is_in_the_future(read, spelling):
    days = [datetime.datetime(year, 3, 16) for year in (1968, 1969, 2004)]
    cells = [day.strftime(spelling) for day in days]
    assert read(column("DateOfBirth", cells))["DateOfBirth"].tolist() == days
    frame = read(column("since", cells))
    assert frame["since"][0].year == 2068
    assert "write the years with four digits" in notes(frame)
    frame = read(column("since", [day.strftime(spelling.replace("y", "Y")) for day in days]))
    assert frame["since"].tolist() == days
    assert read(column("dob", ["2068-03-16"]))["dob"][0].year == 2068


@pytest.mark.parametrize("keyed", [True, False])
@pytest.mark.parametrize(
    "levels",
    [("None", "Partial", "Total"), ("12 months", "24 months", "Lump sum"), ("a", "b", "Sum")],
)
def test_a_rare_level_with_gaps_of_its_own_is_data(read, keyed, levels):
    rows = [[levels[i % 2], 20 + i, "xy"[i % 2], 1] for i in range(60)]
    for i in (7, 30, 41):
        rows[i] = [levels[2], 20 + i, "", 1]
    names = ["kind", "age", "job", "bad"]
    if keyed:
        names, rows = ["id", *names], [[f"P{i}", *row] for i, row in enumerate(rows)]
    frame = read([names, *rows], types={"kind": "category"})
    assert frame["age"].tolist() == list(range(20, 80))


def test_a_full_row_with_a_totals_name_is_data(read):
    rows = [[["Partial", "Radical"][i % 2], 20 + i] for i in range(60)]
    rows[9][0] = "Subtotal"
    assert len(read([["resection", "age"], *rows])) == 60
    rows = [[f"Store {i}" if i != 9 else "Total Wine", 20 + i] for i in range(60)]
    assert len(read([["store", "age"], *rows], types={"store": "text"})) == 60


def test_means_that_are_called_totals_get_a_note(read):
    rows = body("levels")
    frame = read([HEADER, *rows[:4], ["Total", "", 12, 0.5], *rows[4:]])
    assert len(frame) == 9 and "If they are headings or subtotals, delete them" in notes(frame)


@pytest.mark.parametrize("names", [["col1", "col2"], ["0", "1"]])
def test_numbered_names_stay_above_free_text_and_go_above_levels(read, names):
    frame = read([names, *([f"C{i}", f"note {i}"] for i in range(20))])
    assert list(frame) == names and len(frame) == 20
    rows = [["cap", "stem"], *(["pq"[i % 2], "rst"[i % 3]] for i in range(20))]
    assert list(read([names, *rows])) == rows[0]


@pytest.mark.parametrize("cells", [["Jan-85", "1-May", "Mar-99"], ["7-Jan", "11-Dec"]])
def test_months_that_a_spreadsheet_took_for_days(read, cells):
    frame = read(column("x", cells))
    assert frame["x"].tolist() == cells and "years of four digits" in notes(frame)


@pytest.mark.parametrize("name", ["customerDOB", "Geb.-Datum"])
def test_other_names_for_a_birth(read, name):
    assert read(column(name, ["16-Mar-65"]))[name][0].year == 1965
