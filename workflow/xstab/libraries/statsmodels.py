"""The results of statsmodels' `fit`, with or without a formula."""

import re
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from xstab.libraries.intake import Columns, Intake, Known, not_fitted


def take_in(results: Any) -> Intake:
    if not hasattr(results, "params"):
        raise not_fitted(type(results).__name__)
    model = results.model
    title = f"statsmodels {type(model).__name__}"
    # Only a logit link passes the check that its linear predictor is the log-odds.
    linear = {"which": "linear"} if hasattr(model, "link") or hasattr(model, "family") else {}
    if formula := getattr(model, "formula", None):
        names, known = _variables(str(formula), getattr(model.data, "frame", None))
        return Intake(
            title=title,
            predict=results.predict,
            classes=_classes(model.endog_names),
            names=names,
            count=names and len(names),  # type: ignore[arg-type]
            levels=lambda columns: _by_position(known, columns),
            margin=partial(results.predict, **linear) if linear else None,
            opaque=True,
            undeclared=True,
        )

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
    return Intake(
        title=title,
        predict=predict,
        names=own if recorded else None,
        count=len(own) if recorded else None,
        margin=partial(predict, **linear) if linear else None,
        undeclared=True,
    )


def _classes(outcomes: Any) -> list[Any]:
    """A formula makes two columns of an outcome that is no number, and a GLM predicts the first."""
    found = [re.fullmatch(r".*?\[(.*)\]", name) for name in np.atleast_1d(outcomes).astype(str)]
    levels = [{"True": True, "False": False}.get(each[1], each[1]) for each in found if each]
    return levels[::-1] if len(levels) == 2 else [0, 1]


def _variables(formula: str, frame: Any) -> tuple[list[str] | None, dict[str, Known]]:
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
    return names, {name: Known(frame[name].dropna().unique().tolist()) for name in coded}


def _by_position(known: dict[str, Known], columns: Columns) -> dict[int, Known]:
    names = [None if column is None else column.name for column in columns]
    return {position: known[name] for position, name in enumerate(names) if name in known}
