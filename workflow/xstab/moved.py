"""Where the classes and functions that earlier releases' pickles name are now."""

import importlib
import sys
from functools import partial
from types import ModuleType
from typing import Any

# Each name within xstab, as it was and as it is.
MOVED = {
    "adapters.combined:Combined": "saved:Combined",
    "adapters.combined:Member": "saved:Member",
    "adapters.intake:Known": "model.columns:KnownLevels",
    "audit.comparison:Comparison": "audit.result:Comparison",
    "audit.noise:Floor": "audit.figures.noise:Floor",
    "rope.baselines.plain:PlainDecisionSet": "rope.robust:PlainDecisionSet",
    "rope.baselines.plain:PlainLinear": "rope.robust:PlainLinear",
    "rope.baselines.representatives:Nearest": "rope.baselines.attributions:Nearest",
    "rope.rules.rule_set:Rule": "rope.conditions:Rule",
    "rope.rules.rule_set:RuleSet": "rope.conditions:RuleSet",
    "rope.wrapping:_clipped": "rope.estimator:_clipped",
    "updates.stabilise.frontier:Aim": "stabilising.frontier:Aim",
    "updates.stabilise.result:Stabilised": "stabilising.result:Stabilised",
    "exported:StudyModel": "saved:StudyModel",
    "models.scorer:sigmoid": "model.scorer:sigmoid",
    "models.trees:Nodes": "model.trees:Nodes",
    "own.column_trees:ColumnTrees": "saved:ColumnTrees",
    "own.estimators:_tuned": "libraries.recipes:trained_on",
}
PACKAGES = ("adapters", "models", "own", "updates.stabilise")  # that have gone


def keep_old_names(package: str) -> None:
    """Put a module in the place of each that has gone. It imports a name only when asked."""
    for name in {*PACKAGES, *(old.partition(":")[0] for old in MOVED)}:
        module = sys.modules[f"{package}.{name}"] = ModuleType(f"{package}.{name}")
        vars(module).update(__path__=[], __getattr__=partial(_find, package, name))


def _find(package: str, module: str, name: str) -> Any:
    if f"{module}:{name}" not in MOVED:
        raise AttributeError(f"module '{package}.{module}' has no attribute {name!r}")
    home, _, now = MOVED[f"{module}:{name}"].partition(":")
    return getattr(importlib.import_module(f"{package}.{home}"), now)
