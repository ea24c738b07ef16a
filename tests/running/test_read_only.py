"""xstab works where neither its own folder nor the home can be written.

Root ignores permissions, so a plain file stands where each folder would go.
"""

import os
import subprocess
import sys

import pytest
from workspace import Workspace, checkout, study

from xstab.running.command import environment

VERBS = """
import numpy as np, pandas as pd, xstab
from sklearn.ensemble import GradientBoostingClassifier
rows = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), columns=list("abc"))
model = GradientBoostingClassifier(n_estimators=3).fit(rows, rows.a > 0)
found = xstab.explain(model, rows[:2], method="tree_shap", background=rows[:20])
print(np.abs(np.asarray(found)[:, -3:]).sum(axis=0).argmax())
"""


UNSET = ("XDG_", "NUMBA_", "MPL", "USER", "LOGNAME")
NO_ACCOUNT = "import pwd\npwd.getpwuid = {}.__getitem__"


@pytest.fixture(params=["unwritable", "unknown"])
def homeless(tmp_path, request):
    """The variables of a process that has a read-only copy of xstab, and no home."""
    code = checkout(tmp_path / "checkout") / "workflow"
    for folder in [path for path in code.rglob("*") if path.is_dir()]:
        (folder / "__pycache__").touch()
    (tmp_path / "home").touch()
    kept = {k: v for k, v in os.environ.items() if not k.startswith(UNSET)}
    variables = kept | {"HOME": str(tmp_path / "home"), "PYTHONPATH": str(code)}
    if request.param == "unknown":
        (code / "sitecustomize.py").write_text(NO_ACCOUNT)
        del variables["HOME"]
    return variables


def test_trees_are_explained_without_a_cache(tmp_path, homeless):
    said = subprocess.check_output([sys.executable, "-c", VERBS], env=homeless, cwd=tmp_path)
    assert said == b"0\n"
    assert not (tmp_path / "~").exists()


def test_a_run_keeps_its_caches_in_its_own_folder(tmp_path, homeless):
    config = study(models={"tree": {}}, explainers={"tree_shap": {"rows": 5}})
    space = Workspace(tmp_path / "work").write(config)
    subprocess.run(
        [sys.executable, "-m", "xstab", "run"], cwd=space.folder, env=homeless, check=True
    )
    assert (space.results / "report.html").exists()
    cache = space.folder / ".snakemake/.cache"
    assert list(cache.glob("numba/*/*.nbi")) and list(cache.glob("matplotlib/fontlist*"))


def test_a_cache_that_can_be_written_is_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    assert environment(["--directory", "elsewhere"]) == dict(os.environ)
