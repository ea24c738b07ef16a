import csv

import pandas as pd
import pytest

from xstab.store.csv import write_csv


def written(frame, tmp_path):
    write_csv(frame, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("dtype", ["str", object, "category"])
@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\tx", "\rx", " =1", "-"])
def test_formulas_stay_text(text, dtype, tmp_path):
    frame = pd.DataFrame({text: pd.Series([text, "plain"], dtype=dtype)})
    assert written(frame, tmp_path) == [["'" + text], ["'" + text], ["plain"]]
    assert frame[text][0] == text


def test_numbers_gaps_and_ordinary_text_are_left_alone(tmp_path):
    frame = pd.DataFrame(
        {
            "x": [-1.5, None],
            "mixed": pd.Series([-3, "-4.5"], dtype=object),
            "Größe": ['a,"b"\r=c', None],
        }
    ).set_axis([7, 7])
    expected = [["x", "mixed", "Größe"], ["-1.5", "-3", 'a,"b"\r=c'], ["", "-4.5", ""]]
    assert written(frame, tmp_path) == expected


def test_repeated_names_and_no_rows(tmp_path):
    assert written(pd.DataFrame([["=a", 1]], columns=["c", "c"]), tmp_path)[1] == ["'=a", "1"]
    assert written(pd.DataFrame(columns=["=a", 2]), tmp_path) == [["'=a", "2"]]
