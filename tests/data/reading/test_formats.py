"""Formats that store types, and text in each encoding."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from xstab.data.reading import read_table
from xstab.errors import XstabError

quick = settings(derandomize=True, deadline=None, max_examples=40, database=None)
SAS = Path(__file__).parent / "sas"  # LOANS, as the ReadStat library writes it
LOANS = pd.DataFrame(
    {
        "id": [1, 2, 3],
        "debt": [52000.5, np.nan, -7.25],
        "late": [0, 2, 0],
        "city": ["Zürich", "São Paulo", "Zürich"],
        "note": ["a long remark of ours", np.nan, np.nan],
    }
)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("formats") / "table"

    def read(content, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


def saved(table, method, **options):
    content = io.BytesIO()
    getattr(table, method)(content, **options)
    return content.getvalue()


WRITERS = {
    "stata 114": lambda t: saved(t, "to_stata", version=114, write_index=False),
    "stata 118": lambda t: saved(t, "to_stata", version=118, write_index=False),
    "feather": lambda t: saved(t, "to_feather"),
    "json lines": lambda t: "".join(json.dumps(r) + "\r\n" for r in _records(t)).encode(),
}


def _records(table):
    text = table.astype(dict.fromkeys(table.select_dtypes("datetime"), "str"))
    return text.astype(object).where(table.notna(), None).to_dict("records")


@pytest.mark.parametrize("way", WRITERS)
def test_same_table(read, way):
    table = LOANS.assign(opened=np.array(["2021-03-25", "NaT", "1959-12-14"], "datetime64[us]"))
    assert_frame_equal(read(WRITERS[way](table.astype({"city": "category"}))), table)


@pytest.mark.parametrize("version", [114, 117])
@pytest.mark.parametrize("encoding", ["cp1250", "utf-8"])
def test_old_stata_files_name_no_encoding(read, version, encoding):
    towns = ["Łódź", "Kraków", "Wrocław", "Leeds"]
    raw = [town.encode(encoding).decode("latin-1") for town in towns]
    table = pd.DataFrame({"text": raw, "n": range(4), "label": pd.Categorical(raw)})
    content = saved(table, "to_stata", version=version, write_index=False)
    for frame in (read(content), read(content, encoding=encoding)):
        assert frame.to_dict("list") == {"text": towns, "n": [0, 1, 2, 3], "label": towns}


@pytest.mark.parametrize("name", ["loans.sas7bdat.gz", "loans.xpt.gz"])
def test_sas_keeps_its_zeros_and_its_last_row(name):
    assert_frame_equal(read_table(SAS / name), LOANS, check_exact=True)


@pytest.mark.parametrize("way", WRITERS)
@quick
@given(st.lists(st.floats(-1e15, 1e15, allow_subnormal=False), min_size=2, max_size=6))
def test_numbers_survive_to_the_last_bit_whatever_the_decimal_mark(read, way, numbers):
    assert read(WRITERS[way](pd.DataFrame({"x": numbers})), decimal=",")["x"].tolist() == numbers


@pytest.mark.parametrize("way", WRITERS)
@quick
@given(share=st.floats(0, 1))
def test_a_file_that_is_cut_short_is_refused_or_loses_only_whole_lines(read, way, share):
    whole = WRITERS[way](LOANS)
    try:
        table = read(whole[: int(share * len(whole))])
    except XstabError:
        return
    assert table["id"].tolist() == [1, 2, 3][: len(table) if way == "json lines" else 3]


def test_json_lines_keep_identifiers_and_leave_dates_to_the_usual_rules(read):
    lines = '{"key": 9007199254740993, "zip": "007"}\n\n{"key": null, "zip": "010", "n": 1}\n'
    assert read(lines).iloc[0, :2].tolist() == ["9007199254740993", "007"]
    with pytest.raises(XstabError, match="ambiguous date"):
        read('{"date": "03/04/2021"}\n' * 2)
    with pytest.raises(XstabError, match="line 3 is not one JSON object"):
        read('{"a": 1}\n{"a": 2}\n{"a": \n')


def test_a_named_index_is_a_column(read):
    assert set(read(saved(LOANS.set_index("city"), "to_feather"))) == set(LOANS)


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b"$FL2@(#) IBM SPSS STATISTICS" + bytes(200), "SPSS"),
        (b"$FL3@(#) IBM SPSS STATISTICS" + bytes(200), "SPSS"),
        ("% Loans\n\n@RELATION loans\n@attribute a numeric\n@data\n1\n", "ARFF"),
        (b"HEADER RECORD*******LIBV8   HEADER RECORD!!!!!!!", "version 8"),
        ('{"a": {"0": 1, "1": 2}}\n', "JSON"),
    ],
)
def test_a_format_that_is_not_read_is_named(read, content, named):
    with pytest.raises(XstabError, match=f"{named}.*Save it as CSV"):
        read(content)


TOWNS = [
    ("cp1250", "Łódź Kraków Gdańsk Wrocław Poznań Białystok"),
    ("cp1250", "Łódź Leeds Paris"),
    ("cp1250", "Plzeň Budějovice Ústí Havířov Děčín Brno"),
    ("cp1250", "Győr Pécs Hódmezővásárhely Székesfehérvár Gödöllő"),
    ("cp1252", "München Köln Düsseldorf Gießen Würzburg Berlin"),
    ("cp1252", "Besançon Orléans Nîmes Saint-Étienne Angoulême Paris"),
    ("cp1252", "Málaga Coruña Córdoba León Logroño"),
    ("cp1252", "København Århus Næstved Helsingør Odense"),
    ("cp1254", "İstanbul Eskişehir Muğla Diyarbakır Çanakkale"),  # noqa: RUF001
    ("cp1251", "Москва Новосибирск Екатеринбург Казань"),
    ("koi8_r", "Москва Новосибирск Екатеринбург Казань"),
    ("cp1253", "Αθήνα Θεσσαλονίκη Πάτρα Ηράκλειο"),
    ("cp932", "東京 大阪 名古屋 さいたま 札幌"),
    ("gb18030", "北京 上海 广州 深圳"),
    ("cp949", "서울 부산 인천 대구"),
    *((name, "Łódź 東京 Paris") for name in ("utf-8", "utf-8-sig", "utf-16", "utf-32")),
    *((name, "Łódź Москва Paris") for name in ("utf-16-le", "utf-16-be")),
]


def customers(towns):
    rows = (f"{i},{1000 + 37.5 * i},{town},paid\n" for i, town in enumerate(towns))
    return "id,income,city,status\n" + "".join(rows)


@pytest.mark.parametrize("repeats", [1, 100])
@pytest.mark.parametrize(("encoding", "towns"), TOWNS)
def test_text_in_many_languages(read, encoding, towns, repeats):
    towns = towns.split() * repeats
    assert read(customers(towns).encode(encoding))["city"].tolist() == towns


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("last", ["Zürich", "Genève", "São Paulo", "Muñoz"])
def test_one_accent_after_a_megabyte_of_plain_letters(read, encoding, last):
    assert read(customers(["Leeds"] * 50_000 + [last]).encode(encoding))["city"].iloc[-1] == last


@pytest.mark.parametrize("amount", ["£{}.50", "{}.50 €", "{}.50\u00a0€", "{}.50 °C"])
def test_signs_in_a_western_file(read, amount):
    text = customers([amount.format(n) for n in (5, 12, 700)])
    assert read(text.encode("cp1252"))["city"].tolist() == [5.5, 12.5, 700.5]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("padding", [1, 10])
def test_cells_padded_with_nul_are_not_taken_for_utf_16(read, encoding, padding):
    text = customers(["Leeds", "Zürich" + "\0" * padding, "Genève"])
    assert read(text.encode(encoding))["city"].tolist() == ["Leeds", "Zürich", "Genève"]


def test_a_guess_is_shown_so_that_a_wrong_one_is_seen(read):
    notes = read(customers(["Łódź", "Kraków"]).encode("cp1250")).attrs["notes"]
    assert "as cp1250" in notes[0] and "'Łódź'" in notes[0]


@pytest.mark.parametrize("first", ["BMI", "MZ", "ID3", "OTTO", "\x1b[1mid\x1b[0m"])
def test_a_header_may_start_as_a_binary_format_does(read, first):
    assert read(f"{first},b,and_a_longer_name\n1,2,3\n").shape == (1, 3)


@quick
@given(st.text(st.characters(categories=["L", "So"]), min_size=1, max_size=8))
def test_utf_8_is_never_taken_for_anything_else(read, word):
    assert read(f"n,word\n1,{word}\n", types={"word": "text"}, header_row=1)["word"][0] == word
