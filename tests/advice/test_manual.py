"""The walk through Lending Club's loans prints what the manual shows."""

import os
import shlex
import shutil
from pathlib import Path

import pytest
from manuals import assert_shows, blocks
from workspace import ROOT

from xstab.cli.main import main

FILES = list((ROOT / os.environ.get("XSTAB_DATA_MIRROR", "")).glob("LendingClubData_*.rda"))


@pytest.mark.skipif(len(FILES) < 5, reason="needs Lending Club's files in XSTAB_DATA_MIRROR")
def test_the_walk_through(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for file in FILES:
        shutil.copy(file, tmp_path)
    _, training, actions, command, shown, loading, later = (c for _, c in blocks("advice.md"))
    exec(training, names := {})
    Path("actions.yaml").write_text(actions)
    assert main(shlex.split(command.replace("\\\n", ""))[1:]) == 0
    assert_shows(capsys.readouterr().out, shown)
    exec(loading, names)
    assert_shows(capsys.readouterr().out, later)
