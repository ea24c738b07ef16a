"""The way in and the audit's manuals print what they show."""

import shlex
from pathlib import Path

import pandas as pd
import pytest
import xgboost
from manuals import assert_shows, blocks, get_bank

from xstab.cli.main import main


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command):
    return main(shlex.split(command.replace("\\\n", ""))[1:])


def test_the_way_in(capsys):
    for language, code in blocks("index.md")[1:]:  # the first one installs xstab
        if language == "python":
            exec(code, {})
        elif language == "yaml":
            Path("actions.yaml").write_text(code)
        elif language == "sh":
            assert run(code) == 0
        else:
            assert_shows(capsys.readouterr().out, code)

    followed = pd.read_csv("advice/followed.csv")
    (result := xgboost.XGBClassifier()).load_model("stabilised/model.json")
    rows = followed[result.feature_names_in_].astype(
        {"employer": "category", "occupation": "category"}
    )
    assert result.predict_proba(rows)[:, 1].max() < 0.8

    exec(blocks("compare.md")[0][1], names := {})
    rows = names["result"].rows.astype({"id": "str"})  # the command keeps ids as they are written
    pd.testing.assert_frame_equal(rows, pd.read_parquet("comparison/rows.parquet"))


def test_the_validation_of_a_banks_model(tmp_path, capsys):
    same_numbers = get_bank(tmp_path)
    training, reasons, command, shown = (code for _, code in blocks("validation.md")[:4])
    exec(training, {})
    Path("reasons.yaml").write_text(reasons)
    assert run(command) == 1
    assert_shows(capsys.readouterr().out, shown, same_numbers=same_numbers)
