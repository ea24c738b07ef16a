"""`xstab history add` changes nothing but the new version's line."""

from pathlib import Path

import pytest
import yaml

from xstab.cli.main import main

ADD = ["history", "add", "Q2", "b.json", "b.csv"]
NEW = "Q2: {model: b.json, rows: b.csv}"
HEAD = "# ours\nhistories:\n  cards:  # the main one\n    adverse: 1\n"
FIRST = "Q1: {model: a.json, rows: a.csv}"
# The config, with a bar where the version belongs.
FORMS = {
    "block": (
        f"{HEAD}    versions:\n      {FIRST}  # first\n|\n# last\nseed: 1\n",
        f"      {NEW}\n",
    ),
    "unfolded": (
        f"{HEAD}    versions:\n       Q1:\n        model: a.json\n        rows: a.csv\n|    k: 3\n",
        f"       {NEW}\n",
    ),
    "flow": (f"{HEAD}    versions: {{{FIRST}|}}  # é\n", f", {NEW}"),
    "empty": (f"{HEAD}    versions:\n|", f"      {NEW}\n"),
    "no last line end": (f"{HEAD}    versions:\n      {FIRST}|", f"\n      {NEW}\n"),
    "windows": (
        f"\ufeff{HEAD}    versions:\n      {FIRST}\n|".replace("\n", "\r\n"),
        f"      {NEW}\r\n",
    ),
    "only studies": (
        "studies:\n  s: {dataset: adult}\n|# last\n",
        f"histories:\n  history:\n    versions:\n      {NEW}\n",
    ),
    "only comments": ("# soon\n|", f"histories:\n  history:\n    versions:\n      {NEW}\n"),
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("b.json", "b.csv"):
        Path(name).write_text("x")


@pytest.mark.parametrize("form", FORMS)
def test_every_other_byte_stays(form):
    text, added = FORMS[form]
    Path("config.yaml").write_bytes(text.replace("|", "").encode())
    assert main(ADD) == 0
    assert Path("config.yaml").read_bytes().decode() == text.replace("|", added)


def test_it_starts_a_config_in_another_folder_and_keeps_names_as_text():
    options = ["--config", "sub/mine.yaml", "--history", "no", "--adverse", "late"]
    assert main(["history", "add", "1.10", "b.json", "b.csv", *options, "--threshold", "0.2"]) == 0
    assert (
        main(["history", "add", "1.1", "models:/c@x", "b.csv", *options, "--threshold", "0.3"]) == 0
    )
    first = {"model": "../b.json", "rows": "../b.csv"}
    versions = {"1.10": first, "1.1": first | {"model": "models:/c@x", "threshold": 0.3}}
    history = {"adverse": "late", "threshold": 0.2, "versions": versions}
    assert yaml.safe_load(Path("sub/mine.yaml").read_text()) == {"histories": {"no": history}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{HEAD}    versions: {{{NEW}}}\n", "already has a version 'Q2'"),
        (f"{HEAD}    versions: &all {{{FIRST}}}\n  other: {{versions: *all}}\n", "Give --history"),
        (f"{HEAD}    versions: &all {{{FIRST}}}\ndatasets: *all\n", "cannot add to safely"),
        (f"{HEAD}    versions: [a, b]\n", "`versions` must have names"),
        ("histories: [a]\n", "histories"),
        ("histories: {a\n", "not valid YAML"),
    ],
)
def test_a_refusal_leaves_the_file_alone(text, message, capsys):
    Path("config.yaml").write_text(text)
    assert main(ADD) == 2 and message in capsys.readouterr().err
    assert Path("config.yaml").read_text() == text
