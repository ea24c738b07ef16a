"""CatBoost's trees as `Nodes`."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from xstab.libraries.library import numbers_in
from xstab.model.scorer import Untrusted
from xstab.model.trees import LEAF, Nodes, Trees, joined, tree

Json = dict[str, Any]
Test = tuple[int, float, bool]  # a split's input, its limit, and whether a gap goes left


def catboost_trees(model: Any, by_class: Any = None) -> Trees:
    trees = read_trees(model, as_json(model), by_class)[0]
    if trees.owners is None:
        raise Untrusted("its splits combine categories, which max_ctr_complexity=1 would prevent")
    return trees


def as_json(model: Any) -> Json:
    if model.get_text_feature_indices() or model.get_embedding_feature_indices():
        raise Untrusted("it has text or embedding features")
    with tempfile.TemporaryDirectory() as folder:
        model.save_model(str(path := Path(folder, "model.json")), format="json")
        return json.loads(path.read_bytes())


def loaded_into(model: Any, saved: Json) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "model.json")).write_text(json.dumps(saved), encoding="utf-8")
        return model.load_model(str(path), format="json")


def read_trees(model: Any, saved: Json, by_class: Any = None) -> tuple[Trees, list[Json]]:
    """The inputs are the numbers, and then 0 or 1 for each of the returned tests of a category."""
    numbers = saved["features_info"].get("float_features", [])
    categories: dict[int, tuple[int, Json]] = {}  # by CatBoost's number: our input, and the split

    def test(split: Json) -> Test:
        if split["split_type"] == "FloatFeature":
            at = split["float_feature_index"]
            return at, split["border"], numbers[at]["nan_value_treatment"] != "AsTrue"
        entry = (len(numbers) + len(categories), split)
        return categories.setdefault(split["split_index"], entry)[0], 0.5, True

    if by_class is None:
        by_class = (1.0,) if len(saved["scale_and_bias"][1]) < 2 else (-1.0, 1.0)
    parts = [_symmetric(each, test, by_class) for each in saved.get("oblivious_trees", ())]
    parts += [_general(each, test, by_class) for each in saved.get("trees", ())]
    splits = [split for _, split in categories.values()]
    columns = np.array([entry["flat_feature_index"] for entry in numbers], dtype=int)
    owners = [*columns, *(_owner(split, saved["features_info"]) for split in splits)]
    stumps = _stumps(saved, splits) if splits else None

    def inputs(rows: Any) -> np.ndarray:
        rows = in_its_order(model, rows)
        values = numbers_in(rows, columns, np.float32)
        return values if stumps is None else np.vstack([values, stumps.calc_leaf_indexes(rows).T])

    nodes = joined(parts, saved["scale_and_bias"][0])
    known = None if None in owners else np.array(owners)
    return Trees(nodes, "log_odds", inputs, len(owners), known, players=known), splits


def in_its_order(model: Any, rows: Any) -> Any:
    """CatBoost finds a frame's columns by their names, if it has them all."""
    named = isinstance(rows, pd.DataFrame) and set(model.feature_names_) <= set(rows.columns)
    return rows[model.feature_names_] if named else rows


def _symmetric(saved: Json, test: Callable[[Json], Test], by_class: Any) -> Nodes:
    """Every node of a level has one split. The last split is the highest bit of a leaf's number."""
    tests = [test(split) for split in reversed(saved["splits"] or [])]
    by_level = zip(*tests, (0, 0.0, False), strict=True)
    column, limit, gap_left = (np.repeat(part, 2 ** np.arange(len(tests) + 1)) for part in by_level)
    splits, nodes = 2 ** len(tests) - 1, np.arange(len(column))
    left = np.where(nodes < splits, 2 * nodes + 1, LEAF)
    value = np.pad(np.reshape(saved["leaf_values"], (-1, len(by_class))) @ by_class, (splits, 0))
    cover = np.pad(saved.get("leaf_weights") or np.zeros(splits + 1), (splits, 0))
    return tree(left, left + 1, column, np.float32(limit), value, gap_left=gap_left, cover=cover)


def _general(root: Json, test: Callable[[Json], Test], by_class: Any) -> Nodes:
    nodes, fields = [root], []
    for node in nodes:  # the list grows by each split's children
        if "split" in node:
            fields.append((len(nodes), *test(node["split"]), 0.0, 0.0))
            nodes += [node["left"], node["right"]]
        else:
            value = np.dot(np.ravel(node["value"]), by_class)
            fields.append((LEAF, 0, 0.0, False, value, node.get("weight", 0)))
    left, column, limit, gap_left, value, cover = map(np.array, zip(*fields, strict=True))
    return tree(left, left + 1, column, np.float32(limit), value, gap_left=gap_left, cover=cover)


def _owner(split: Json, features: Json) -> int | None:
    """The one column that a test of a category reads, or None if it combines several."""
    categories = features["categorical_features"]
    if split["split_type"] == "OneHotFeature":
        return categories[split["cat_feature_index"]]["flat_feature_index"]
    # Splits are numbered through the numbers' borders, the one-hot levels, and then the counters.
    place = split["split_index"] - sum(len(each.get("values", ())) for each in categories)
    place -= sum(len(each.get("borders") or ()) for each in features.get("float_features", ()))
    ends = np.cumsum([len(counter["borders"]) for counter in features["ctrs"]])
    first, *others = features["ctrs"][np.searchsorted(ends, place, side="right")]["elements"]
    return None if others else categories[first["cat_feature_index"]]["flat_feature_index"]


def _stumps(saved: Json, splits: list[Json]) -> Any:
    """A model with a tree for each split, so that CatBoost itself hashes and counts the levels."""
    from catboost import CatBoost

    stumps = [{"splits": [s], "leaf_values": [0, 1], "leaf_weights": [1, 1]} for s in splits]
    model = {key: part for key, part in saved.items() if key != "trees"}
    return loaded_into(CatBoost(), model | {"oblivious_trees": stumps, "scale_and_bias": [1, [0]]})
