"""`Library`: all that xstab knows of one library. And what the libraries' readers share."""

import io
import pickle
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np
import pandas as pd

from xstab.data.outcome import Outcome
from xstab.data.rows import Rows, library_of
from xstab.errors import XstabError, listing
from xstab.model.model import Model, outcome_for

Call = Callable[[Any, Rows, float | None], Any]  # (model, rows, the code for a gap) -> outputs
HINT_ATTRIBUTES = ("feature_names",)
NAME_ATTRIBUTES = ("feature_names_in_", "feature_names_", "feature_name_")
POWERS = {"poisson": 1.0, "gamma": 2.0, "inversegaussian": 3.0}  # as Tweedie's deviances
ALIASES = {  # in the boosters' documentation. Each may override the usual name
    "learning_rate": ("eta", "shrinkage_rate"),
    "n_estimators": (
        *("num_iterations", "num_iteration", "n_iter", "num_tree", "num_trees", "num_round"),
        *("num_rounds", "nrounds", "num_boost_round", "max_iter", "iterations"),
    ),
}


@dataclass(frozen=True, kw_only=True)
class FileFormat:
    name: str
    holds: Callable[[bytes, set[str]], bool]  # a file's first bytes, and its members if it is a zip
    load: Callable[[Path], Any]
    runs_code: bool = False
    suffix: str | None = None  # of what `save` writes. Without them, a model is saved by joblib
    save: Callable[..., object] | None = None  # (model, path, its number of `columns`)
    opened: tuple[str, Callable[[Path], Any]] | None = (
        None  # how a user opens it, in Python and in fact
    )
    after_pickle: bool = False  # the pickle is the model's first file, and this its second


@dataclass(frozen=True, kw_only=True)
class Library:
    recognises: Callable[[Any], bool]
    read: Callable[[Any], Model]  # of its own rows. Whatever is not `predict` will be checked
    file: FileFormat | None = None
    # How a user scores it, if not by a method of scikit-learn's that takes the rows alone.
    calls: Mapping[str, Call] = field(default_factory=dict)
    can_be_pickled: bool = True
    flavour: str = "sklearn"  # in which MLflow keeps it
    points: Callable[[Any], pd.DataFrame] | None = None  # a scorecard's table, to save beside it

    # The rest is for estimators that xstab fits.
    # (model, rows, labels, rounds or epochs, a learning rate or None) -> the model, trained on
    train_on: Callable[[Any, Rows, np.ndarray, int, float | None], Any] | None = None
    offset: str | None = None  # the keyword of `fit` that takes one
    seed: str | None = None  # a setting that `get_params` lists only once it is set
    in_a_job: Mapping[str, Any] = field(default_factory=dict)  # settings, as jobs run side by side
    can_be_cloned: bool = True  # by scikit-learn


def from_package(name: str, method: str = "predict") -> Callable[[Any], bool]:
    """Recognises what has the method, and a class or a base class of that package."""
    return lambda model: name in library_of(model) and hasattr(model, method)


def is_a(value: Any, module: str, *classes: str) -> bool:
    """`isinstance` without an import: a module that nobody has imported has no instances."""
    found = (getattr(sys.modules.get(module), name, None) for name in classes)
    return isinstance(value, tuple(each for each in found if each))


def steps_of(model: Any) -> list[Any]:
    """A Pipeline's steps. Any other model has none, whatever it may call `steps`."""
    return [step for _, step in model.steps] if hasattr(model, "named_steps") else []


def prepared(steps: Sequence[Any], rows: Rows) -> Rows:
    """The rows as the last of a Pipeline's steps gets them. Samplers act only in `fit`."""
    for step in steps[:-1]:
        rows = step.transform(rows) if hasattr(step, "transform") else rows
    return rows


def recorded_names(model: Any, attributes: Sequence[str] = NAME_ATTRIBUTES) -> list[str] | None:
    """The names of the columns that a model was fitted on, unless its library made them up."""
    for attribute in attributes:
        names = getattr(model, attribute, None)
        if isinstance(names, list | tuple | np.ndarray | pd.Index) and len(names):
            return given_names(names)
    return None


