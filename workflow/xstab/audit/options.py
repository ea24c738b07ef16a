"""The audit's settings, checked once."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import pandas as pd

from xstab.config.explainers import SLOPES
from xstab.errors import XstabError, suggest
from xstab.libraries.views import check_task

EXPLAINERS = ("auto", "tree_shap", "kernel_shap", "integrated_gradients", *SLOPES)
TARGETS = ("auto", "log_odds", "probability", "margin")
REFERENCES = ("approved", "old", "cutoff", "all")
SIDES = ("old", "new")


@dataclass(frozen=True)
class AuditOptions:
    """The arguments of `compare`. A pair is for the old model and the new one."""

    adverse: tuple[Any, Any]
    thresholds: tuple[float | None, float | None]
    columns: tuple[list[str] | None, list[str] | None]
    missing: tuple[float | None, float | None]
    reference: Any
    id: str | None
    groups: list[str]
    scores: list[str] | None
    k: int
    max_reasons: int
    explainer: str
    target: str
    samples: int | None
    background: int | None
    seed: int
    progress: bool
    reasons: Any
    label: str | None
    bad_label: Any
    twins: list[Any]
    train: Any
    refits: int
    gate_on: str
    page_rows: bool
    task: str | None

    def __post_init__(self) -> None:
        check_adverse(self.adverse[0])
        check_task(self.task)
        for name, least in {"k": 1, "max_reasons": 1, "seed": 0, "refits": 2}.items():
            _check_count(name, getattr(self, name), least)
        for name, least in {"samples": 2, "background": 1}.items():
            if getattr(self, name) is not None:
                _check_count(name, getattr(self, name), least)
        for value in self.thresholds:
            if value is not None and not (isinstance(value, Real) and math.isfinite(value)):
                raise XstabError(f"The threshold must be a number, but it is {value!r}.")
        _check_choice("explainer", self.explainer, EXPLAINERS)
        _check_choice("target", self.target, TARGETS)
        if isinstance(self.reference, str):
            _check_choice("reference", self.reference, REFERENCES)
        _check_choice("gate's basis", self.gate_on, ("value", "interval"))
        if self.train is not None and self.twins:
            raise XstabError("Give `twins`, or `train` to make them from, but not both.")
        for name in ("train", "bad_label"):
            if getattr(self, name) is not None and self.label is None:
                raise XstabError(f"`{name}` needs the outcomes. Name their column as `label`.")


def check_adverse(adverse: Any) -> None:
    """It has no default: a wrong guess would turn every reason round."""
    if adverse is None:
        raise XstabError(
            "Say which class is adverse: give `adverse` the label that leads to a decline, "
            "or 1 or 0 if the model has no labels. For a regressor, give high or low."
        )


def as_names(given: Hashable | Iterable[Hashable] | None) -> list[str] | None:
    """One column name, or several, as a list."""
    if given is None:
        return None
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return [str(name) for name in (given if several else [given])]  # type: ignore[union-attr]


def column_of(table: pd.DataFrame, name: str, purpose: str) -> pd.Series:
    """The column that an option names."""
    if name not in table.columns:
        raise XstabError(
            f"The rows have no column '{name}' to use as {purpose}. {suggest(name, table.columns)}"
        )
    return table[name]


def _check_count(name: str, value: Any, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        shown = repr(value) if isinstance(value, str | Real) else f"a {type(value).__name__}"
        raise XstabError(f"`{name}` must be a whole number from {least} up, but it is {shown}.")


def _check_choice(name: str, value: str, valid: tuple[str, ...]) -> None:
    if value not in valid:
        raise XstabError(f"The {name} cannot be '{value}'. Choose from: {', '.join(valid)}.")
