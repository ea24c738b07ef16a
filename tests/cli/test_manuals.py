"""The examples of the audit's manuals print what the manuals show."""

import os
import re
import shlex
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pytest
from manuals import blocks, get_bank
from packaging.version import Version

NUMBER = r"\d[\d,]*(?:\.\d+)?(?:e-\d+)?"
MANUALS_SKLEARN = (1, 9)  # another fits other models, so only the kinds of finding must match


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def words(text):
    return re.sub(NUMBER, "#", text).split()


def numbers(text):
    return [float(number.replace(",", "")) for number in re.findall(NUMBER, text)]


def openings(text):
    return [words(line)[:3] for line in text.splitlines() if line[:1].strip()]


def assert_prints(command, shown, *, same_data=True):
    done = subprocess.run(
        [sys.executable, "-m", *shlex.split(command.replace("\\\n", ""))],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"PYTHONUTF8": "1"},
    )
    assert done.returncode == 1, done.stderr
    assert openings(done.stdout) == openings(shown)
    if same_data and Version(version("scikit-learn")).release[:2] == MANUALS_SKLEARN:
        assert words(done.stdout) == words(shown)
        assert numbers(done.stdout) == pytest.approx(numbers(shown), rel=0.03)


def test_the_first_example():
    training, command, shown, from_python = (code for _, code in blocks("compare.md")[:4])
    names = {}
    exec(training, names)
    assert_prints(command, shown)
    exec(from_python, names)
    rows = names["result"].rows.astype({"home": "str"})
    pd.testing.assert_frame_equal(rows, pd.read_parquet("audit/rows.parquet"))


def test_the_validation_of_a_banks_model(tmp_path):
    is_real = get_bank(tmp_path)
    _, training, reasons, command, shown = (code for _, code in blocks("validation.md")[:5])
    exec(training, {})
    Path("reasons.yaml").write_text(reasons)
    assert_prints(command, shown, same_data=is_real)
