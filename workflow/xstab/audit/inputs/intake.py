"""What a caller's model is, and which columns of the table it takes."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from typing import Any

import pandas as pd

from xstab.audit.inputs.boosters import as_classifier, booster_names, library
from xstab.audit.inputs.wrappers import split, steps_of, unwrapped
from xstab.errors import XstabError, listing, suggest
from xstab.models.blackbox import check_classifier


@dataclass(frozen=True)
class Intake:
    """A model that has passed the checks that need no rows."""

    original: Any
    model: Any  # as `as_scorer` takes it
    kind: str  # "estimator", "module" or "function"
    names: list[str] | None  # of the columns that it was fitted on
    count: int | None

    @property
    def title(self) -> str:
        last = split(self.original)[1]
        if self.kind == "function":
            return f"function {getattr(last, '__name__', type(last).__name__)}"
        if self.kind == "module":
            return "torch module"
        name = type(last).__name__
        name = f"{library(last)} {name}" if name == "Booster" else name
        return name if last is self.original else f"Pipeline ending in {name}"


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Say which model or table a message is about."""
    try:
        yield
    except XstabError as error:
        raise XstabError(f"{subject}: {error}") from error.__cause__


def take_in(model: Any) -> Intake:
    """Refuse a regressor, an unfitted or multi-class model, and what is no model at all."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(model, torch.export.ExportedProgram):
        model = model.module()
    if torch is not None and isinstance(model, torch.nn.Module):
        from xstab.models.torch_module import exported_input

        example = exported_input(model)
        return Intake(model, model, "module", None, None if example is None else example.shape[-1])
    if not (hasattr(model, "predict") or hasattr(model, "predict_proba") or hasattr(model, "fit")):
        if callable(model):
            return Intake(model, model, "function", None, None)
        raise XstabError(
            f"A {type(model).__name__} is not a model. Pass a classifier, a torch module, or a "
            "function from rows to one score each."
            + " For a file, use the command `xstab compare`."
            * isinstance(model, str | PathLike)
        )
    if isinstance(model, type):
        raise XstabError(f"{model.__name__} is a class. Pass a fitted instance of it.")
    check_classifier(model)
    model = unwrapped(model)
    return Intake(model, as_classifier(model), "estimator", *_fitted_columns(model))


def _fitted_columns(model: Any) -> tuple[list[str] | None, int | None]:
    """Their names, if it records them, and their count."""
    first = steps_of(model)[0]
    if library(first):
        return booster_names(first)
    names = [str(name) for name in getattr(first, "feature_names_in_", ())]
    made_up = names == [f"Column_{i}" for i in range(len(names))]  # by LightGBM, in a wrapper
    return None if made_up else names, getattr(first, "n_features_in_", None)


def columns_for(
    intake: Intake, table: pd.DataFrame, given: list[str] | None, id: str | None, groups: list[str]
) -> list[str]:
    """The table's columns that the model takes, in its order."""
    if given is not None and intake.names is not None and set(given) == set(intake.names):
        given = None
    if (wanted := given or intake.names) is not None:
        if intake.count not in (None, len(wanted)) or len(set(wanted)) < len(wanted):
            raise XstabError(
                f"It takes {intake.count or 'only'} distinct columns, but these are listed: "
                f"{listing(wanted)}."
            )
        return matched(wanted, list(table.columns))
    but_id = [name for name in table.columns if name != id]
    but_groups = [name for name in but_id if name not in groups]
    if intake.kind == "function":
        return but_id
    for columns in (but_groups, but_id):
        if intake.count in (None, len(columns)):
            return columns
    raise XstabError(
        f"It takes {intake.count} columns and does not record their names, and the rows have "
        f"{len(but_groups)}. List its columns, in order, in `old_columns` or `new_columns`."
    )


def matched(wanted: list[str], present: list[str]) -> list[str]:
    """The table's name for each of a model's columns."""

    def loosely(name: str) -> str:  # LightGBM turns spaces into underscores
        return "_".join(name.replace("_", " ").split())

    found, missing = [], []
    for name in wanted:
        alike = [name] if name in present else [p for p in present if loosely(p) == loosely(name)]
        if len(alike) > 1:
            raise XstabError(f"Its column '{name}' could be any of {listing(alike)}. Drop one.")
        found += alike
        missing += [] if alike else [name]
    if missing:
        spare = [name for name in present if name not in found]
        hint = suggest(missing[0], spare)
        raise XstabError(
            f"It needs columns that are missing from the rows: {listing(missing)}. "
            + (hint if hint.startswith("Did") else "Add or rename them.")
        )
    return found
