"""One table, saved in many ways, reads the same."""

import bz2
import datetime
import gzip
import io
import lzma
import tarfile
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal

from xstab.data.reading import limits, read_table
from xstab.errors import XstabError

HEADER = "id,income,opened,city,owner\n"
BODY = "1,52000.5,2021-03-25,Zürich,true\n2,,2021-04-03,São Paulo,false\n"
BODY += "3,-7.25,2020-12-14,Zürich,true\n"
CLEAN = HEADER + BODY
TABLE = pd.DataFrame(
    {
        "id": [1, 2, 3],
        "income": [52000.5, np.nan, -7.25],
        "opened": np.array(["2021-03-25", "2021-04-03", "2020-12-14"], "datetime64[us]"),
        "city": ["Zürich", "São Paulo", "Zürich"],
        "owner": ["true", "false", "true"],
    }
)


@pytest.fixture
def read(tmp_path):
    def read(content, **settings):
        path = tmp_path / "my $table {é}.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **settings)

    return read


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def tarred(data):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        member = tarfile.TarInfo("t.csv")
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return content.getvalue()


def workbook(merge=None, **sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        if merge:
            sheet.merge_cells(merge)
    book.save(content)
    return content.getvalue()


def parquet(table):
    content = io.BytesIO()
    pq.write_table(pa.table(table), content)
    return content.getvalue()


TYPED = TABLE.assign(owner=[True, False, True])
SHEET = [list(TYPED), *TYPED.astype(object).where(TYPED.notna(), None).to_numpy().tolist()]
SAVED = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";").replace(".", ",").replace("52000", "52.000"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "padded quotes": CLEAN.replace(",", ", ").replace("52000.5", '"52,000.5"'),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "trailing delimiters below the header": HEADER + BODY.replace("\n", ",\n"),
    "title": "Loans, by city\n\n" + CLEAN,
    "padded title": "Loans,,,,\nExported:,2024-01-31,,,\n,,,,\n" + CLEAN,
    "group names": "Loan,Loan,Loan,Person,Person\n" + CLEAN,
    "units": HEADER + ",EUR,,,\n" + BODY,
    "dashes for units": HEADER + ",-,,,\n" + BODY,
    "empty rows": CLEAN.replace("\n2", "\n\n  \n,,,,\n2") + "\n\n",
    "repeated header": CLEAN.replace("\n3", "\n" + HEADER + "3"),
    "footers": CLEAN + "Total,51993.25,,,\n\nSource: the bank\n",
    "code fence": f"```csv\n{CLEAN}```\n",
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")},
    **{module.__name__: module.compress(CLEAN.encode()) for module in (gzip, bz2, lzma)},
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "zip": zipped({"t.csv": CLEAN, "__MACOSX/._t.csv": "x", "README.txt": "x"}),
    "tar": tarred(CLEAN.encode()),
    "excel": workbook(about=[["Read me"]], loans=[["Loans"], [], *SHEET]),
    "parquet": parquet(TYPED.astype({"city": "category"}).set_axis([9, 4, 5])),
}


@pytest.mark.parametrize("way", SAVED)
def test_same_table(read, way):
    assert_frame_equal(read(SAVED[way]), TABLE)


@pytest.mark.parametrize(
    ("way", "told"),
    [
        ("title", "Loans, by city"),
        ("units", "EUR"),
        ("empty rows", "empty rows"),
        ("footers", "Total"),
        ("footers", "Source"),
        ("cp1252", "cp1252"),
        ("excel", "'loans'"),
    ],
)
def test_what_was_done_is_told(read, way, told):
    assert told in " ".join(read(SAVED[way]).attrs["notes"])


def test_a_clean_file_has_no_notes(read):
    assert read(CLEAN).attrs["notes"] == []


REFUSED = {
    "empty": ("", "is empty"),
    "blank": (" \n\n", "is empty"),
    "header only": (HEADER, "no rows"),
    "headerless": (BODY, "row 1 holds data.*header_row"),
    "headerless words": ("red,yes\nblue,no\nred,no\n", "row 1 holds data"),
    "short row": (CLEAN + "4,5\n", "row 5 has 2 cells"),
    "long row": (CLEAN.replace("São Paulo", "Paulo, São"), "row 3 has 6 cells"),
    "short header": ("a,b\nr1,2,3\nr2,5,6\n", "row 2 has 3 cells"),
    "open quote": ('a,b\n1,"x\n2,y\n3,z\n', "row 2 has a quote"),
    "two encodings": (CLEAN.encode() + "4,1,,Genève,true\n".encode("cp1252"), "line 5.*encoding"),
    "json": ('[{"a": 1}]', "JSON"),
    "binary": (bytes(range(256)), "binary"),
    "cut gzip": (SAVED["gzip"][:-20], "damaged"),
    "cut parquet": (SAVED["parquet"][:-20], "damaged"),
    "cut workbook": (SAVED["excel"][:-200], "damaged"),
    "two tables": (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "'a.csv', 'b.csv'"),
    "empty workbook": (workbook(), "is empty"),
    "too wide": (",".join(["a"] * 10_001) + "\n", "10,001 columns"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_refusals_name_the_file_and_the_cause(read, fault):
    content, cause = REFUSED[fault]
    with pytest.raises(XstabError, match=rf"my \$table .*{cause}"):
        read(content)


@pytest.mark.parametrize("way", ["clean", "gzip", "excel", "parquet"])
@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS", "MAX_BYTES"])
def test_limits(read, monkeypatch, way, limit):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(XstabError, match="limit"):
        read(SAVED[way])


def test_paths_that_are_not_files(tmp_path):
    with pytest.raises(XstabError, match="no such file"):
        read_table(tmp_path / "gone.csv")
    with pytest.raises(XstabError, match="folder"):
        read_table(tmp_path)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"decimal": ";"}, "decimal"),
        ({"delimiter": "::"}, "one character"),
        ({"encoding": "klingon"}, "unknown"),
        ({"header_row": 40}, "past the end"),
        ({"types": {"incme": "number"}}, "Did you mean 'income'"),
        ({"types": {"id": "numbr"}}, "Did you mean 'number'"),
        ({"missing": {"cty": ["x"]}}, "Did you mean 'city'"),
    ],
)
def test_wrong_settings(read, settings, cause):
    with pytest.raises(XstabError, match=cause):
        read(CLEAN, **settings)


