"""Where the classes and functions that earlier releases' pickles name are now."""

import pkgutil
import sys
from functools import partial
from types import ModuleType
from typing import Any

MOVED = {
    "xstab.adapters": {},
    "xstab.adapters.combined": {"Combined": "xstab.saved:Combined", "Member": "xstab.saved:Member"},
    "xstab.adapters.intake": {"Known": "xstab.model.columns:KnownLevels"},
    "xstab.exported": {"StudyModel": "xstab.saved:StudyModel"},
    "xstab.models": {},
    "xstab.models.scorer": {"sigmoid": "xstab.model.scorer:sigmoid"},
    "xstab.models.trees": {"Nodes": "xstab.model.trees:Nodes"},
    "xstab.own": {},
    "xstab.own.column_trees": {"ColumnTrees": "xstab.saved:ColumnTrees"},
    "xstab.own.estimators": {"_tuned": "xstab.libraries.recipes:trained_on"},
}


def keep_old_names() -> None:
    """Put a module in the place of each that has gone. It imports a name when it is asked for it."""
    for name in MOVED:
        module = sys.modules[name] = ModuleType(name)
        vars(module).update(__path__=[], __getattr__=partial(_find, name))


def _find(module: str, name: str) -> Any:
    if name not in MOVED[module]:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    return pkgutil.resolve_name(MOVED[module][name])
