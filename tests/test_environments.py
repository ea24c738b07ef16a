import tomllib

import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from workspace import ROOT

PINS = [line for line in (ROOT / "envs/requirements.txt").read_text().splitlines() if "==" in line]


def test_the_pins_lie_within_the_ranges():
    pinned = {canonicalize_name(r.name): next(iter(r.specifier)) for r in map(Requirement, PINS)}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for wanted in map(
        Requirement, project["dependencies"] + project["optional-dependencies"]["dev"]
    ):
        assert pinned[canonicalize_name(wanted.name)].version in wanted.specifier, wanted


def test_the_conda_environment_has_the_same_pins():
    packages = yaml.safe_load((ROOT / "envs/conda.yaml").read_text())["dependencies"][-1]["pip"]
    assert set(packages) <= set(PINS)
