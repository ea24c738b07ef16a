"""What xstab offers to programs, as JSON: signatures, flags, config keys and an audit's contents.

`tests/released/` holds what each release gave. Never regenerate a file there; add one.
"""

import contextlib
import dataclasses
import inspect
import io
import json
import re
from pathlib import Path

import pandas as pd
import yaml
from lending import hand_worked

import xstab
from xstab.cli.main import COMMANDS, main
from xstab.config import datasets, explainers, load, models, shifts, study, surrogates, updates


def parameters(function):
    """[name, kind, default] in order. The default is None for a required parameter."""
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
        for p in inspect.signature(function).parameters.values()
    ]


def members(kind):
    fields = [field.name for field in dataclasses.fields(kind)]
    return {name for name in [*fields, *dir(kind)] if not name.startswith(("_", "set_", "get_m"))}


def signatures():
    functions = {name: getattr(xstab, name) for name in xstab.__all__}
    found = {name: parameters(f) for name, f in functions.items() if inspect.isfunction(f)}
    classes = {f"rope.{name}": getattr(xstab.rope, name) for name in xstab.rope.__all__}
    found |= {name: parameters(kind) for name, kind in classes.items()}
    for name, kind in (classes | {"Comparison": type(audit())}).items():
        for member in sorted(members(kind)):
            method = inspect.getattr_static(kind, member, None)
            found[f"{name}.{member}"] = parameters(method) if inspect.isfunction(method) else []
    return found


def flags():
    found = {}
    for command in COMMANDS:
        with contextlib.redirect_stdout(io.StringIO()) as text, contextlib.suppress(SystemExit):
            main([command, "--help"])
        found[command] = sorted(set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", text.getvalue(), re.M)))
    return found


def config_keys():
    blocks = {
        "top": load.TopLevel,
        "dataset": datasets.Table,
        "label": datasets.Label,
        "study": study.StudySettings,
        "sensitivity": study.Sensitivity,
        "theory": study.Theory,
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
    return {name: sorted(block.model_fields) for name, block in blocks.items()}


def audit():
    old, new, rows = hand_worked()
    rows = rows.assign(branch=[*"xxyyy"])
    options = {"group": "branch", "k": 2, "fail_under": {"sa": 0.5}}
    return xstab.compare(
        old, new, rows, adverse=1, reference=rows[:1].assign(a=0, b=0, c=0), **options
    )


def write(folder):
    """Record the installed xstab as a release."""
    interface = {"signatures": signatures(), "flags": flags(), "config": config_keys()}
    audit().save(Path(folder, "audit")).unlink()  # the page is for people, and large
    text = yaml.safe_dump(interface, default_flow_style=None, width=100)
    Path(folder, "interface.yaml").write_text(text)


def read_audit(folder):
    """The summary, and every table by its file's name."""
    tables = {path.name: pd.read_csv(path) for path in Path(folder).glob("*.csv")}
    tables["rows.parquet"] = pd.read_parquet(Path(folder, "rows.parquet"))
    return json.loads(Path(folder, "summary.json").read_bytes()), tables
