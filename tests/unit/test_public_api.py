import inspect
import subprocess
import sys

import pytest

import xstab

SIGNATURES = {
    "read_table": ["path"],
    "explain": ["model", "rows", "method", "background", "samples", "seed"],
    "agreement": ["old", "new", "k"],
    "compare": ["old", "new", "rows"],
    "load_attributions": ["results", "study", "model", "explainer", "shift", "magnitude", "update"],
}


def test_the_public_names():
    assert sorted(xstab.__all__) == sorted([*SIGNATURES, "XstabError", "rope"])
    assert {"RobustLinear", "RobustDecisionSet"} <= set(dir(xstab.rope))


@pytest.mark.parametrize("name", SIGNATURES)
def test_a_public_function_keeps_its_arguments(name):
    assert set(SIGNATURES[name]) <= set(inspect.signature(getattr(xstab, name)).parameters)


def test_importing_and_planning_load_nothing_heavy():
    code = "import sys, xstab, xstab.plan.run, xstab.stages.record; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "pandas", "numpy", "pyarrow"} & set(loaded)
