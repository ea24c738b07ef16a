"""Real edits to a copy of xstab, and the jobs that each makes a run do again."""

import ast
import json
import os
import subprocess
import sys

import pytest
from workspace import Workspace, checkout, study

MINE = "class Mine:\n    def fit(self, rows, labels): ..."
CONFIG = study(
    models={"net": {"kind": "mlp"}, "xgboost": {}, "mine": {"kind": "mine.py:Mine"}},
    updates=["retrain", "stabilise"],
    explainers={"saliency": {}, "lime": {}, "kernel_shap": {"samples": 64}, "tree_shap": {}},
    reasons={"adverse": "positive", "decline_rate": 0.3},
    theory=True,
) | {"surrogates": {"r": {"simulate": {}, "models": ["linear"], "methods": ["robust_linear"]}}}
PLAN = """
import pathlib, sys, yaml
from xstab.plan.run import plan_file
config = pathlib.Path("config.yaml")
plan = plan_file(yaml.safe_load(config.read_bytes()), config)
print(plan.to_json())
"""


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    folder = tmp_path_factory.mktemp("edits")
    space = Workspace(folder / "work", checkout(folder / "checkout")).write(CONFIG)
    (space.folder / "mine.py").write_text(MINE)
    return space


def in_copy(space, program):
    environment = os.environ | {"PYTHONPATH": str(space.root / "workflow")}
    command = [sys.executable, "-B", "-c", program]
    return subprocess.run(
        command, cwd=space.folder, env=environment, capture_output=True, text=True
    )


def planned(space):
    done = in_copy(space, PLAN)
    assert done.returncode == 0, done.stderr
    return [job for job in json.loads(done.stdout)["jobs"].values() if job["stage"] != "stamp"]


@pytest.fixture(scope="module")
def before(space):
    return planned(space)


@pytest.fixture
def package(space):
    """The copy's package, which is put back after the test."""
    folder = space.root / "workflow/xstab"
    contents = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    yield folder
    for path, content in contents.items():
        if path.read_bytes() != content:
            path.write_bytes(content)


def edit(package, name, under=""):
    """Edit the one file, function, class or constant of this name, wherever it is."""
    if "." in name:
        (path,) = package.rglob(name)
        return path.write_text(path.read_text() + "\n<p>More.</p>")
    texts = {p: p.read_text() for p in package.rglob("*.py") if p.is_relative_to(package / under)}
    trees = {path: ast.parse(text) for path, text in texts.items() if name in text}
    ((path, node),) = [(p, n) for p, tree in trees.items() for n in tree.body if name in names(n)]
    if isinstance(node, ast.FunctionDef):
        node.body.append(ast.Pass())
    else:
        numbers = (n for n in ast.walk(node) if type(getattr(n, "value", None)) in (int, float))
        next(numbers).value *= 2
    return path.write_text(ast.unparse(trees[path]))


def names(node):
    targets = node.targets if isinstance(node, ast.Assign) else []
    return {
        getattr(node, "name", ""),
        *(getattr(n, "id", "") for t in targets for n in ast.walk(t)),
    }


def with_all_after(jobs, labels):
    """The outputs of the jobs whose label has all the words of one of these, and of later jobs."""
    found = set()
    for job in jobs:
        named = any(all(word in job["label"] for word in label.split()) for label in labels)
        if named or found & set(job["inputs"].values()):
            found.add(job["output"])
    return found


# An audit and `stabilise` may be asked for any explainer, and a digest of code reads no settings.
ANY_EXPLAINER = ["Auditing", "Training (stabilise)"]
EDITS = [
    ("build", "fitting", ["Training mine"], []),
    ("KernelShap", "config", ["Explaining mine tree_shap", "Auditing"], ANY_EXPLAINER),
    ("FEWEST_ANCHORS", "stabilising", ["Training (stabilise)"], []),
    ("BATCH", "stabilising", ["Training net (stabilise)"], ["Training (stabilise)"]),
    ("lime", "explainers/lime.py", ["Explaining lime"], ANY_EXPLAINER),
    ("saliency", "explainers/gradients.py", ["Explaining saliency"], ANY_EXPLAINER),
    ("hungarian_distance", "theory.py", ["bounds"], []),
    ("RobustLinear", "rope", ["Imitating"], []),
    ("use_theme", "report", ["Plotting"], []),
    ("report.html", "", ["report"], []),
    ("style.css", "", ["report"], []),
    ("GAP", "report/audit", [], []),
    ("compare.html", "", [], []),
    ("LIBRARIES_MB", "plan", [], []),
]


@pytest.mark.parametrize(("name", "under", "must", "may"), EDITS, ids=[each[0] for each in EDITS])
def test_an_edit_reruns_just_the_jobs_that_it_can_change(
    space, before, package, name, under, must, may
):
    edit(package, name, under)
    pairs = zip(before, planned(space), strict=True)
    changed = {old["output"] for old, new in pairs if old["digest"] != new["digest"]}
    assert all(with_all_after(before, [label]) for label in must)
    assert with_all_after(before, must) <= changed <= with_all_after(before, must + may)


def test_comments_docstrings_layout_and_annotations_rerun_nothing(space, before, package):
    for path in package.rglob("*.py"):
        tree = ast.parse(path.read_bytes())
        for node in ast.walk(tree):
            if isinstance(node, ast.Module | ast.FunctionDef | ast.ClassDef):
                node.body.insert(0, ast.Expr(ast.Constant("New words.")))
        for node in tree.body:
            if isinstance(node, ast.FunctionDef) and not node.decorator_list:
                node.returns = ast.Constant("Another")
        path.write_text(f"# A comment.\n{ast.unparse(tree)}")
    assert planned(space) == before


def test_planning_built_in_models_imports_nothing_heavy(space, tmp_path):
    built_in = CONFIG["studies"]["s"] | {"models": ["mlp", "xgboost"]}
    other = Workspace(tmp_path, space.root).write(CONFIG | {"studies": {"s": built_in}})
    imported = in_copy(other, f"{PLAN}print(*sys.modules)").stdout.splitlines()[-1].split()
    assert "xstab.plan.run" in imported
    assert not {"numpy", "pandas", "torch"} & set(imported)


STARTED = """
import json, pathlib
from xstab.plan.job import Job
from xstab.running.execute import load
load(Job(**json.loads(pathlib.Path("job.json").read_text())))
"""


def test_a_planned_job_stops_just_if_its_own_code_has_changed(space, before, package):
    job = next(each for each in before if each["stage"] == "score")
    (space.folder / "job.json").write_text(json.dumps(job))
    edit(package, "GAP", "report/audit")
    assert in_copy(space, STARTED).returncode == 0
    edit(package, "sign_agreement", "metrics")
    assert "code changed during the run" in in_copy(space, STARTED).stderr
