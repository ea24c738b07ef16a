"""The largest config that is accepted. Each limit lies far above real use, and catches a slip."""

import math
from collections.abc import Mapping
from typing import Any

from xstab.errors import XstabError

MOST_BYTES = 1_000_000  # of a config file
MOST_VALUES = 100_000  # in a YAML file, with its aliases written out
MOST_DEPTH = 50  # of its nesting
MOST_POINTS = 1000  # on one axis of a study, with its sweeps written out
MOST_COMBINATIONS = 10_000  # of the axes' points, in all the studies together
MOST_PAIRS = 100_000  # trials times draws
MOST_JOBS = 20_000  # Snakemake takes about a minute to order so many
MOST_JOB_MB = 1_000_000
# By a setting's name, wherever it stands. Sizes that the data bounds, such as `rows`, need none.
MOST = {
    **dict.fromkeys(("trials", "draws", "depth", "members", "points", "cuts", "groups"), 1000),
    **dict.fromkeys(("max_rules", "max_subgroups", "representatives"), 1000),
    **dict.fromkeys(("epochs", "width", "n_estimators", "rounds"), 100_000),
    **dict.fromkeys(("samples", "candidates"), 1_000_000),
    "features": 2000,
    "matched_rows": 20_000,
    "max_width": 20,
}
LONGEST = dict.fromkeys(("top_k", "learning_rate", "lr_decay", "batch_size", "epochs"), 100)
_AXES = ("shifts", "models", "updates", "explainers", "methods")
_LEVELS = ("old", "new", "cutoffs")  # lists that are not sweeps


def excess(key: str, value: Any) -> str | None:
    """How a setting goes beyond its limit, if it does."""
    values = value if isinstance(value, list) else [value]
    if len(values) > LONGEST.get(key, math.inf):
        return f"the list has {len(values):,} values, and the limit is {LONGEST[key]:,}."
    for each in values:
        if isinstance(each, int) and each > MOST.get(key, math.inf):
            return f"the limit is {MOST[key]:,}, but it is {each:,}."
    return None


def check_sweeps(studies: Mapping[str, Any]) -> None:
    """Count what the raw studies, by their place in the config, would expand to."""
    total = 0
    for where, study in studies.items():
        if not isinstance(study, Mapping):
            continue  # its validation says what is wrong
        points = {axis: _points(study[axis]) for axis in _AXES if axis in study}
        if isinstance(varied := study.get("sensitivity"), Mapping):
            extra = sum(len(values) for values in varied.values() if isinstance(values, list))
            points["models"] = points.get("models", 1) * (1 + extra)
        for axis, count in points.items():
            if count > MOST_POINTS:
                raise XstabError(
                    f"{where}.{axis}: the sweeps come to {count:,} choices, and the limit is "
                    f"{MOST_POINTS:,}. Lists multiply, so sweep fewer settings at a time."
                )
        if (total := total + math.prod(points.values())) > MOST_COMBINATIONS:
            sizes = " x ".join(f"{count:,} {axis}" for axis, count in points.items())
            raise XstabError(
                f"{where}: with {sizes}, the config has {total:,} combinations, and the limit is "
                f"{MOST_COMBINATIONS:,}. Shorten the sweeps, or split the config."
            )


def _points(axis: Any) -> int:
    if not isinstance(axis, Mapping):
        return max(len(axis), 1) if isinstance(axis, list) else 1
    return max(sum(map(_swept, axis.values())), 1)


def _swept(entry: Any) -> int:
    if not isinstance(entry, Mapping):
        return 1
    if isinstance(entry.get("training"), Mapping):
        entry = {**entry, **entry["training"]}
    return math.prod(len(v) for k, v in entry.items() if isinstance(v, list) and k not in _LEVELS)
