import importlib
import re
import runpy

import pytest
import yaml
from workspace import ROOT

from xstab.cli.main import COMMANDS
from xstab.config.load import parse_config

READMES = [ROOT / "README.md", ROOT / "results/README.md"]  # `make docs` checks the manual's links


@pytest.mark.parametrize("page", READMES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_example_config_is_valid():
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/config.md").read_text(), re.S)
    config = parse_config(yaml.safe_load("".join(blocks[:2])), ROOT)
    assert parse_config(yaml.safe_load(blocks[2]), ROOT).studies[0].settings.reasons
    assert "relu[weight_decay=0.01]" in [model.name for model in config.studies[0].models]


def test_the_reference_page_is_what_the_code_gives():
    written = runpy.run_path(str(ROOT / "docs/reference.py"))["page"]()
    assert (ROOT / "docs/reference.md").read_text(encoding="utf-8") == written, "run make reference"


@pytest.mark.parametrize("command", COMMANDS)
def test_the_reference_page_has_every_flag(command):
    page = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    shown = importlib.import_module(f"xstab.cli.{command}").parser().format_help()
    flags = set(re.findall(r"^  (--[\w-]+)", shown, re.M))
    assert flags and flags <= set(re.findall(r"^\| `(--[\w-]+)", page, re.M))
