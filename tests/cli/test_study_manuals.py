"""The examples of the manuals on a user's own code run as they are written."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
import yaml
from workspace import ROOT, Workspace

from xstab.cli.main import main


def blocks_of(page):
    return re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.S)


def test_the_examples_of_each_kind(tmp_path):
    blocks = blocks_of("extending.md")
    (config,) = [yaml.safe_load(text) for kind, text in blocks if kind == "yaml"]
    space = Workspace(tmp_path).write(config | {"trials": 1, "draws": 1})
    (tmp_path / "mine.py").write_text("\n".join(text for kind, text in blocks if kind == "python"))
    space.run_here()
    for study, cells in (("mine", 7), ("recent", 1)):
        summary = space.summary(study).query("not shift.str.startswith('control')")
        assert (summary.query("metric == 'l2'")["mean"] > 0).tolist() == [True] * cells
        assert (summary.query("metric == 'auc'")["mean"] > 0.75).all()


def test_the_tutorial_leads_to_its_plan(tmp_path, monkeypatch):
    source = ROOT / os.environ.get("XSTAB_DATA_MIRROR", "") / "bank-additional.zip"
    if not source.is_file():
        pytest.skip("needs bank-additional.zip in XSTAB_DATA_MIRROR")
    monkeypatch.chdir(tmp_path)
    shutil.copy(source, ".")
    _, table, model, init, studies = (text for _, text in blocks_of("tutorial.md")[:5])
    exec(table, {})
    Path("bank.py").write_text(model)
    assert main(shlex.split(init)[1:]) == 0
    space = Workspace(tmp_path)
    space.config.write_text(space.config.read_text().partition("studies:")[0] + studies)
    cells = space.plan().jobs["summarise-bank"].settings["manifest"]["cells"]
    assert {cell["link"]["judged_on"] for cell in cells} == {"2010Q2", "2010Q3", "2010Q4"}
