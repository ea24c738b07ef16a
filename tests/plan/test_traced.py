"""Small studies of every stage run under a tracer. All that a job ran must be in its digest."""

import ast
import hashlib
import importlib
import os
import sys
import threading
from collections import defaultdict
from contextlib import chdir, contextmanager
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest
import shipped
from loopback import serving
from own_code import SOURCE, TEMPORAL, with_gaps

from xstab.config.bundle import PACKAGE, RESOURCES
from xstab.plan import reach, source
from xstab.plan.job import references
from xstab.stages import record

MINE = f"""{SOURCE}
def line(inputs, outputs):
    import torch
    return torch.nn.Linear(inputs, outputs)

def same(model, rows, labels):
    return model
"""
NET = {"kind": "mlp", "depth": 1, "width": 4, "epochs": 2, "activation": "softplus"}
XGBOOST = {"n_estimators": 4, "max_depth": 2}
FEW = {"rows": 3, "samples": 8}
REASONS = {"adverse": "late", "decline_rate": 0.4, "rows": 20, "samples": 8}
USUAL = {"dataset": "loans", "shifts": TEMPORAL, "top_k": [2], "controls": []}
STUDIES = {
    "built in": {
        "models": {"net": NET, "xgboost": XGBOOST, "lightgbm": {"n_estimators": 4}},
        "updates": ["refresh", "stabilise"],
        "explainers": {"kernel_shap": FEW, "tree_shap": {"rows": 3, "target": "log_odds"}},
        "reasons": REASONS,
    },
    "own": {
        "models": {
            "boosted": {"kind": "mine.py:pipeline"},
            "linear": {"kind": "mine.py:pipeline", "last": "logistic"},
            "forest": {"kind": "mine.py:pipeline", "last": "forest"},
            "module": {"kind": "mine.py:line", "training": {"epochs": 2}},
        },
        "updates": ["stabilise"],
        "explainers": {"tree_shap": {"rows": 3, "background": 3}, "saliency": {"rows": 3}},
        "reasons": REASONS,
    },
    "own updates": {
        "models": {"boosted": {"kind": "mine.py:pipeline"}},
        "updates": {"finetune": {}, "same": {"kind": "mine.py:same"}},
        "explainers": {"mine": {"kind": "mine.py:occlusion", "rows": 3, "background": 1}},
    },
    "networks": {
        "dataset": "normal",
        "shifts": {"gaussian": {"sigma": 0.1}},
        "models": {"net": NET},
        "updates": ["finetune"],
        "explainers": {
            "saliency": {"rows": 3},
            "smoothgrad": FEW,
            "integrated_gradients": FEW | {"engine": "captum"},
            "lime": FEW,
        },
        "theory": {"matched_rows": 10, "rows": 2, "points": 2},
        "sensitivity": {"epochs": [1]},
    },
    "shifts": {
        "shifts": {
            "rolling": {"column": "opened", "every": "year", "min_rows": 50},
            "richer": {"kind": "mine.py:richer"},
        },
        "models": {"logistic": {}},
        "updates": ["keep", "retrain"],
        "explainers": {"kernel_shap": FEW},
        "controls": ["resample"],
        "deals": 2,
    },
    "classes": {
        "dataset": "regions",
        "models": {"tree": {"max_depth": 2}, "boosted": {"kind": "mine.py:pipeline"}},
        "explainers": {"tree_shap": {"rows": 3}},
    },
}
RULES = {"candidates": 50, "max_rules": 2}
SURROGATES = {
    "simulate": {"rows": 100, "features": 5},
    "shifts": {"mean": {"size": 1}},
    "models": {"tree": {"max_depth": 2}, "linear": {}},
    "methods": {"robust_linear": {}, "robust_set": RULES, "lime": {"pool": 3, "samples": 20}},
}
TABLE = {"path": "loans.csv", "drop": ["id"]}
CONFIG = {
    "trials": 1,
    "draws": 1,
    "datasets": {
        "loans": TABLE | {"label": {"column": "status", "positive": "late"}},
        "regions": TABLE | {"label": {"column": "region", "task": "multiclass"}},
    },
    "studies": {name: USUAL | settings for name, settings in STUDIES.items()},
    "surrogates": {"imitated": SURROGATES},
}
opening = []  # an audit hook cannot be removed, so it writes to the sets in this list


