"""LightGBM's estimators and Boosters."""

import copy
import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from xstab.data.levels import Levels
from xstab.errors import XstabError
from xstab.libraries.library import (
    POWERS,
    FileFormat,
    Library,
    check_fitted,
    classifies,
    from_package,
    given_names,
    log_odds_if_two,
    not_fitted,
    numbers_in,
    set_by_any_name,
)
from xstab.libraries.lightgbm.trees import lightgbm_nodes, with_trees
from xstab.model.columns import Cells, Interface, KnownLevels
from xstab.model.model import Model, Shell, outcome_for
from xstab.model.native import Native
from xstab.model.trees import Trees, joined

LOGISTIC = ("binary", "cross_entropy")


def read(model: Any) -> Model:
    check_fitted(model)
    bare = not hasattr(model, "booster_")
    booster = model if bare else model.booster_
    if not booster.num_trees():
        raise not_fitted("Booster")
    head = booster.dump_model(1)
    objective, *settings = head.get("objective", "custom").split()
    # The raw score is the trees' sum, even in a forest, whose prediction is from their mean.
    slope = float(dict(s.split(":") for s in settings if ":" in s).get("sigmoid", 1))
    if head["average_output"]:
        slope /= (
            booster.best_iteration if booster.best_iteration > 0 else booster.current_iteration()
        )
    margins, is_classifier = head["num_class"], hasattr(model, "predict_proba")
    outcome = outcome_for(())
    if is_classifier:
        outcome = classifies(type(model).__name__, model.classes_)
    elif bare and (margins > 1 or objective in LOGISTIC):
        outcome = outcome_for(range(max(margins, 2)))

    second = (-1.0, 1.0) if margins > 1 else (1.0,)

    def trees(by_class: Any = second) -> Trees:
        nodes = lightgbm_nodes(booster, slope * np.array(by_class))
        found = Trees.of(nodes, "log_odds", partial(numbers_in, dtype=np.float64))
        return replace(found, slope=slope)

    def contributions(rows: Any) -> Any:
        given = model.predict(rows, pred_contrib=True)
        if hasattr(rows, "tocsc"):  # then they are sparse too, with a matrix for each class
            return np.hstack([each.toarray() for each in (given if margins > 1 else [given])])
        return given

    def native(by_class: Any = second) -> Native:
        return Native.of(trees(by_class), contributions, by_class)

    def margin(rows: Any) -> np.ndarray:
        return slope * log_odds_if_two(model.predict(rows, raw_score=True))

    def shell() -> Shell:
        own = [lightgbm_nodes(booster, slope * each) for each in np.eye(margins)]
        kinds = [head["feature_infos"].get(name, {}) for name in head["feature_names"]]
        return Shell(
            core=model,
            count=booster.num_feature(),
            read=partial(numbers_in, dtype=np.float64),
            nodes=lambda: joined(own, [-1, 1]) if margins == 2 else own[0],
            raw=margin,
            write=partial(with_trees, model, own),
            size=sum(len(each.roots) for each in own),
            per_round=margins,
            listing=[at for at, kind in enumerate(kinds) if kind.get("values")],
            monotone=head.get("monotone_constraints", ()),
            groups=_groups(booster.params.get("interaction_constraints")),
        )

    return Model(
        title="lightgbm Booster" if bare else type(model).__name__,
        outcome=outcome,
        predict=model.predict_proba if is_classifier else model.predict,
        margin=margin,
        trees=trees,
        native=native,
        shell=shell,
        power=_power(objective, booster.params),
        interface=Interface(
            names=given_names(booster.feature_name()),
            count=booster.num_feature(),
            levels=partial(_levels, booster),
            predicts_itself=not bare,
        ),
    )


def _power(objective: str, settings: dict[str, Any]) -> float | None:
    if objective == "tweedie":
        return float(settings.get("tweedie_variance_power", 1.5))
    return POWERS.get(objective)


def _groups(given: Any) -> list[list[int]]:
    """LightGBM takes its groups of columns as lists, or as text such as "[0,1],[2]"."""
    return json.loads(f"[{given}]") if isinstance(given, str) else given or []


def _levels(booster: Any, columns: Cells) -> dict[int, KnownLevels]:
    """LightGBM keeps the levels in the order of the columns, without saying which those were."""
    if not (stored := booster.pandas_categorical):
        return {}
    declared = booster.params.get("categorical_column") or booster.params.get("categorical_feature")
    known = [Levels(levels) for levels in stored]

    def evidence(position: int) -> tuple[bool, bool, float]:
        """Text or a categorical must be one of them. Other numbers may, if they look the part."""
        listed, column = position in (declared or ()), columns[position]
        if column is None:
            return False, listed, 0.0
        values = column.dropna().unique()[:50]
        found = max(sum(each.find(value) is not None for value in values) for each in known)
        share = found / max(len(values), 1)
        text = not pd.api.types.is_numeric_dtype(column) and column.dtype != bool
        return text, listed, share

    scores = [evidence(position) for position in range(len(columns))]
    ranked = sorted(range(len(columns)), key=scores.__getitem__, reverse=True)
    chosen, others = ranked[: len(stored)], ranked[len(stored) :]
    if len(chosen) == len(stored) and (not others or scores[others[0]] < scores[chosen[-1]]):
        pairs = zip(sorted(chosen), stored, strict=True)
        return {at: KnownLevels(levels, categorical=True) for at, levels in pairs}
    if any(column is None for column in columns):
        return {}
    raise XstabError(
        f"It was fitted on {len(stored)} pandas categoricals, and it is unclear which columns "
        "those are. Give just those columns the type category."
    )


def _load(path: Path) -> Any:
    import lightgbm

    # LightGBM aborts the process on a file that is cut short, or has Windows line ends.
    text = path.read_text(encoding="utf-8")
    if "\nend of trees" not in text:
        raise XstabError("this LightGBM file is cut short. Save or copy it again.")
    # Without the trees' offsets it reads them in turn, and a fault is an ordinary error.
    lines = [line for line in text.split("\n") if not line.startswith("tree_sizes=")]
    return lightgbm.Booster(model_str="\n".join(lines))


def _save(model: Any, path: Path, columns: int) -> None:
    getattr(model, "booster_", model).save_model(path)


def _opened(path: Path) -> Any:
    import lightgbm

    return lightgbm.Booster(model_file=path)


def _train_on(model: Any, rows: Any, labels: np.ndarray, rounds: int, rate: float | None) -> Any:
    fresh = copy.deepcopy(model)
    set_by_any_name(fresh, n_estimators=rounds, learning_rate=rate)
    return fresh.fit(rows, labels, init_model=model)


LIBRARY = Library(
    recognises=from_package("lightgbm"),
    read=read,
    file=FileFormat(
        name="LightGBM",
        holds=lambda head, _: head.split()[:1] == [b"tree"] and b"version=" in head,
        load=_load,
        suffix=".txt",
        save=_save,
        opened=("lightgbm.Booster(model_file={file})", _opened),
    ),
    offset="init_score",
    flavour="lightgbm",
    train_on=_train_on,
    in_a_job={"n_jobs": 1},
)
