"""The results of statsmodels' `fit`, with or without a formula."""

import copy
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from xstab.data.rows import library_of
from xstab.libraries.library import POWERS, Library, is_a, not_fitted
from xstab.model.columns import Cells, Interface, KnownLevels
from xstab.model.model import Model, Terms, outcome_for


def read(results: Any) -> Model:
    if not hasattr(results, "params"):
        raise not_fitted(type(results).__name__)
    model = results.model
    formula = getattr(model, "formula", None)
    reader = _by_formula if formula else _by_array
    predict, interface = reader(results)
    counts = is_a(model, "statsmodels.discrete.discrete_model", "CountModel")
    linear = partial(predict, which="linear") if {"link", "family"} & set(dir(model)) else None
    return Model(
        title=f"statsmodels {type(model).__name__}",
        outcome=outcome_for(_classes(model.endog_names) if formula else (0, 1)),
        predict=predict,
        margin=(lambda rows: np.log(predict(rows))) if counts else linear,
        terms=_terms(results, reader, {"which": "linear"} if counts or linear else {}),
        interface=interface,
        warnings=offsets(results),
        offsets=offsets(results),
        power=1.0 if counts else _power(getattr(model, "family", None)),
    )


def _terms(results: Any, reader: Callable, which: dict[str, str]) -> Terms | None:
    """Only for one line with a constant. With a unit matrix for that, it predicts its inputs."""
    line, model = np.asarray(results.params, dtype=np.float64), results.model
    if line.shape != (len(model.exog_names or ()),) or not model.data.k_constant:
        return None
    if (constant := model.data.const_idx) is not None:
        ones = np.eye(len(line))[constant] / (1 if model.exog is None else model.exog[0, constant])
    elif model.exog is not None:  # as after `0 + zone`, whose levels together are the constant
        ones = np.linalg.lstsq(model.exog, np.ones(len(model.exog)))[0]
    else:
        return None

    def inputs(rows: Any) -> np.ndarray:
        return np.asarray(reader(_with_params(results, np.eye(len(line))))[0](rows, **which)).T

    def write(weight: float, change: np.ndarray, bias: float) -> Any:
        return _with_params(results, weight * line + change + bias * ones)

    return Terms(inputs, line, 0.0, results, write)


def _with_params(results: Any, params: np.ndarray) -> Any:
    """Without standard errors, since nobody estimated these. The rest is worked out anew."""
    inner = copy.copy(results.predict.__self__)
    inner.params, inner.normalized_cov_params = params, np.full((len(params),) * 2, np.nan)
    vars(inner).pop("cov_params_default", None)
    inner._cache = {}  # what it has worked out from its own params, which has no public reset
    return inner if results.predict.__self__ is results else type(results)(inner)


def _power(family: Any) -> float | None:
    return getattr(family, "var_power", POWERS.get(type(family).__name__.lower()))


def offsets(results: Any) -> tuple[str, ...]:
    """A warning for an offset or an exposure, if these are results of statsmodels."""
    model = getattr(results, "model", None) if LIBRARY.recognises(results) else None
    return tuple(
        f"was fitted with an {name}, which xstab does not give it. Its scores are those for "
        f"an {name} of {neutral}, and so are the decisions and any measure of its quality."
        for name, neutral in (("offset", 0), ("exposure", 1))
        if np.any(getattr(model, name, None))  # of an exposure, it keeps the logarithm
    )


def _by_formula(results: Any) -> tuple[Callable[..., Any], Interface]:
    model = results.model
    names, known = _variables(str(model.formula), getattr(model.data, "frame", None))

    def levels(columns: Cells) -> dict[int, KnownLevels]:
        given = (getattr(column, "name", None) for column in columns)
        return {position: known[name] for position, name in enumerate(given) if name in known}

    takes = Interface(names=names, levels=levels, opaque=True, undeclared=True)
    return results.predict, replace(takes, count=len(names) if names else None)


def _by_array(results: Any) -> tuple[Callable[..., Any], Interface]:
    model = results.model
    # statsmodels makes names up for an array, and `remove_data` can lose them.
    recorded = bool(model.exog_names) and isinstance(results.params, pd.Series | pd.DataFrame)
    names = list(model.exog_names or [""] * len(results.params))
    constant = model.data.const_idx
    level = 1.0 if constant is None or model.exog is None else model.exog[0, constant]

    def predict(rows: Any, **options: str) -> np.ndarray:
        values = np.asarray(rows, dtype=np.float64)
        if constant is not None and values.shape[1] < len(names):
            values = np.insert(values, constant, level, axis=1)
        return results.predict(values, **options)

    own = [str(name) for position, name in enumerate(names) if position != constant]
    if not recorded:
        return predict, Interface(undeclared=True)
    return predict, Interface(names=own, count=len(own), undeclared=True)


def _classes(outcomes: Any) -> list[Any]:
    """A formula makes two columns of an outcome that is no number, and a GLM predicts the first."""
    found = [re.fullmatch(r".*?\[(.*)\]", name) for name in np.atleast_1d(outcomes).astype(str)]
    levels = [{"True": True, "False": False}.get(each[1], each[1]) for each in found if each]
    return levels[::-1] if len(levels) == 2 else [0, 1]


def _variables(formula: str, frame: Any) -> tuple[list[str] | None, dict[str, KnownLevels]]:
    """The columns that the formula's right side names, and the levels of its categories.

    Results that were saved without their data get all the columns, and pick their own by name.
    """
    if not isinstance(frame, pd.DataFrame):
        return None, {}
    terms = formula.partition("~")[2]
    # A word in quotes, or a bare one that is no function, attribute or keyword.
    found = re.findall(r"""(['"`])(.*?)\1|(?<![\w.])(\w+)(?!\w|\s*\(|\s*=[^=])""", terms)
    words = {quoted or bare for _, quoted, bare in found}
    names = [name for name in frame.columns if name in words]
    coded = [
        n for n in names if re.search(rf"""\bC\((Q\()?['"`]?{re.escape(n)}['"`]?\s*[,)]""", terms)
    ]
    coded += [name for name in names if not pd.api.types.is_numeric_dtype(frame[name])]
    return names, {name: KnownLevels(frame[name].dropna().unique().tolist()) for name in coded}


LIBRARY = Library(
    recognises=lambda model: "statsmodels" in library_of(model), read=read, flavour="statsmodels"
)