def note_file(event, arguments):
    if event == "open" and opening and isinstance(arguments[0], str | Path):
        opening[-1].add(Path(arguments[0]))


@contextmanager
def tracing(ran, opened):
    before, package = sys.gettrace(), str(PACKAGE)

    def note_call(frame, _event, _argument):
        code = frame.f_code
        if code.co_filename.startswith(package) and code.co_filename.endswith(".py"):
            ran.add((code.co_filename, code.co_firstlineno, code.co_qualname))

    opening.append(opened)
    for start in (sys.settrace, threading.settrace):
        start(note_call)
    try:
        yield
    finally:
        opening.pop()
        for start in (sys.settrace, threading.settrace):
            start(before)


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    """For each set of entry points: a job, xstab's functions that ran, and the files opened."""
    space = shipped.history(tmp_path_factory.mktemp("traced"))
    space.write(CONFIG | shipped.config(2, fail_under={"same_reasons": 0}, about={"owner": "Risk"}))
    with_gaps().to_csv(space.folder / "loans.csv", index=False)
    (space.folder / "mine.py").write_text(MINE)
    plan, found = space.plan(), {}
    for job in plan.jobs.values():  # what runs on import is the business of `test_reach.py`
        for piece in reach.reached(*references(job.stage, job.functions)):
            importlib.import_module(getattr(piece, "module", "xstab"))
    sys.addaudithook(note_file)

    def run(job):
        work, key = job.work(), tuple(references(job.stage, job.functions))
        with tracing(*found.setdefault(key, (job, set(), set()))[1:]):
            work(job)

    with (
        chdir(space.folder),
        mock.patch.dict(os.environ),
        mock.patch("matplotlib.figure.Figure.savefig", blank),
        serving(space.folder) as address,
    ):
        record.begin(plan)
        for job in plan.jobs.values():
            run(job)
        checksum = hashlib.sha256(Path("loans.csv").read_bytes()).hexdigest()
        settings = {"sha256": checksum, "urls": [f"{address}/loans.csv"]}
        run(replace(job, stage="download", output="fetched/loans.csv", settings=settings))
    return found


def blank(_figure, target, **_):
    """Matplotlib's drawing would take most of the time, and is no code of xstab's."""
    Path(target).touch()


def lines_of(node):
    """A class's methods are pieces of their own."""
    first = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])
    lines = set(range(first, node.end_lineno + 1))
    inner = node.body if isinstance(node, ast.ClassDef) else []
    return lines.difference(*(lines_of(n) for n in inner if isinstance(n, ast.FunctionDef)))


def test_every_function_that_ran_is_in_its_jobs_digest(traced):
    missed, checked = set(), set()
    for entries, (job, ran, _) in traced.items():
        covered = defaultdict(set)
        for piece in reach.reached(*entries):
            if isinstance(piece, source.Statement) and not isinstance(piece.node, ast.Module):
                covered[str(source.modules()[piece.module])] |= lines_of(piece.node)
        checked |= ran
        missed |= {(job.stage, file, name) for file, line, name in ran if line not in covered[file]}
    assert len(checked) > 500
    assert not missed


def test_every_file_of_xstab_that_was_read_is_in_its_jobs_digest(traced):
    read = set()
    for entries, (job, _, opened) in traced.items():
        ours = {p for p in opened if {PACKAGE, RESOURCES} & set(p.parents) and p.suffix != ".py"}
        ours = {path for path in ours if "__pycache__" not in path.parts}
        assert ours <= reach.reached(*entries) | set(map(Path, job.paths.values())), job.label
        read |= ours
    assert {path.suffix for path in read} >= {".html", ".css"}


def test_the_studies_run_every_stage_that_a_plan_names(traced):
    """A stage is a public function in `stages` that takes only a job, and returns nothing."""
    stages = {
        f"xstab.stages.{path.stem}:{node.name}"
        for path in (PACKAGE / "stages").glob("*.py")
        for node in ast.parse(path.read_bytes()).body
        if isinstance(node, ast.FunctionDef) and not node.name.startswith("_")
        if (ast.unparse(node.args), ast.unparse(node.returns)) == ("job: Job", "None")
    }
    assert {entries[0] for entries in traced} == stages
