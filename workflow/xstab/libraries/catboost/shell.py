"""Other trees in the shell of a CatBoost model. A category keeps the tests that it has."""

import copy
import json
from dataclasses import replace
from typing import Any

import numpy as np

from xstab.libraries.catboost.trees import Json, as_json, loaded_into, read_trees
from xstab.model.layout import Layout, laid_out
from xstab.model.model import OfRows, Shell
from xstab.model.splits import BEYOND
from xstab.model.trees import Nodes, joined


def catboost_shell(model: Any, margin: OfRows) -> Shell:
    saved = as_json(model)
    outputs = max(1, len(saved["scale_and_bias"][1]))
    each, tests = zip(*(read_trees(model, saved, row) for row in np.eye(outputs)), strict=True)
    numbers, first = saved["features_info"].get("float_features", []), each[0]
    # A gap lies below all of a number's values, or above them, at every split.
    ends = [BEYOND if entry["nan_value_treatment"] == "AsTrue" else -BEYOND for entry in numbers]
    gaps = np.pad(ends, (0, len(tests[0])))

    def read(rows: Any, wanted: np.ndarray) -> np.ndarray:
        values = first.inputs(rows)[wanted]
        return np.where(np.isnan(values), gaps[wanted, None], values)

    def write(nodes: Nodes, chosen: tuple[int, ...]) -> Any:
        raised = np.isin(np.arange(outputs), chosen or [outputs - 1])
        values = np.outer(nodes.value, raised)
        if chosen:
            own = np.column_stack([trees.nodes.value for trees in each])
            nodes, values = joined([first.nodes, nodes]), np.vstack([own, values])
        return _with_trees(model, saved, tests[0], laid_out(nodes._replace(value=values)))

    settings = json.loads(model.get_metadata().get("params", "{}")).get("tree_learner_options", {})
    declared = settings.get("monotone_constraints") or {}
    own = each[-1].nodes.value - (first.nodes.value if outputs > 1 else 0)
    limit = first.nodes.limit.clip(-BEYOND / 2, BEYOND / 2)  # of a split between gaps and the rest
    return Shell(
        core=model,
        count=first.count,
        read=read,
        nodes=lambda: first.nodes._replace(value=own, limit=limit),
        raw=margin,
        write=write,
        size=len(first.nodes.roots),
        players=first.players,
        monotone=[declared.get(str(entry["flat_feature_index"]), 0) for entry in numbers],
    )


def _with_trees(model: Any, saved: Json, tests: list[Json], layouts: list[Layout]) -> Any:
    """Splits are numbered through the numbers' borders first, and those are now others."""
    layouts = [replace(each, limit=each.limit_in_float32()) for each in layouts]
    info = copy.deepcopy(saved["features_info"])
    numbers, splits = info.get("float_features", []), dict[tuple[int, float], Json]()
    columns = np.concatenate([each.column[each.is_split] for each in layouts])
    limits = np.concatenate([each.limit[each.is_split] for each in layouts])
    before = sum(len(entry.get("borders") or ()) for entry in numbers)
    for at, entry in enumerate(numbers):
        own = np.array(entry.get("borders") or [], np.float32)  # which categories may combine with
        entry["borders"] = np.union1d(own, limits[columns == at]).tolist()
        for border in entry["borders"]:
            split = {"split_type": "FloatFeature", "float_feature_index": at, "border": border}
            splits[at, border] = split | {"split_index": len(splits)}
    moved = [test | {"split_index": test["split_index"] - before + len(splits)} for test in tests]

    def split_at(layout: Layout, node: int) -> Json:
        column = int(layout.column[node])
        own = splits.get((column, float(layout.limit[node])))
        return own or moved[column - len(numbers)]

    def general(layout: Layout, node: int = 0) -> Json:
        if not layout.is_split[node]:
            value = layout.mean[node].tolist()
            return {"value": value if len(value) > 1 else value[0], "weight": layout.cover[node]}
        left = layout.first_child[node]
        sides = {"left": general(layout, left), "right": general(layout, left + 1)}
        return sides | {"split": split_at(layout, node)}

    def symmetric(layout: Layout) -> Json:
        leaves, firsts = ~layout.is_split, 2 ** np.arange(layout.depth.max()) - 1
        return {
            "splits": [split_at(layout, node) for node in reversed(firsts.tolist())],
            "leaf_values": layout.mean[leaves].ravel().tolist(),
            "leaf_weights": layout.cover[leaves].tolist(),
        }

    written = {key: part for key, part in saved.items() if key not in ("trees", "oblivious_trees")}
    if all(map(_is_symmetric, layouts)):
        written["oblivious_trees"] = list(map(symmetric, layouts))
    else:
        written["trees"] = list(map(general, layouts))
    written |= {"features_info": info, "scale_and_bias": [1, saved["scale_and_bias"][1]]}
    twin = loaded_into(copy.deepcopy(model), written)
    if model.get_best_iteration() is not None:
        metrics = {"best_iteration": len(layouts) - 1}
        training = json.loads(twin.get_metadata()["training"])
        twin.get_metadata()["training"] = json.dumps({"metrics": training["metrics"] | metrics})
    return twin


def _is_symmetric(layout: Layout) -> bool:
    """Whether it is full, and every node of a level has one test."""
    depth = layout.depth
    if len(depth) != 2 ** (depth.max() + 1) - 1:
        return False
    first, splits = 2**depth - 1, layout.is_split
    return all((each == each[first])[splits].all() for each in (layout.column, layout.limit))