def given_names(names: Any) -> list[str] | None:
    """None for the names that LightGBM makes up, which its wrappers pass on."""
    names = [str(name) for name in names]
    return None if names == [f"Column_{i}" for i in range(len(names))] else names


def classifies(name: str, classes: Any) -> Outcome:
    """The outcome of a classifier, which must have one label of at least two classes."""
    if isinstance(classes, list) and len(classes) and np.ndim(classes[0]):
        raise XstabError(f"The {name} predicts several labels. Wrap it in a function for one.")
    if len(classes) < 2:
        raise XstabError(f"The {name} has a single class: {listing(classes)}.")
    return outcome_for(np.asarray(classes).tolist())


def own_threshold(value: float, of: Any, *, probability: bool = True) -> str | None:
    """A model's own threshold for the class `of`, in words. None where it is the usual one."""
    if value == (0.5 if probability else 0):
        return None
    return f"{value:g} for the {'probability' if probability else 'decision_function'} of '{of}'"


def log_odds_if_two(margin: np.ndarray) -> np.ndarray:
    """A booster may fit two classes as it fits many, with a margin for each."""
    return margin[:, 1] - margin[:, 0] if margin.shape[1:] == (2,) else margin


def not_fitted(name: str) -> XstabError:
    return XstabError(f"The {name} is not fitted. Call its fit method first.")


def check_fitted(model: Any) -> None:
    """Refuse an unfitted model, where scikit-learn can tell, which it cannot of a user's `fit`."""
    home = str(getattr(getattr(model, "fit", None), "__module__", None))
    if home.partition(".")[0] in ("sklearn", "xgboost", "lightgbm"):
        from sklearn.exceptions import NotFittedError
        from sklearn.utils.validation import check_is_fitted

        try:
            check_is_fitted(model)
        except NotFittedError:
            raise not_fitted(type(model).__name__) from None


def set_by_any_name(booster: Any, **settings: Any) -> None:
    """Change those that are not None, also under any alias that the booster was given."""
    given = booster.get_params(deep=False)
    for name, value in settings.items():
        if value is not None:
            booster.set_params(**dict.fromkeys([name, *given.keys() & ALIASES[name]], value))


def with_parts(model: Any, parts: Mapping[int, Any]) -> Any:
    """A copy with other parts, by the `id` of each that they replace.

    `deepcopy` would lose a wrapper that hands out the `__deepcopy__` of the model within it.
    """
    held, file = list[Any](), io.BytesIO()

    class Writer(pickle.Pickler):
        def persistent_id(self, part: Any) -> int | None:
            if id(part) not in parts and not isinstance(part, type | FunctionType):
                return None
            held.append(parts.get(id(part), part))
            return len(held) - 1

    class Reader(pickle.Unpickler):
        def persistent_load(self, place: int) -> Any:
            return held[place]

    Writer(file).dump(model)
    return Reader(io.BytesIO(file.getvalue())).load()


def numbers_in(rows: Any, wanted: np.ndarray, dtype: type, absent: float = 0.0) -> np.ndarray:
    """(wanted, rows) the float64 inputs of trees that round to `dtype`. A category is its code.

    `absent` is what a cell that a sparse matrix leaves out means.
    """
    if isinstance(rows, pd.DataFrame):
        cells = rows.iloc[:, wanted]
        for position in np.flatnonzero([isinstance(t, pd.CategoricalDtype) for t in cells.dtypes]):
            codes = cells.iloc[:, position].cat.codes
            cells.isetitem(position, codes.where(codes >= 0))
        values = cells.to_numpy(dtype=np.float64, na_value=np.nan)
    elif hasattr(rows, "tocsc"):
        stored = rows.tocsc()[:, wanted].tocoo()
        values = np.full(stored.shape, absent)
        values[stored.coords] = stored.data
    else:
        values = np.asarray(rows)[:, wanted]
    return np.array(values.T.astype(dtype, copy=False), dtype=np.float64, order="C")
