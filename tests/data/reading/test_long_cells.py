"""A long cell is read, and the caller's `csv.field_size_limit` is neither changed nor obeyed."""

import csv
import subprocess
import sys

import pytest

from xstab.data.reading import dialect, read_table
from xstab.errors import XstabError

LONG = "x" * 200_000  # Python's own limit is 131,072
LIMIT = 1000


@pytest.fixture(autouse=True)
def with_a_low_limit():
    before = csv.field_size_limit(LIMIT)
    yield
    assert csv.field_size_limit(before) == LIMIT


def test_this_python_gives_the_private_module_csv_a_second_instance():
    assert dialect._CSV.__name__ == "_csv"


def test_importing_the_reader_leaves_the_limit_alone():
    code = "import csv; a = csv.field_size_limit(); import xstab.data.reading; "
    subprocess.run([sys.executable, "-c", code + "assert csv.field_size_limit() == a"], check=True)


@pytest.mark.parametrize("cell", [LONG, f' "{LONG}"'], ids=["bare", "padded"])
def test_a_long_cell_is_read(tmp_path, cell):
    (tmp_path / "t.csv").write_text(f"id,note\n1,{cell}\n2,short\n")
    assert read_table(tmp_path / "t.csv")["note"].tolist() == [LONG, "short"]


def test_an_open_quote_below_a_long_cell_is_found_in_its_own_row(tmp_path):
    (tmp_path / "t.csv").write_text(f'id,note\n1,{LONG}\n2,"open\n3,short\n')
    with pytest.raises(XstabError, match="row 3 has a quote"):
        read_table(tmp_path / "t.csv")


def test_no_other_thread_can_see_another_limit_during_a_read(tmp_path):
    """The limit is looked at around every call, since a thread could run at any of them."""
    (tmp_path / "t.csv").write_text(f"id,note\n1,{LONG}\n2,short\n")
    seen = set()
    sys.setprofile(lambda *event: seen.add(csv.field_size_limit()))
    try:
        read_table(tmp_path / "t.csv")
    finally:
        sys.setprofile(None)
    assert seen == {LIMIT}
