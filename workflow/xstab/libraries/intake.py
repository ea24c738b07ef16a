"""What is known of a caller's model before it has met any rows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from xstab.errors import XstabError, listing
from xstab.model.scorer import as_array
from xstab.model.trees import Trees

Columns = Sequence[pd.Series | None]  # in the model's order; None where a Pipeline makes the column
HINT_ATTRIBUTES = ("feature_names",)
NAME_ATTRIBUTES = ("feature_names_in_", "feature_names_", "feature_name_")


@dataclass(frozen=True)
class Known:
    """The levels of a column that a model takes as a category."""

    levels: list[Any] | None  # None if the model keeps no list, and takes any text or integer
    categorical: bool = False  # the model takes a pandas categorical of exactly these


@dataclass(frozen=True)
class Linear:
    """A model whose log-odds, or number, are `inputs(rows)` x `coef_` + `intercept_`."""

    estimator: Any
    inputs: Callable[[Any], Any]


@dataclass(frozen=True, kw_only=True)
class Intake:
    """Its functions take rows as the model does. All but `predict` must be checked."""

    title: str
    predict: Callable[[Any], Any]  # the probability of each class or of the second; or a number
    kind: str = "estimator"  # or "module" or "function"
    classes: Sequence[Any] = (0, 1)  # none for a regressor
    undeclared: bool = False  # it does not say what it predicts, so `classes` is a guess
    names: list[str] | None = None  # of the columns that it was fitted on
    count: int | None = None
    hint: list[str] | None = None  # names that may be only labels, and count if a table has them
    levels: Callable[[Columns], dict[int, Known]] = lambda columns: {}
    margin: Callable[[Any], Any] | None = None  # the log-odds, or what else goes into its link
    module: Any = None  # a torch module, for gradients
    trees: Callable[..., Trees] | None = None  # with more than two classes, takes a weight for each
    linear: Linear | None = None
    # The trees behind a calibration, if on these rows it keeps their order.
    uncalibrated: Callable[[Any], "Intake | None"] = lambda rows: None
    predicts_itself: bool = True  # False where `predict` stands in for the model's predict_proba
    transforms: bool = False  # a Pipeline changes the rows before its last step
    opaque: bool = False  # code that xstab cannot read may take some columns as text
    forgets_missing: bool = False  # an XGBoost Booster, whose code for a gap was not given
    threshold: float | None = None  # its own, where it is not 0.5
    whole: "Intake | None" = None  # the model that this is one of the `views` of
    chosen: tuple[int, ...] = ()  # the positions of that model's classes that the view is of
    ready: "Intake | None" = None  # a view that the model knows better than `views` could
    notes: tuple[str, ...] = ()  # these and `warnings` go on from the words "The model"
    warnings: tuple[str, ...] = ()


def all_levels(members: Iterable[dict[int, Known]]) -> dict[int, Known]:
    """What the members of one model know together. One of them may lack a rare level."""
    known: dict[int, Known] = {}
    for member in members:
        for position, found in member.items():
            first = known.setdefault(position, found)
            if first.levels is not None and found.levels is not None:
                levels = list(dict.fromkeys([*first.levels, *found.levels]))
                known[position] = Known(levels, first.categorical or found.categorical)
    return known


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


def classes_of(name: str, classes: Any) -> list[Any]:
    """The classes as a list, if there are at least two."""
    if isinstance(classes, list) and len(classes) and np.ndim(classes[0]):
        raise XstabError(f"The {name} predicts several labels. Wrap it in a function for one.")
    if len(classes) < 2:
        raise XstabError(f"The {name} has a single class: {listing(classes)}.")
    return np.asarray(classes).tolist()


def columns_of(output: Any, count: int) -> np.ndarray:
    """(rows, count) a model's answer, if it has a column for each class."""
    if (columns := as_array(output)).shape[1:] != (count,):
        raise XstabError(f"The model returned the shape {columns.shape} for {count} classes.")
    return columns


def last_output(predict: Callable[[Any], Any]) -> Callable[[Any], np.ndarray]:
    """One score of any model, to tell whether two rows or two models are treated alike."""
    return lambda rows: as_array(predict(rows)).reshape(np.shape(rows)[0], -1)[:, -1]


def log_odds_if_two(margin: np.ndarray) -> np.ndarray:
    """A booster may fit two classes as it fits many, with a margin for each."""
    return margin[:, 1] - margin[:, 0] if margin.shape[1:] == (2,) else margin


def not_fitted(name: str) -> XstabError:
    return XstabError(f"The {name} is not fitted. Call its fit method first.")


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
