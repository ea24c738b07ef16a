import subprocess
import sys
import tomllib

import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from workspace import ROOT

PINS = [line for line in (ROOT / "envs/requirements.txt").read_text().splitlines() if "==" in line]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def test_the_pins_lie_within_the_ranges():
    pinned = {canonicalize_name(r.name): next(iter(r.specifier)) for r in map(Requirement, PINS)}
    for wanted in map(
        Requirement, PROJECT["dependencies"] + PROJECT["optional-dependencies"]["dev"]
    ):
        assert pinned[canonicalize_name(wanted.name)].version in wanted.specifier, wanted


def test_the_conda_environment_has_the_same_pins():
    packages = yaml.safe_load((ROOT / "envs/conda.yaml").read_text())["dependencies"][-1]["pip"]
    assert set(packages) <= set(PINS)


def test_an_install_asks_for_xgboost_by_the_name_that_a_user_has_it_under():
    wanted = [r for r in map(Requirement, PROJECT["dependencies"]) if "xgboost" in r.name]
    assert [(r.name, r.marker) for r in wanted] == [("xgboost", None)]


def test_the_lowest_pins_are_the_lower_bounds():
    printed = subprocess.check_output([sys.executable, ROOT / "envs/lowest.py"], text=True).split()
    for wanted in map(Requirement, PROJECT["dependencies"]):
        (bound,) = [part.version for part in wanted.specifier if part.operator == ">="]
        assert f"{wanted.name}=={bound}" in printed
