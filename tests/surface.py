"""What xstab offers to programs, as JSON: signatures, flags, config keys and an audit's contents.

`tests/released/` holds what each release gave. Never regenerate a file there; add one.
"""

import contextlib
import functools
import inspect
import io
import json
import re
import typing
from pathlib import Path

import pandas as pd
import pytest
import yaml
from lending import hand_worked
from released import examples
from sklearn.linear_model import LogisticRegression

import xstab
from xstab.cli.main import COMMANDS, main
from xstab.config import (
    datasets,
    explainers,
    load,
    models,
    shifts,
    study,
    surrogates,
    updates,
)
from xstab.config.audit import Reasons

# Of a study's model, whose other fields are its insides.
MODEL_MEMBERS = ("classes_", "estimator", "feature_names_in_", "predict", "predict_proba")


def parameters(function):
    """[name, kind, default] in order. The default is None for a required parameter."""
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
        for p in inspect.signature(function).parameters.values()
    ]


def members(kind):
    fields = getattr(kind, "__dataclass_fields__", ())
    return {name for name in [*fields, *dir(kind)] if not name.startswith(("_", "set_", "get_m"))}


def signatures():
    functions = {name: getattr(xstab, name) for name in xstab.__all__}
    found = {name: parameters(f) for name, f in functions.items() if inspect.isfunction(f)}
    classes = {f"rope.{name}": getattr(xstab.rope, name) for name in xstab.rope.__all__}
    found |= {name: parameters(kind) for name, kind in classes.items()}
    offered = {name: (kind, members(kind)) for name, kind in classes.items()}
    offered |= {name: (type(each), members(each)) for name, each in results().items()}
    model = xstab.load_model(examples.RELEASE / "results", "s", model="logistic", update="retrain")
    offered["StudyModel"] = type(model), [name for name in MODEL_MEMBERS if hasattr(model, name)]
    for name, (kind, names) in offered.items():
        for member in sorted(names):
            method = inspect.getattr_static(kind, member, None)
            found[f"{name}.{member}"] = parameters(method) if inspect.isfunction(method) else []
    return found


def results_in(folder):
    """What `xstab.run` returns, for a folder that is already there."""
    return typing.get_type_hints(xstab.run)["return"](folder)


@functools.cache
def results():
    """One of each kind of object that a public function returns, or that such an object holds."""
    models = examples.pair(examples.fitted(LogisticRegression, form="numbers"))
    rows = examples.FORMS["numbers"](examples.applicants(200, 3))
    stabilised = xstab.stabilise(*models, rows, adverse="unpaid", strength=3, background=10)
    comparison, folder = audit(), results_in(examples.RELEASE / "results")
    return {
        "Comparison": comparison,
        "Measure": comparison.summary["sa"],
        "Check": comparison.gates[0],
        "Stabilised": stabilised,
        "Aim": stabilised.aim,
        "Results": folder,
        "Recommendation": folder.recommendation(),
    }


def flags():
    found = {}
    for command in COMMANDS:
        with contextlib.redirect_stdout(io.StringIO()) as text, contextlib.suppress(SystemExit):
            main([command, "--help"])
        found[command] = sorted(set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", text.getvalue(), re.M)))
    return found


def config_blocks():
    blocks = {
        "top": load.TopLevel,
        "dataset": datasets.Table,
        "label": datasets.Label,
        "study": study.StudySettings,
        "sensitivity": study.Sensitivity,
        "theory": study.Theory,
        "reasons": Reasons,
        "recommend": study.Recommend,
        "surrogates": surrogates.SurrogateSettings,
        "simulate": surrogates.Simulation,
    }
    axes = {
        "shift": shifts.SHIFTS,
        "model": models.MODELS,
        "update": updates.UPDATES,
        "explainer": explainers.EXPLAINERS,
        "method": surrogates.METHODS,
    }
    blocks |= {f"{axis} {name}": kind for axis in axes for name, kind in axes[axis].items()}
    return blocks


def config_keys():
    return {name: sorted(block.model_fields) for name, block in config_blocks().items()}


def config_defaults():
    """Those that are a number, a word or a truth value."""
    return {
        name: {
            key: field.default
            for key, field in block.model_fields.items()
            if isinstance(field.default, int | float | str)
        }
        for name, block in config_blocks().items()
    }


def audit():
    old, new, rows = hand_worked()
    rows = rows.assign(branch=[*"xxyyy"])
    options = {"group": "branch", "k": 2, "fail_under": {"sa": 0.5}}
    return xstab.compare(
        old, new, rows, adverse=1, reference=rows[:1].assign(a=0, b=0, c=0), **options
    )


def files_in(folder):
    """The files that are meant for users. The names of figures and of stored work may change."""
    paths = (path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file())
    hidden = re.compile(r"^(_|logs/)|(^|/)\.|/figures/")
    return sorted(path.as_posix() for path in paths if not hidden.search(path.as_posix()))


def write(folder):
    """Record the installed xstab as a release."""
    interface = {"signatures": signatures(), "flags": flags(), "config": config_keys()}
    interface["defaults"] = config_defaults()
    audit().save(Path(folder, "audit")).unlink()  # the page is for people, and large
    text = yaml.safe_dump(interface, default_flow_style=None, width=100)
    Path(folder, "interface.yaml").write_text(text)


def read_audit(folder):
    """The summary, and every table by its file's name."""
    tables = {path.name: pd.read_csv(path) for path in Path(folder).glob("*.csv")}
    tables["rows.parquet"] = pd.read_parquet(Path(folder, "rows.parquet"))
    return json.loads(Path(folder, "summary.json").read_bytes()), tables


def holds(now, then):
    """Whether `now` has all that `then` has, with the same numbers. Prose may be reworded."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) >= len(then) and all(map(holds, now, then))
    if isinstance(then, str) and (" " in then or "." in then):
        return isinstance(now, str)
    return now == (pytest.approx(then) if isinstance(then, float) else then)


def differences(now, then, tolerance, where=""):
    """Where `now` lacks what `then` has. A number may be off by `tolerance`, or by that share."""
    if isinstance(then, dict) and isinstance(now, dict):
        parts = [(now.get(key, "absent"), each, f"{where}/{key}") for key, each in then.items()]
    elif isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        parts = [(now[at], each, f"{where}/{at}") for at, each in enumerate(then)]
    else:
        near = pytest.approx(then, rel=tolerance, abs=tolerance) if type(then) is float else then
        return [] if now == near else [f"{where}: {now!r} was {then!r}"]
    return [line for a, b, path in parts for line in differences(a, b, tolerance, path)]