def test_header_row(read):
    assert_frame_equal(read("a,b,c,d,e\n" + CLEAN, header_row=2), TABLE)
    assert read("1,2\n3,4\n", header_row=1).to_dict("list") == {"1": [3], "2": [4]}
    assert read("1,2\n3,4\n", header_row=0).to_dict("list")["column_2"] == [2, 4]


def test_names_stay_text_and_become_unique(read):
    frame = read('=A1,<script>,"{x} ""$"" é", a ,a,a_2,,2020\n1,2,3,4,5,6,7,8\n')
    assert list(frame) == ["=A1", "<script>", '{x} "$" é', "a", "a_3", "a_2", "column_7", "2020"]
    assert list(read("land,2019,2020\nFR,1.5,2\nDE,3,4\n")) == ["land", "2019", "2020"]


def test_layouts_that_could_be_cut_wrongly(read):
    assert read("a,b\n1,x;y\n2,x;z\n")["b"].tolist() == ["x;y", "x;z"]
    assert read("x\n1,5\n2,5\n")["x"].tolist() == [1.5, 2.5]
    assert read("a   b\n 1  2\n30  4\n").to_dict("list") == {"a": [1, 30], "b": [2, 4]}
    assert read('a,b\n1,"x\ny"\n2,z\n', types={"b": "text"})["b"].tolist() == ["x\ny", "z"]
    assert read("debt\tname\n418,78 €\tDoe, K\n114,13 €\tDoe, J\n").shape == (2, 2)
    assert len(read("firm,town,n\nShell,London,1\nTotal,Paris,2\n")) == 2


def test_other_scripts(read):
    towns = ["Москва", "Новосибирск", "Екатеринбург", "Нижний Новгород"]
    text = "город,n\n" + "".join(f"{town},1\n" for town in towns)
    assert read(text.encode("cp1251"))["город"].tolist() == towns
    assert read("a\nŁódź\n".encode("cp1250"), encoding="cp1250")["a"][0] == "Łódź"


def test_sheet_by_name_or_number(read):
    book = workbook(small=[["a"], [1]], large=SHEET)  # the first sheet is the default, empty one
    assert list(read(book, sheet="small")) == list(read(book, sheet=2)) == ["a"]
    with pytest.raises(XstabError, match="Did you mean 'small'"):
        read(book, sheet="smal")


def test_numbers_stored_in_a_workbook_ignore_the_locale(read):
    book = workbook(t=[["x", "y"], [1.234, 1], ["2,5", 2], [7.125, 3]])
    assert read(book)["x"].tolist() == read(book, decimal=",")["x"].tolist() == [1.234, 2.5, 7.125]


def test_merged_cells(read):
    book = workbook("A2:A3", t=[["g", "y"], ["a", 1], [None, 2], ["b", 3]])
    assert read(book)["g"].tolist() == ["a", "a", "b"]


def test_parquet_types(read):
    noon = datetime.datetime(2021, 1, 1, 12, tzinfo=datetime.UTC)
    table = {
        "key": [2**60 + 1, None],
        "price": [Decimal("1.10"), Decimal("2.35")],
        "small": pa.array([-99.9, 0.5], pa.float32()),
        "day": [datetime.date(9999, 12, 31), datetime.date(2021, 1, 2)],
        "at": pa.array([noon, None], pa.timestamp("ns", "Europe/Paris")),
        "tags": [["a"], None],
        "zip": [1234.0, None],
    }
    frame = read(parquet(table), missing=[-99.9, "9999-12-31"], types={"zip": "category"})
    assert frame.isna().sum().tolist() == [1, 0, 1, 1, 1, 1, 1]
    first = frame.loc[0, ["key", "price", "at", "tags", "zip"]].tolist()
    assert first == [str(2**60 + 1), 1.1, pd.Timestamp("2021-01-01 12:00"), "['a']", "1234"]
