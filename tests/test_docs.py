import re
import runpy

import pytest
import yaml
from workspace import ROOT

from xstab.config.load import parse_config

PAGES = [ROOT / "README.md", ROOT / "results/README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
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
