"""The counts here are those that the datasets' documentation and the papers give."""

import hashlib
import lzma
import os
import pkgutil
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

from xstab.config.bundle import RESOURCES
from xstab.config.datasets import catalogue
from xstab.data import builtin, lending


def load(name):
    entry = catalogue()[name]
    folders = [RESOURCES, RESOURCES / "downloads", Path(os.environ.get("XSTAB_DATA_MIRROR", ""))]
    files = {f: folder / f for f in entry.files for folder in folders if (folder / f).is_file()}
    if len(files) < len(entry.files):
        pytest.skip(f"needs {name} in resources/downloads or XSTAB_DATA_MIRROR")
    for file, path in files.items():
        assert hashlib.sha256(path.read_bytes()).hexdigest() == entry.files[file].sha256
    return pkgutil.resolve_name(entry.recipe)({file: str(path) for file, path in files.items()})


def test_the_bundled_adult_is_ucis_file():
    content = lzma.decompress((RESOURCES / "adult.data.xz").read_bytes())
    assert hashlib.sha256(content).hexdigest().startswith("5b00264637dbfec36bdeaab5676b0b30")


@pytest.mark.parametrize("name", catalogue())
def test_the_catalogue_gives_each_datasets_size(name):
    dataset, entry = load(name), catalogue()[name]
    assert (len(dataset.table), len(dataset.features)) == (entry.rows, entry.features)


@pytest.mark.parametrize(
    ("name", "query", "rows", "positives"),
    [
        ("adult", "_row >= 0", 32561, 0.241),
        ("heloc", "_row >= 0", 9871, 0.480),
        ("who", "Year < 2012", 2196, 0.5),
        ("recidivism", "year == 1978", 4618, 0.317),
        ("recidivism", "year == 1980", 5739, 0.365),
        ("bank", "_row >= 0", 45211, 5289 / 45211),
        ("lending", "issue_d >= '2011'", 21721, 0.152),
        ("heart", "hospital == 'cleveland'", 303, 139 / 303),
    ],
)
def test_rows_and_labels(name, query, rows, positives):
    labels = load(name).table.query(query)["_label"]
    assert (len(labels), labels.mean()) == (rows, pytest.approx(positives, abs=0.005))


@pytest.mark.parametrize(
    ("name", "text", "gaps"),
    [
        ("heloc", "RiskPerformance,a,b\nGood,1,-7\nBad,-9,-9\nBad,-9,2\n", [[0, 1], [1, 0]]),
        ("who", "Country,Year,Status,Life expectancy , a\n,,,72,\n,,,,1\n,,,71.8,2\n", [[1], [0]]),
        (
            "bike",
            "instant,dteday,yr,a,casual,registered,cnt\n1,2011-01-01,0,1,8,180,188\n"
            "2,2012-01-01,1,2,7,180,187\n",
            [[0], [0]],
        ),
        ("student", "school;a;G1;G2;G3\nGP;1;1;1;12\nMS;2;20;20;11\n", [[0], [0]]),
    ],
)
def test_a_recipe_on_a_hand_made_file(name, text, gaps, tmp_path):
    entry = catalogue()[name]
    (tmp_path / "file").write_text(text)
    dataset = pkgutil.resolve_name(entry.recipe)(dict.fromkeys(entry.files, tmp_path / "file"))
    assert dataset.table["_label"].tolist() == [1, 0]
    assert dataset.table[dataset.features].isna().to_numpy().tolist() == gaps


@pytest.mark.parametrize(
    ("name", "column", "first", "last", "quarters", "absent"),
    [
        ("bank", "date", "2008-05-05", "2010-11-17", 11, {"duration", "y"}),
        ("bike", "dteday", "2011-01-01", "2012-12-31", 8, {"yr", "casual", "registered", "cnt"}),
    ],
)
def test_a_table_with_periods_has_a_date_that_is_no_feature(
    name, column, first, last, quarters, absent
):
    dataset = load(name)
    dates = dataset.table[column]
    assert [str(day.date()) for day in (dates.min(), dates.max())] == [first, last]
    assert dates.is_monotonic_increasing
    assert dates.dt.to_period("Q").nunique() == quarters
    assert not {column, *absent} & set(dataset.features)


def test_the_banks_year_rises_when_the_month_falls(tmp_path):
    calls = "day;month;duration;y\n5;may;1;no\n9;dec;2;yes\n2;feb;3;no\n1;jan;4;no\n"
    with ZipFile(tmp_path / "bank.zip", "w") as zipped:
        zipped.writestr("bank-additional/bank-full.csv", calls)
    table = builtin.bank({"bank-additional.zip": tmp_path / "bank.zip"}).table
    assert " ".join(table["date"].astype("str")) == "2008-05-05 2008-12-09 2009-02-02 2010-01-01"
    assert table["_label"].tolist() == [0, 1, 0, 0]


def test_lendings_recipe_on_a_hand_made_table(monkeypatch):
    numbers = dict.fromkeys(lending.NUMBERS.split(), 1.0) | {"term": ["36", "60", "36"]}
    loans = pd.DataFrame(numbers | dict.fromkeys(lending.CATEGORIES, "a")).assign(
        emp_length=["10+ years", "< 1 year", "n/a"],
        issue_d=[14031.0, 14000.0, 14061.0],  # days since 1970
        earliest_cr_line=14000.0 - 3653,
        loan_status=[
            "Fully Paid",
            "Against the policy. Status:Charged Off",
            "Charged Off",
        ],
        int_rate=0.1,
    )
    monkeypatch.setattr("rdata.read_rda", lambda *_, **options: {"loans": loans})
    dataset = lending.lending({"loans.rda": "loans.rda"})
    table = dataset.table
    assert table["issue_d"].astype(str).tolist() == ["2008-05-01", "2008-06-01", "2008-07-01"]
    assert (table["_label"].tolist(), table["term"].tolist()) == ([1, 0, 1], [60, 36, 36])
    np.testing.assert_array_equal(table["emp_length"], [0, 10, np.nan])
    assert table["credit_years"].tolist() == [10, 10.1, 10.2]
    assert len(dataset.features) == catalogue()["lending"].features
